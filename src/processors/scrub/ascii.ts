// Text is scanned as UTF-8 bytes. Everything that gives it structure is ASCII.

const code = (character: string): number => character.charCodeAt(0);

export const NEWLINE = code('\n');
export const RETURN = code('\r');
export const SPACE = code(' ');
export const QUOTE = code('"');
export const APOSTROPHE = code("'");
export const BACKSLASH = code('\\');
export const SLASH = code('/');
export const PERCENT = code('%');
export const PLUS = code('+');
export const COMMA = code(',');
export const HYPHEN = code('-');
export const DOT = code('.');
export const COLON = code(':');
export const EQUALS = code('=');
export const AT = code('@');
export const ZERO = code('0');
export const LESS = code('<');
export const GREATER = code('>');
export const OPEN_PAREN = code('(');
export const CLOSE_PAREN = code(')');
export const OPEN_BRACKET = code('[');
export const CLOSE_BRACKET = code(']');
export const OPEN_BRACE = code('{');
export const CLOSE_BRACE = code('}');
export const FIRST_NON_ASCII = 0x80;
const LOWER_CASE_BIT = 0x20;

/** 1 for each byte in the set. */
export type ByteSet = Uint8Array;

export const byteSet = (member: RegExp): ByteSet =>
  Uint8Array.from({ length: 256 }, (_, byte) => Number(member.test(String.fromCharCode(byte))));

export const DIGITS = byteSet(/\d/);
export const HEX = byteSet(/[\da-f]/i);
export const LOWER = byteSet(/[a-z]/);
export const LETTERS = byteSet(/[a-z]/i);
export const ALPHANUMERIC = byteSet(/[a-z\d]/i);
/** Of either alphabet. */
export const BASE64 = byteSet(/[\w+/-]/);
export const BASE64_URL = byteSet(/[\w-]/);
export const BLANKS = byteSet(/[ \t]/);
export const WHITESPACE = byteSet(/[ \t\r\n]/);

/** A stretch of a buffer. What lies outside it belongs to something else and must not be looked at. */
export interface Range {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
}

/** The byte at a position, or 0 outside the range. */
export const peek = (range: Range, at: number): number =>
  at >= range.start && at < range.end ? (range.bytes[at] as number) : 0;

export const isAt = (set: ByteSet, range: Range, at: number): boolean => set[peek(range, at)] === 1;

/** The first position from `from` whose byte is not in the set. */
export function skip(set: ByteSet, bytes: Buffer, from: number, end: number): number {
  let at = from;
  while (at < end && set[bytes[at] as number] === 1) at++;
  return at;
}

/** Where the run of the set's bytes that ends just before `from` begins. */
export function skipBack(set: ByteSet, bytes: Buffer, from: number, start: number): number {
  let at = from;
  while (at > start && set[bytes[at - 1] as number] === 1) at--;
  return at;
}

/** Whether `word`, which is in lower case, stands at a position in any letter case. */
export function hasWord(range: Range, at: number, word: string): boolean {
  if (at < range.start || at + word.length > range.end) return false;
  for (let index = 0; index < word.length; index++) {
    const byte = range.bytes[at + index] as number;
    if ((LETTERS[byte] === 1 ? byte | LOWER_CASE_BIT : byte) !== word.charCodeAt(index)) return false;
  }
  return true;
}

/** Part of the range with one character per byte, so that a regular expression's offsets are byte offsets. */
export const excerpt = (range: Range, from: number, to: number): string =>
  range.bytes.toString('latin1', Math.max(from, range.start), Math.min(to, range.end));
