import { AT, byteSet, excerpt, hasWord, skip } from '../ascii.js';
import { markerEnd } from '../markers.js';
import { findEither } from '../search.js';
import type { Passage } from './passage.js';

const MAX_AUTHORITY_BYTES = 2048;
const URL_BYTES = byteSet(/[^\0- "<>\\]/);
const SCHEME_END = '://'.length;
/** Passwords are pasted in unescaped, so one may hold `@`, `#` or `/`. Digits before a slash are a port. */
const USER_AND_PASSWORD = /^([^:/?#[\]',]*:)(?!\d+[/?#,'])([^@]+(?:@[^@/?#,;']*)*)@(?=[\w[.-]|\/|$)/;
const TOKEN_AS_USER = /^()((?=[\w-]*\d)[\w-]{20,})@/;
const PLACEHOLDER = /^(?:\*+|redacted|\$\{\w+\}|\{\w+\})$/i;

const CURL_USER = /^(-(?:u|-user) ["']?[\w.@-]*[a-z][\w.@-]*:)(?!\/\/|\$|\[)([^\s"'\\]+)/i;
const MAX_CURL_USER_BYTES = 256;

/** At the hyphen of curl's `-u name:password`. */
export function findCurlPassword(passage: Passage, at: number): void {
  if (!hasWord(passage, at - 1, ' -u ') && !hasWord(passage, at - 1, ' --user ')) return;
  const [, user, password] = CURL_USER.exec(excerpt(passage, at, at + MAX_CURL_USER_BYTES)) ?? [];
  // `docker run -u node:node`
  if (user === undefined || password === undefined || user.endsWith(` ${password}:`)) return;
  passage.redact('url_password', at + user.length, at + user.length + password.length);
}

/** At the colon of `://`. */
export function findUrlPassword(passage: Passage, colon: number): number {
  const start = colon + SCHEME_END;
  const stop = Math.min(passage.end, start + MAX_AUTHORITY_BYTES);
  const urlEnd = skip(URL_BYTES, passage.bytes, start, stop);
  if (findEither(passage.source, AT, AT, start, urlEnd) === urlEnd) return 0;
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
