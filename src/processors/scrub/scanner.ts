// One tolerant pass over any text: prose, JSON whole or cut off, Python reprs, headers and URLs, in any mixture.
// It stops only at anchors. Each string literal is decoded and given to the scanner one level down,
// so detectors never see an escape and an edit never crosses a quote.
import type { Detector } from '../../config/redaction.js';
import { type Source, sourceOf } from '../../otlp/source.js';
import { nextStop, wordEnd } from './anchors.js';
import * as ascii from './ascii.js';
import { byteSet, hasWord, isAt, peek, skip, skipBack } from './ascii.js';
import { findWebhook } from './detectors/api-key.js';
import { findBareBlob, findDataUrl, MIN_BARE_BLOB_DIGITS } from './detectors/blob.js';
import { findCommandPassword } from './detectors/command-password.js';
import { findEmail } from './detectors/email.js';
import type { Passage } from './detectors/passage.js';
import { MIN_PHONE_DIGITS } from './detectors/phone.js';
import { findPrivateKey } from './detectors/private-key.js';
import { findQuotedPassword } from './detectors/spoken-password.js';
import { findCurlPassword, findUrlPassword } from './detectors/url-password.js';
import { examineWord } from './detectors/word.js';
import { type Edit, mergeEdits } from './edits.js';
import { beginsEscape, DOUBLE_QUOTED, type Encoding, escapeEdits, PERCENT_ENCODED } from './escapes.js';
import type { Finding, Use } from './findings.js';
import type { Hint } from './keys.js';
import { type Literal, readLiteral, readLongLiteral } from './literals.js';
import { markerEnd } from './markers.js';
import { type Learnt, Objects } from './objects.js';
import { Outline } from './outline.js';
import { Pairs } from './pairs.js';
import type { Policy } from './policy.js';
import { isJsonNumber, isSettled } from './surroundings.js';
import { findTagged } from './tags.js';

const BEFORE_LITERAL = byteSet(/[\0{[(,:=]/);
const AFTER_LITERAL = byteSet(/[\0- ,:;.=)\]}>&/]/);
const LITERAL_PREFIXES = byteSet(/[burf]/);
const URL_BYTES = byteSet(/[^\0- "<>\\]/);
const UNQUOTED = byteSet(/[^"']/);
const HYPHENS = byteSet(/-/);
const ARMOUR_HYPHENS = 5;
const LONG_WORD_BYTES = 16;
// What JSON and Python's dicts have outside their strings. The colon after a quoted key is never visited.
const JSON_STRUCTURE = byteSet(/["'[\]{}]/);
const JSON_WORD_STARTS = byteSet(/[\dTFN-]/);
const NO_SOURCE = sourceOf(Buffer.alloc(0));

/** Reads the literals and the encoded stretches that a scanner comes upon. */
export interface Below {
  read(source: Source, start: number, end: number, use: Use, hint: Hint, encoding?: Encoding): Edit[] | undefined;
  /** The result is good until the next call. */
  decode(source: Source, start: number, end: number, encoding: Encoding): Buffer;
}

export class Scanner implements Passage {
  source = NO_SOURCE;
  bytes = NO_SOURCE.bytes;
  start = 0;
  end = 0;
  use: Use = 'metadata';
  hint: Hint = 'none';
  edits: Edit[] = [];
  contextStart = 0;

  private readonly outline: Outline;
  private readonly pairs: Pairs;
  readonly objects: Objects;
  private readonly literal: Literal = { close: 0, encoding: undefined };
  /** Where the text since the last literal or marker begins. */
  private plainStart = 0;
  // Up to where each kind of search has been done, so that none reads a byte twice.
  private blobsDone = 0;
  private percentDone = 0;
  private backslashesDone = 0;
  private tagsMayClose = true;

  constructor(
    private readonly policy: Policy,
    private readonly below: () => Below,
    learnt: Learnt,
  ) {
    this.outline = new Outline(policy, this);
    this.pairs = new Pairs(policy, this, this.outline);
    this.objects = new Objects(this, this.outline, learnt);
  }

  /** The edits that a text needs, in order, or undefined. */
  scan(source: Source, start: number, end: number, use: Use, hint: Hint): Edit[] | undefined {
    this.begin(source, start, end, use, hint);
    for (let at = nextStop(source, start, start, end); at < end; ) at = nextStop(source, start, this.visit(at), end);
    this.endPlainText(end, end);
    this.outline.finish();
    if (this.edits.length === 0) return undefined;
    const { edits } = this;
    this.edits = [];
    return mergeEdits(edits);
  }

  hintAt(at: number): Hint {
    return this.pairs.hintAt(at);
  }

  redact(detector: Detector, start: number, end: number): number {
    const text = this.policy.mask(detector, this.use, this.bytes, start, end);
    if (text === undefined) return end;
    const signed = peek(this, start - 1) === ascii.HYPHEN ? start - 1 : start;
    if (this.outline.hasOpenedJson && isJsonNumber(this, signed, end))
      return this.replace(detector, signed, end, `"${text}"`);
    return this.replace(detector, start, end, text);
  }

  replace(finding: Finding, start: number, end: number, text: string): number {
    this.edits.push({
      start,
      end,
      text,
      finding,
      settled: isSettled(this, finding, start, end),
    });
    this.contextStart = end;
    return end;
  }

  /** Reads the text of a string literal. */
  readString(quote: number, start: number, end: number, hint: Hint, encoding: Encoding | undefined): void {
    const edits = this.below().read(this.source, start, end, this.use, hint, encoding);
    if (edits === undefined) return;
    if (encoding === undefined && quote === ascii.QUOTE) escapeEdits(DOUBLE_QUOTED, edits);
    this.adopt(edits);
  }

  /** Reads a number that is a whole value in JSON. */
  readNumber(start: number, hint: Hint): void {
    const end = skip(ascii.DIGITS, this.bytes, start, this.end);
    // Nothing that is masked has fewer digits.
    if (end - start < MIN_PHONE_DIGITS) return;
    this.pairs.expect(start, hint);
    this.outline.hasOpenedJson = true;
    this.contextStart = start;
    examineWord(this, start, end);
  }

  adopt(edits: readonly Edit[]): void {
    for (const edit of edits) this.edits.push(edit);
  }

  private begin(source: Source, start: number, end: number, use: Use, hint: Hint): void {
    if (source !== this.source) {
      this.source = source;
      this.bytes = source.bytes;
    }
    this.objects.abandon();
    this.start = this.contextStart = this.plainStart = this.blobsDone = this.percentDone = this.backslashesDone = start;
    this.end = end;
    this.use = use;
    this.hint = hint;
    this.tagsMayClose = true;
    if (this.edits.length > 0) this.edits = [];
    this.outline.reset();
    this.pairs.reset();
  }

  /** Returns where scanning goes on. */
  private visit(at: number): number {
    const byte = this.bytes[at] as number;
    if (ascii.BASE64_URL[byte] === 1) return this.word(at);
    if (JSON_STRUCTURE[byte] === 0) this.objects.abandon();
    switch (byte) {
      case ascii.QUOTE:
      case ascii.APOSTROPHE:
        return this.quote(at, byte);
      case ascii.COLON:
        return this.colon(at) || at + 1;
      case ascii.EQUALS:
        return this.pairs.separator(at) || at + 1;
      case ascii.OPEN_BRACKET:
      case ascii.OPEN_BRACE:
      case ascii.OPEN_PAREN:
        return this.bracket(at, byte);
      case ascii.AT:
        return findEmail(this, at) || at + 1;
      case ascii.LESS:
        return this.tag(at) || at + 1;
      case ascii.PERCENT:
        this.percentEscape(at);
        return at + 1;
      case ascii.BACKSLASH:
        return this.strayEscape(at);
      default:
        this.close(at);
        return at + 1;
    }
  }

  private word(anchor: number): number {
    const { bytes } = this;
    const start = skipBack(ascii.LOWER, bytes, anchor, this.start);
    const end = wordEnd(this.source, anchor, this.end);
    if (JSON_WORD_STARTS[bytes[start] as number] === 0) this.objects.abandon();
    const mayBeBlob = end - start >= LONG_WORD_BYTES || isAt(ascii.BASE64, this, end);
    if (
      mayBeBlob &&
      this.use === 'content' &&
      anchor >= this.blobsDone &&
      this.end - this.blobsDone >= MIN_BARE_BLOB_DIGITS
    ) {
      const blobEnd = findBareBlob(this, anchor, this.blobsDone);
      this.blobsDone = Math.abs(blobEnd);
      if (blobEnd > 0) return blobEnd;
    }
    if (end === start) return this.hyphens(anchor) || anchor + 1;
    const next = examineWord(this, start, end);
    if (next > 0) return Math.max(next, end, anchor + 1);
    // A joint belongs to the word before it, unless it begins a run of hyphens.
    return isAt(ascii.BASE64_URL, this, end) && peek(this, end + 1) !== ascii.HYPHEN
      ? end + 1
      : Math.max(end, anchor + 1);
  }

  private hyphens(at: number): number {
    if (isAt(ascii.DIGITS, this, at + 1)) return 0;
    this.objects.abandon();
    findCurlPassword(this, at);
    findCommandPassword(this, at);
    if (!hasWord(this, at, '--')) return 0;
    if (hasWord(this, at, '-----begin ')) return findPrivateKey(this, at);
    this.pairs.flag(at);
    // Of a rule drawn with hyphens, only the end can begin anything.
    return Math.max(at + 1, skip(HYPHENS, this.bytes, at, this.end) - ARMOUR_HYPHENS);
  }

  private colon(at: number): number {
    if (hasWord(this, at, '://')) return findUrlPassword(this, at) || findWebhook(this, at);
    const dataUrlEnd = this.use === 'content' && hasWord(this, at - 'data'.length, 'data') ? findDataUrl(this, at) : 0;
    return dataUrlEnd || this.pairs.separator(at);
  }

  private bracket(at: number, opener: number): number {
    const end = opener === ascii.OPEN_BRACKET ? markerEnd(this, at) : 0;
    if (end > 0) {
      this.endPlainText(at, end);
      return end;
    }
    const mayBeKnown = opener === ascii.OPEN_BRACE && this.pairs.isFree(at) && this.objects.mayBegin();
    const knownEnd = mayBeKnown ? this.knownObject(at) : 0;
    if (knownEnd > 0) return knownEnd;
    this.pairs.open(at);
    return at + 1;
  }

  /** Returns the object's end, or 0 if it has to be read. */
  private knownObject(at: number): number {
    const isMessage = this.objects.isMessage(at);
    if (isMessage) this.endPlainText(at, at);
    const end = this.objects.begin(at, isMessage);
    if (end === 0) return 0;
    this.outline.hasOpenedJson = true;
    // As if it had been read: plain text begins after a message, and else after the last literal.
    const plainStart = isMessage ? end : skipBack(UNQUOTED, this.bytes, end, at);
    if (plainStart > at) this.plainStart = this.contextStart = plainStart;
    return end;
  }

  private close(at: number): void {
    this.outline.close(at);
    if (!this.objects.hasEnded()) return;
    if (this.objects.endsMessage()) this.endPlainText(at + 1, at + 1);
    this.objects.finish(at + 1);
  }

  private tag(at: number): number {
    const next = findTagged(this, this.policy, at, this.tagsMayClose);
    if (next < 0) this.tagsMayClose = false;
    return Math.max(next, 0);
  }

  /** A quote opens a literal only where code would have one. In prose it is a character like any other. */
  private quote(at: number, quote: number): number {
    const { bytes, literal } = this;
    const start = isAt(LITERAL_PREFIXES, this, at - 1) ? at - 1 : at;
    const isValue = this.pairs.awaits(start);
    if (!isValue && !isAt(BEFORE_LITERAL, this, skipBack(ascii.WHITESPACE, bytes, start, this.start) - 1))
      return this.strayQuote(at);
    const quotes = peek(this, at + 1) === quote && peek(this, at + 2) === quote ? 3 : 1;
    const textStart = at + quotes;
    if (quotes === 1) readLiteral(this.source, quote, textStart, this.end, literal);
    else readLongLiteral(this.source, quote, textStart, this.end, literal);
    const { close, encoding } = literal;
    const end = Math.min(close + quotes, this.end);
    if (!isAt(AFTER_LITERAL, this, end)) {
      if (isValue) this.pairs.unevenLiteral(start, textStart, close);
      return this.strayQuote(textStart - 1);
    }
    this.endPlainText(at, end);
    const hint = this.pairs.hintAt(start);
    const mayVary = quotes === 1 && this.pairs.awaitsAny(start);
    const editCount = this.edits.length;
    this.readString(quote, textStart, close, hint, encoding);
    const hasEdits = this.edits.length > editCount;
    const afterKey = this.pairs.literal(
      start,
      textStart,
      close,
      end,
      encoding && this.decodedKey(encoding, textStart, close),
    );
    if (mayVary && afterKey === 0) this.objects.noteString(textStart, close, hint);
    else if (hasEdits) this.objects.noteIrregular();
    const { valueAt } = this.pairs;
    if (afterKey > 0 && isAt(ascii.DIGITS, this, valueAt) && this.pairs.awaitsAny(valueAt))
      this.objects.noteNumber(valueAt, this.hintAt(valueAt));
    return afterKey || end;
  }

  private strayQuote(at: number): number {
    this.objects.abandon();
    return findQuotedPassword(this, at) || at + 1;
  }

  /** Only a literal that a colon follows is decoded a second time. */
  private decodedKey(encoding: Encoding, start: number, end: number): Buffer | undefined {
    if (peek(this, skip(ascii.WHITESPACE, this.bytes, end + 1, this.end)) !== ascii.COLON) return undefined;
    return this.below().decode(this.source, start, end, encoding);
  }

  /** A URL is read twice, as it stands and decoded: an encoded `&` ends no value, but an encoded `@` is one. */
  private percentEscape(at: number): void {
    if (at < this.percentDone || !beginsEscape(PERCENT_ENCODED, this, at)) return;
    const start = skipBack(URL_BYTES, this.bytes, at, Math.max(this.start, this.percentDone));
    this.percentDone = skip(URL_BYTES, this.bytes, at, this.end);
    this.readAgain(PERCENT_ENCODED, start, this.percentDone);
  }

  /** Escapes outside any literal: a piece of JSON that has lost its start, or only a Windows path. So both are read. */
  private strayEscape(at: number): number {
    if (!beginsEscape(DOUBLE_QUOTED, this, at)) return at + 1;
    if (at >= this.backslashesDone) {
      const start = Math.max(this.plainStart, this.backslashesDone);
      readLiteral(this.source, ascii.QUOTE, at, this.end, this.literal);
      this.backslashesDone = this.literal.close;
      this.readAgain(DOUBLE_QUOTED, start, this.backslashesDone);
    }
    return isAt(ascii.LETTERS, this, at + 1) ? at + 1 : at + 2;
  }

  private readAgain(encoding: Encoding, start: number, end: number): void {
    const edits = this.below().read(this.source, start, end, this.use, this.hintAt(start), encoding);
    if (edits === undefined) return;
    for (const edit of edits) edit.settled = false;
    this.adopt(edits);
  }

  private endPlainText(end: number, nextStart: number): void {
    if (end > this.plainStart) this.policy.custom?.(this, this.plainStart, end);
    this.plainStart = this.contextStart = nextStart;
  }
}
