// Many keys have no prefix. They are found as a long random value near a word such as "key" or "token".
import { charAt, matchEnd, matches, oneOf } from '../chars.js';
import { labelPattern } from '../labels.js';
import { after, type Passage } from './passage.js';

const MIN_RANDOM_BYTES = 20;
const SAMPLE_BYTES = 128;
/** Names and phrases have longer runs of one kind of character. */
const MAX_MEAN_RUN = 3.5;

const CAMEL_CASE = '[A-Z]?[a-z]{1,15}(?:[A-Z][a-z]{2,15}|I[dns]|To|O[fn]|By|A[st])*';
const SEGMENT = `(?:(?:${CAMEL_CASE}|[A-Z]{1,15})\\d{0,4}|\\d{1,4})`;
const WORDS = new RegExp(`^[_./$-]{0,4}${SEGMENT}(?:[_./:-]{1,2}${SEGMENT})*[_./:-]{0,2}$`);
const RUNS = /[A-Z]?[a-z]+|[A-Z]+|\d+/g;
const HEX = /^(?=.*\d)(?=.*[a-f])[\da-f-]+$/i;
/** URLs and files, the ids that model providers give out, digests, and public keys. */
const NO_SECRET =
  /^\/\/|\/.*\.|\.[a-z]{2,4}$|^(?:call|toolu|chatcmpl|msg|req|resp|run|pk|sha\d+)[_-]|^AAAA[BCE]|^0x[\da-f]{40}$/i;

/** These say that the value is something else: "cache key", "the token's request id". */
const OTHER_KEY =
  '(?:public|cache|primary|foreign|sort|partition|idempotency|object|host|page|next|crew|task|agent|pgp|gpg)[ _-]?';
const OTHER_VALUE = oneOf(
  'ids? uuid hash sha commit digest checksum fingerprint request trace session version file name cache public',
);
const TELLING = `(?:(?<!${OTHER_KEY})${labelPattern('secret')}|${labelPattern('password')})`;
const AFTER_TELLING_WORD = after(
  `${TELLING}[\\x80-\\xff]{0,12}`,
  `(?!${OTHER_VALUE}\\b)(?<![a-z\\x80-\\xff])[a-z\\x80-\\xff]{1,20}`,
  4,
);
const BEFORE_TELLING_WORD =
  /={0,2}["'`]? (?:is|as) (?:my|the|your|our) (?:[a-z]{1,12} )?(?:api key|token|secret|password)\b/iy;
const PADDING = /={0,2}/y;

/** Whether a value reads as a name or a path: `user-settings`, `getAccessToken`, `reports/2026/may`. */
export const isWords = (value: string): boolean => value.length <= SAMPLE_BYTES && WORDS.test(value);

function isRandom(value: string): boolean {
  if (NO_SECRET.test(value) || isWords(value)) return false;
  if (HEX.test(value)) return true;
  return (
    /[A-Za-z\d]{12}/.test(value) &&
    /[a-z]/i.test(value) &&
    value.length / (value.match(RUNS)?.length ?? 1) < MAX_MEAN_RUN
  );
}

/** At a word that ends at `wordEnd`. */
export function findRandomValue(passage: Passage, start: number, wordEnd: number): number {
  const { text } = passage;
  const end = charAt(text, wordEnd - 1) === '.' ? wordEnd - 1 : wordEnd;
  if (end - start < MIN_RANDOM_BYTES) return 0;
  const sample = text.slice(start, Math.min(end, start + SAMPLE_BYTES));
  // Under a key as vague as `key`, hex digits are mostly a hash.
  const isTold = passage.hintAt(start) === 'secret' && !HEX.test(sample);
  if (!isTold && !matches(AFTER_TELLING_WORD, text, start) && !matches(BEFORE_TELLING_WORD, text, end)) return 0;
  return isRandom(sample) ? passage.redact('credential', start, matchEnd(PADDING, text, end)) : 0;
}
