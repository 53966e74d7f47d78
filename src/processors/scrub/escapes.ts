// Takes one layer of escapes off a text, and carries edits to the result back to where they belong in the original.

import type { Source } from '../../otlp/source.js';
import { BACKSLASH, FIRST_NON_ASCII, PERCENT, PLUS, type Range, SPACE } from './ascii.js';
import type { Edit } from './edits.js';
import { copyUntil, findEither } from './search.js';

/** An escape's length, and the bytes that it stands for. Reused, since texts are full of escapes. */
const current = { length: 0, size: 0, bytes: Buffer.alloc(4) };

export interface Encoding {
  /** From 1 to 3, and different for each. */
  readonly id: number;
  /** The byte that begins an escape. */
  readonly lead: number;
  /** Fills in `current` if an escape stands at `at`. */
  read(bytes: Buffer, at: number, end: number): boolean;
  /** How a double quote in a replacement is written. */
  escape(text: string): string;
}

const SIMPLE_ESCAPES = new Uint8Array(256);
for (const [letter, meaning] of Object.entries({ n: '\n', r: '\r', t: '\t', b: '\b', f: '\f' })) {
  SIMPLE_ESCAPES[letter.charCodeAt(0)] = meaning.charCodeAt(0);
}
for (const itself of `"'\\/`) SIMPLE_ESCAPES[itself.charCodeAt(0)] = itself.charCodeAt(0);

const HEX_VALUES = Int8Array.from({ length: 256 }, (_, byte) => {
  const value = Number.parseInt(String.fromCharCode(byte), 16);
  return Number.isNaN(value) ? -1 : value;
});
const LETTER_U = 'u'.charCodeAt(0);
const LETTER_X = 'x'.charCodeAt(0);
const UNICODE_ESCAPE_BYTES = 6;
const LANDMARK_BYTES = 256;
const SURROGATE_MASK = 0xfc00;
const HIGH_SURROGATE = 0xd800;
const LOW_SURROGATE = 0xdc00;

/** Negative unless there are that many hex digits. */
function hexAt(bytes: Buffer, at: number, digits: number, end: number): number {
  if (at + digits > end) return -1;
  let value = 0;
  for (let index = 0; index < digits; index++)
    value = (value << 4) | (HEX_VALUES[bytes[at + index] as number] as number);
  return value;
}

function standsForByte(byte: number, length: number): boolean {
  current.length = length;
  current.size = 1;
  current.bytes[0] = byte;
  return byte >= 0;
}

function standsForText(text: string, length: number): boolean {
  current.length = length;
  current.size = current.bytes.write(text);
  return true;
}

const unicodeAt = (bytes: Buffer, at: number, end: number): number =>
  bytes[at] === BACKSLASH && bytes[at + 1] === LETTER_U ? hexAt(bytes, at + 2, 4, end) : -1;

function readBackslash(bytes: Buffer, at: number, end: number): boolean {
  if (at + 1 >= end) return false;
  const letter = bytes[at + 1] as number;
  if (SIMPLE_ESCAPES[letter] !== 0) return standsForByte(SIMPLE_ESCAPES[letter] as number, 2);
  const isByte = letter === LETTER_X;
  const unit = isByte ? hexAt(bytes, at + 2, 2, end) : unicodeAt(bytes, at, end);
  const length = isByte ? 4 : UNICODE_ESCAPE_BYTES;
  if (unit < FIRST_NON_ASCII) return standsForByte(unit, length);
  const next = (unit & SURROGATE_MASK) === HIGH_SURROGATE ? unicodeAt(bytes, at + length, end) : 0;
  if ((next & SURROGATE_MASK) === LOW_SURROGATE) return standsForText(String.fromCharCode(unit, next), 2 * length);
  return standsForText(String.fromCharCode(unit), length);
}

const backslashes = (id: number, quotes: RegExp): Encoding => ({
  id,
  lead: BACKSLASH,
  read: readBackslash,
  escape: (text) => text.replace(quotes, '\\$&'),
});

export const DOUBLE_QUOTED = backslashes(1, /["\\]/g);
export const SINGLE_QUOTED = backslashes(2, /\\/g);
export const PERCENT_ENCODED: Encoding = {
  id: 3,
  lead: PERCENT,
  read: (bytes, at, end) => standsForByte(hexAt(bytes, at + 1, 2, end), 3),
  escape: (text) => text.replace(/["\\]/g, encodeURIComponent),
};

/** A place in an encoded text and in the decoded one. From the nearest, an edit soon finds its way back. */
export interface Landmark {
  readonly encoded: number;
  readonly decoded: number;
}

/** Writes the decoded text, which is never the longer one, to the start of `target`. Returns its length. */
export function decode(
  encoding: Encoding,
  source: Source,
  start: number,
  end: number,
  target: Source,
  landmarks?: Landmark[],
): number {
  const { lead } = encoding;
  const out = target.bytes;
  let at = start;
  let to = 0;
  for (let nextLandmark = start + LANDMARK_BYTES; at < end; ) {
    const plain = copyUntil(source, lead, at, end, target, to);
    if (lead === PERCENT) plusesToSpaces(out, to, to + plain);
    at += plain;
    to += plain;
    if (at === end) break;
    if (at >= nextLandmark) {
      landmarks?.push({ encoded: at, decoded: to });
      nextLandmark = at + LANDMARK_BYTES;
    }
    if (encoding.read(source.bytes, at, end)) {
      for (let index = 0; index < current.size; index++) out[to++] = current.bytes[index] as number;
      at += current.length;
    } else {
      out[to++] = lead;
      at++;
    }
  }
  return to;
}

function plusesToSpaces(bytes: Buffer, start: number, end: number): void {
  for (let at = start; at < end; at++) if (bytes[at] === PLUS) bytes[at] = SPACE;
}

/** Moves ordered edits of the decoded text onto the encoded one. An escape is never split. */
export function encodeEdits(
  encoding: Encoding,
  source: Source,
  start: number,
  end: number,
  edits: Edit[],
  landmarks: readonly Landmark[],
): void {
  let at = start;
  let decoded = 0;
  let passed = 0;
  const advanceTo = (position: number): number => {
    for (let next = landmarks[passed]; next !== undefined && next.decoded <= position; next = landmarks[++passed]) {
      at = next.encoded;
      decoded = next.decoded;
    }
    while (decoded < position) {
      const lead = findEither(source, encoding.lead, encoding.lead, at, at + position - decoded);
      decoded += lead - at;
      at = lead;
      if (decoded === position) break;
      const isEscape = encoding.read(source.bytes, at, end);
      decoded += isEscape ? current.size : 1;
      at += isEscape ? current.length : 1;
    }
    return at;
  };
  for (const edit of edits) {
    edit.start = advanceTo(edit.start);
    edit.end = advanceTo(edit.end);
  }
  escapeEdits(encoding, edits);
}

/** Only a replacement in quotes has anything to escape. */
export function escapeEdits(encoding: Encoding, edits: Edit[]): void {
  for (const edit of edits) if (edit.text.endsWith('"')) edit.text = encoding.escape(edit.text);
}

/** Whether a backslash or percent sign begins an escape. */
export const beginsEscape = (encoding: Encoding, range: Range, at: number): boolean =>
  encoding.read(range.bytes, at, range.end);
