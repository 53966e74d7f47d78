import { isUtf8 } from 'node:buffer';
import { byteSet, excerpt, hasWord, isAt, LETTERS, skip, skipBack } from '../ascii.js';
import type { Passage } from './passage.js';

const TOKEN_BYTES = byteSet(/[\w.~+/=|:-]/);
const TRAILING = byteSet(/[.:]/);
const MIN_TOKEN_BYTES = 6;
const SAMPLE_BYTES = 128;
/** "Bearer authentication", "bearer token-based". */
const WORDS = /^(?:[A-Z]?[a-z]{1,15}(?:[/-][A-Z]?[a-z]{1,15})?|[A-Z]{1,12}|(?:YOUR|ACCESS|API|AUTH)_[A-Z_]+)$/;

const followsScheme = (passage: Passage, at: number, scheme: string): boolean =>
  hasWord(passage, at - scheme.length, scheme) && !isAt(LETTERS, passage, at - scheme.length - 1);

function isUserAndPassword(token: string): boolean {
  if (!/^[A-Za-z\d+/]+={0,2}$/.test(token)) return false;
  const decoded = Buffer.from(token, 'base64');
  return isUtf8(decoded) && /^\P{C}*:\P{C}*$/u.test(decoded.toString());
}

/** At a word that follows a space. */
export function findAuthToken(passage: Passage, start: number): number {
  const isBearer = followsScheme(passage, start, 'bearer ');
  if (!isBearer && !followsScheme(passage, start, 'basic ')) return 0;
  const end = skipBack(TRAILING, passage.bytes, skip(TOKEN_BYTES, passage.bytes, start, passage.end), start);
  const token = excerpt(passage, start, Math.min(end, start + SAMPLE_BYTES));
  if (token.length < MIN_TOKEN_BYTES || WORDS.test(token)) return 0;
  // `Bearer realm="api"` is a challenge.
  const isToken = isBearer ? !/^(?:realm|error|scope)=/.test(token) : isUserAndPassword(token);
  return isToken ? passage.redact('auth_header', start, end) : 0;
}
