// Finds the keys of a recording that look harmless: those that only ever hold a number or a word, and one that occurs
// in no text of the recording, as a city that a user asked about would.
import { isWord } from '../../dialects/dialect.js';
import { isOperational } from '../capture/sanitise/vocabulary.js';
import { suggestsContent } from '../capture/series.js';
import { describeKey } from '../recognise/catalogue.js';
import type { Found } from './values.js';

const MAX_WORDS = 1_000_000;
const MAX_WORDS_PER_KEY = 1000;
const MIN_TELLING_LENGTH = 3;
/** The application sets these, although their values may recur in a URL or a log line. */
const NAMES_A_DEPLOYMENT = /(?:^|[._])(?:tenant|feature|plan|tier|team|org|region|env|version)(?:[._](?:id|name))?$/;

export interface KeyJudge {
  add(found: Found): void;
  isHarmless(key: string): boolean;
}

const wordsIn = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
const isTelling = (word: string): boolean =>
  word.length >= MIN_TELLING_LENGTH && !isOperational(word) && word !== 'true' && word !== 'false';

export function createKeyJudge(): KeyJudge {
  const wordsOfTexts = new Set<string>();
  const holdsText = new Set<string>();
  const valuesByKey = new Map<string, Set<string>>();
  return {
    add({ key, text }) {
      if (text === '' || isWord(text)) {
        const values = valuesByKey.get(key) ?? new Set();
        if (values.size < MAX_WORDS_PER_KEY) valuesByKey.set(key, values.add(text));
      } else {
        holdsText.add(key);
        if (wordsOfTexts.size < MAX_WORDS) for (const word of wordsIn(text)) wordsOfTexts.add(word);
      }
    },
    isHarmless(key) {
      const values = valuesByKey.get(key);
      if (values === undefined || holdsText.has(key) || key.startsWith('@') || key.includes('*')) return false;
      const entry = describeKey(key);
      if (entry.syntax !== undefined || suggestsContent(key, entry)) return false;
      if (NAMES_A_DEPLOYMENT.test(key)) return true;
      return ![...values].some((value) => {
        const words = wordsIn(value).filter(isTelling);
        return words.length > 0 && words.every((word) => wordsOfTexts.has(word));
      });
    },
  };
}
