// Lists of keys, such as a tool's arguments or a state change's. Each entry is scrubbed as the key that it is: as text,
// `api_key:string` would be taken for a credential and its value.
import { ANY_VALUE } from '../otlp/fields.js';
import type { Snippet } from '../otlp/wire.js';
import { stringsOf } from './attribute.js';
import type { Indexer } from './indexer.js';
import { type KeyRule, listItemOf, withWord } from './key-rules.js';
import type { Part } from './part.js';

const TYPE_SUFFIX = /:(string|number|boolean|array|object|null)$/;

const typedItem = (key: KeyRule, type: string): Snippet => listItemOf(`${key.shownName}:${type}`);

/** Makes the attribute's value a list of `name` or `name:type`. `temp:` keys are left out. */
export function setKeyList(indexer: Indexer, attribute: Part, entries: readonly (readonly [string, string?])[]): void {
  const out = indexer.openValue(attribute);
  const list = out.open(ANY_VALUE.array);
  for (const entry of entries) {
    const key = indexer.policy.rules.named(entry[0]);
    if (!key.traits.temp) out.snippet(entry[1] === undefined ? key.listItem : withWord(key, entry[1], typedItem));
  }
  out.close(list);
  indexer.closeValue(attribute);
}

export function scrubKeyList(indexer: Indexer, sent: Part): void {
  const entries = stringsOf(sent).map((entry): [string, string?] => {
    const typed = TYPE_SUFFIX.exec(entry);
    return typed ? [entry.slice(0, typed.index), typed[1]] : [entry];
  });
  setKeyList(indexer, sent, entries);
}
