// Lists of keys, such as a tool's arguments or a state change's. Each entry is scrubbed as the key that it is: as text,
// `api_key:string` would be taken for a credential and its value.
import { ANY_VALUE } from '../../otlp/fields.js';
import type { Snippet, Writer } from '../../otlp/wire.js';
import { stringsOf } from '../index/attribute.js';
import type { Indexer } from '../index/indexer.js';
import { type KeyRule, listItemOf, withWord } from '../index/key-rules.js';
import type { Part } from '../index/part.js';

const TYPE_SUFFIX = /:(string|number|boolean|array|object|null)$/;

const typedItem = (key: KeyRule, type: string): Snippet => listItemOf(`${key.shownName}:${type}`);

/** Writes an attribute's value as a list of `name` or `name:type`. `temp:` keys are left out. */
export class KeyList {
  private readonly out: Writer;
  private readonly mark: number;

  constructor(
    private readonly indexer: Indexer,
    private readonly attribute: Part,
  ) {
    this.out = indexer.openValue(attribute);
    this.mark = this.out.open(ANY_VALUE.array);
  }

  add(name: string, type: string | undefined): void {
    const key = this.indexer.rules.keys.named(name);
    if (!key.traits.temp) this.out.snippet(type === undefined ? key.listItem : withWord(key, type, typedItem));
  }

  close(): void {
    this.out.close(this.mark);
    this.indexer.closeValue(this.attribute);
  }
}

export function scrubKeyList(indexer: Indexer, sent: Part): void {
  const entries = stringsOf(sent);
  const list = new KeyList(indexer, sent);
  for (const entry of entries) {
    const typed = TYPE_SUFFIX.exec(entry);
    list.add(entry.slice(0, typed?.index), typed?.[1]);
  }
  list.close();
}
