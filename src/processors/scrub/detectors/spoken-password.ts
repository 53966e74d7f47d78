import { byteSet, excerpt, hasWord, isAt, peek, SPACE, skip, skipBack } from '../ascii.js';
import { markerEnd } from '../markers.js';
import type { Passage } from './passage.js';

const PHRASES = ['password is ', 'passcode is ', 'passphrase is ', 'api key is ', 'token is ', 'secret is '];
const VALUE_BYTES = byteSet(/[^\s"'\\[]/);
const PUNCTUATION = byteSet(/[.,;:?)]/);
const MIN_PASSWORD_BYTES = 6;
const SAMPLE_BYTES = 64;
const MAX_PHRASE_BYTES = 24;
const BEFORE_QUOTE = /\b(?:pass(?:word|code|phrase)(?: is| to)?|(?:api key|token|secret) is|identified by) $/i;
/** The last letters of those phrases. */
const PHRASE_ENDS = byteSet(/[desoy]/i);
const QUOTED = /^(["'`])[^\s"'`\\$%{<][^\n"'`\\]*\1(?!\w)/;

/** At a quote in prose or SQL: my password is "open sesame", `IDENTIFIED BY 'x'`. */
export function findQuotedPassword(passage: Passage, quote: number): number {
  if (peek(passage, quote - 1) !== SPACE || !isAt(PHRASE_ENDS, passage, quote - 2)) return 0;
  if (!BEFORE_QUOTE.test(excerpt(passage, quote - MAX_PHRASE_BYTES, quote))) return 0;
  const quoted = QUOTED.exec(excerpt(passage, quote, quote + SAMPLE_BYTES))?.[0];
  if (quoted === undefined || markerEnd(passage, quote + 1) > 0) return 0;
  return passage.redact('credential', quote + 1, quote + quoted.length - 1) + 1;
}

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
