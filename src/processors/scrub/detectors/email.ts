import { BACKSLASH, byteSet, excerpt, peek, skip, skipBack } from '../ascii.js';
import type { Passage } from './passage.js';

const MAX_LOCAL_BYTES = 192;
const MAX_DOMAIN_BYTES = 255;
const LOCAL_BYTES = byteSet(/[\w.+%'\x80-\xff-]/);
const DOMAIN_BYTES = byteSet(/[\w.\x80-\xff-]/);

// UTF-8, read a byte to a character. Scripts that are written without spaces count only in a part that has no other.
const LETTER = '[a-zA-Z]|[\\xc3-\\xdf][\\x80-\\xbf]|\\xe1[\\x80-\\xbf]{2}';
const UNSPACED_LETTER = '[\\xe0\\xe4-\\xed][\\x80-\\xbf]{2}|\\xe3[\\x81-\\xbf][\\x80-\\xbf]';
const LOCAL_CHARACTER = `${LETTER}|[\\d_%+-]`;
const LOCAL_RUNS = new RegExp(
  `(?:${LOCAL_CHARACTER})(?:${LOCAL_CHARACTER}|\\.|'(?=[a-zA-Z]))*|(?:${UNSPACED_LETTER})+`,
  'g',
);
const DOMAIN = new RegExp(
  `^(?:(?:${LETTER}|[\\d_-])+\\.)+(?:xn--[a-z\\d-]+|(?:${LETTER}){2,})|^(?:(?:${UNSPACED_LETTER})+\\.)+(?:[a-z]{2,}|(?:${UNSPACED_LETTER}){2,3})`,
);
/** `logo@2x.png`, `lib@1.0.0-beta.rc`, `getty@tty1.service`. */
const NO_DOMAIN = /^v?\d+\.\d+\.|\.(?:png|jpe?g|gif|svg|webp|css|[cm]?js|tsx?|json|tgz|service)$/i;

/** At an at sign. */
export function findEmail(passage: Passage, at: number): number {
  const { bytes } = passage;
  const from = skipBack(LOCAL_BYTES, bytes, at, Math.max(passage.start, at - MAX_LOCAL_BYTES));
  if (from === at) return 0;
  const to = skip(DOMAIN_BYTES, bytes, at + 1, Math.min(passage.end, at + MAX_DOMAIN_BYTES));
  const domain = DOMAIN.exec(excerpt(passage, at + 1, to))?.[0];
  if (domain === undefined || NO_DOMAIN.test(domain)) return 0;
  const before = excerpt(passage, from, at);
  let local = before.match(LOCAL_RUNS)?.at(-1);
  if (local === undefined || !before.endsWith(local)) return 0;
  // The prefix of Python's b'...', or the letter of an escape.
  local = local.replace(peek(passage, at - local.length - 1) === BACKSLASH ? /^[nrt](?=.)/ : /^[bu]'/, '');
  // `git@host:path` is a remote, and the same for everybody.
  if (local === 'git') return 0;
  // A decorator on a line of a diff: `+@app.get`.
  if (local === '+' || local === '-') return 0;
  return passage.redact('email', at - local.length, at + 1 + domain.length);
}
