// Pairs each key that the scanner passes with its value, and hands the two to the outline.
import { BLANKS, charAt, charSet, isAt, matchEnd, matches, QUOTES, skip, skipBack, WHITESPACE } from '../chars.js';
import { guardsValue, type Hint, type Key, PLAIN_KEY } from '../keys/names.js';
import { isSourceCode, literalInCodeStart } from '../keys/source-code.js';
import { markerEnd } from '../markers.js';
import type { Rules } from '../rules.js';
import {
  angledEnd,
  bareKey,
  bareKeyEnd,
  bareKeyStart,
  bareSecretEnd,
  bareValueEnd,
  callOpener,
  isMerePunctuation,
  MAX_KEY_BYTES,
  secretStart,
  tempKeySeparator,
} from './bare-pairs.js';
import type { Opening, Outline } from './outline.js';

/** As in Python's b'...'. */
export const LITERAL_PREFIXES = charSet(/[burf]/);
const OPENERS = charSet(/[[{(]/);
const SCALAR_BYTES = charSet(/[^\0- ,)\]}"]/);
const FLAG = /(?<![\w-])--[\w-]{1,128}(?= [^-])/y;
const ONE_WORD = /^[\w-]*$/;
const SEPARATOR_TAILS = charSet(/[=>]/);
const QUOTED_KEY_BYTES = charSet(/[^"'\n\\]/);
const INDEX_ASSIGNMENT = /\] ?=/y;
const NOWHERE = -1;

/** How a key is written. An `item` comes first in a pair, as in `("Cookie", "...")`. */
type Style = 'bare' | 'quoted' | 'item';

export class Pairs {
  private key = PLAIN_KEY;
  private hint: Hint = 'none';
  private guarded = false;
  private opening: Opening | undefined = undefined;
  /** Where the latest key's value begins, or its bracket if it is a call. */
  private valueAt = NOWHERE;
  /** Pairs within a bare secret go with it, and reading each to its end again would take quadratic time. */
  private coveredUntil = 0;

  constructor(
    private readonly rules: Rules,
    private readonly text: string,
    private readonly outline: Outline,
  ) {}

  awaits(at: number): boolean {
    return at === this.valueAt;
  }

  /** Whether `at` lies within a credential's unquoted value. */
  covers(at: number): boolean {
    return at < this.coveredUntil;
  }

  hintAt(at: number): Hint {
    return at === this.valueAt ? this.hint : this.outline.hint;
  }

  /** The key of a group that opens at `at`, unless the text around the group has a say in what becomes of it. */
  ownerAt(at: number): Key | undefined {
    if (this.covers(at)) return undefined;
    if (!this.awaits(at)) return PLAIN_KEY;
    return this.opening === undefined ? this.key : undefined;
  }

  /** Whether the latest key guards a value that may be code, which is told by the text around it. */
  guardsCode(): boolean {
    const { text, valueAt, guarded } = this;
    return guarded && charAt(text, charAt(text, valueAt) === '{' ? valueAt + 1 : valueAt) !== '"';
  }

  /** At an opening bracket. Returns where scanning goes on. */
  open(at: number): number {
    if (this.awaits(at)) this.outline.open(at, this.key, this.hint, this.opening);
    else this.outline.open(at, PLAIN_KEY, this.outline.hint, undefined);
    return at + 1;
  }

  /** After a string literal, which may be a value, a key, or both. Returns where scanning goes on, or 0. */
  literal(start: number, bodyStart: number, close: number, end: number, name: string): number {
    const { text, outline, rules } = this;
    const isValue = this.awaits(start);
    if (isValue && this.opening !== undefined) {
      const form = text.charAt(start) === 'b' && this.key.role === 'body' ? 'binary' : 'string';
      outline.addMember(this.opening, form, bodyStart, close, end);
    }
    let next = skip(WHITESPACE, text, end);
    // `state["temp:x"] = 1`
    if (charAt(text, next) === ']' && matches(INDEX_ASSIGNMENT, text, next)) {
      outline.close(next);
      next = skip(BLANKS, text, next + 1);
    }
    const separator = charAt(text, next);
    if (separator === ':' || separator === '=') {
      this.pair(rules.keyOf(name), start, next, 'quoted');
      return next + 1;
    }
    if (isValue) return 0;
    const isFlag = name.startsWith('--');
    if (separator === ',' && (isFlag || outline.beginsPair(start))) {
      const key = rules.keyOf(name);
      if (key.direct && key.folded !== 'auth' && (key.role === 'temp' || ONE_WORD.test(name)))
        this.pair(key, start, next, isFlag ? 'quoted' : 'item');
    } else if (next >= text.length && outline.closer === '}' && name.startsWith('temp:')) {
      // The text was cut within the key.
      this.pair(rules.keyOf(name), start, text.length - 1, 'quoted');
    }
    return 0;
  }

  /** After a quoted value that other text runs on from, as in `password='it's'`. */
  unevenLiteral(start: number, bodyStart: number, close: number): void {
    const { text, opening } = this;
    if (!opening?.key.direct || start < this.coveredUntil || markerEnd(text, bodyStart) > 0) return;
    const end = bareValueEnd(text, close + 1, this.outline.closer !== '');
    this.coveredUntil = end;
    this.outline.addMember(opening, 'string', bodyStart, end, isAt(QUOTES, text, end) ? end + 1 : end);
  }

  /** At a colon or equals sign that follows no literal. Returns where scanning goes on, or 0. */
  separator(at: number): number {
    const { text } = this;
    const isColon = text.charAt(at) === ':';
    if (at < this.coveredUntil || (isColon && charAt(text, at + 1) === ':')) return 0;
    const keyEnd = isColon ? bareKeyEnd(text, at) : skipBack(BLANKS, text, at);
    if (isAt(QUOTES, text, keyEnd - 1)) return this.quotedInProse(keyEnd - 1, at);
    const keyStart = bareKeyStart(text, keyEnd);
    const tempSeparator = isColon ? tempKeySeparator(text, at) : 0;
    const key = bareKey(this.rules.keyOf, text, keyStart, tempSeparator || keyEnd, isColon && tempSeparator === 0);
    if (key === undefined) return 0;
    this.pair(key, keyStart, tempSeparator || at, 'bare');
    return key.role === 'temp' ? (tempSeparator || at) + 1 : 0;
  }

  /** At `--password value`. */
  flag(at: number): void {
    const end = matchEnd(FLAG, this.text, at);
    if (end === at || at < this.coveredUntil) return;
    const key = this.rules.keyOf(this.text.slice(at, end));
    if (key.direct && !key.folded.startsWith('no_')) this.pair(key, at, end, 'bare');
  }

  /** `... with "api_key": "x"`, where the first quote opened no literal. */
  private quotedInProse(close: number, separator: number): number {
    const { text } = this;
    const start = skipBack(QUOTED_KEY_BYTES, text, close, close - MAX_KEY_BYTES);
    const hasOpener = charAt(text, start - 1) === text.charAt(close);
    if (hasOpener || start === 0)
      this.pair(this.rules.keyOf(text.slice(start, close)), hasOpener ? start - 1 : start, separator, 'quoted');
    return 0;
  }

  private valueStart(key: Key, separator: number, isQuoted: boolean): number {
    const { text } = this;
    // `==`, `:=` and `=>` pair too.
    const afterSeparator = skip(SEPARATOR_TAILS, text, separator + 1, separator + 3);
    const start = skip(isQuoted ? WHITESPACE : BLANKS, text, afterSeparator);
    if (isQuoted) return start;
    const sign = text.charAt(separator);
    // In `token= user=ann` the token is empty.
    if (sign === '=' && !isAt(BLANKS, text, separator - 1) && !isAt(QUOTES, text, start)) return afterSeparator;
    if (!key.direct || key.role === 'temp') return start;
    this.coveredUntil = literalInCodeStart(text, sign === ':' ? secretStart(text, start) : start);
    return this.coveredUntil;
  }

  private pair(key: Key, keyStart: number, separator: number, style: Style): void {
    const { text, outline } = this;
    const isQuoted = style !== 'bare';
    const valueStart = this.valueStart(key, separator, isQuoted);
    this.key = key;
    this.guarded = guardsValue(key);
    this.hint = outline.noteKey(key);
    this.valueAt = valueStart;
    this.opening = undefined;
    if (key.role === 'plain') return;

    const opening: Opening = { key, keyStart, valueStart, isQuoted, isItem: style === 'item' };
    const marker = markerEnd(text, valueStart);
    const isLiteral = isAt(QUOTES, text, isAt(LITERAL_PREFIXES, text, valueStart) ? valueStart + 1 : valueStart);
    const isSecret = guardsValue(key) && key.role !== 'temp';
    if (marker > 0 && key.role !== 'temp') this.valueAt = NOWHERE;
    else if (isSecret && isSourceCode(text, opening, separator, outline.closer)) this.key = PLAIN_KEY;
    else if (isLiteral || (marker === 0 && isAt(OPENERS, text, valueStart))) {
      // "Reasoning: (1) ..." in prose is no field.
      const isProse = !isQuoted && text.charAt(separator) === ':' && outline.closer === '' && !key.direct;
      if (!isProse) this.opening = opening;
    } else if (valueStart >= this.coveredUntil) this.unquotedValue(opening, separator, marker);
  }

  private unquotedValue(opening: Opening, separator: number, marker: number): void {
    const { text, outline } = this;
    const { key, valueStart: start, isQuoted } = opening;
    const isSecret = guardsValue(key);
    const isEnclosed = outline.closer !== '';
    const isBareColon = !isQuoted && text.charAt(separator) === ':';
    if (isSecret && isBareColon && key.role !== 'temp' && isMerePunctuation(text, opening, separator)) return;
    // The value's quote is escaped, so it is read where the escapes are taken off.
    if (charAt(text, start) === '\\') return;
    const opener = callOpener(text, start);
    if (opener > 0) {
      this.valueAt = opener;
      this.opening = opening;
      return;
    }
    // Unquoted, `name: token` and `value: 5` in prose are unrelated.
    if (!isSecret && isBareColon && !isEnclosed) return;
    const limit = isSecret ? text.length : start + MAX_KEY_BYTES;
    let end: number;
    if (marker > 0) end = marker;
    else if (charAt(text, start) === '<') end = angledEnd(text, start, limit);
    else if (isSecret && !(isQuoted && isEnclosed)) end = bareSecretEnd(text, opening, separator, isEnclosed);
    else end = skip(SCALAR_BYTES, text, start, limit);
    if (isSecret) this.coveredUntil = end;
    outline.addMember(opening, 'scalar', start, end);
  }
}
