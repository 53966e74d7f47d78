import { ATTR, type ContentRole } from '../../conventions.js';
import { ANY_VALUE, KEY_VALUE } from '../../otlp/fields.js';
import type { Writer } from '../../otlp/wire.js';
import { type Attribute, stringsOf } from '../attribute.js';
import { type KeyRule, type KeyRules, listItemOf } from '../key-rules.js';
import { CREDENTIAL_FINDINGS, type Finding } from '../scrub/scrubber.js';

/** Enough for any framework's keys but flattened histories, whose further keys say nothing new. */
const MAX_LISTED_KEYS = 128;

const keptItems = new WeakMap<KeyRule, Partial<Record<ContentRole, Buffer>>>();

/** What was done to one span, event, link or log record, to be written on it. */
export class Marks {
  private removed: Buffer[] | undefined;
  private kept: Buffer[] | undefined;
  private credentials: Set<string> | undefined;

  noteRemoved(key: KeyRule): void {
    this.removed ??= [];
    if (this.removed.length < MAX_LISTED_KEYS) this.removed.push(key.listItem);
  }

  noteKept(key: KeyRule, role: ContentRole): void {
    let items = keptItems.get(key);
    if (items === undefined) {
      items = {};
      keptItems.set(key, items);
    }
    items[role] ??= listItemOf(`${role}:${key.shownName}`);
    this.kept ??= [];
    this.kept.push(items[role]);
  }

  noteFinding(finding: Finding): void {
    if (!CREDENTIAL_FINDINGS.has(finding)) return;
    this.credentials ??= new Set();
    this.credentials.add(finding);
  }

  /** Takes over what an earlier pass noted. What is kept is found anew. */
  inherit(mark: Attribute, rules: KeyRules): void {
    if (mark.key.name === ATTR.contentKept) return;
    for (const item of stringsOf(mark)) {
      if (mark.key.name === ATTR.credentialsMasked) this.noteFinding(item as Finding);
      else if (!rules.ruleNamed(item).traits.temp) this.noteRemoved(rules.ruleNamed(item));
    }
  }

  get isEmpty(): boolean {
    return this.removed === undefined && this.kept === undefined && this.credentials === undefined;
  }

  write(out: Writer, tag: number, rules: KeyRules): void {
    if (this.kept) writeList(out, tag, rules.ruleNamed(ATTR.contentKept), this.kept);
    if (this.removed) writeList(out, tag, rules.ruleNamed(ATTR.contentRemoved), this.removed);
    if (this.credentials)
      writeList(out, tag, rules.ruleNamed(ATTR.credentialsMasked), [...this.credentials].map(listItemOf));
  }
}

function writeList(out: Writer, tag: number, key: KeyRule, items: readonly Buffer[]): void {
  let size = 0;
  for (const item of items) size += item.length;
  const attribute = out.open(tag, size + key.keyField.length);
  out.copy(key.keyField);
  const value = out.open(KEY_VALUE.value, size);
  const list = out.open(ANY_VALUE.array, size);
  for (const item of items) out.copy(item);
  out.close(list);
  out.close(value);
  out.close(attribute);
}
