import { isUtf8 } from 'node:buffer';
import { compilePattern, type RedactionSettings } from '../../../config/redaction.js';
import type { Passage } from './passage.js';

/** Searches the part of a passage from `start` to `end`, which holds no string literal and no marker. */
export type CustomDetector = (passage: Passage, start: number, end: number) => void;

type Search = (text: string, found: (start: number, end: number) => void) => void;

/** One search is linear, but finding every match is not. Windows keep the whole linear. */
const WINDOW_LENGTH = 2048;
const WINDOW_OVERLAP = 256;

const WORD_CHARACTER = '[[\\p{L}\\p{N}]--[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}]]';
const JSON_BETWEEN_STRINGS = /^[\s\d,:[\]{}.eE+-]*$/;
const JSON_NUMBERS = /-?\d[\d.eE+-]*/g;

function wordSearch(words: readonly string[]): Search {
  const phrases = [...words]
    .flatMap((word) => [word.normalize('NFC'), word.normalize('NFD')])
    .sort((left, right) => right.length - left.length)
    .map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&').replace(/\s+/g, '\\s{1,8}'));
  const pattern = new RegExp(
    `(?<!${WORD_CHARACTER})(?:${[...new Set(phrases)].join('|')})(?!${WORD_CHARACTER})`,
    'giv',
  );
  return (text, found) => {
    for (const match of text.matchAll(pattern)) found(match.index, match.index + match[0].length);
  };
}

function patternSearch(source: string): Search {
  const pattern = compilePattern(source);
  return (text, found) => {
    for (let from = 0; from < text.length; ) {
      // One character more on the left, so that `^` and `\b` do not match at a window's edge.
      const offset = Math.max(0, from - 1);
      const isLast = from + WINDOW_LENGTH + WINDOW_OVERLAP >= text.length;
      const window = text.slice(offset, from + WINDOW_LENGTH + WINDOW_OVERLAP);
      const matcher = pattern.matcher(window);
      let next = isLast ? text.length : from + WINDOW_LENGTH;
      for (let more = matcher.find(from - offset); more && offset + matcher.start() < next; more = matcher.find()) {
        const start = offset + matcher.start();
        if (!isLast && matcher.end() === window.length) {
          // The match may run on beyond the window.
          const whole = pattern.matcher(text);
          if (!whole.find(start)) return;
          found(whole.start(), whole.end());
          next = Math.max(whole.end(), next);
          break;
        }
        if (matcher.end() > matcher.start()) found(start, offset + matcher.end());
        next = Math.max(next, offset + matcher.end());
      }
      from = next;
    }
  };
}

export function createCustomDetector({ words, patterns, detectors }: RedactionSettings): CustomDetector | undefined {
  const searches = [...(words.length > 0 ? [wordSearch(words)] : []), ...patterns.map(patternSearch)];
  if (searches.length === 0 || detectors.custom === 'off') return undefined;

  return (passage, start, end) => {
    const encoding = isUtf8(passage.bytes.subarray(start, end)) ? 'utf8' : 'latin1';
    const text = passage.bytes.toString(encoding, start, end);
    const isJson = /[[\]{}]|^\s*[:,]/.test(text) && JSON_BETWEEN_STRINGS.test(text.replace(/true|false|null/g, ''));
    for (const search of searches) {
      if (isJson) {
        // Punctuation stays and a number goes whole, so that JSON stays valid.
        for (const { 0: number, index } of text.matchAll(JSON_NUMBERS)) {
          search(number, () => passage.redact('custom', start + index, start + index + number.length));
        }
        continue;
      }
      let character = 0;
      let byte = start;
      const byteAt = (index: number): number => {
        byte += Buffer.byteLength(text.slice(character, index), encoding);
        character = index;
        return byte;
      };
      search(text, (from, to) => passage.redact('custom', byteAt(from), byteAt(to)));
    }
  };
}
