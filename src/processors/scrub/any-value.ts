// Scrubs an OTLP AnyValue. What is written back holds only the fields that a decoder would keep.
import { isUtf8 } from 'node:buffer';
import { ANY_VALUE, KEY_VALUE, LIST } from '../../otlp/fields.js';
import { Refusal } from '../../otlp/refusal.js';
import { MAX_VALUE_DEPTH, readValue, writeValue } from '../../otlp/values.js';
import { Fields, isOneVarint, Writer } from '../../otlp/wire.js';
import { BYTES, toByteString } from './chars.js';
import type { Findings, Use } from './findings.js';
import { type Member, Siblings, type Verdict } from './keys/members.js';
import { guardsValue, type Hint, type Key, PLAIN_KEY } from './keys/names.js';
import { blobMarker, TRUNCATED_MARKER } from './markers.js';
import type { Rules } from './rules.js';
import type { TextScrubber } from './text.js';
import { truncate } from './truncate.js';

const KNOWN_TAGS: ReadonlySet<number> = new Set(Object.values(ANY_VALUE));
const FORMS = new Map<number, Member['form']>([
  [ANY_VALUE.string, 'string'],
  [ANY_VALUE.bytes, 'binary'],
  [ANY_VALUE.array, 'list'],
  [ANY_VALUE.map, 'map'],
]);
const NO_TAG = 0;
/** A varint of this size has too few digits for a card. */
const SMALL_INT_BYTES = 5;
const ONE_BYTE_SIZES = 0x80;
const MIN_SENSITIVE_NUMBER = 1e6;
const MIN_CARD_NUMBER = 1e11;
const HYPHEN = '-'.charCodeAt(0);
const WRITER_BYTES = 1 << 16;

interface Range {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
}

const textOf = ({ bytes, start, end }: Range): string => bytes.toString(BYTES, start, end);

/** The one field of an AnyValue that counts. */
interface Field extends Range {
  readonly tag: number;
  readonly from: number;
}

const ABSENT: Field = { bytes: Buffer.alloc(0), start: 0, end: 0, tag: NO_TAG, from: 0 };

interface Entry {
  readonly name: Range;
  readonly key: Key;
  readonly hint: Hint;
  readonly value: Field;
}

function fieldOf(bytes: Buffer, start: number, end: number): Field {
  let field: Field = { bytes, start, end: start, tag: NO_TAG, from: start };
  for (const fields = new Fields(bytes, start, end); fields.next(); ) {
    if (KNOWN_TAGS.has(fields.tag))
      field = { bytes, start: fields.start | 0, end: fields.end | 0, tag: fields.tag, from: fields.from };
  }
  return field;
}

function itemsOf(list: Field): Field[] {
  const items: Field[] = [];
  for (const fields = new Fields(list.bytes, list.start, list.end); fields.next(); ) {
    if (fields.tag === LIST.values) items.push(fieldOf(list.bytes, fields.start, fields.end));
  }
  return items;
}

function scalarText({ bytes, from, end, tag }: Field): string {
  const fields = new Fields(bytes, from, end);
  if (!fields.next()) return 'null';
  if (tag === ANY_VALUE.bool) return String(fields.number() !== 0);
  return String(tag === ANY_VALUE.int ? fields.int64() : fields.double());
}

export class ValueScrubber {
  private out = new Writer(WRITER_BYTES);
  private use: Use = 'metadata';
  private findings: Findings = () => {};
  /** What is left of a masked key or list item may name a credential, so the result needs another look. */
  private hasMaskedName = false;

  constructor(
    private readonly rules: Rules,
    private readonly texts: TextScrubber,
  ) {}

  /** The replacement, good until the next call, or undefined if nothing changed. */
  scrub(bytes: Buffer, start: number, end: number, key: Key, use: Use, findings: Findings): Buffer | undefined {
    if (key.role !== 'plain' && key.role !== 'name' && key.role !== 'type')
      return this.rewrite(bytes, start, end, key, use, findings);
    // Nearly every value is one string or a small number.
    const tag = bytes[start];
    const textStart = tag === ANY_VALUE.string ? onlyPayloadStart(bytes, start, end) : 0;
    if (textStart > 0) {
      const text = this.texts.scrubUtf8(bytes, textStart, end, use, key.hint, findings);
      return text === undefined ? undefined : this.stringValue(text);
    }
    const isSmall = (tag === ANY_VALUE.int || tag === ANY_VALUE.bool) && isSmallVarint(bytes, start + 1, end);
    if (isSmall && !namesShortNumber(key.hint) && this.rules.custom === undefined) return undefined;
    return this.rewrite(bytes, start, end, key, use, findings);
  }

  private rewrite(
    bytes: Buffer,
    start: number,
    end: number,
    key: Key,
    use: Use,
    findings: Findings,
  ): Buffer | undefined {
    const field = fieldOf(bytes, start, end);
    this.use = use;
    this.findings = findings;
    this.hasMaskedName = false;
    const out = this.emptyWriter();
    this.member(new Siblings(this.rules, use, PLAIN_KEY, 'none'), key, key.hint, field, 0);
    const isContainer = field.tag === ANY_VALUE.array || field.tag === ANY_VALUE.map;
    if (isContainer && out.length > this.rules.maxValueBytes) return this.shrink(key);
    if (bytes.compare(out.bytes, 0, out.length, start, end) === 0) return undefined;
    if (!this.hasMaskedName) return out.finish();
    const result = Buffer.from(out.finish());
    return this.scrub(result, 0, result.length, key, use, findings) ?? result;
  }

  private stringValue(byteString: string): Buffer {
    const out = this.emptyWriter();
    out.open(ANY_VALUE.string, byteString.length);
    const size = out.length + byteString.length;
    const bytes = size <= out.bytes.length ? out.bytes : Buffer.concat([out.finish()], size);
    bytes.write(byteString, out.length, BYTES);
    return bytes.subarray(0, size);
  }

  private emptyWriter(): Writer {
    // One huge value must not pin its memory.
    if (this.out.bytes.length > WRITER_BYTES) this.out = new Writer(WRITER_BYTES);
    this.out.length = 0;
    return this.out;
  }

  /** Writes the value of a key, or what stands in for it. */
  private member(siblings: Siblings, key: Key, hint: Hint, value: Field, depth: number): void {
    if (depth > MAX_VALUE_DEPTH) throw new Refusal('malformed', `a value nests deeper than ${MAX_VALUE_DEPTH} levels`);
    // Under a credential's key a list stays a list, as HTTP headers are.
    const isJudged =
      key.role !== 'plain' && key.role !== 'temp' && !(guardsValue(key) && value.tag === ANY_VALUE.array);
    const verdict = isJudged ? siblings.judge(this.memberOf(key, value)) : undefined;
    if (verdict?.text) this.writeVerdict(verdict);
    else if (value.tag === ANY_VALUE.array) this.list(siblings, key, hint, value, depth + 1);
    else if (value.tag === ANY_VALUE.map) this.map(key, hint, value, depth + 1);
    else if (value.tag === ANY_VALUE.string)
      this.string(ANY_VALUE.string, value, hint, depth > 0 && key.role === 'plain');
    else if (value.tag === ANY_VALUE.bytes) this.binary(value, hint);
    else this.scalar(value, hint);
  }

  private writeVerdict({ finding, text }: Verdict): void {
    this.findings(finding);
    this.out.text(ANY_VALUE.string, text);
  }

  private memberOf(key: Key, field: Field): Member {
    const form = FORMS.get(field.tag) ?? 'scalar';
    const inner = form === 'map' && key.role !== 'body' ? new Siblings(this.rules, this.use, key, 'none') : undefined;
    if (inner !== undefined) this.entriesOf(field, inner);
    return {
      key,
      value: form === 'scalar' ? scalarText(field) : textOf(field),
      form,
      isSchema: inner?.isSchema() ?? false,
    };
  }

  private string(tag: number, { bytes, start, end }: Range, hint: Hint, mayBeName: boolean): void {
    const text = this.texts.scrubUtf8(bytes, start, end, this.use, hint, this.findings);
    if (text === undefined) this.out.delimited(tag, bytes, start, end);
    else this.out.delimited(tag, Buffer.from(text, BYTES));
    this.hasMaskedName ||= text !== undefined && mayBeName && this.rules.keyOf(text).role !== 'plain';
  }

  private binary(field: Field, hint: Hint): void {
    const data = textOf(field);
    const isText = isUtf8(field.bytes.subarray(field.start, field.end));
    if (!isText && (this.use === 'content' || data.length > this.rules.maxValueBytes))
      this.writeVerdict({ finding: 'blob', text: blobMarker('', data.length) });
    else
      this.out.delimited(
        ANY_VALUE.bytes,
        Buffer.from(this.texts.scrub(data, this.use, hint, this.findings) ?? data, BYTES),
      );
  }

  private scalar(value: Field, hint: Hint): void {
    const text =
      value.tag === ANY_VALUE.int || value.tag === ANY_VALUE.double ? this.sensitiveNumber(value, hint) : undefined;
    if (text === undefined) this.out.copy(value.bytes, value.from, value.end);
    else this.out.text(ANY_VALUE.string, text);
  }

  private sensitiveNumber(value: Field, hint: Hint): string | undefined {
    const fields = new Fields(value.bytes, value.from, value.end);
    fields.next();
    const number = value.tag === ANY_VALUE.int ? fields.number() : fields.double();
    const least = namesShortNumber(hint) ? MIN_SENSITIVE_NUMBER : MIN_CARD_NUMBER;
    if (!Number.isInteger(number) || (number < least && this.rules.custom === undefined)) return undefined;
    return this.texts.scrub(scalarText(value).replace('-', ''), this.use, hint, this.findings);
  }

  private list(siblings: Siblings, key: Key, hint: Hint, list: Field, depth: number): void {
    const { out } = this;
    const mark = out.open(ANY_VALUE.array, list.end - list.start);
    let flag: Key | undefined;
    for (const item of itemsOf(list)) {
      const pair = item.tag === ANY_VALUE.array ? this.pairKey(item) : undefined;
      if (pair?.role === 'temp') {
        this.findings('temp');
        continue;
      }
      const itemMark = out.open(LIST.values, item.end - item.from);
      if (pair === undefined) this.member(siblings, flag ?? (guardsValue(key) ? key : PLAIN_KEY), hint, item, depth);
      else this.pair(siblings, pair, item, depth + 1);
      out.close(itemMark);
      // `["--password", "x"]`
      flag =
        item.tag === ANY_VALUE.string && item.bytes[item.start] === HYPHEN && textOf(item).startsWith('--')
          ? this.secretKey(item)
          : undefined;
    }
    out.close(mark);
  }

  private secretKey(name: Field): Key | undefined {
    const key = this.rules.keyOf(textOf(name));
    return key.direct && !/[\s=]/.test(textOf(name)) ? key : undefined;
  }

  /** For `["Cookie", "..."]` in a list, its key. */
  private pairKey(list: Field): Key | undefined {
    const [name, value, third] = itemsOf(list);
    return name?.tag === ANY_VALUE.string && value && !third ? this.secretKey(name) : undefined;
  }

  private pair(siblings: Siblings, key: Key, list: Field, depth: number): void {
    const mark = this.out.open(ANY_VALUE.array);
    for (const [index, item] of itemsOf(list).entries()) {
      const itemMark = this.out.open(LIST.values);
      this.member(siblings, index === 0 ? PLAIN_KEY : key, 'none', item, depth);
      this.out.close(itemMark);
    }
    this.out.close(mark);
  }

  private entriesOf(map: Field, siblings: Siblings): Entry[] {
    const { bytes } = map;
    const entries: Entry[] = [];
    for (const fields = new Fields(bytes, map.start, map.end); fields.next(); ) {
      if (fields.tag !== LIST.values) continue;
      let value = ABSENT;
      let name: Range = { bytes, start: 0, end: 0 };
      for (const pair = fields.inner(); pair.next(); ) {
        if (pair.tag === KEY_VALUE.key) name = { bytes, start: pair.start, end: pair.end };
        else if (pair.tag === KEY_VALUE.value) value = fieldOf(bytes, pair.start, pair.end);
      }
      const key = this.rules.keyOf(textOf(name));
      entries.push({ name, key, hint: siblings.noteKey(key), value });
      if (key.role === 'plain') continue;
      const isNested = value.tag === ANY_VALUE.map || value.tag === ANY_VALUE.array;
      siblings.note(isNested ? { key, value: '[...]', form: 'list', isSchema: false } : this.memberOf(key, value));
    }
    return entries;
  }

  private map(owner: Key, ownerHint: Hint, map: Field, depth: number): void {
    const { out } = this;
    const siblings = new Siblings(this.rules, this.use, owner, ownerHint);
    const mark = out.open(ANY_VALUE.map, map.end - map.start);
    for (const { name, key, hint, value } of this.entriesOf(map, siblings)) {
      if (siblings.isTemp(key)) {
        this.findings('temp');
        continue;
      }
      const entryMark = out.open(LIST.values, name.end - name.start + value.end - value.from);
      this.string(KEY_VALUE.key, name, 'none', true);
      if (value !== ABSENT) {
        const valueMark = out.open(KEY_VALUE.value, value.end - value.from);
        this.member(siblings, key, hint, value, depth);
        out.close(valueMark);
      }
      out.close(entryMark);
    }
    out.close(mark);
  }

  /** Cuts the list or map in the writer the way that JSON is cut. */
  private shrink(key: Key): Buffer {
    const { use, findings } = this;
    const limit = this.rules.maxValueBytes;
    findings('truncated');
    const json = toByteString(JSON.stringify(readValue(this.out.bytes, 0, this.out.length)));
    for (let size = Math.min(limit, json.length); ; size = Math.floor(size * 0.8)) {
      const wrapped = new Writer();
      const cut = size > TRUNCATED_MARKER.length ? truncate(json, size) : `"${TRUNCATED_MARKER}"`;
      writeValue(wrapped, LIST.values, JSON.parse(Buffer.from(cut, BYTES).toString()));
      const value = new Fields(wrapped.finish());
      value.next();
      if (value.end - value.start > limit && size > TRUNCATED_MARKER.length) continue;
      return (
        this.scrub(value.bytes, value.start, value.end, key, use, findings) ??
        value.bytes.subarray(value.start, value.end)
      );
    }
  }
}

const namesShortNumber = (hint: Hint): boolean => hint === 'phone' || hint === 'ssn';

/** Where the payload of the field at `start` begins, if that field ends at `end`; else 0. */
function onlyPayloadStart(bytes: Buffer, start: number, end: number): number {
  if (end - start - 2 === bytes[start + 1] && end - start - 2 < ONE_BYTE_SIZES) return start + 2;
  const fields = new Fields(bytes, start, end);
  return fields.next() && fields.end === end ? fields.start | 0 : 0;
}

/** Whether the bytes are one short varint and nothing more. */
function isSmallVarint(bytes: Buffer, start: number, end: number): boolean {
  return end - start <= SMALL_INT_BYTES && isOneVarint(bytes, start, end);
}
