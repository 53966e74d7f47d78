// Picks the detectors that are worth trying at a word: a run of the bytes that keys, tokens and numbers are made of.
import { ALPHANUMERIC, charAt, charSet, DIGITS, isAt, LETTERS, matchEnd, matches, skip, skipBack } from '../chars.js';
import { findApiKey } from './api-key.js';
import { findAuthToken } from './auth-header.js';
import { findBareBlob } from './blob.js';
import { findIban } from './iban.js';
import { findJwt } from './jwt.js';
import { findNationalId } from './national-id.js';
import { findNumber, numberListEnd } from './number.js';
import type { Passage } from './passage.js';
import { findEncodedPrivateKey } from './private-key.js';
import { findRandomValue } from './random-value.js';
import { findSpokenPassword } from './spoken-password.js';

const WORD_BYTES = charSet(/[\w+/.~-]/);
/** Beyond this length a search beats a loop. */
const SHORT_WORD_BYTES = 48;
const REST_OF_WORD = /[\w+/.~-]*/y;
const NUMBER_BYTES = charSet(/[\d+.eE-]/);
const UUID = /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/iy;
const UUID_HEAD_BYTES = 8;
const MIN_ATTACHED_DIGITS = 11;
/** `card4111...`: a label that runs into its number. Hex letters alone would be an id. */
const LABEL_BEFORE_DIGITS = /(?![a-f]+\d)[a-z]{3,24}(?=\d{11,19}(?![a-z\d]))/iy;
/** Letters after digits make an id, but for a phone number's extension. */
const RUNS_INTO_ID = charSet(/[a-df-wyzA-Z]/);
/** These end a word, but stand within a few formats of key. */
const WITHIN_KEYS = charSet(/[:$%]/);
const PREFIX_BYTES = charSet(/[\w$-]/);
const MAX_PREFIX_BYTES = 48;
const MIN_PART_BYTES = 14;
const MIN_ENCODED_BYTES = 60;
const BETWEEN_RUNS = charSet(/[.~]/);
const ARMOUR = '-----BEGIN';

/** At the start of a run of letters and digits, which may be the whole word or stand in a path or a longer name. */
function examinePart(passage: Passage, start: number, wordEnd: number): number {
  const { text } = passage;
  if (charAt(text, start + UUID_HEAD_BYTES) === '-' && matches(UUID, text, start)) return UUID.lastIndex;
  const isLong = wordEnd - start >= MIN_PART_BYTES || isAt(WITHIN_KEYS, text, wordEnd);
  const found = isLong ? findApiKey(passage, start, wordEnd) || findJwt(passage, start) : 0;
  if (found > 0) return found;
  const digit = skip(LETTERS, text, start);
  if (digit === start + 2) return findIban(passage, start);
  const isNumber =
    digit === start ||
    (isAt(DIGITS, text, digit + MIN_ATTACHED_DIGITS - 1) && matches(LABEL_BEFORE_DIGITS, text, start));
  return isNumber && !isAt(RUNS_INTO_ID, text, skip(DIGITS, text, digit)) ? findNumber(passage, digit) : 0;
}

/** Finds what is known by the words before it. */
function findIntroduced(passage: Passage, start: number, end: number): number {
  return (
    findAuthToken(passage, start) ||
    findSpokenPassword(passage, start) ||
    findRandomValue(passage, start, end) ||
    findNationalId(passage, start)
  );
}

/** Where a run of base64 may begin. A key or a token may be as long as a blob, and is the more telling finding. */
function examineRun(passage: Passage, start: number, wordEnd: number): number {
  return (
    findEncodedPrivateKey(passage, start) ||
    findApiKey(passage, start, wordEnd) ||
    findJwt(passage, start) ||
    findBareBlob(passage, start)
  );
}

/** Finds what is known by its shape. Returns `end`, or the end of a finding that goes beyond it. */
function findShaped(passage: Passage, start: number, end: number): number {
  const { text } = passage;
  let at = start;
  if (end - start >= MIN_PART_BYTES && isAt(WITHIN_KEYS, text, start - 1))
    at = findApiKey(passage, skipBack(PREFIX_BYTES, text, start - 1, start - MAX_PREFIX_BYTES), end) || at;
  while (at < end) {
    const beginsRun = end - at >= MIN_ENCODED_BYTES && (at === start || isAt(BETWEEN_RUNS, text, at - 1));
    const found = beginsRun ? examineRun(passage, at, end) : 0;
    if (found > 0) at = found;
    else if (isAt(ALPHANUMERIC, text, at)) at = examinePart(passage, at, end) || skip(ALPHANUMERIC, text, at);
    else at++;
  }
  return at;
}

function wordEnd(text: string, from: number): number {
  const end = skip(WORD_BYTES, text, from, from + SHORT_WORD_BYTES);
  return end < from + SHORT_WORD_BYTES ? end : matchEnd(REST_OF_WORD, text, end);
}

/** At a stop within a word. Returns where scanning goes on. */
export function examineWord(passage: Passage, stop: number): number {
  const { text, done } = passage;
  const start = skipBack(WORD_BYTES, text, stop, done.word);
  let end = wordEnd(text, stop);
  // A word may run into an armoured key, which begins at its hyphens.
  if (end - ARMOUR.length > stop && charAt(text, end - 1) === 'N' && text.endsWith(ARMOUR, end)) end -= ARMOUR.length;
  // Of two findings that cover the same bytes the later counts, and a shape says more than a context.
  const reached = Math.max(findIntroduced(passage, start, end), findShaped(passage, start, end));
  const isNumber = reached === end && skip(NUMBER_BYTES, text, start, end) === end;
  done.word = isNumber ? numberListEnd(passage, end) : reached;
  return done.word;
}
