// Passwords in sentences, where no colon or equals sign joins them to their label.
import { anyOf, charSet, groupsAt, isAt, matches, oneOf, skipBack } from '../chars.js';
import { labelPattern } from '../labels.js';
import { markerEnd } from '../markers.js';
import type { Passage } from './passage.js';

const MAX_LEAD_BYTES = 24;
const VALUE_BYTES = charSet(/[!#-&(-Z^-~]/);
const BEFORE_VALUE = charSet(/[ \t\x80-\xff]/);
const LINK = labelPattern('link');
const WORDS = '(?: [a-z\\x80-\\xff]{1,24}){0,3}';
const PREPOSITION = `(?:${oneOf('for of de del da do du di pour para per voor untuk f\\xc3\\xbcr')}|[\\xd0-\\xef][\\x80-\\xff]{1,24})`;
const JOINTS = anyOf({
  link: `(?:${WORDS} | ?)${LINK}`,
  purpose: ` ${PREPOSITION}${WORDS} ?(?:[:=]|\\xe2\\x80\\x94)`,
  tableOrDash: / \|| \xe2\x80\x94/,
});
/** "password is", "password for the VPN:", "密码是", "пароль", and a table's "| password |". */
const LABEL = `(?:${labelPattern('password')}${JOINTS}?|(?:api key|token|secret) is)`;
const AFTER_LABEL = new RegExp(`(?<=${LABEL}[ \\t]{0,16})`, 'iy');
const VALUE = /(`?)([!#-&(-Z^_a-~]{5,256}[!#-&*+/-9<->@-Z^_a-~])/y;
/** Letters with a digit, or digits alone. A plain word is taken for prose. */
const PASSWORD = /[a-z].*\d|\d[a-z!@#$%&*]|^\d{6,12}$/i;
/** What else follows the word "password": algorithms, code, paths, versions and `8-character`. */
const NO_PASSWORD =
  /^\w+-[a-z]+$|^(?:sha|md|utf|base|argon|pbkdf|aes|pkcs|rfc|scram|u?int|oauth|x)-?\d|^[(<{$/=*:]|^[a-z_.]+\(|:\/\/|^v?\d+\.\d/i;

const QUOTED = new RegExp(
  `(?=["'\`])(?<=(?:${LABEL}|password to|identified by) )(["'\`])[^\\0- "'\`\\\\$%{<][^\\n"'\`\\\\]{0,62}\\1(?!\\w)`,
  'iy',
);

/** At a quote in prose or SQL: my password is "open sesame", `IDENTIFIED BY 'x'`. */
export function findQuotedPassword(passage: Passage, quote: number): number {
  if (!matches(QUOTED, passage.text, quote) || markerEnd(passage.text, quote + 1) > 0) return 0;
  return passage.redact('credential', quote + 1, QUOTED.lastIndex - 1) + 1;
}

/** At a word that may be a password or, since passwords have punctuation, a later part of one. */
export function findSpokenPassword(passage: Passage, word: number): number {
  const { text } = passage;
  const from = skipBack(VALUE_BYTES, text, word, word - MAX_LEAD_BYTES);
  if (!isAt(BEFORE_VALUE, text, from - 1)) return 0;
  const [, backtick = '', value] = groupsAt(VALUE, text, from);
  if (value === undefined || !PASSWORD.test(value) || NO_PASSWORD.test(value)) return 0;
  if (!matches(AFTER_LABEL, text, from)) return 0;
  return passage.redact('credential', from + backtick.length, from + backtick.length + value.length);
}
