// Hashes of 47 bits, which SQLite stores in six bytes. They are stored, so changing them changes the format.
import { randomInt } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { viewOf } from './source.js';

const HASH_RANGE = 2 ** 47;
export const HASH_BYTES = 6;
const LOW_PRIME = 0x9e37_79b1 | 0;
const HIGH_PRIME = 0x85eb_ca77 | 0;
const WORD_BYTES = 4;
const EDGE_BYTES = 192;

const stir = (state: number, word: number, prime: number): number => {
  const mixed = Math.imul(state ^ word, prime);
  return mixed ^ (mixed >>> 15);
};

const finish = (low: number, high: number): number =>
  (stir(high, low, HIGH_PRIME) >>> 17) * 2 ** 32 + (stir(low, high >>> 7, LOW_PRIME) >>> 0);

export function hashBytes(bytes: Buffer, start: number, end: number, seed = 0): number {
  if (end - start > 4 * EDGE_BYTES) return hashLong(bytes, start, end, seed);
  const view = viewOf(bytes);
  let low = (seed + end - start) | 0;
  let high = ~low;
  let at = start;
  for (; at + WORD_BYTES <= end; at += WORD_BYTES) {
    const word = view.getInt32(at, true);
    low = stir(low, word, LOW_PRIME);
    high = stir(high, word, HIGH_PRIME);
  }
  for (; at < end; at++) {
    low = stir(low, view.getUint8(at), LOW_PRIME);
    high = stir(high, view.getUint8(at), HIGH_PRIME);
  }
  return finish(low, high);
}

/** The middle of a log record with content goes through zlib's checksum, which is four times as quick. */
function hashLong(bytes: Buffer, start: number, end: number, seed: number): number {
  const middle = crc32(bytes.subarray(start + EDGE_BYTES, end - EDGE_BYTES), seed >>> 0);
  const head = hashBytes(bytes, start, start + EDGE_BYTES, middle);
  return (head + hashBytes(bytes, end - EDGE_BYTES, end, ~middle)) % HASH_RANGE;
}

export function hashText(text: string, seed = 0): number {
  let low = (seed + text.length) | 0;
  let high = ~low;
  for (let at = 0; at < text.length; at += 2) {
    const word = text.charCodeAt(at) | (at + 1 < text.length ? text.charCodeAt(at + 1) << 16 : 0);
    low = stir(low, word, LOW_PRIME);
    high = stir(high, word, HIGH_PRIME);
  }
  return finish(low, high);
}

/** A name as one short word, which the boundary neither removes as prose nor masks. */
export const hashName = (name: string): string => `n${hashText(name).toString(36)}`;

export function hashTraceId(hex: string): number {
  const bytes = Buffer.from(hex, 'hex');
  return hashBytes(bytes, 0, bytes.length);
}

/** For tables in memory, so that no sender can choose ids that crowd one slot. */
export const PROCESS_SEED = randomInt(2 ** 30);

/** A small hash of whole words, for tables in memory only. */
export function hashWords(view: DataView, start: number, size: number): number {
  let hash = PROCESS_SEED;
  for (let at = start; at < start + size; at += WORD_BYTES) hash = stir(hash, view.getInt32(at, true), LOW_PRIME);
  // Ids from a counter differ in their last byte alone, which must reach the low bits.
  return stir(hash, 0, HIGH_PRIME);
}
