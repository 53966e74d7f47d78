// Writes the entries of encoded observations, one trace after the other.
import { copyBytes } from '../../otlp/source.js';
import { ATTRIBUTES, LABEL, numberOf } from './attributes.js';
import { CODE, DISTANCE_BYTES, HEADER, LONG_SIZE, LONG_SIZE_BYTES, MAX_DISTANCE, SCOPE_HASH_BYTES } from './format.js';

const WORD_BYTES = 4;
const FIRST_CAPACITY = 1 << 16;
const NOWHERE = -1;
const LABEL_CODE = CODE.firstAttribute + numberOf(LABEL);
const REPEATS = Uint8Array.from(ATTRIBUTES, ({ repeats }) => Number(repeats));

/** For four bytes or more: the last word overlaps the one before it. */
export function areEqual(left: DataView, leftAt: number, right: DataView, rightAt: number, size: number): boolean {
  const last = size - WORD_BYTES;
  if (left.getInt32(leftAt + last, true) !== right.getInt32(rightAt + last, true)) return false;
  for (let at = 0; at < last; at += WORD_BYTES) {
    if (left.getInt32(leftAt + at, true) !== right.getInt32(rightAt + at, true)) return false;
  }
  return true;
}

export class ObservationWriter {
  bytes = Buffer.allocUnsafeSlow(FIRST_CAPACITY);
  view: DataView = new DataView(this.bytes.buffer);
  length = 0;
  /** Nothing before this may be repeated. */
  private floor = 0;
  /** Where each attribute's last two different values lie: model calls and tool calls take turns. */
  private readonly earlier = new Int32Array(2 * ATTRIBUTES.length).fill(NOWHERE);

  /** What was written before is overwritten. */
  clear(): void {
    this.length = 0;
    this.earlier.fill(NOWHERE);
  }

  /** Each trace's entries are stored apart, so none may repeat a value of the trace before. */
  beginTrace(): void {
    this.floor = this.length;
  }

  /** Begins the payload of a resource, for another writer to copy, and returns where. */
  scopeHash(hash: number): number {
    const at = this.begin(CODE.resource, SCOPE_HASH_BYTES);
    this.view.setInt32(at, hash, true);
    return at;
  }

  /** Returns where the header lies. Each of its words must then be put. */
  observation(flags: number): number {
    const header = this.begin(CODE.observation, HEADER.size);
    this.view.setUint8(header + HEADER.flags, flags);
    return header;
  }

  /** Overwrites a span id or a time with the one at `from`, or with zeros if that is negative. */
  putWord(to: number, source: DataView, from: number): void {
    const first = from < 0 ? 0 : source.getInt32(from, true);
    const second = from < 0 ? 0 : source.getInt32(from + WORD_BYTES, true);
    this.view.setInt32(to, first, true);
    this.view.setInt32(to + WORD_BYTES, second, true);
  }

  /** Writes an attribute, or a repeat where that will do. */
  attribute(number: number, source: DataView, start: number, end: number): void {
    const size = end - start;
    const { earlier } = this;
    if (REPEATS[number] && size >= WORD_BYTES && size < LONG_SIZE) {
      const newer = earlier[2 * number] as number;
      if (
        this.repeat(newer, source, start, size) ||
        this.repeat(earlier[2 * number + 1] as number, source, start, size)
      )
        return;
      earlier[2 * number] = this.length;
      earlier[2 * number + 1] = newer;
    }
    this.sized(CODE.firstAttribute + number, source, start, end);
  }

  label(name: string, source: DataView, start: number, end: number): void {
    const at = this.beginSized(LABEL_CODE, 1 + name.length + end - start);
    this.bytes[at] = name.length;
    for (let index = 0; index < name.length; index++) this.bytes[at + 1 + index] = name.charCodeAt(index);
    copyBytes(source, start, end, this, at + 1 + name.length);
  }

  /** Writes an entry in full. */
  sized(code: number, source: DataView, start: number, end: number): void {
    copyBytes(source, start, end, this, this.beginSized(code, end - start));
  }

  /** Writes the code and the size, and returns where the payload goes. */
  private beginSized(code: number, size: number): number {
    const sizeAt = this.begin(code, (size < LONG_SIZE ? 1 : LONG_SIZE_BYTES) + size);
    const { view } = this;
    view.setUint8(sizeAt, Math.min(size, LONG_SIZE));
    if (size >= LONG_SIZE) view.setInt32(sizeAt + 1, size, true);
    return this.length - size;
  }

  /** Writes a repeat of the entry at `entry`, if that is within reach and has this value. */
  private repeat(entry: number, source: DataView, start: number, size: number): boolean {
    const { view } = this;
    const distance = this.length - entry;
    if (entry < this.floor || distance > MAX_DISTANCE) return false;
    if (view.getUint8(entry + 1) !== size || !areEqual(view, entry + 2, source, start, size)) return false;
    const to = this.begin(view.getUint8(entry) | CODE.repeat, DISTANCE_BYTES);
    this.view.setUint16(to, distance, true);
    return true;
  }

  /** Writes the code, makes room behind it, and returns where that begins. */
  private begin(code: number, size: number): number {
    const at = this.length;
    this.length = at + 1 + size;
    if (this.length > this.bytes.length) this.grow();
    this.view.setUint8(at, code);
    return at + 1;
  }

  private grow(): void {
    const bytes = Buffer.allocUnsafeSlow(2 * this.length);
    bytes.set(this.bytes);
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer);
  }
}
