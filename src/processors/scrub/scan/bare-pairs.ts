// Keys and values without quotes: `key=value` text, headers, query strings, YAML, command lines and keyword arguments.
import {
  anyOf,
  BLANKS,
  charAt,
  charSet,
  DIGITS,
  groupsAt,
  isAt,
  LETTERS,
  matchEnd,
  matches,
  oneOf,
  skip,
  skipBack,
} from '../chars.js';
import { EVERYDAY_NAME, type Key, type KeyReader } from '../keys/names.js';
import { labelPattern } from '../labels.js';
import type { Opening } from './outline.js';

export const MAX_KEY_BYTES = 128;
const ID_TAIL_BYTES = 5;
const KEY_BYTES = charSet(/[\w.%-]/);
const LETTER_P = charSet(/p/i);
const BEFORE_COLON = charSet(/[ \t*`]/);
const LINE_BYTES = charSet(/[^\r\n"'\\}]/);
const ANGLED_BYTES = charSet(/[^<>\n"]/);
const NEXT_PAIR = `[\\w.%-]{1,${MAX_KEY_BYTES}}[=:]`;

const AFTER_PASSWORD_LABEL = new RegExp(`(?<=${labelPattern('password')}(?: ?${labelPattern('link')})?)`, 'iy');
const NAME_BEFORE_VALUE = /(?<=\b(?:name|key)(?:: |=)["']?([\w.-]{1,128})["']?[\0- ][\0- \d\xe2\x86\x92]{0,128})/y;
const NAME_AFTER_VALUE = /(?<=- )value: .{1,256}\r?\n {1,64}name: ["']?([\w.-]{1,128})/y;
const TEMP_NAME = /(?<=temp):(?!\d)[^\0- =,;&"'\\()[\]{}]{1,128}(?:(?= ?=) ?|(?<=:)(?![^\0- =,;&"'\\()[\]{}]))/iy;
const CALLEE = /[\w.]{1,128}(?=[([](?:[\0- "'\d)[{<-]|\w{1,128}[=)\](,.']))/y;

const SCHEME = /(?:bearer|basic|token|digest|negotiate|ntlm|api-?key|bot) {1,16}(?=[^\0- ])/iy;
const BEFORE_SECRET = new RegExp(
  anyOf({
    markdown: /\*\* {1,16}(?=[^\0- ])/,
    declaredType: /(?:&?str|string|Optional\[str\]) = (?=[^\0- ])/,
    yamlBlock: /[|>][+-]?\r?\n[ \t]{1,64}(?=[^\0- ])/,
    lineBelow: /\r?\n[ \t]{0,64}(?=[a-z!#$%&*_-]{0,64}\d[!#-&*+.-9=?-Z^_a-z-]{0,128}(?:[\r\n]|$))(?=[!-~]{6})/,
  }),
  'iy',
);
const AFTER_YAML_BLOCK_START = /(?<=: [|>][+-]?\r?\n([ \t]{1,64}))/y;

/** Passwords hold punctuation, so it ends a value only where something else can begin. */
const VALUE_ENDS = {
  space: /[\0- "]|$/,
  lastPunctuation: /['&;,()[\]{}<\\](?=[\0- "'&;,.)\]}])/,
  nextPair: `[&;,](?=${NEXT_PAIR})`,
  closingTag: /<\//,
  escapedLineBreak: /\\[nr]/,
  cjkPunctuation: /\xe3\x80[\x81\x82]|\xef\xbc[\x8c\x9b]/,
};
const VALUE_END = new RegExp(`(?=${anyOf(VALUE_ENDS)})`, 'g');
const ENCLOSED_VALUE_END = new RegExp(`(?=${anyOf(VALUE_ENDS)}|[)\\]}])`, 'g');
const NEXT_COOKIE = new RegExp(`; (?=${NEXT_PAIR})`, 'y');
const WHOLE_LINE_KEY = /(?:authorization|cookie)$/;

/** A further word of a password: no comment, bracket, dash or next pair, and not the last word of a sentence. */
const NEXT_WORD = `(?!${NEXT_PAIR}|[#|(<=/-])${/[^\0- "'\\,;[\]{}()]{1,64}(?![^\0- "',;)])(?<![.?])/.source}`;
const LAST_WORD = /[a-z]{1,24}(?=[.?](?: |\n|$))/;
const MORE_WORDS = new RegExp(`(?: ${NEXT_WORD}){0,24}(?: ${LAST_WORD.source})?`, 'iy');
/** After an indent, a bullet, or the line number that an agent's tool prints. */
const AT_LINE_START = /(?<=(?:^|\n)[ \t\d\xe2\x86\x92*>-]{0,64})/y;
const SENTENCE_WORDS = `an? the it its this that you your we i is must should please click go use enter visit see not no
  at if too required optional invalid incorrect missing expired`;
const STARTS_SENTENCE = new RegExp(`${oneOf(SENTENCE_WORDS)}\\b`, 'iy');
/** A parameter's documentation: "Password for the database", "string to sign with". */
const DESCRIPTION = new RegExp(
  anyOf({
    tagged: /(?<=param \w{1,64}: )/,
    purpose:
      /(?:[A-Z][A-Za-z]{1,24}|password|key|token|secret|str|string),? (?:[A-Za-z]{1,24} ){0,3}(?:to|for|of|used|that) [a-z]/,
    owner: /(?:[Uu]ser|[Dd]atabase|[Aa]ccount|[Aa]ccess|[Bb]earer|API)(?:'s)? (?:password|key|token|secret)\b/,
  }),
  'y',
);
/** It begins like a sentence, but is short, unpunctuated and not about passwords. */
const PASSPHRASE = /(?:an?|the|I|i|we|you)(?: (?!pass|user|secret)[A-Za-z\d]{1,16}){1,5}(?=\r?\n|$)/y;
const PLAIN_WORD = /\d{1,3}(?=( [a-z]))|[A-Z]?[a-z]{0,23}(?:(?=(,? [A-Za-z]))|[.,!?]?(?=[\0- ]|$))/y;
const AFTER_WORD = /(?<=[a-z] )/iy;
const IN_LONGER_NAME = /(?<=[/\\])|(?<=(?<!user|app):)[\w.-]+:(?! )/y;

/** Where the key before a colon ends, also in `**Password**:` and "the password is:". */
export function bareKeyEnd(text: string, colon: number): number {
  const end = skipBack(BEFORE_COLON, text, colon);
  return charAt(text, end - ' is'.length) === ' ' && text.endsWith('is', end) ? end - ' is'.length : end;
}

/** Where the key that ends at `end` begins. "API key" is one key. */
export function bareKeyStart(text: string, end: number): number {
  const start = skipBack(KEY_BYTES, text, end, end - MAX_KEY_BYTES);
  const isTwoWords = end - start === 3 && charAt(text, start - 1) === ' ' && /key/i.test(text.slice(start, end));
  return isTwoWords ? skipBack(LETTERS, text, start - 1, end - MAX_KEY_BYTES) : start;
}

/** Times, hosts and ids stand before colons too, and would crowd the real keys out of their cache. */
function endsLikeId(text: string, start: number, end: number): boolean {
  let digits = 0;
  for (let at = Math.max(start, end - ID_TAIL_BYTES); at < end; at++) digits += Number(isAt(DIGITS, text, at));
  return digits > 1;
}

/** What the unquoted key from `start` to `end` means, or undefined if that is no key. */
export function bareKey(keyOf: KeyReader, text: string, start: number, end: number, isColon: boolean): Key | undefined {
  // Test runners print `PASS: TestName`.
  if (isColon && end - start === 'PASS'.length && text.startsWith('PASS', start)) return undefined;
  const isKey = start < end && !(isColon && endsLikeId(text, start, end));
  const key = isKey ? keyOf(text.slice(start, end)) : undefined;
  if (key?.role === 'value') {
    // In YAML and XML no bracket holds a name and its `value` together, so a credential's name serves as the key.
    const name = groupsAt(NAME_BEFORE_VALUE, text, start)[1] ?? groupsAt(NAME_AFTER_VALUE, text, start)[1];
    const named = name === undefined ? key : keyOf(name);
    return named.direct && named.role !== 'temp' ? named : key;
  }
  // A label may have spaces or letters beyond ASCII: "mot de passe", "пароль".
  const mayBeLabel = key?.role !== 'credential' && key?.role !== 'temp' && charAt(text, start - 1) >= ' ';
  return mayBeLabel && matches(AFTER_PASSWORD_LABEL, text, end) ? keyOf('password') : key;
}

/** At the colon of `temp:name=` or `temp:name: `, returns where that second separator is; else 0, as for `temp:21`. */
export function tempKeySeparator(text: string, colon: number): number {
  if (!isAt(LETTER_P, text, colon - 1) || !matches(TEMP_NAME, text, colon)) return 0;
  const end = TEMP_NAME.lastIndex;
  return text.charAt(end - 1) === ':' ? end - 1 : end;
}

/** Where a credential really begins, when the value of `key:` seems to at `start`. */
export const secretStart = (text: string, start: number): number => matchEnd(BEFORE_SECRET, text, start);

/** For `Secret('x')` or `env["X"]`, where the bracket is; else 0. */
export const callOpener = (text: string, start: number): number =>
  matches(CALLEE, text, start) ? CALLEE.lastIndex : 0;

/** The end of a Python repr such as `<Order state=<State.PAID: 1> note='x'>`, at `limit` at the latest. */
export function angledEnd(text: string, start: number, limit: number): number {
  const stop = Math.min(limit, text.length);
  let at = start;
  for (let depth = 1; depth > 0 && at < stop; ) {
    at = skip(ANGLED_BYTES, text, at + 1, stop);
    if (charAt(text, at) === '<') depth++;
    else depth = charAt(text, at) === '>' ? depth - 1 : 0;
  }
  return Math.min(at + 1, stop);
}

export function bareValueEnd(text: string, start: number, isEnclosed: boolean): number {
  const end = Math.min(matchEnd(isEnclosed ? ENCLOSED_VALUE_END : VALUE_END, text, start), text.length);
  return end === text.length && /[;,)\]}']/.test(text.charAt(end - 1)) && end > start ? end - 1 : end;
}

/** The end of a credential, which may have several words or lines. */
export function bareSecretEnd(text: string, opening: Opening, separator: number, isEnclosed: boolean): number {
  const { key, keyStart, valueStart: start } = opening;
  const isColon = text.charAt(separator) === ':';
  const [, indent] = groupsAt(AFTER_YAML_BLOCK_START, text, start);
  if (indent !== undefined) return blockEnd(text, start, indent);
  const afterScheme = matchEnd(SCHEME, text, start);
  if (afterScheme > start && !/d/i.test(text.charAt(start))) return bareValueEnd(text, afterScheme, isEnclosed);
  const isHeader = WHOLE_LINE_KEY.test(key.folded);
  if ((isHeader || key.role === 'temp') && isColon && !isEnclosed) return headerEnd(text, start);
  let end = bareValueEnd(text, start, isEnclosed);
  while (isHeader && matches(NEXT_COOKIE, text, end)) end = bareValueEnd(text, end + 2, isEnclosed);
  if (!key.isPassword || end === start || !(isColon || isAt(BLANKS, text, separator - 1))) return end;
  // Within a sentence, a first word with a digit or a sign is taken for the whole password.
  const mayGoOn = matches(AT_LINE_START, text, keyStart) || !/[!-@]/.test(text.slice(start, end));
  return mayGoOn ? matchEnd(MORE_WORDS, text, end) : end;
}

/** The end of the last of the lines from `start` on that have this indent. */
function blockEnd(text: string, start: number, indent: string): number {
  let end = text.indexOf('\n', start);
  while (end >= 0 && text.startsWith(indent, end + 1)) end = text.indexOf('\n', end + 1);
  return end < 0 ? text.length : end;
}

/** The rest of the line, with any `name="value"` on it, but not the quote that closes the header itself. */
function headerEnd(text: string, start: number): number {
  let end = skip(LINE_BYTES, text, start);
  while (text.startsWith('="', end - 1)) {
    const close = skip(LINE_BYTES, text, end + 1);
    if (charAt(text, close) !== '"' || charAt(text, end + 1) === ' ') break;
    end = skip(LINE_BYTES, text, close + 1);
  }
  return skipBack(BLANKS, text, end, start);
}

/** Whether `key: value` is only a sentence ("the secret: be kind"), a path (`/token:12`) or part of a longer name. */
export function isMerePunctuation(text: string, { key, keyStart, valueStart }: Opening, colon: number): boolean {
  if (!key.direct || matches(IN_LONGER_NAME, text, keyStart)) return true;
  if (matches(SCHEME, text, valueStart) && !matches(DESCRIPTION, text, valueStart)) return false;
  if (valueStart > colon + 1 && matches(DESCRIPTION, text, valueStart)) return true;
  const [word, afterNumber, afterWord] = groupsAt(PLAIN_WORD, text, valueStart);
  if (word === undefined || (key.isPassword && matches(PASSPHRASE, text, valueStart))) return false;
  const isInSentence = (afterNumber ?? afterWord) !== undefined || matches(AFTER_WORD, text, keyStart);
  return isInSentence && (EVERYDAY_NAME.test(key.folded) || matches(STARTS_SENTENCE, text, valueStart));
}
