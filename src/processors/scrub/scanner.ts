// One tolerant pass over any text: prose, JSON whole or cut off, Python reprs, headers and URLs, in any mixture.
// It stops only at anchors, the bytes that plain lower-case prose lacks. Each string literal is decoded and given to
// the scanner one level down, so detectors never see an escape and an edit never crosses a quote.
import type { Detector } from '../../config/redaction.js';
import * as ascii from './ascii.js';
import { byteSet, hasWord, isAt, peek, skip, skipBack } from './ascii.js';
import { findWebhook } from './detectors/api-key.js';
import { findBareBlob, findDataUrl, MIN_BARE_BLOB_DIGITS } from './detectors/blob.js';
import { findEmail } from './detectors/email.js';
import type { Passage } from './detectors/passage.js';
import { findPrivateKey } from './detectors/private-key.js';
import { findUrlPassword } from './detectors/url-password.js';
import { examineWord } from './detectors/word.js';
import { type Edit, mergeEdits } from './edits.js';
import {
  beginsEscape,
  DOUBLE_QUOTED,
  decode,
  type Encoding,
  encodeEdits,
  type Literal,
  PERCENT_ENCODED,
  readLiteral,
  type Source,
  sourceOf,
} from './escapes.js';
import { type Finding, TooComplex, type Use } from './findings.js';
import type { Hint } from './keys.js';
import { markerEnd } from './markers.js';
import { Outline } from './outline.js';
import { Pairs } from './pairs.js';
import type { Policy } from './policy.js';
import { findTagged } from './tags.js';

const ANCHORS = byteSet(/[A-Z\d_"'\\%@:=<()[\]{}-]/);
const BEFORE_LITERAL = byteSet(/[\0{[(,:=]/);
const AFTER_LITERAL = byteSet(/[\0- ,:;.=)\]}>&/]/);
const LITERAL_PREFIXES = byteSet(/[burf]/);
const BEFORE_JSON_VALUE = byteSet(/[:,[]/);
const AFTER_JSON_VALUE = byteSet(/[\0,\]}]/);
const JSON_NUMBER = /^-?\d[\d.eE+-]*$/;
const URL_BYTES = byteSet(/[^\0- "<>\\]/);
const NEUTRAL_BEFORE = byteSet(/[\0 \n]/);
const NEUTRAL_AFTER = byteSet(/[\0 \n,.?!]/);
const SETTLED_DETECTORS: ReadonlySet<Finding> = new Set(['email', 'card', 'blob']);

const MAX_LEVELS = 48;
/** The levels below may read a text this many times over, and a short text more often. */
const MAX_REREADS = 24;
const SPARE_REREAD_BYTES = 1 << 16;
const SCRATCH_BYTES = 1 << 16;
const NO_SOURCE = sourceOf(Buffer.alloc(0));

function nextAnchor(bytes: Buffer, from: number, end: number): number {
  let at = from;
  for (; at + 4 <= end; at += 4) {
    const any =
      (ANCHORS[bytes[at] as number] as number) |
      (ANCHORS[bytes[at + 1] as number] as number) |
      (ANCHORS[bytes[at + 2] as number] as number) |
      (ANCHORS[bytes[at + 3] as number] as number);
    if (any !== 0) break;
  }
  while (at < end && ANCHORS[bytes[at] as number] === 0) at++;
  return at;
}

export class Scanner implements Passage, Source {
  bytes = NO_SOURCE.bytes;
  view = NO_SOURCE.view;
  start = 0;
  end = 0;
  use: Use = 'metadata';
  hint: Hint = 'none';
  edits: Edit[] = [];

  private readonly outline: Outline;
  private readonly pairs: Pairs;
  private readonly literal: Literal = { close: 0, encoding: undefined };
  private below: Scanner | undefined;
  private scratch = NO_SOURCE;
  /** Where the text since the last literal or marker begins. */
  private plainStart = 0;
  // Up to where each kind of search has been done, so that none reads a byte twice.
  private blobsDone = 0;
  private percentDone = 0;
  private backslashesDone = 0;
  private tagsMayClose = true;

  constructor(
    private readonly policy: Policy,
    private readonly level = 0,
    private readonly budget = { bytes: 0 },
  ) {
    this.outline = new Outline(policy, this);
    this.pairs = new Pairs(policy, this, this.outline);
  }

  /** The edits that a text needs, in order, or undefined. May throw `TooComplex`. */
  scan(bytes: Buffer, view: DataView, start: number, end: number, use: Use, hint: Hint): Edit[] | undefined {
    let at = nextAnchor(bytes, start, end);
    if (at === end && this.policy.custom === undefined) return undefined;
    if (this.level === 0) this.budget.bytes = (end - start) * MAX_REREADS + SPARE_REREAD_BYTES;
    this.begin(bytes, view, start, end, use, hint);
    while (at < end) at = nextAnchor(bytes, this.visit(at), end);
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
    if (this.isJsonNumber(signed, end)) return this.replace(detector, signed, end, `"${text}"`);
    return this.replace(detector, start, end, text);
  }

  replace(finding: Finding, start: number, end: number, text: string): number {
    const settled =
      SETTLED_DETECTORS.has(finding) &&
      isAt(NEUTRAL_BEFORE, this, start - 1) &&
      isAt(NEUTRAL_AFTER, this, end) &&
      !isAt(ascii.DIGITS, this, start - 2) &&
      !isAt(ascii.DIGITS, this, end + 1);
    this.edits.push({ start, end, text, finding, settled });
    return end;
  }

  private begin(bytes: Buffer, view: DataView, start: number, end: number, use: Use, hint: Hint): void {
    this.bytes = bytes;
    this.view = view;
    this.start = this.plainStart = this.blobsDone = this.percentDone = this.backslashesDone = start;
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
        this.outline.close(at);
        return at + 1;
    }
  }

  private word(anchor: number): number {
    const { bytes } = this;
    const start = skipBack(ascii.LOWER, bytes, anchor, this.start);
    if (this.use === 'content' && anchor >= this.blobsDone && this.end - this.blobsDone >= MIN_BARE_BLOB_DIGITS) {
      const blobEnd = findBareBlob(this, anchor, this.blobsDone);
      this.blobsDone = Math.abs(blobEnd);
      if (blobEnd > 0) return blobEnd;
    }
    const end = skip(ascii.ALPHANUMERIC, bytes, anchor, this.end);
    if (end === start) return this.hyphens(anchor) || anchor + 1;
    const next = examineWord(this, start, end);
    if (next > 0) return Math.max(next, end, anchor + 1);
    // A joint belongs to the word before it, unless it begins a run of hyphens.
    return isAt(ascii.BASE64_URL, this, end) && peek(this, end + 1) !== ascii.HYPHEN
      ? end + 1
      : Math.max(end, anchor + 1);
  }

  private hyphens(at: number): number {
    if (!hasWord(this, at, '--')) return 0;
    if (hasWord(this, at, '-----begin ')) return findPrivateKey(this, at);
    this.pairs.flag(at);
    return 0;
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
    this.pairs.open(at);
    return at + 1;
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
      return at + 1;
    readLiteral(this, quote, at + 1, this.end, literal);
    const { close, encoding } = literal;
    if (!isAt(AFTER_LITERAL, this, close + 1)) {
      if (isValue) this.pairs.unevenLiteral(start, at + 1, close);
      return at + 1;
    }
    const end = Math.min(close + 1, this.end);
    this.endPlainText(at, end);
    const hint = this.pairs.hintAt(start);
    if (encoding === undefined) this.adopt(this.scanBelow(this, at + 1, close, hint));
    else this.scanEncoded(encoding, at + 1, close, hint);
    return this.pairs.literal(start, at + 1, close, encoding && this.decodedKey(encoding, at + 1, close)) || end;
  }

  /** Only a literal that a colon follows is decoded a second time. */
  private decodedKey(encoding: Encoding, start: number, end: number): Buffer | undefined {
    if (peek(this, skip(ascii.WHITESPACE, this.bytes, end + 1, this.end)) !== ascii.COLON) return undefined;
    const target = this.scratchFor(end - start);
    return target.bytes.subarray(0, decode(encoding, this, start, end, target));
  }

  /** A URL is read twice, as it stands and decoded: an encoded `&` ends no value, but an encoded `@` is one. */
  private percentEscape(at: number): void {
    if (at < this.percentDone || !beginsEscape(PERCENT_ENCODED, this, at)) return;
    const start = skipBack(URL_BYTES, this.bytes, at, Math.max(this.start, this.percentDone));
    this.percentDone = skip(URL_BYTES, this.bytes, at, this.end);
    this.scanEncoded(PERCENT_ENCODED, start, this.percentDone, this.hintAt(start), false);
  }

  /** Escapes outside any literal: a piece of JSON that has lost its start, or only a Windows path. So both are read. */
  private strayEscape(at: number): number {
    if (!beginsEscape(DOUBLE_QUOTED, this, at)) return at + 1;
    if (at >= this.backslashesDone) {
      const start = Math.max(this.plainStart, this.backslashesDone);
      readLiteral(this, ascii.QUOTE, at, this.end, this.literal);
      this.backslashesDone = this.literal.close;
      this.scanEncoded(DOUBLE_QUOTED, start, this.backslashesDone, this.hintAt(start), false);
    }
    return isAt(ascii.LETTERS, this, at + 1) ? at + 1 : at + 2;
  }

  private scanEncoded(encoding: Encoding, start: number, end: number, hint: Hint, isOnlyReading = true): void {
    const target = this.scratchFor(end - start);
    const edits = this.scanBelow(target, 0, decode(encoding, this, start, end, target), hint);
    if (edits === undefined) return;
    encodeEdits(encoding, this, start, end, edits);
    for (const edit of edits) edit.settled &&= isOnlyReading;
    this.adopt(edits);
  }

  private scanBelow(source: Source, start: number, end: number, hint: Hint): Edit[] | undefined {
    this.budget.bytes -= end - start;
    if (this.level === MAX_LEVELS || this.budget.bytes < 0) throw new TooComplex();
    this.below ??= new Scanner(this.policy, this.level + 1, this.budget);
    return this.below.scan(source.bytes, source.view, start, end, this.use, hint);
  }

  private adopt(edits: Edit[] | undefined): void {
    if (edits !== undefined) for (const edit of edits) this.edits.push(edit);
  }

  private scratchFor(size: number): Source {
    if (size > SCRATCH_BYTES) return sourceOf(Buffer.allocUnsafe(size));
    if (this.scratch === NO_SOURCE) this.scratch = sourceOf(Buffer.allocUnsafe(SCRATCH_BYTES));
    return this.scratch;
  }

  private endPlainText(end: number, nextStart: number): void {
    if (end > this.plainStart) this.policy.custom?.(this, this.plainStart, end);
    this.plainStart = nextStart;
  }

  private isJsonNumber(start: number, end: number): boolean {
    const { bytes } = this;
    return (
      isAt(BEFORE_JSON_VALUE, this, skipBack(ascii.WHITESPACE, bytes, start, this.start) - 1) &&
      isAt(AFTER_JSON_VALUE, this, skip(ascii.WHITESPACE, bytes, end, this.end)) &&
      this.outline.hasOpenedJson &&
      JSON_NUMBER.test(ascii.excerpt(this, start, end))
    );
  }
}
