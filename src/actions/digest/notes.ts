// Notes where the attributes that matter lie in one record, before it is known whether the record becomes a report.
import { ATTR, TRACKED_STATE_PREFIX } from '../../conventions.js';
import { KEY_VALUE } from '../../otlp/fields.js';
import { readValue } from '../../otlp/values.js';
import { Fields } from '../../otlp/wire.js';
import { HashChains, NONE } from '../hash-chains.js';
import { ATTRIBUTES, numberOf } from './attributes.js';
import { areEqual, type DigestWriter } from './writer.js';

const WORD_BYTES = 4;
const NOTE_NUMBERS = 3;
const KEYS = [...ATTRIBUTES.map(({ key }) => key), ATTR.contentKept, ATTR.handsOff];
const [CONTENT_KEPT, HANDS_OFF] = [ATTRIBUTES.length, ATTRIBUTES.length + 1];
const KIND = numberOf(ATTR.kind);
const TRACKED_STATE = numberOf(TRACKED_STATE_PREFIX);

const KEY_BYTES = new DataView(new TextEncoder().encode(KEYS.join('')).buffer);
const KEY_STARTS = Int32Array.from([...KEYS, ''], (_, number) => KEYS.slice(0, number).join('').length);
const TRACKED_STATE_START = KEY_STARTS[TRACKED_STATE] as number;

/** Of a key's size and last word, which is all that is read of most keys that do not matter. */
const hashOfKey = (view: DataView, start: number, end: number): number =>
  Math.imul(view.getInt32(end - WORD_BYTES, true) + end - start, 0x9e37_79b1 | 0) >>> 20;

const keys = new HashChains();
keys.reset(8 * KEYS.length);
for (const number of KEYS.keys()) {
  keys.add(hashOfKey(KEY_BYTES, KEY_STARTS[number] as number, KEY_STARTS[number + 1] as number), number);
}

function numberOfKey(view: DataView, start: number, end: number): number {
  const size = end - start;
  if (size < WORD_BYTES) return NONE;
  for (let number = keys.first(hashOfKey(view, start, end)); number !== NONE; number = keys.next(number)) {
    const known = KEY_STARTS[number] as number;
    if (KEY_STARTS[number + 1] === known + size && areEqual(view, start, KEY_BYTES, known, size)) return number;
  }
  const prefix = TRACKED_STATE_PREFIX.length;
  return size > prefix && areEqual(view, start, KEY_BYTES, TRACKED_STATE_START, prefix) ? TRACKED_STATE : NONE;
}

export class Notes {
  hasKind = false;
  hasContent = false;
  handsOff = false;
  /** Each attribute's number, and the start and end of its value. */
  private readonly numbers: number[] = [];
  private length = 0;
  private view: DataView = KEY_BYTES;
  /** Moved from one attribute to the next, since a cursor for each would be most of what this walk allocates. */
  private pair = new Fields(Buffer.alloc(0));

  /** Starts on a record that lies in these bytes. */
  begin(bytes: Buffer, view: DataView): void {
    if (view !== this.view) this.pair = new Fields(bytes);
    this.view = view;
    this.length = 0;
    this.hasKind = this.hasContent = this.handsOff = false;
  }

  addAll(holder: Fields, tag: number, only?: ReadonlySet<number>): void {
    for (const field = holder.inner(); field.next(); ) if (field.tag === tag) this.add(field, only);
  }

  add(attribute: Fields, only?: ReadonlySet<number>): void {
    const { pair } = this;
    let number = NONE;
    let start = 0;
    let end = 0;
    for (pair.seek(attribute.start, attribute.end); pair.next(); ) {
      if (pair.tag === KEY_VALUE.key) {
        number = numberOfKey(this.view, pair.start, pair.end);
        if (number === NONE) return;
      } else if (pair.tag === KEY_VALUE.value) ({ start, end } = pair);
    }
    if (number === KIND) this.hasKind = true;
    else if (number === CONTENT_KEPT) this.hasContent = true;
    else if (number === HANDS_OFF) this.handsOff = readValue(pair.bytes, start, end) === true;
    else if (number === TRACKED_STATE) ({ from: start, end } = attribute);
    if (number === NONE || number >= CONTENT_KEPT || (only && !only.has(number))) return;
    const { numbers, length } = this;
    numbers[length] = number;
    numbers[length + 1] = start;
    numbers[length + 2] = end;
    this.length += NOTE_NUMBERS;
  }

  writeTo(out: Pick<DigestWriter, 'attribute'>): void {
    const { numbers, view, length } = this;
    for (let at = 0; at < length; at += NOTE_NUMBERS) {
      out.attribute(numbers[at] as number, view, numbers[at + 1] as number, numbers[at + 2] as number);
    }
  }
}
