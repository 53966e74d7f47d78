import { ATTR, type ContentRole } from '../../conventions.js';
import { ANY_VALUE, KEY_VALUE } from '../../otlp/fields.js';
import type { Writer } from '../../otlp/wire.js';
import { type Attribute, decode, makeAttribute } from '../attribute.js';
import { type KeyRule, listItemOf, type Policy } from '../policy.js';
import { CREDENTIAL_FINDINGS, type Finding } from '../scrub/scrubber.js';

/** Enough for any framework's keys but flattened histories, whose further keys say nothing new. */
const MAX_LISTED_KEYS = 128;
const TYPE_SUFFIX = /:(?:string|number|boolean|array|object|null)$/;

const keptItems = new WeakMap<KeyRule, Partial<Record<ContentRole, Buffer>>>();

function stringsOf(attribute: Attribute): string[] {
  const value = decode(attribute);
  return (Array.isArray(value) ? value : [value]).filter((item) => typeof item === 'string');
}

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
  inherit(mark: Attribute, policy: Policy): void {
    if (mark.key.name === ATTR.contentKept) return;
    for (const item of stringsOf(mark)) {
      if (mark.key.name === ATTR.credentialsMasked) this.noteFinding(item as Finding);
      else if (!policy.ruleNamed(item).traits.temp) this.noteRemoved(policy.ruleNamed(item));
    }
  }

  get isEmpty(): boolean {
    return this.removed === undefined && this.kept === undefined && this.credentials === undefined;
  }

  write(out: Writer, tag: number, policy: Policy): void {
    if (this.kept) writeList(out, tag, policy.ruleNamed(ATTR.contentKept), this.kept);
    if (this.removed) writeList(out, tag, policy.ruleNamed(ATTR.contentRemoved), this.removed);
    if (this.credentials)
      writeList(out, tag, policy.ruleNamed(ATTR.credentialsMasked), [...this.credentials].map(listItemOf));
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

/**
 * Scrubs a list of keys, each perhaps followed by `:type`, as keys. Scrubbed as text, `api_key:string` would be taken
 * for a credential and its value.
 */
export function scrubNames(attribute: Attribute, policy: Policy): Attribute {
  const names = stringsOf(attribute).flatMap((item) => {
    const suffix = TYPE_SUFFIX.exec(item)?.[0] ?? '';
    const { traits, shownName } = policy.ruleNamed(item.slice(0, item.length - suffix.length));
    return traits.temp ? [] : [shownName + suffix];
  });
  return makeAttribute(attribute.key, names, 'own');
}
