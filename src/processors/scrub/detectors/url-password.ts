import { AT, byteSet, excerpt, skip } from '../ascii.js';
import { markerEnd } from '../markers.js';
import type { Passage } from './passage.js';

const MAX_AUTHORITY_BYTES = 2048;
const URL_BYTES = byteSet(/[^\0- "<>\\]/);
const SCHEME_END = '://'.length;
/** Passwords are pasted in unescaped, so one may hold `@`, `#` or `/`. Digits before a slash are a port. */
const USER_AND_PASSWORD = /^([^:/?#[\]',]*:)(?!\d+[/?#,'])([^@]+(?:@[^@/?#,;']*)*)@(?=[\w[.-]|\/|$)/;
const TOKEN_AS_USER = /^()((?=[\w-]*\d)[\w-]{20,})@/;
const PLACEHOLDER = /^(?:\*+|redacted|\$\{\w+\}|\{\w+\})$/i;

/** At the colon of `://`. */
export function findUrlPassword(passage: Passage, colon: number): number {
  const start = colon + SCHEME_END;
  const stop = Math.min(passage.end, start + MAX_AUTHORITY_BYTES);
  const urlEnd = skip(URL_BYTES, passage.bytes, start, stop);
  if (!passage.bytes.subarray(start, urlEnd).includes(AT)) return 0;
  const url = excerpt(passage, start, urlEnd);
  const [, user, password] = USER_AND_PASSWORD.exec(url) ?? TOKEN_AS_USER.exec(url) ?? [];
  if (user === undefined || password === undefined || password.includes('://')) return 0;
  const from = start + user.length;
  const end = from + password.length;
  if (user.includes('@')) passage.redact('email', start, from - 1);
  if (!PLACEHOLDER.test(password) && markerEnd(passage, from) !== end) passage.redact('url_password', from, end);
  // Past the at sign, which would make an e-mail address of the password and the host.
  return end + 1;
}
