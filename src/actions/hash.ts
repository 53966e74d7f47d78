// Hashes of 47 bits, which SQLite stores in six bytes. They are stored, so changing them changes the format.
import { viewOf } from '../otlp/byte-memo.js';

export const HASH_RANGE = 2 ** 47;
const LOW_PRIME = 0x9e37_79b1 | 0;
const HIGH_PRIME = 0x85eb_ca77 | 0;
const WORD_BYTES = 4;

const stir = (state: number, word: number, prime: number): number => {
  const mixed = Math.imul(state ^ word, prime);
  return mixed ^ (mixed >>> 15);
};

const finish = (low: number, high: number): number =>
  (stir(high, low, HIGH_PRIME) >>> 17) * 2 ** 32 + (stir(low, high >>> 7, LOW_PRIME) >>> 0);

export function hashBytes(bytes: Buffer, start: number, end: number, seed = 0): number {
  const view = viewOf(bytes);
  let low = (seed | 0) + end - start;
  let high = ~low;
  for (let at = start; at < end; ) {
    const whole = at + WORD_BYTES <= end;
    const word = whole ? view.getInt32(at, true) : view.getUint8(at);
    at += whole ? WORD_BYTES : 1;
    low = stir(low, word, LOW_PRIME);
    high = stir(high, word, HIGH_PRIME);
  }
  return finish(low, high);
}

export function hashText(text: string, seed = 0): number {
  let low = (seed | 0) + text.length;
  let high = ~low;
  for (let at = 0; at < text.length; at += 2) {
    const word = text.charCodeAt(at) | (at + 1 < text.length ? text.charCodeAt(at + 1) << 16 : 0);
    low = stir(low, word, LOW_PRIME);
    high = stir(high, word, HIGH_PRIME);
  }
  return finish(low, high);
}

export function hashTraceId(hex: string): number {
  const bytes = Buffer.from(hex, 'hex');
  return hashBytes(bytes, 0, bytes.length);
}
