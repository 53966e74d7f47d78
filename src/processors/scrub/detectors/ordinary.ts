// Most anchors in prose begin a capitalised word or a small number. They are stepped over before any detector is asked.
import { byteSet } from '../ascii.js';
import { MIN_KEY_BYTES } from './api-key.js';
import { MIN_TOKEN_BYTES } from './auth-header.js';

// Tables of this file's own, since the compiler cannot treat an imported one as a constant.
const LOWER = byteSet(/[a-z]/);
const DIGITS = byteSet(/\d/);
const ALPHANUMERIC = byteSet(/[a-z\d]/i);
/** "Bearer" is not ordinary. */
const CAPITALS = byteSet(/[AC-Z]/);
const PAUSES = byteSet(/[ \n,.?!']/);
const JOINS_NUMBER = byteSet(/[\d( -]/);
const DOT = '.'.charCodeAt(0);
const SPACE = ' '.charCodeAt(0);

/** At an anchor of the text from `start` to `limit`: the end of the ordinary word that it begins, or 0. */
export function ordinaryEnd(bytes: Buffer, start: number, anchor: number, limit: number): number {
  const first = bytes[anchor] as number;
  let end = anchor + 1;
  if (CAPITALS[first] === 1) {
    while (end < limit && LOWER[bytes[end] as number] === 1) end++;
    if (end - anchor >= MIN_KEY_BYTES) return 0;
  } else if (DIGITS[first] === 1) {
    const stop = Math.min(limit, anchor + MIN_TOKEN_BYTES);
    while (end < stop && ALPHANUMERIC[bytes[end] as number] === 1) end++;
    if (end === stop) return 0;
  } else return 0;
  if (end + 1 >= limit || (anchor > start && LOWER[bytes[anchor - 1] as number] === 1)) return 0;
  const after = bytes[end] as number;
  const next = bytes[end + 1] as number;
  return PAUSES[after] === 0 || JOINS_NUMBER[next] === 1 || (after === DOT && next > SPACE) ? 0 : end;
}
