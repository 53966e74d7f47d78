import { Refusal } from './refusal.js';
import { copyBytes, type Source, sourceOf } from './source.js';

export const VARINT = 0;
export const FIXED64 = 1;
export const DELIMITED = 2;
export const FIXED32 = 5;

const WIRE_TYPE_BITS = 3;
const WIRE_TYPE_MASK = 7;
const MORE_BYTES = 0x80;
const LOW_BITS = 0x7f;
const MAX_VARINT_BYTES = 10;
const MAX_TAG = 0xffff_ffff;
const MAX_INT32 = 0x7fff_ffff;
const WORD_BYTES = 4;
/** Up to here a loop beats the fixed cost of a native copy. */
const SHORT_COPY_BYTES = 32;
const MAX_LOOPED_TEXT_LENGTH = 48;

/** A field's number and wire type as they stand on the wire. A field sent with another type is an unknown field. */
export const tagOf = (field: number, wireType: number): number => (field << WIRE_TYPE_BITS) | wireType;

const malformed = (what: string): Refusal => new Refusal('malformed', `invalid protobuf: ${what}`);

/** Steps through the fields of one protobuf message without decoding or copying them. */
export class Fields {
  tag = 0;
  /** Where the current field begins, at its tag. */
  from = 0;
  /** Where its payload begins. */
  start = 0;
  /** Where it ends. */
  end = 0;
  private limit = 0;

  constructor(
    readonly bytes: Buffer,
    start = 0,
    limit = bytes.length,
  ) {
    this.seek(start, limit);
  }

  /** Starts over on another message in the same bytes. */
  seek(start: number, limit: number): void {
    this.end = start;
    this.limit = limit;
  }

  /** Moves to the next field. Throws a `Refusal` on bytes that are not protobuf. */
  next(): boolean {
    const from = this.end;
    if (from >= this.limit) return false;
    this.from = from;
    const tag = this.bytes[from] as number;
    const size = this.bytes[from + 1] as number;
    // Most of OTLP is short strings and messages: one byte of tag and one of length.
    if ((tag | size) < MORE_BYTES && (tag & WIRE_TYPE_MASK) === DELIMITED) {
      this.tag = tag;
      this.start = from + 2;
      this.end = from + 2 + size;
    } else {
      this.readHeader();
    }
    if (this.end > this.limit) throw malformed('a field runs past the end of its message');
    return true;
  }

  /** The current field as a message. */
  inner(): Fields {
    return new Fields(this.bytes, this.start, this.end);
  }

  text(): string {
    return this.bytes.toString('utf8', this.start, this.end);
  }

  hex(): string {
    return this.bytes.toString('hex', this.start, this.end);
  }

  /** The current varint, exact up to 2^53. */
  number(): number {
    if (this.end - this.start === MAX_VARINT_BYTES) return Number(this.int64());
    let value = 0;
    for (let at = this.end - 1; at >= this.start; at--) {
      value = value * MORE_BYTES + ((this.bytes[at] as number) & LOW_BITS);
    }
    return value;
  }

  int64(): bigint {
    let value = 0n;
    for (let at = this.end - 1; at >= this.start; at--) {
      value = (value << 7n) | BigInt((this.bytes[at] as number) & LOW_BITS);
    }
    return BigInt.asIntN(64, value);
  }

  double(): number {
    return this.bytes.readDoubleLE(this.start);
  }

  private readHeader(): void {
    const tag = this.takeVarint();
    if (tag > MAX_TAG) throw malformed('a field number is out of range');
    this.tag = tag;
    const wireType = tag & WIRE_TYPE_MASK;
    if (wireType === DELIMITED) {
      const size = this.takeVarint();
      this.start = this.end;
      this.end = Math.min(this.start + size, this.limit + 1);
      return;
    }
    this.start = this.end;
    if (wireType === FIXED64) this.end += 8;
    else if (wireType === VARINT) this.takeVarint();
    else if (wireType === FIXED32) this.end += 4;
    else throw malformed('a field has an unknown wire type');
  }

  /** Nearly all have one or two bytes. */
  private takeVarint(): number {
    const { bytes, end } = this;
    if (end + 2 > this.limit) return this.takeLongVarint();
    const first = bytes[end] as number;
    const second = bytes[end + 1] as number;
    if ((first & second) >= MORE_BYTES) return this.takeLongVarint();
    this.end = first < MORE_BYTES ? end + 1 : end + 2;
    return first < MORE_BYTES ? first : (first & LOW_BITS) | (second << 7);
  }

  private takeLongVarint(): number {
    let value = 0;
    let weight = 1;
    const stop = Math.min(this.end + MAX_VARINT_BYTES, this.limit);
    while (this.end < stop) {
      const byte = this.bytes[this.end++] as number;
      value += (byte & LOW_BITS) * weight;
      if (byte < MORE_BYTES) return value;
      weight *= MORE_BYTES;
    }
    throw malformed('a number is cut off or too long');
  }
}

/** A cursor that stands on the message's first field with this tag. */
export function childOf(message: Fields | undefined, tag: number): Fields | undefined {
  for (const field = message?.inner(); field?.next(); ) if (field.tag === tag) return field;
  return undefined;
}

/** Whether the bytes are one varint and nothing more. */
export function isOneVarint(bytes: Buffer, start: number, end: number): boolean {
  let last = start;
  while (last < end && (bytes[last] as number) >= MORE_BYTES) last++;
  return last === end - 1;
}

function varintSize(value: number): number {
  let size = 1;
  for (let rest = value >>> 7; rest > 0; rest >>>= 7) size++;
  return size;
}

/** The size of a field with a payload of `size` bytes, under a tag of one byte. */
export const delimitedSize = (size: number): number => 1 + varintSize(size) + size;

/** Bytes that are written again and again, such as a key. As words they cost the least to keep and to write. */
export interface Snippet {
  readonly size: number;
  readonly words: readonly number[];
}

export function snippetOf(bytes: Buffer): Snippet {
  const padded = Buffer.concat([bytes], bytes.length + WORD_BYTES);
  const words: number[] = [];
  for (let at = 0; at < bytes.length; at += WORD_BYTES) words.push(padded.readInt32LE(at));
  return { size: bytes.length, words };
}

/** Appends protobuf fields to a buffer that grows. Setting `length` back takes fields away again. */
export class Writer {
  bytes: Buffer;
  length = 0;
  /** That of `bytes`, whose own is slow to read in a process that frees buffers. */
  private capacity = 0;
  private viewed: Source | undefined;

  constructor(capacity = 256) {
    this.bytes = Buffer.allocUnsafe(capacity);
    this.capacity = capacity;
  }

  /** Appends bytes that are already protobuf. */
  copy(source: Buffer, start = 0, end = source.length): void {
    const size = end - start;
    this.reserve(size);
    const { bytes } = this;
    if (size > SHORT_COPY_BYTES) {
      bytes.set(
        size === source.length ? source : new Uint8Array(source.buffer, source.byteOffset + start, size),
        this.length,
      );
    } else {
      for (let from = start, to = this.length; from < end; from++, to++) bytes[to] = source[from] as number;
    }
    this.length += size;
  }

  /** Like `copy`, and quicker for a caller that has a view at hand. */
  copyViewed(source: DataView, start: number, end: number): void {
    this.reserve(end - start);
    this.viewed ??= sourceOf(this.bytes);
    this.length = copyBytes(source, start, end, this.viewed, this.length);
  }

  snippet({ size, words }: Snippet): void {
    this.reserve(size + WORD_BYTES);
    this.viewed ??= sourceOf(this.bytes);
    const { view } = this.viewed;
    const { length } = this;
    for (let word = 0; word < words.length; word++)
      view.setInt32(length + word * WORD_BYTES, words[word] as number, true);
    this.length = length + size;
  }

  /** Appends the field that `fields` stands on. */
  field(fields: Fields): void {
    this.copy(fields.bytes, fields.from, fields.end);
  }

  delimited(tag: number, source: Buffer, start = 0, end = source.length): void {
    this.open(tag, end - start);
    this.copy(source, start, end);
  }

  text(tag: number, text: string): void {
    const mark = this.open(tag, text.length);
    this.reserve(text.length * 3);
    if (text.length <= MAX_LOOPED_TEXT_LENGTH && this.putAscii(text)) {
      this.length += text.length;
      return;
    }
    this.length += this.bytes.write(text, this.length);
    this.close(mark);
  }

  /** A whole number from 0 to 2^53. */
  number(tag: number, value: number): void {
    this.varint(tag);
    this.varint(value);
  }

  int64(tag: number, value: bigint): void {
    this.varint(tag);
    this.reserve(MAX_VARINT_BYTES);
    let rest = BigInt.asUintN(64, value);
    for (; rest > LOW_BITS; rest >>= 7n) this.bytes[this.length++] = Number(rest & BigInt(LOW_BITS)) | MORE_BYTES;
    this.bytes[this.length++] = Number(rest);
  }

  double(tag: number, value: number): void {
    this.varint(tag);
    this.reserve(8);
    this.length = this.bytes.writeDoubleLE(value, this.length);
  }

  /**
   * Starts a nested message and returns the mark to `close` it with. A good `expectedSize` saves moving it, and
   * the exact one needs no `close`.
   */
  open(tag: number, expectedSize = 0): number {
    this.reserve(2 * MAX_VARINT_BYTES);
    const mark = this.putVarint(this.length, tag);
    this.length = this.putVarint(mark, expectedSize);
    return mark;
  }

  close(mark: number): void {
    let start = mark + 1;
    while ((this.bytes[start - 1] as number) >= MORE_BYTES) start++;
    const size = this.length - start;
    const shift = mark + varintSize(size) - start;
    if (shift !== 0) {
      this.reserve(shift);
      this.bytes.copyWithin(start + shift, start, this.length);
      this.length += shift;
    }
    this.putVarint(mark, size);
  }

  /** What was written. It shares the writer's memory. */
  finish(): Buffer {
    return this.bytes.subarray(0, this.length);
  }

  protected varint(value: number): void {
    this.reserve(MAX_VARINT_BYTES);
    this.length = this.putVarint(this.length, value);
  }

  private putVarint(position: number, value: number): number {
    if (value >= MORE_BYTES) return this.putLongVarint(position, value);
    this.bytes[position] = value;
    return position + 1;
  }

  private putLongVarint(position: number, value: number): number {
    let at = position;
    let rest = value;
    while (rest >= MORE_BYTES) {
      this.bytes[at++] = (rest & LOW_BITS) | MORE_BYTES;
      rest = rest > MAX_INT32 ? Math.floor(rest / MORE_BYTES) : rest >> 7;
    }
    this.bytes[at] = rest;
    return at + 1;
  }

  /** Says whether the text was ASCII. If not, what was written is of no use. */
  private putAscii(text: string): boolean {
    const { bytes, length } = this;
    let bits = 0;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      bytes[length + index] = code;
      bits |= code;
    }
    return bits < MORE_BYTES;
  }

  protected reserve(size: number): void {
    if (this.length + size > this.capacity) this.enlarge(size);
  }

  private enlarge(size: number): void {
    const larger = Buffer.allocUnsafe(Math.max(this.length + size, this.bytes.length * 2));
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
    this.capacity = larger.length;
    this.viewed = undefined;
  }
}
