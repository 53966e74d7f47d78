import { ATTR, type ContentRole } from '../../conventions.js';
import { KEY } from '../../dialects/keys.js';
import { ANY_VALUE, KEY_VALUE } from '../../otlp/fields.js';
import { delimitedSize, type Snippet, type Writer } from '../../otlp/wire.js';
import { stringsOf } from '../index/attribute.js';
import { type KeyRule, type KeyRules, listItemOf, MAX_SHOWN_KEY_LENGTH, withWord } from '../index/key-rules.js';
import type { Part } from '../index/part.js';
import { CREDENTIAL_FINDINGS, type Finding } from '../scrub/scrubber.js';

/** Enough for any framework's keys but flattened histories, whose further keys say nothing new. */
const MAX_LISTED_KEYS = 128;
const CREDENTIAL_ITEMS = new Map([...CREDENTIAL_FINDINGS].map((finding) => [finding, listItemOf(finding)]));

/** The mark names a key that is prose as well, since the attribute itself is there. */
const keptItem = (key: KeyRule, role: string): Snippet =>
  listItemOf(
    `${role}:${key.isProse && key.traits.name.length <= MAX_SHOWN_KEY_LENGTH ? key.traits.name : key.shownName}`,
  );

/** The items of one mark. Its array is reused, so only the first `count` are its own. */
class Items {
  count = 0;
  private readonly items: Snippet[] = [];

  add(item: Snippet): void {
    this.items[this.count++] = item;
  }

  has(item: Snippet): boolean {
    return this.count > 0 && this.items.lastIndexOf(item, this.count - 1) >= 0;
  }

  write(out: Writer, tag: number, { keyField }: KeyRule): void {
    const { items, count } = this;
    let size = 0;
    for (let index = 0; index < count; index++) size += (items[index] as Snippet).size;
    out.open(tag, keyField.size + delimitedSize(delimitedSize(size)));
    out.snippet(keyField);
    out.open(KEY_VALUE.value, delimitedSize(size));
    out.open(ANY_VALUE.array, size);
    for (let index = 0; index < count; index++) out.snippet(items[index] as Snippet);
  }
}

/** What was done to one span, event, link or log record, to be written on it. */
export class Marks {
  private readonly removed = new Items();
  private readonly kept = new Items();
  private readonly credentials = new Items();

  clear(): void {
    this.removed.count = 0;
    this.kept.count = 0;
    this.credentials.count = 0;
  }

  noteRemoved(key: KeyRule): void {
    if (this.removed.count < MAX_LISTED_KEYS) this.removed.add(key.listItem);
  }

  noteKept(key: KeyRule, role: ContentRole): void {
    this.kept.add(withWord(key, role, keptItem));
  }

  noteFinding(finding: Finding): void {
    const item = CREDENTIAL_ITEMS.get(finding);
    if (item !== undefined && !this.credentials.has(item)) this.credentials.add(item);
  }

  /** Takes over what an earlier pass noted. What is kept is found anew. */
  inherit(mark: Part, rules: KeyRules): void {
    if (mark.key.name === ATTR.contentKept) return;
    for (const item of stringsOf(mark)) {
      if (mark.key.name === ATTR.credentialsMasked) this.noteFinding(item as Finding);
      else if (!rules.named(item).traits.temp) this.noteRemoved(rules.named(item));
    }
  }

  get isEmpty(): boolean {
    return this.removed.count + this.kept.count + this.credentials.count === 0;
  }

  write(out: Writer, tag: number, rules: KeyRules): void {
    if (this.kept.count > 0) this.kept.write(out, tag, rules.of(KEY.contentKept));
    if (this.removed.count > 0) this.removed.write(out, tag, rules.of(KEY.contentRemoved));
    if (this.credentials.count > 0) this.credentials.write(out, tag, rules.of(KEY.credentialsMasked));
  }
}
