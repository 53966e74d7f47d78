// Searching and comparing several bytes at a time. A native call costs as much as a loop over hundreds of bytes.
import type { Source } from '../../otlp/source.js';

const WORD_BYTES = 4;
const DOUBLE_BYTES = 8;
const EVERY_BYTE = 0x0101_0101;
const HIGH_BITS = 0x8080_8080 | 0;
const NATIVE_COMPARE_BYTES = 384;

/** Sets the high bit of the first of a word's bytes that equals the byte that `pattern` repeats, and of none before. */
const marksOf = (word: number, pattern: number): number =>
  (((word ^ pattern) - EVERY_BYTE) | 0) & ~(word ^ pattern) & HIGH_BITS;

const lowestBit = (bits: number): number => 31 - Math.clz32(bits & (0 - bits));

const FLAG_BITS = 4;
const EVERY_FLAG_FIELD = 0x1111_1111;

/** For each two bytes in a row, four bits for each: what `bitsOf` says of it. Looking up pairs halves the work. */
export function pairTable(bitsOf: Uint8Array): Uint8Array {
  const pairs = new Uint8Array(bitsOf.length * bitsOf.length);
  const rows: Uint8Array[] = [];
  bitsOf.forEach((second, byte) => {
    rows[second] ??= bitsOf.map((first) => first | (second << FLAG_BITS));
    pairs.set(rows[second], byte * bitsOf.length);
  });
  return pairs;
}

/** The first position whose byte has `flag` in a `pairTable`, or `end`. */
export function findFlagged(
  pairs: Uint8Array,
  flag: number,
  { bytes, view }: Source,
  from: number,
  end: number,
): number {
  const wanted = Math.imul(flag, EVERY_FLAG_FIELD);
  // What is read beyond the end is ignored.
  const stop = Math.min(end, bytes.length - DOUBLE_BYTES);
  let at = from;
  for (; at < stop; at += DOUBLE_BYTES) {
    const low = view.getInt32(at, true);
    const high = view.getInt32(at + WORD_BYTES, true);
    const flags =
      (pairs[low & 0xffff] as number) |
      ((pairs[low >>> 16] as number) << 8) |
      ((pairs[high & 0xffff] as number) << 16) |
      ((pairs[high >>> 16] as number) << 24);
    if ((flags & wanted) !== 0) return Math.min(at + (lowestBit(flags & wanted) >> 2), end);
  }
  while (at < end && ((pairs[bytes[at] as number] as number) & flag) === 0) at++;
  return Math.min(at, end);
}

/** The first position of either byte, or `end`. */
export function findEither(source: Source, first: number, second: number, from: number, end: number): number {
  const { bytes, view } = source;
  const firsts = Math.imul(first, EVERY_BYTE);
  const seconds = Math.imul(second, EVERY_BYTE);
  const stop = Math.min(end, bytes.length - WORD_BYTES);
  let at = from;
  for (; at < stop; at += WORD_BYTES) {
    const word = view.getInt32(at, true);
    const marks = marksOf(word, firsts) | marksOf(word, seconds);
    if (marks !== 0) return Math.min(at + (lowestBit(marks) >> 3), end);
  }
  while (at < end && bytes[at] !== first && bytes[at] !== second) at++;
  return Math.min(at, end);
}

/** Copies up to `byte` or `end`, and returns how much that was. It may write a few bytes more. */
export function copyUntil(
  source: Source,
  byte: number,
  start: number,
  end: number,
  target: Source,
  to: number,
): number {
  const from = source.view;
  const into = target.view;
  const pattern = Math.imul(byte, EVERY_BYTE);
  const size = end - start;
  let done = 0;
  for (; done + DOUBLE_BYTES <= size; done += DOUBLE_BYTES) {
    const low = from.getInt32((start + done) | 0, true);
    const high = from.getInt32((start + done + WORD_BYTES) | 0, true);
    into.setInt32((to + done) | 0, low, true);
    into.setInt32((to + done + WORD_BYTES) | 0, high, true);
    if ((marksOf(low, pattern) | marksOf(high, pattern)) !== 0) break;
  }
  for (; done < size && from.getUint8(start + done) !== byte; done++)
    into.setUint8(to + done, from.getUint8(start + done));
  return done;
}

export function isAscii({ view }: Source, start: number, end: number): boolean {
  let bits = 0;
  let at = start;
  for (; at + WORD_BYTES <= end; at += WORD_BYTES) bits |= view.getInt32(at, true);
  for (; at < end; at++) bits |= view.getUint8(at);
  return (bits & HIGH_BITS) === 0;
}

/** How many bytes are equal from two positions on, `size` at most. */
export function commonLength(left: Source, leftAt: number, right: Source, rightAt: number, size: number): number {
  const leftView = left.view;
  const rightView = right.view;
  let same = 0;
  for (; same + DOUBLE_BYTES <= size; same += DOUBLE_BYTES) {
    // Equal numbers have equal bytes, but for the two zeros.
    const number = leftView.getFloat64(leftAt + same, true);
    if (number !== rightView.getFloat64(rightAt + same, true) || number === 0) break;
  }
  for (; same + WORD_BYTES <= size; same += WORD_BYTES) {
    const differences = leftView.getInt32(leftAt + same, true) ^ rightView.getInt32(rightAt + same, true);
    if (differences !== 0) return same + (lowestBit(differences) >> 3);
  }
  while (same < size && leftView.getUint8(leftAt + same) === rightView.getUint8(rightAt + same)) same++;
  return same;
}

export function areEqual(left: Source, leftAt: number, right: Source, rightAt: number, size: number): boolean {
  if (size < NATIVE_COMPARE_BYTES) return commonLength(left, leftAt, right, rightAt, size) === size;
  return left.bytes.compare(right.bytes, rightAt, rightAt + size, leftAt, leftAt + size) === 0;
}
