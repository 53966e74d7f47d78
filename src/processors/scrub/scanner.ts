// One tolerant pass over any text: prose, JSON whole or cut off, Python reprs, headers and URLs, in any mixture.
// It stops only at anchors, the bytes that plain lower-case prose lacks. Each string literal is decoded and given to
// the scanner one level down, so detectors never see an escape and an edit never crosses a quote.
import type { Detector } from '../../config/redaction.js';
import * as ascii from './ascii.js';
import { byteSet, hasWord, isAt, peek, skip, skipBack } from './ascii.js';
import { findWebhook } from './detectors/api-key.js';
import { BASE64, findBareBlob, findDataUrl, MIN_BARE_BLOB_DIGITS } from './detectors/blob.js';
import { findEmail } from './detectors/email.js';
import type { Passage } from './detectors/passage.js';
import { MIN_PHONE_DIGITS } from './detectors/phone.js';
import { findPrivateKey } from './detectors/private-key.js';
import { findUrlPassword } from './detectors/url-password.js';
import { examineWord } from './detectors/word.js';
import { type Edit, mergeEdits, shiftEdits } from './edits.js';
import {
  beginsEscape,
  DOUBLE_QUOTED,
  decode,
  type Encoding,
  encodeEdits,
  type Literal,
  PERCENT_ENCODED,
  readLiteral,
  readLongLiteral,
  type Source,
  sourceOf,
} from './escapes.js';
import { type Finding, TooComplex, type Use } from './findings.js';
import type { Hint } from './keys.js';
import { markerEnd } from './markers.js';
import { Outline } from './outline.js';
import { Pairs } from './pairs.js';
import type { Policy } from './policy.js';
import { HEAD_BYTES, headOf, Recall } from './recall.js';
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
const NEUTRAL_AFTER = byteSet(/[\0 \n,.?!:]/);
const NUMBER_BYTES = byteSet(/[\d ().-]/);
const SETTLED_FINDINGS: ReadonlySet<Finding> = new Set(['email', 'card', 'blob']);
const LONG_WORD_BYTES = 16;
const ISO_DATE_BYTES = 10;
/** What JSON has outside its strings. */
const JSON_ANCHORS = byteSet(/[\w":[\]{}-]/);
/** The depth of the messages in `{"contents": [{...}]}`. */
const MAX_RECALLED_DEPTH = 3;

const MAX_LEVELS = 48;
/** The levels below may read a text this many times over, and a short text more often. */
const MAX_REREADS = 24;
const SPARE_REREAD_BYTES = 1 << 16;
const SCRATCH_BYTES = 1 << 16;
const NO_SOURCE = sourceOf(Buffer.alloc(0));

function nextAnchor(bytes: Buffer, from: number, end: number): number {
  let at = from;
  while (at < end && ANCHORS[bytes[at] as number] === 0) at++;
  return at;
}

/** Edits as from the start of their text. */
type Answer = readonly Edit[] | undefined;

/** What the scanners of all levels share. */
interface Shared {
  rereadBytes: number;
  readonly short: Recall<Answer>;
  readonly long: Recall<Answer>;
  readonly objects: Recall<Answer>;
}

/** An object in a list that is being read, to be remembered if it proves to be plain JSON. */
interface Item {
  readonly start: number;
  readonly head: number;
  readonly depth: number;
  readonly firstEdit: number;
}

export class Scanner implements Passage {
  bytes = NO_SOURCE.bytes;
  start = 0;
  end = 0;
  use: Use = 'metadata';
  hint: Hint = 'none';
  edits: Edit[] = [];
  contextStart = 0;

  private readonly outline: Outline;
  private readonly pairs: Pairs;
  private readonly literal: Literal = { close: 0, encoding: undefined };
  private next: Scanner | undefined;
  private source = NO_SOURCE;
  private scratch = NO_SOURCE;
  private item: Item | undefined;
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
    private readonly shared: Shared = {
      rereadBytes: 0,
      short: new Recall(),
      long: new Recall(),
      objects: new Recall(),
    },
  ) {
    this.outline = new Outline(policy, this);
    this.pairs = new Pairs(policy, this, this.outline);
  }

  /** The edits that a text needs, in order, or undefined. May throw `TooComplex`. */
  scan(source: Source, start: number, end: number, use: Use, hint: Hint): Edit[] | undefined {
    this.shared.rereadBytes = (end - start) * MAX_REREADS + SPARE_REREAD_BYTES;
    return this.recallOrRead(source, start, end, use, hint, undefined);
  }

  /** Reads a text, which may be encoded, unless it is remembered. */
  private recallOrRead(
    source: Source,
    start: number,
    end: number,
    use: Use,
    hint: Hint,
    encoding: Encoding | undefined,
  ): Edit[] | undefined {
    const size = end - start;
    const isShort = size < HEAD_BYTES;
    if (
      isShort &&
      encoding === undefined &&
      this.policy.custom === undefined &&
      nextAnchor(source.bytes, start, end) === end
    )
      return undefined;
    const recall = isShort ? this.shared.short : this.shared.long;
    // The same bytes read differently under another encoding. The low bits of a head always show which.
    const head = headOf(source, start, end, size) ^ (encoding?.id ?? 0);
    const known = recall.find(head, source, start, end, use, hint);
    if (known?.size === size) return known.answer && shiftEdits(known.answer, start);
    const edits = encoding
      ? this.readEncoded(encoding, source, start, end, use, hint)
      : this.read(source, start, end, use, hint);
    recall.keep(head, source, start, end, use, hint, edits && shiftEdits(edits, -start));
    return edits;
  }

  private readEncoded(
    encoding: Encoding,
    source: Source,
    start: number,
    end: number,
    use: Use,
    hint: Hint,
  ): Edit[] | undefined {
    const target = this.scratchFor(end - start);
    const edits = this.read(target, 0, decode(encoding, source, start, end, target), use, hint);
    if (edits !== undefined) encodeEdits(encoding, source, start, end, edits);
    return edits;
  }

  private read(source: Source, start: number, end: number, use: Use, hint: Hint): Edit[] | undefined {
    this.shared.rereadBytes -= end - start;
    if (this.level === MAX_LEVELS || this.shared.rereadBytes < 0) throw new TooComplex();
    this.begin(source, start, end, use, hint);
    const { bytes } = source;
    let at = nextAnchor(bytes, start, end);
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
    this.edits.push({
      start,
      end,
      text,
      finding,
      settled: SETTLED_FINDINGS.has(finding) && this.standsAlone(start, end),
    });
    this.contextStart = end;
    return end;
  }

  /** Whether a finding is set off by spaces or stops, and was not read as the tail of a longer number. */
  private standsAlone(start: number, end: number): boolean {
    if (!isAt(NEUTRAL_BEFORE, this, start - 1) || !isAt(NEUTRAL_AFTER, this, end)) return false;
    if (peek(this, end) > ascii.SPACE && peek(this, end + 1) > ascii.SPACE) return false;
    const number = skipBack(NUMBER_BYTES, this.bytes, start, Math.max(this.start, start - 2 * ISO_DATE_BYTES));
    const digits = ascii.excerpt(this, number, start).replace(/\d{4}-\d\d-\d\d|\D/g, '');
    return digits.length < MIN_PHONE_DIGITS || !isAt(ascii.DIGITS, this, start);
  }

  private begin(source: Source, start: number, end: number, use: Use, hint: Hint): void {
    this.source = source;
    this.bytes = source.bytes;
    this.item = undefined;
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
    if (JSON_ANCHORS[byte] === 0) this.item = undefined;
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
    const end = skip(ascii.ALPHANUMERIC, bytes, anchor, this.end);
    const mayBeBlob = end - start >= LONG_WORD_BYTES || isAt(BASE64, this, end);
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
    const itemEnd = opener === ascii.OPEN_BRACE ? this.recallItem(at) : 0;
    if (itemEnd > 0) return itemEnd;
    this.pairs.open(at);
    return at + 1;
  }

  /** At a brace. Steps over a message of a conversation that has been read before. */
  private recallItem(at: number): number {
    const { outline, source } = this;
    if (outline.closer !== ascii.CLOSE_BRACKET || outline.depth >= MAX_RECALLED_DEPTH || outline.hint !== 'none')
      return 0;
    if (this.end - at < HEAD_BYTES || this.bytes[at + 1] !== ascii.QUOTE || this.pairs.awaits(at)) return 0;
    this.endPlainText(at, at);
    const head = headOf(source, at, this.end, 0);
    const known = this.shared.objects.find(head, source, at, this.end, this.use, 'none');
    if (known === undefined) {
      this.item = { start: at, head, depth: outline.depth, firstEdit: this.edits.length };
      return 0;
    }
    this.adopt(known.answer && shiftEdits(known.answer, at));
    this.plainStart = this.contextStart = at + known.size;
    return at + known.size;
  }

  private close(at: number): void {
    const { item, outline, edits } = this;
    outline.close(at);
    if (item === undefined || outline.depth > item.depth) return;
    this.item = undefined;
    this.endPlainText(at + 1, at + 1);
    if (at + 1 - item.start < HEAD_BYTES) return;
    const answer = edits.length > item.firstEdit ? shiftEdits(edits.slice(item.firstEdit), -item.start) : undefined;
    if (answer?.some((edit) => edit.start < 0 || edit.end > at + 1 - item.start)) return;
    this.shared.objects.keep(item.head, this.source, item.start, at + 1, this.use, 'none', answer);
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
    this.adopt(this.below().recallOrRead(this.source, textStart, close, this.use, this.pairs.hintAt(start), encoding));
    return (
      this.pairs.literal(start, textStart, close, end, encoding && this.decodedKey(encoding, textStart, close)) || end
    );
  }

  private strayQuote(at: number): number {
    this.item = undefined;
    return at + 1;
  }

  /** Only a literal that a colon follows is decoded a second time. */
  private decodedKey(encoding: Encoding, start: number, end: number): Buffer | undefined {
    if (peek(this, skip(ascii.WHITESPACE, this.bytes, end + 1, this.end)) !== ascii.COLON) return undefined;
    const target = this.below().scratchFor(end - start);
    return target.bytes.subarray(0, decode(encoding, this.source, start, end, target));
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
    const edits = this.below().readEncoded(encoding, this.source, start, end, this.use, this.hintAt(start));
    for (const edit of edits ?? []) this.edits.push({ ...edit, settled: false });
  }

  private below(): Scanner {
    this.next ??= new Scanner(this.policy, this.level + 1, this.shared);
    return this.next;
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
    this.plainStart = this.contextStart = nextStart;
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
