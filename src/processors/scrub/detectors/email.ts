import { charAt, charSet, groupsAt, skip, skipBack } from '../chars.js';
import type { Passage } from './passage.js';

const MAX_LOCAL_BYTES = 192;
const MAX_DOMAIN_BYTES = 255;
const LOCAL_BYTES = charSet(/[\w.+%'\x80-\xff-]/);
const DOMAIN_BYTES = charSet(/[\w.\x80-\xff-]/);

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
/** What is left of a domain in a text that was cut short: `name@example.c...`. */
const CUT_DOMAIN =
  /(?!latest|next|main|v\d)(?:[a-z][a-z\d-]{0,63}(?:\.[a-z]?)??)?(?=\.\.\.|\xe2\x80\xa6|\[TRUNCATED)|[a-z][a-z\d-]{2,63}\.[a-z]$/y;
/** `logo@2x.png`, `lib@1.0.0-beta.rc`, `getty@tty1.service`. */
const NO_DOMAIN = /^v?\d+\.\d+\.|\.(?:png|jpe?g|gif|svg|webp|css|[cm]?js|tsx?|json|tgz|service)$/i;

/** At an at sign. */
export function findEmail(passage: Passage, at: number): number {
  const { text } = passage;
  const before = text.slice(skipBack(LOCAL_BYTES, text, at, at - MAX_LOCAL_BYTES), at);
  if (before === '') return 0;
  const rest = text.slice(at + 1, skip(DOMAIN_BYTES, text, at + 1, at + MAX_DOMAIN_BYTES));
  const domain = DOMAIN.exec(rest)?.[0] ?? groupsAt(CUT_DOMAIN, text, at + 1)[0];
  if (domain === undefined || NO_DOMAIN.test(domain)) return 0;
  let local = before.match(LOCAL_RUNS)?.at(-1);
  if (local === undefined || !before.endsWith(local)) return 0;
  // The prefix of Python's b'...', or the letter of an escape.
  local = local.replace(charAt(text, at - local.length - 1) === '\\' ? /^[nrt](?=.)/ : /^[bu]'/, '');
  // `git@host:path` is a remote, and the same for everybody.
  if (local === 'git') return 0;
  // A decorator on a line of a diff: `+@app.get`.
  if (local === '+' || local === '-') return 0;
  return passage.redact('email', at - local.length, at + 1 + domain.length);
}
