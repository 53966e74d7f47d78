import { byteSet, excerpt, hasWord, skip, skipBack } from '../ascii.js';
import type { Passage } from './passage.js';

const PHRASES = ['password is ', 'passcode is ', 'passphrase is ', 'api key is ', 'token is ', 'secret is '];
const VALUE_BYTES = byteSet(/[^\s"'\\[]/);
const PUNCTUATION = byteSet(/[.,;:?)]/);
const MIN_PASSWORD_BYTES = 6;
const SAMPLE_BYTES = 64;

/** At a word that follows a space: "my password is hunter2". A plain word there is taken for prose. */
export function findSpokenPassword(passage: Passage, start: number): number {
  if (!hasWord(passage, start - ' is '.length, ' is ')) return 0;
  if (!PHRASES.some((phrase) => hasWord(passage, start - phrase.length, phrase))) return 0;
  const end = skipBack(PUNCTUATION, passage.bytes, skip(VALUE_BYTES, passage.bytes, start, passage.end), start);
  const value = excerpt(passage, start, Math.min(end, start + SAMPLE_BYTES));
  const isPassword =
    value.length >= MIN_PASSWORD_BYTES && /[a-z]\S*\d|\d[a-z!@#$%&*]/i.test(value) && !/^[\w]+-\w+$/.test(value);
  return isPassword ? passage.redact('credential', start, end) : 0;
}
