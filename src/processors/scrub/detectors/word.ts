// Picks the detectors that are worth trying at a word: a run of letters and digits that is not plain lower case.
import {
  ALPHANUMERIC,
  byteSet,
  COLON,
  DIGITS,
  DOT,
  HEX,
  HYPHEN,
  hasWord,
  isAt,
  LETTERS,
  LOWER,
  peek,
  SPACE,
  skip,
  skipBack,
} from '../ascii.js';
import { findApiKey, findUnprefixedKey, MIN_KEY_BYTES } from './api-key.js';
import { findAuthToken } from './auth-header.js';
import { MIN_CARD_DIGITS } from './card.js';
import { findIban } from './iban.js';
import { findIpv6 } from './ip.js';
import { findJwt } from './jwt.js';
import { findNumber } from './number.js';
import type { Passage } from './passage.js';
import { findQuotedPassword, findSpokenPassword } from './spoken-password.js';

const UUID_BYTES = 36;
const UUID_BODY = byteSet(/[\da-f-]/i);
const MIN_UNPREFIXED_BYTES = 37;
const TILDE = '~'.charCodeAt(0);
const BACKTICK = '`'.charCodeAt(0);
const LETTER_E = 'e'.charCodeAt(0);
/** The last letters of "bearer", "basic" and "is". */
const INTRODUCERS = byteSet(/[rcs]/i);
const EXTENSION = byteSet(/[xe]/);

const isUuid = (passage: Passage, start: number): boolean =>
  peek(passage, start + 13) === HYPHEN &&
  peek(passage, start + 18) === HYPHEN &&
  peek(passage, start + 23) === HYPHEN &&
  skip(UUID_BODY, passage.bytes, start, Math.min(passage.end, start + UUID_BYTES)) === start + UUID_BYTES;

function findCredential(passage: Passage, start: number, end: number, after: number): number {
  const { bytes } = passage;
  const length = end - start;
  const before = peek(passage, start - 1);
  let found = findApiKey(passage, start);
  if (found === 0 && bytes[start] === LETTER_E && hasWord(passage, start, 'eyj')) found = findJwt(passage, start);
  if (found === 0 && before === SPACE && isAt(INTRODUCERS, passage, start - 2)) {
    found = findAuthToken(passage, start) || findSpokenPassword(passage, start);
  }
  if (found === 0 && before === BACKTICK) found = findQuotedPassword(passage, start - 1);
  if (found > 0) return found;
  // A token in plain lower case is not visited, nor is such a prefix before a dot.
  if (after === SPACE && length === 'bearer'.length && isAt(LOWER, passage, end + 1))
    return findAuthToken(passage, end + 1);
  if (before === DOT && isAt(LOWER, passage, start - 2) && passage.end - start >= MIN_KEY_BYTES) {
    found = findApiKey(passage, skipBack(ALPHANUMERIC, bytes, start - 1, passage.start));
  }
  const mayBeUnprefixed =
    after === TILDE || (after === DOT && length >= 24) || (after === COLON && hasWord(passage, end, ':aa'));
  return (
    found || (mayBeUnprefixed && passage.end - start >= MIN_UNPREFIXED_BYTES ? findUnprefixedKey(passage, start) : 0)
  );
}

function findPersonal(passage: Passage, start: number, end: number, after: number): number {
  const { bytes } = passage;
  const length = end - start;
  if (length === 4 && after === COLON && passage.use !== 'metadata' && skip(HEX, bytes, start, end) === end) {
    const found = findIpv6(passage, start);
    if (found > 0) return found;
  }
  if (DIGITS[bytes[start] as number] === 1) {
    const groupEnd = skip(DIGITS, bytes, start, end);
    return groupEnd === end || isAt(EXTENSION, passage, groupEnd) ? findNumber(passage, start, groupEnd) : 0;
  }
  if (length < 4) return 0;
  const lettersEnd = skip(LETTERS, bytes, start, end);
  const found = lettersEnd === start + 2 && isAt(DIGITS, passage, start + 3) ? findIban(passage, start) : 0;
  // `card4111...`: a label that runs into its number. Hex letters alone would be an id.
  if (found > 0 || end - lettersEnd < MIN_CARD_DIGITS || skip(DIGITS, bytes, lettersEnd, end) < end) return found;
  return lettersEnd - start > 2 && skip(HEX, bytes, start, end) < end ? findNumber(passage, lettersEnd, end) : 0;
}

/** Returns where scanning goes on. */
export function examineWord(passage: Passage, start: number, end: number): number {
  const after = peek(passage, end);
  const found = findCredential(passage, start, end, after);
  if (found > 0) return found;
  if (end - start === 8 && after === HYPHEN && isUuid(passage, start)) return start + UUID_BYTES;
  return findPersonal(passage, start, end, after);
}
