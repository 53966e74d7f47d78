import { isUtf8 } from 'node:buffer';
import { compilePattern, type RedactionSettings } from '../../../config/redaction.js';
import { BYTES } from '../chars.js';
import { wordSearch } from './custom-words.js';
import type { Passage } from './passage.js';

/** Searches the part of a passage from `start` to `end`, which holds no string literal and no marker. */
export type CustomDetector = (passage: Passage, start: number, end: number) => void;

type Search = (text: string, found: (start: number, end: number) => void) => void;

/** One search is linear, but finding every match is not. Windows keep the whole linear. */
const WINDOW_LENGTH = 2048;
const WINDOW_OVERLAP = 256;

/** Anything but the punctuation, numbers and keywords that JSON has between its strings. */
const NOT_JSON = /[^\s\d,:[\]{}.a-zE+-]|(?<![a-z])(?!(?:true|false|null|e)(?![a-z]))[a-z]/;
const JSON_NUMBERS = /-?\d[\d.eE+-]*/g;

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

/** Patterns are written for characters, not bytes. */
function onCharacters(search: Search): Search {
  return (text, found) => {
    const bytes = Buffer.from(text, BYTES);
    if (!isUtf8(bytes)) return search(text, found);
    const characters = bytes.toString();
    let character = 0;
    let byte = 0;
    const byteAt = (index: number): number => {
      byte += Buffer.byteLength(characters.slice(character, index));
      character = index;
      return byte;
    };
    search(characters, (from, to) => found(byteAt(from), byteAt(to)));
  };
}

export function createCustomDetector({ words, patterns, detectors }: RedactionSettings): CustomDetector | undefined {
  const searches = [...(words.length > 0 ? [wordSearch(words)] : []), ...patterns.map(patternSearch).map(onCharacters)];
  if (searches.length === 0 || detectors.custom === 'off') return undefined;

  return (passage, start, end) => {
    const text = passage.text.slice(start, end);
    const isJson = !NOT_JSON.test(text) && /[[\]{}]|^\s*[:,]/.test(text);
    for (const search of searches) {
      if (!isJson) search(text, (from, to) => passage.redact('custom', start + from, start + to));
      // Punctuation stays and a number goes whole, so that JSON stays valid.
      else if (/\d/.test(text)) {
        for (const { 0: number, index } of text.matchAll(JSON_NUMBERS))
          search(number, () => passage.redact('custom', start + index, start + index + number.length));
      }
    }
  };
}
