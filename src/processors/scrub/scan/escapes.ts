// Takes one layer of escapes off a text, and carries edits of the result back to their place in the original.
import { BYTES, charAt, charSet, isAt, matchEnd, matches, toByteString } from '../chars.js';
import type { Edit } from './edits.js';

export interface Encoding {
  /** Where the next escape may begin, or -1. */
  find(text: string, from: number): number;
  /** The end of the escape at `at`, or `at` if there is none. */
  end(text: string, at: number): number;
  meaning(text: string, start: number, end: number): string;
  /** Writes a replacement that has quotes or backslashes. */
  escape(text: string): string;
}

const SHORT_ESCAPES = `nrtbf"'\\/`;
const SHORT_MEANINGS = `\n\r\t\b\f"'\\/`;
const CODE_ESCAPE = /\\(?:u[dD][89abAB][\da-fA-F]{2}\\u[dD][c-fC-F][\da-fA-F]{2}|u[\da-fA-F]{4}|x[\da-fA-F]{2})/y;
const UNIT_ESCAPE_BYTES = 6;

const charOfHex = (digits: string): string => String.fromCharCode(Number.parseInt(digits, 16));

/** Like `toByteString` for one UTF-16 unit, without a buffer: JSON from Python escapes every non-ASCII character. */
function utf8Of(unit: number): string {
  const tail = (shift: number): number => 0x80 | ((unit >> shift) & 0x3f);
  if (unit < 0x80) return String.fromCharCode(unit);
  return unit < 0x800
    ? String.fromCharCode(0xc0 | (unit >> 6), tail(0))
    : String.fromCharCode(0xe0 | (unit >> 12), tail(6), tail(0));
}

const backslashes = (special: RegExp): Encoding => ({
  find: (text, from) => text.indexOf('\\', from),
  end: (text, at) =>
    at + 1 < text.length && SHORT_ESCAPES.includes(text.charAt(at + 1)) ? at + 2 : matchEnd(CODE_ESCAPE, text, at),
  meaning(text, start, end) {
    if (end - start === 2) return SHORT_MEANINGS.charAt(SHORT_ESCAPES.indexOf(text.charAt(start + 1)));
    if (end - start <= UNIT_ESCAPE_BYTES) return utf8Of(Number.parseInt(text.slice(start + 2, end), 16));
    return toByteString(
      charOfHex(text.slice(start + 2, start + UNIT_ESCAPE_BYTES)) + charOfHex(text.slice(end - 4, end)),
    );
  },
  escape: (text) => text.replace(special, '\\$&'),
});

export const DOUBLE_QUOTED = backslashes(/["\\]/g);
export const SINGLE_QUOTED = backslashes(/\\/g);

const finder = (first: RegExp) => (text: string, from: number) =>
  matches(first, text, from) ? first.lastIndex - 1 : -1;
const PERCENT_ESCAPE = /%[\da-f]{2}|\+/iy;

export const PERCENT_ENCODED: Encoding = {
  find: finder(/[%+]/g),
  end: (text, at) => matchEnd(PERCENT_ESCAPE, text, at),
  meaning: (text, start, end) => (charAt(text, start) === '+' ? ' ' : charOfHex(text.slice(start + 1, end))),
  escape: (text) => text.replace(/["\\]/g, encodeURIComponent),
};

/** Arabic, Persian, Devanagari, Bengali and Thai digits. */
const SCRIPT_DIGITS = /\xd9[\xa0-\xa9]|\xdb[\xb0-\xb9]|\xe0[\xa5\xa7][\xa6-\xaf]|\xe0\xb9[\x90-\x99]/;
const SCRIPT_ZEROS = [0x660, 0x6f0, 0x966, 0x9e6, 0xe50];
/** Full-width letters, digits and `()+-.:=@_`, the ideographic space, and the dashes that stand between such digits. */
const FULL_WIDTH =
  /\xef\xbc[\x88\x89\x8b\x8d\x8e\x90-\x9a\x9d\xa0-\xba\xbf]|\xef\xbd[\x81-\x9a]|\xe3\x80\x80|\xe2\x88\x92|\xe3\x83\xbc(?=\xef\xbc[\x90-\x99])/;
const WIDE_CHARACTER = new RegExp(`${SCRIPT_DIGITS.source}|${FULL_WIDTH.source}`, 'y');
const WIDE_RUN = new RegExp(`(?:${WIDE_CHARACTER.source}){1,256}`, 'y');
const findWide = finder(new RegExp(`(?=${WIDE_CHARACTER.source})[^]`, 'g'));
const LEAD_BYTES = charSet(/[\xc0-\xff]/);
/** By the bytes of a character, read as one number. */
const wideMeanings = new Map<number, string>();

export const wideRunEnd = (text: string, at: number): number => matchEnd(WIDE_RUN, text, at);

/** A digit in another script, or of a full-width digit, `:`, `=` or `@`. */
export const WIDE_START = `${SCRIPT_DIGITS.source}|\\xef\\xbc[\\x90-\\x9a\\x9d\\xa0]`;

function asciiOf(wide: string): string {
  const character = Buffer.from(wide, BYTES).toString();
  const code = character.charCodeAt(0);
  const zero = SCRIPT_ZEROS.find((first) => code >= first && code <= first + 9);
  return zero === undefined ? character.normalize('NFKC').replace(/[^ -~]/, '-') : String(code - zero);
}

/** Characters that have an ASCII twin are read as escapes of it, so that no detector needs to know them. */
export const WIDE: Encoding = {
  // They come in runs, so the next character is worth a try.
  find: (text, from) => (isAt(LEAD_BYTES, text, from) ? from : findWide(text, from)),
  end: (text, at) => matchEnd(WIDE_CHARACTER, text, at),
  meaning(text, start, end) {
    let bytes = 0;
    for (let at = start; at < end; at++) bytes = (bytes << 8) | text.charCodeAt(at);
    const known = wideMeanings.get(bytes);
    if (known !== undefined) return known;
    const ascii = asciiOf(text.slice(start, end));
    wideMeanings.set(bytes, ascii);
    return ascii;
  },
  escape: (text) => text,
};

export function decode(encoding: Encoding, text: string): string {
  let result = '';
  let from = 0;
  for (let at = encoding.find(text, 0); at >= 0; at = encoding.find(text, Math.max(from, at + 1))) {
    const end = encoding.end(text, at);
    if (end === at) continue;
    result += text.slice(from, at) + encoding.meaning(text, at, end);
    from = end;
  }
  return from === 0 ? text : result + text.slice(from);
}

/** Moves ordered edits of the decoded text onto the encoded one. An escape is never split. */
export function encodeEdits(encoding: Encoding, text: string, edits: readonly Edit[]): Edit[] {
  let next = encoding.find(text, 0);
  let passedEnd = 0;
  /** How much longer the encoded text is than the decoded one, up to `next`. */
  let excess = 0;
  const locate = (position: number): number => {
    while (next >= 0 && next < position + excess) {
      const end = encoding.end(text, next);
      if (end > next) excess += end - next - encoding.meaning(text, next, end).length;
      passedEnd = Math.max(end, next + 1);
      next = encoding.find(text, passedEnd);
    }
    return Math.max(position + excess, passedEnd);
  };
  return edits.map(({ start, end, text: replacement, finding, isFinal }) => ({
    start: locate(start),
    end: locate(end),
    text: replacement.endsWith('"') ? encoding.escape(replacement) : replacement,
    finding,
    isFinal,
  }));
}
