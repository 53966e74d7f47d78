// Notes where the attributes that matter lie in one record, before it is known whether the record becomes a report.
import { ATTR, TRACKED_STATE_PREFIX } from '../../conventions.js';
import { ByteTable } from '../../otlp/byte-memo.js';
import { KEY_VALUE } from '../../otlp/fields.js';
import { readValue } from '../../otlp/values.js';
import { Fields } from '../../otlp/wire.js';
import { ATTRIBUTES, numberOf } from './attributes.js';
import type { DigestWriter } from './writer.js';

const NOTE_NUMBERS = 3;
const IGNORED = -1;
const [CONTENT_KEPT, HANDS_OFF] = [ATTRIBUTES.length, ATTRIBUTES.length + 1];
const KIND = numberOf(ATTR.kind);
const TRACKED_STATE = numberOf(TRACKED_STATE_PREFIX);
const MAX_KEY_BYTES = 256;

const knownKeys = new ByteTable<number>(4096, MAX_KEY_BYTES);

function learnKey(key: Fields, view: DataView): number {
  const text = key.text();
  let number = text.startsWith(TRACKED_STATE_PREFIX) ? TRACKED_STATE : numberOf(text);
  if (text === ATTR.contentKept) number = CONTENT_KEPT;
  else if (text === ATTR.handsOff) number = HANDS_OFF;
  if (key.end - key.start <= MAX_KEY_BYTES) knownKeys.add(view, key.start, key.end, 0, number);
  return number;
}

export class Notes {
  hasKind = false;
  hasContent = false;
  handsOff = false;
  /** Each attribute's number, and the start and end of its value. */
  private readonly numbers: number[] = [];
  private length = 0;
  private view: DataView = new DataView(new ArrayBuffer(0));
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
    const { pair, view } = this;
    let number = IGNORED;
    let start = 0;
    let end = 0;
    for (pair.seek(attribute.start, attribute.end); pair.next(); ) {
      if (pair.tag === KEY_VALUE.key) {
        number = knownKeys.hasNext(view, pair.start, pair.end) ? knownKeys.answer : learnKey(pair, view);
        if (number === IGNORED) return;
      } else if (pair.tag === KEY_VALUE.value) ({ start, end } = pair);
    }
    if (number === KIND) this.hasKind = true;
    else if (number === CONTENT_KEPT) this.hasContent = true;
    else if (number === HANDS_OFF) this.handsOff = readValue(pair.bytes, start, end) === true;
    else if (number === TRACKED_STATE) ({ from: start, end } = attribute);
    if (number === IGNORED || number >= CONTENT_KEPT || (only && !only.has(number))) return;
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
