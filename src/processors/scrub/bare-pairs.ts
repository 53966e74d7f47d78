// Keys and values without quotes: `key=value` text, headers, query strings, YAML, command lines and keyword arguments.
import {
  BLANKS,
  byteSet,
  COLON,
  DIGITS,
  EQUALS,
  excerpt,
  GREATER,
  hasWord,
  isAt,
  LESS,
  LETTERS,
  peek,
  type Range,
  SPACE,
  skip,
  skipBack,
} from './ascii.js';
import type { Key } from './keys.js';

const MAX_KEY_BYTES = 128;
const MAX_PROSE_WORD_BYTES = 24;
const KEY_BYTES = byteSet(/[\w.%-]/);
const TEMP_NAME_BYTES = byteSet(/[^\0- =,;&"'\\()[\]{}]/);
const VALUE_BYTES = byteSet(/[^\0- "'&;,()[\]{}<\\]/);
const LINE_BYTES = byteSet(/[^\r\n"'\\}]/);
const SEPARATORS = byteSet(/[&;,]/);
const CLOSERS = byteSet(/[)\]}]/);
const ENDS_VALUE = byteSet(/[\0- "'&;,.)\]}]/);
const STOPS_VALUE = byteSet(/[\0- "]/);
const PATH_SEPARATORS = byteSet(/[/\\]/);
const CALLEE_BYTES = byteSet(/[\w.]/);
const CALL_OPENERS = byteSet(/[([]/);
const AFTER_KEY = byteSet(/[=:]/);
const BEFORE_COLON = byteSet(/[ \t*`]/);
const ANGLED_BYTES = byteSet(/[^<>\n"]/);

const WHOLE_LINE = /(?:authorization|cookie)$/;
const SCHEME = /^(?:bearer|basic|token|digest|negotiate|ntlm|api-?key|bot) +(?=\S)/i;
/** Credentials' names that are everyday words too. */
const EVERYDAY = /^(?:token|secrets?|signature|sig|cookies?|authorization|auth|credentials?|bearer|otp|mnemonic)$/;
const STARTS_SENTENCE =
  /^(?:an?|the|it|its|this|that|you|your|we|i|is|must|should|please|click|go|use|enter|open|visit|see|not|no|at|if|too|required|invalid|incorrect|missing|expired)\b/i;

/** The end of Markdown's `**Password:**`, or the type in `password: str = "x"`. */
const BEFORE_SECRET = /^(?:\*\* +(?=\S)|(?:str|string|Optional\[str\]) = (?=\S))/i;
const NAME_BEFORE_VALUE = /(?<=\b(?:name|key)(?:: |=)["']?)[\w.-]+(?=["']?\s+$)/;

/** Where the key before a colon ends, also in `**Password**:` and "the password is:". */
export function bareKeyEnd(text: Range, colon: number): number {
  const end = skipBack(BEFORE_COLON, text.bytes, colon, text.start);
  return hasWord(text, end - ' is'.length, ' is') ? end - ' is'.length : end;
}

/** Where a credential really begins, when the value of `key:` seems to at `start`. */
export const secretStart = (text: Range, start: number): number =>
  start + (BEFORE_SECRET.exec(excerpt(text, start, start + MAX_PROSE_WORD_BYTES))?.[0].length ?? 0);

/** At the key in `name: X value:` or `name="X" value=`, where the X is. */
export function nameBefore(text: Range, keyStart: number): Range | undefined {
  const from = Math.max(text.start, keyStart - MAX_KEY_BYTES);
  const name = NAME_BEFORE_VALUE.exec(excerpt(text, from, keyStart));
  return name ? { bytes: text.bytes, start: from + name.index, end: from + name.index + name[0].length } : undefined;
}

/** The end of a Python repr such as `<Order state=<State.PAID: 1> note='x'>`, at `limit` at the latest. */
export function angledEnd(text: Range, start: number, limit: number): number {
  const stop = Math.min(limit, text.end);
  let at = start;
  for (let depth = 1; depth > 0 && at < stop; ) {
    at = skip(ANGLED_BYTES, text.bytes, at + 1, stop);
    const byte = peek(text, at);
    if (byte === LESS) depth++;
    else depth = byte === GREATER ? depth - 1 : 0;
  }
  return Math.min(at + 1, stop);
}

/** Where the key that ends at `end` begins. "API key" is one key. */
export function bareKeyStart(text: Range, end: number): number {
  const floor = Math.max(text.start, end - MAX_KEY_BYTES);
  const start = skipBack(KEY_BYTES, text.bytes, end, floor);
  const isTwoWords = end - start === 'key'.length && hasWord(text, start - 1, ' key');
  return isTwoWords ? skipBack(LETTERS, text.bytes, start - 1, floor) : start;
}

/** At the colon of `temp:name=` or `temp:name: `, returns where that second separator is; else 0, as for `temp:21`. */
export function tempKeySeparator(text: Range, colon: number): number {
  if (isAt(DIGITS, text, colon + 1)) return 0;
  const nameEnd = skip(TEMP_NAME_BYTES, text.bytes, colon + 1, Math.min(text.end, colon + MAX_KEY_BYTES));
  if (nameEnd === colon + 1) return 0;
  if (peek(text, nameEnd - 1) === COLON) return nameEnd - 1;
  const next = peek(text, nameEnd) === SPACE ? nameEnd + 1 : nameEnd;
  return peek(text, next) === EQUALS ? next : 0;
}

/** For `Secret('x')` or `env["X"]`, where the bracket is; else 0. */
export function callOpener(text: Range, start: number): number {
  const end = skip(CALLEE_BYTES, text.bytes, start, Math.min(text.end, start + MAX_KEY_BYTES));
  return end > start &&
    isAt(CALL_OPENERS, text, end) &&
    /^.(?:[\s"'\d)[{<-]|\w+[=)\](,.'])/.test(excerpt(text, end, end + MAX_KEY_BYTES))
    ? end
    : 0;
}

function startsNextPair(text: Range, at: number): boolean {
  const keyEnd = skip(KEY_BYTES, text.bytes, at, Math.min(text.end, at + MAX_KEY_BYTES));
  return keyEnd > at && isAt(AFTER_KEY, text, keyEnd);
}

/** The end of an unquoted value. Passwords hold punctuation, so it ends a value only where something else can begin. */
export function bareValueEnd(text: Range, start: number, isEnclosed: boolean): number {
  for (let at = start; ; at++) {
    at = skip(VALUE_BYTES, text.bytes, at, text.end);
    if (isAt(STOPS_VALUE, text, at) || isAt(ENDS_VALUE, text, at + 1) || hasWord(text, at, '</')) return at;
    if (isAt(SEPARATORS, text, at) && startsNextPair(text, at + 1)) return at;
    if ((isEnclosed && isAt(CLOSERS, text, at)) || hasWord(text, at, '\\n') || hasWord(text, at, '\\r')) return at;
  }
}

/** The end of a credential, which in a header may have several words. */
export function bareSecretEnd(text: Range, key: Key, separator: number, start: number, isEnclosed: boolean): number {
  const scheme = SCHEME.exec(excerpt(text, start, start + MAX_PROSE_WORD_BYTES))?.[0];
  if (scheme !== undefined && !/^digest/i.test(scheme)) return bareValueEnd(text, start + scheme.length, isEnclosed);
  if (key.role !== 'temp' && !WHOLE_LINE.test(key.folded)) return bareValueEnd(text, start, isEnclosed);
  if (peek(text, separator) === COLON && !isEnclosed) return headerEnd(text, start);
  let end = bareValueEnd(text, start, isEnclosed);
  while (key.role !== 'temp' && hasWord(text, end, '; ') && startsNextPair(text, end + 2))
    end = bareValueEnd(text, end + 2, isEnclosed);
  return end;
}

/** The rest of the line, with any `name="value"` on it, but not the quote that closes the header itself. */
function headerEnd(text: Range, start: number): number {
  let end = skip(LINE_BYTES, text.bytes, start, text.end);
  while (hasWord(text, end - 1, '="')) {
    const close = skip(LINE_BYTES, text.bytes, end + 1, text.end);
    if (!hasWord(text, close, '"') || peek(text, end + 1) === SPACE) break;
    end = skip(LINE_BYTES, text.bytes, close + 1, text.end);
  }
  return skipBack(BLANKS, text.bytes, end, start);
}

/** Whether `key: value` is only a sentence ("the secret: be kind"), a path (`/token:12`) or part of a longer name. */
export function isMerePunctuation(text: Range, key: Key, keyStart: number, colon: number, start: number): boolean {
  if (!key.direct || isAt(PATH_SEPARATORS, text, keyStart - 1)) return true;
  if (
    start === colon + 1 &&
    peek(text, keyStart - 1) === COLON &&
    !/(?:user|app):$/.test(excerpt(text, keyStart - 5, keyStart))
  )
    return true;
  const value = excerpt(text, start, start + MAX_PROSE_WORD_BYTES);
  const word = /^\d{1,3}(?=( [a-z]))|^[A-Z]?[a-z]*(?:(?=( [A-Za-z]))|[.,!?]?(?=\s|$))/.exec(value);
  if (word === null || word[0].length === MAX_PROSE_WORD_BYTES || SCHEME.test(value)) return false;
  const isInSentence =
    (word[1] ?? word[2]) !== undefined || (peek(text, keyStart - 1) === SPACE && isAt(LETTERS, text, keyStart - 2));
  return isInSentence && (EVERYDAY.test(key.folded) || STARTS_SENTENCE.test(value));
}
