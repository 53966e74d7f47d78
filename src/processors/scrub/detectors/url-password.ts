import { groupsAt } from '../chars.js';
import { SHELL_VARIABLE } from '../keys/references.js';
import { markerEnd } from '../markers.js';
import type { Passage } from './passage.js';

/** It ends before the next URL, so that no byte is read twice. */
const URL_WITH_AT_SIGN = /(?=(?:(?!:\/\/)[^\0- "<>\\@]){0,2048}@)(?:(?!:\/\/)[^\0- "<>\\]){1,2048}/y;
const SCHEME_END = '://'.length;
/** Passwords are pasted in unescaped, so one may hold `@`, `#` or `/`. Digits before a slash are a port. */
const USER_AND_PASSWORD = /^([^:/?#[\]',]*:)(?!\d+[/?#,'])([^@]+(?:@[^@/?#,;']*)*)@(?=[\w[.-]|\/|$)/;
const TOKEN_AS_USER = /^()((?=[\w-]*\d)[\w-]{20,})@/;
const PLACEHOLDER = new RegExp(`^(?:${/\*+|redacted|\$?\{\w+\}|%s/.source}|${SHELL_VARIABLE})$`, 'i');

/** Go's MySQL driver has no scheme: `user:password@tcp(host)/db`. */
const DSN_PASSWORD = /(?=@(?:tcp|unix)\()(?<=\w:([^\0- "':]{1,128}))/y;

/** At an at sign. */
export function findDsnPassword(passage: Passage, at: number): number {
  const [, password] = groupsAt(DSN_PASSWORD, passage.text, at);
  if (password === undefined || password.endsWith(']') || PLACEHOLDER.test(password)) return 0;
  return passage.redact('url_password', at - password.length, at);
}

/** At the colon of `://`. */
export function findUrlPassword(passage: Passage, colon: number): number {
  const start = colon + SCHEME_END;
  const [url = ''] = groupsAt(URL_WITH_AT_SIGN, passage.text, start);
  const [, user, password] = USER_AND_PASSWORD.exec(url) ?? TOKEN_AS_USER.exec(url) ?? [];
  if (user === undefined || password === undefined) return 0;
  const from = start + user.length;
  const end = from + password.length;
  if (user.includes('@')) passage.redact('email', start, from - 1);
  if (!PLACEHOLDER.test(password) && markerEnd(passage.text, from) !== end) passage.redact('url_password', from, end);
  // Past the at sign, which would make an e-mail address of the password and the host.
  return end + 1;
}
