// Pairs each key that the scanner passes with its value, and hands the two to the outline.
import * as ascii from './ascii.js';
import { byteSet, hasWord, isAt, peek, type Range, skip, skipBack } from './ascii.js';
import {
  angledEnd,
  bareKeyEnd,
  bareKeyStart,
  bareSecretEnd,
  bareValueEnd,
  callOpener,
  isMerePunctuation,
  nameBefore,
  secretStart,
  tempKeySeparator,
} from './bare-pairs.js';
import { guardsValue, type Hint, type Key, PLAIN_KEY } from './keys.js';
import { markerEnd } from './markers.js';
import { describesSiblings } from './members.js';
import type { Opening, Outline } from './outline.js';
import type { Policy } from './policy.js';
import { isReference } from './references.js';

const QUOTES = byteSet(/["']/);
const OPENERS = byteSet(/[[{(]/);
const LITERAL_PREFIXES = byteSet(/[burf]/);
const SCALAR_BYTES = byteSet(/[^\0- ,)\]}"]/);
const FLAG_BYTES = byteSet(/[\w-]/);
const SEPARATOR_TAILS = byteSet(/[=>]/);
const QUOTED_KEY_BYTES = byteSet(/[^"'\n\\]/);
const MAX_KEY_BYTES = 128;
const ID_TAIL_BYTES = 5;
const LETTER_B = 'b'.charCodeAt(0);
const NOWHERE = -1;

/** How a key is written. An `item` comes first in a pair, and a `flag` is a quoted `--name` in a list. */
type Style = 'bare' | 'quoted' | 'item' | 'flag';

export class Pairs {
  private key = PLAIN_KEY;
  private hint: Hint = 'none';
  private opening: Opening | undefined;
  /** Where the latest key's value begins, or its bracket if it is a call. */
  valueAt = NOWHERE;
  /** Pairs within a bare secret go with it, and reading each to its end again would take quadratic time. */
  private coveredUntil = 0;

  constructor(
    private readonly policy: Policy,
    private readonly text: Range,
    private readonly outline: Outline,
  ) {}

  reset(): void {
    this.valueAt = NOWHERE;
    this.coveredUntil = 0;
  }

  awaits(at: number): boolean {
    return at === this.valueAt;
  }

  /** Whether a key's value begins at `at`, and could be another without a change to how the rest reads. */
  awaitsAny(at: number): boolean {
    return at === this.valueAt && !describesSiblings(this.key);
  }

  /** Whether `at` is neither a key's value nor part of one. */
  isFree(at: number): boolean {
    return at !== this.valueAt && at >= this.coveredUntil;
  }

  /** For a value whose key was stepped over. */
  expect(at: number, hint: Hint): void {
    this.valueAt = at;
    this.hint = hint;
  }

  hintAt(at: number): Hint {
    return at === this.valueAt ? this.hint : this.outline.hint;
  }

  /** At an opening bracket. */
  open(at: number): void {
    if (this.awaits(at)) this.outline.open(at, this.key, this.hint, this.opening);
    else this.outline.open(at, PLAIN_KEY, this.outline.hint, undefined);
  }

  /** After a string literal, which may be a value, a key, or both. Returns where scanning goes on, or 0. */
  literal(start: number, textStart: number, close: number, end: number, decoded: Buffer | undefined): number {
    const { text, outline } = this;
    const { bytes } = text;
    const isValue = this.awaits(start);
    if (isValue && this.opening !== undefined) {
      const form = bytes[start] === LETTER_B && this.key.role === 'body' ? 'binary' : 'string';
      outline.addMember(this.opening, form, textStart, close, end);
    }
    let next = skip(ascii.WHITESPACE, bytes, end, text.end);
    // `state["temp:x"] = 1`
    if (hasWord(text, next, '] =') || hasWord(text, next, ']=')) {
      outline.close(next);
      next = skip(ascii.BLANKS, bytes, next + 1, text.end);
    }
    const separator = peek(text, next);
    if (separator === ascii.COLON || separator === ascii.EQUALS) {
      const key = decoded ? this.policy.keyAt(decoded, 0, decoded.length) : this.policy.keyAt(bytes, textStart, close);
      this.pair(key, start, next, 'quoted');
      return next + 1;
    }
    if (isValue) return 0;
    const isFlag = separator === ascii.COMMA && hasWord(text, textStart, '--');
    if (isFlag || (separator === ascii.COMMA && outline.beginsPair(start))) {
      const key = this.policy.keyAt(bytes, textStart, close);
      const isOneWord = skip(FLAG_BYTES, bytes, textStart, close) === close || key.role === 'temp';
      if (key.direct && isOneWord) this.pair(key, start, next, isFlag ? 'flag' : 'item');
    } else if (next >= text.end && outline.closer === ascii.CLOSE_BRACE && hasWord(text, textStart, 'temp:')) {
      // The text was cut within the key.
      this.pair(this.policy.keyAt(bytes, textStart, close), start, text.end - 1, 'quoted');
    }
    return 0;
  }

  /** After a quoted value that other text runs on from, as in `password='it's'`. */
  unevenLiteral(start: number, textStart: number, close: number): void {
    if (!this.awaits(start) || !this.opening?.key.direct || markerEnd(this.text, textStart) > 0) return;
    if (start < this.coveredUntil) return;
    const end = bareValueEnd(this.text, close + 1, this.outline.closer !== 0);
    this.coveredUntil = end;
    this.outline.addMember(this.opening, 'string', textStart, end, isAt(QUOTES, this.text, end) ? end + 1 : end);
  }

  /** At a colon or equals sign that follows no literal. Returns where scanning goes on, or 0. */
  separator(at: number): number {
    const { text } = this;
    const { bytes } = text;
    const isColon = bytes[at] === ascii.COLON;
    if (at < this.coveredUntil || (isColon && peek(text, at + 1) === ascii.COLON)) return 0;
    const keyEnd = isColon ? bareKeyEnd(text, at) : skipBack(ascii.BLANKS, bytes, at, text.start);
    if (isAt(QUOTES, text, keyEnd - 1)) return this.quotedInProse(keyEnd - 1, at);
    const keyStart = bareKeyStart(text, keyEnd);
    if (
      keyStart === keyEnd ||
      (isColon && (peek(text, at + 1) === ascii.NEWLINE || endsLikeId(text, keyStart, keyEnd)))
    )
      return 0;
    const tempSeparator = isColon && hasWord(text, at - 'temp'.length, 'temp') ? tempKeySeparator(text, at) : 0;
    const separator = tempSeparator || at;
    this.pair(this.bareKey(keyStart, tempSeparator || keyEnd), keyStart, separator, 'bare');
    return this.key.role === 'temp' ? separator + 1 : 0;
  }

  /** In YAML and XML no bracket holds a name and its `value` together, so a credential's name serves as the key. */
  private bareKey(start: number, end: number): Key {
    const { text, policy } = this;
    const key = policy.keyAt(text.bytes, start, end);
    const name = key.role === 'value' ? nameBefore(text, start) : undefined;
    const named = name && policy.keyAt(text.bytes, name.start, name.end);
    return named?.direct && named.role !== 'temp' ? named : key;
  }

  /** At `--password value`. */
  flag(at: number): void {
    const { text } = this;
    if (isAt(FLAG_BYTES, text, at - 1) || at < this.coveredUntil) return;
    const end = skip(FLAG_BYTES, text.bytes, at, text.end);
    if (peek(text, end) !== ascii.SPACE || peek(text, end + 1) === ascii.HYPHEN) return;
    const key = this.policy.keyAt(text.bytes, at, end);
    if (key.direct && !key.folded.startsWith('no_')) this.pair(key, at, end, 'bare');
  }

  /** `... with "api_key": "x"`, where the first quote opened no literal. */
  private quotedInProse(close: number, separator: number): number {
    const { text } = this;
    const start = skipBack(QUOTED_KEY_BYTES, text.bytes, close, Math.max(text.start, close - MAX_KEY_BYTES));
    const hasOpener = peek(text, start - 1) === text.bytes[close];
    if (!hasOpener && start > text.start) return 0;
    this.pair(this.policy.keyAt(text.bytes, start, close), hasOpener ? start - 1 : start, separator, 'quoted');
    return 0;
  }

  private pair(key: Key, keyStart: number, separator: number, style: Style): void {
    const { text } = this;
    const { bytes } = text;
    const isQuoted = style !== 'bare';
    // `==`, `:=` and `=>` pair too.
    const afterSeparator = skip(SEPARATOR_TAILS, bytes, separator + 1, Math.min(text.end, separator + 3));
    const isTight = !isQuoted && bytes[separator] === ascii.EQUALS && !isAt(ascii.BLANKS, text, separator - 1);
    let valueStart = skip(isQuoted ? ascii.WHITESPACE : ascii.BLANKS, bytes, afterSeparator, text.end);
    // In `token= user=ann` the token is empty.
    if (isTight && !isAt(QUOTES, text, valueStart)) valueStart = afterSeparator;
    if (!isQuoted && key.direct && bytes[separator] === ascii.COLON) {
      valueStart = secretStart(text, valueStart);
      this.coveredUntil = valueStart;
    }
    this.key = key;
    this.hint = this.outline.noteKey(key);
    this.valueAt = valueStart;
    this.opening = undefined;
    if (key.role === 'plain') return;

    const opening: Opening = { key, keyStart, valueStart, isQuoted, isItem: style === 'item' };
    const isLiteral = isAt(QUOTES, text, isAt(LITERAL_PREFIXES, text, valueStart) ? valueStart + 1 : valueStart);
    const marker = peek(text, valueStart) === ascii.OPEN_BRACKET ? markerEnd(text, valueStart) : 0;
    if (isLiteral || (marker === 0 && isAt(OPENERS, text, valueStart))) {
      // "Reasoning: (1) ..." in prose is no field.
      const isProse = !isQuoted && bytes[separator] === ascii.COLON && this.outline.closer === 0 && !key.direct;
      if (!isProse) this.opening = opening;
    } else if (marker > 0 && key.role !== 'temp') {
      this.valueAt = NOWHERE;
    } else {
      this.unquotedValue(opening, separator, marker);
    }
  }

  private unquotedValue(opening: Opening, separator: number, marker: number): void {
    const { text, outline } = this;
    const { key, keyStart, valueStart: start, isQuoted } = opening;
    if (start < this.coveredUntil) return;
    const isSecret = guardsValue(key);
    const isColon = text.bytes[separator] === ascii.COLON;
    if (isSecret && !isQuoted && key.role !== 'temp') {
      if (isReference(text, start) || (isColon && isMerePunctuation(text, key, keyStart, separator, start))) return;
    }
    // The value's quote is escaped, so it is read where the escapes are taken off.
    if (peek(text, start) === ascii.BACKSLASH) return;
    const opener = callOpener(text, start);
    if (opener > 0) {
      this.valueAt = opener;
      this.opening = opening;
      return;
    }
    let end: number;
    if (marker > 0) end = marker;
    else if (peek(text, start) === ascii.LESS)
      end = angledEnd(text, start, isSecret ? text.end : start + MAX_KEY_BYTES);
    else if (isSecret && !(isQuoted && outline.closer !== 0))
      end = bareSecretEnd(text, key, separator, start, outline.closer !== 0);
    else end = skip(SCALAR_BYTES, text.bytes, start, isSecret ? text.end : Math.min(text.end, start + MAX_KEY_BYTES));
    if (isSecret) this.coveredUntil = end;
    // Unquoted, `name: token` and `value: 5` in prose are unrelated.
    if (isSecret || isQuoted || !isColon || outline.closer !== 0) outline.addMember(opening, 'scalar', start, end, end);
  }
}

/** Times, hosts and ids stand before colons too, and would crowd the real keys out of their memo. */
function endsLikeId({ bytes }: Range, start: number, end: number): boolean {
  let digits = 0;
  for (let at = Math.max(start, end - ID_TAIL_BYTES); at < end; at++)
    digits += ascii.DIGITS[bytes[at] as number] as number;
  return digits > 1;
}
