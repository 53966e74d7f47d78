import { isUtf8 } from 'node:buffer';
import { charAt, groupsAt } from '../chars.js';
import type { Passage } from './passage.js';

/** At the token or, since a token in plain lower case has no stop, at its scheme. */
const SCHEME_AND_TOKEN = /(bearer )?(?<=(?<![a-z])(?:(bearer)|basic) )([\w.~+/=|:-]{5,}[\w~+/=|-])/iy;
const SAMPLE_BYTES = 128;
/** "Bearer authentication", "bearer token-based", and the challenge `Bearer realm="api"`. */
const WORDS =
  /^(?:[A-Z]?[a-z]{1,15}(?:[/-][A-Z]?[a-z]{1,15})?|[A-Z]{1,12}|(?:YOUR|ACCESS|API|AUTH)_[A-Z_]+)$|^(?:realm|error|scope)=/;

function isUserAndPassword(token: string): boolean {
  if (!/^[A-Za-z\d+/]+={0,2}$/.test(token)) return false;
  const decoded = Buffer.from(token, 'base64');
  return isUtf8(decoded) && /^\P{C}*:\P{C}*$/u.test(decoded.toString());
}

/** At a word. */
export function findAuthToken(passage: Passage, word: number): number {
  if (charAt(passage.text, word - 1) !== ' ' && charAt(passage.text, word + 'bearer'.length) !== ' ') return 0;
  const [, scheme = '', bearer, token] = groupsAt(SCHEME_AND_TOKEN, passage.text, word);
  if (token === undefined) return 0;
  const sample = token.slice(0, SAMPLE_BYTES);
  if (WORDS.test(sample) || !(bearer || isUserAndPassword(sample))) return 0;
  return passage.redact('auth_header', word + scheme.length, word + scheme.length + token.length);
}
