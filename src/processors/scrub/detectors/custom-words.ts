// Finds the user's words and phrases at a cost that does not grow with their number. Text is read as tokens: a word,
// a run of spaces, or any other character. A phrase is followed only while its tokens so far hash like a listed one's.
import { BYTES, toByteString } from '../chars.js';

/** In scripts that are written without spaces, each character is a token of its own. */
const WORD_CHARACTER = /^(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{N}]/u;
const CODE_POINTS = 0x11_0000;
const FILTER_BITS = 18;
const HASH_MULTIPLIER = 0x9e37_79b1 | 0;
// What a hash may stand for.
const PREFIX = 1;
const WHOLE = 2;

const SPACE = ' '.charCodeAt(0);
/** For each code point met so far, its lower case: positive within a word, else negative. */
let folded: Int32Array | undefined;

const normalise = (phrase: string): string =>
  Array.from(phrase.replace(/\s+/g, ' '), (character) => character.toUpperCase().toLowerCase()).join('');

function fold(code: number): number {
  const character = String.fromCodePoint(code);
  const lower = normalise(character).codePointAt(0) as number;
  return WORD_CHARACTER.test(character) ? lower : -lower || -1;
}

const ASCII_FOLDED = Int32Array.from({ length: 256 }, (_, byte) => (byte < 0x80 ? fold(byte) : 0));
const slotOf = (hash: number): number => hash >>> (32 - FILTER_BITS);

/** Reads tokens from a byte string, and keeps a hash of those read since `hash` was last set to 0. */
class Tokens {
  at = 0;
  hash = 0;
  private readonly folded: Int32Array;

  constructor(private readonly text: string) {
    folded ??= new Int32Array(CODE_POINTS);
    this.folded = folded;
  }

  /** Steps over spaces and over ASCII words that begin no phrase, which is most of any text. Returns false at the end. */
  skipUnlisted(filter: Uint8Array): boolean {
    const { text } = this;
    let hash = 0;
    let start = this.at;
    for (let at = start; at < text.length; at++) {
      const code = text.charCodeAt(at);
      const lower = ASCII_FOLDED[code] as number;
      if (lower > 0) hash = Math.imul(hash + lower, HASH_MULTIPLIER);
      else if (lower === 0 || (at > start && filter[slotOf(hash)] !== 0)) break;
      else if (code !== SPACE && filter[slotOf(Math.imul(lower, HASH_MULTIPLIER))] !== 0) {
        start = at;
        break;
      } else {
        start = at + 1;
        hash = 0;
      }
    }
    this.at = start;
    return start < text.length;
  }

  /** Returns the filter's slot for the hash. */
  next(): number {
    const { text, folded } = this;
    let { at, hash } = this;
    for (let last = 0; at < text.length; ) {
      let code = text.charCodeAt(at);
      const size = code < 0xc0 ? 1 : code < 0xe0 ? 2 : code < 0xf0 ? 3 : 4;
      if (size > 1) code = codePointAt(text, at, size);
      if (folded[code] === 0) folded[code] = fold(code);
      const lower = folded[code] as number;
      const isSameRun = last > 0 ? lower > 0 : last === -SPACE && lower === last;
      if (last !== 0 && !isSameRun) break;
      if (last >= 0) hash = Math.imul(hash + lower, HASH_MULTIPLIER);
      last = lower;
      at += size;
    }
    this.at = Math.min(at, text.length);
    this.hash = hash;
    return slotOf(hash);
  }
}

function codePointAt(text: string, at: number, size: number): number {
  let code = text.charCodeAt(at) & (0x7f >> size);
  for (let index = 1; index < size; index++) code = (code << 6) | (text.charCodeAt(at + index) & 0x3f);
  return Math.min(code, CODE_POINTS - 1);
}

/** The search takes a byte string, and reports the longest phrase at each place. */
export function wordSearch(
  words: readonly string[],
): (text: string, found: (start: number, end: number) => void) => void {
  const spellings = words.flatMap((word) => [word.normalize('NFC'), word.normalize('NFD')]);
  const phrases = new Set(spellings.map(normalise));
  const filter = new Uint8Array(1 << FILTER_BITS);
  for (const phrase of spellings.flatMap((word) => [word, word.toUpperCase()]).map(toByteString)) {
    for (const tokens = new Tokens(phrase); tokens.at < phrase.length; ) {
      const slot = tokens.next();
      filter[slot] = (filter[slot] as number) | (tokens.at < phrase.length ? PREFIX : WHOLE);
    }
  }

  return (text, found) => {
    for (const tokens = new Tokens(text); tokens.skipUnlisted(filter); ) {
      const start = tokens.at;
      tokens.hash = 0;
      let kind = filter[tokens.next()] as number;
      const firstEnd = tokens.at;
      let end = 0;
      while (kind !== 0) {
        if (kind & WHOLE && phrases.has(normalise(Buffer.from(text.slice(start, tokens.at), BYTES).toString())))
          end = tokens.at;
        kind = kind & PREFIX && tokens.at < text.length ? (filter[tokens.next()] as number) : 0;
      }
      if (end > 0) found(start, end);
      tokens.at = end || firstEnd;
    }
  };
}
