// One tolerant pass over any text: prose, JSON whole or cut off, Python reprs, headers and URLs, in any mixture.
// Each string literal is decoded and scanned as a text of its own, so detectors never see an escape and an edit never
// crosses a quote.
import type { Detector } from '../../../config/redaction.js';
import { charAt, charSet, isAt, LETTERS, skip, skipBack, WHITESPACE } from '../chars.js';
import { findWebhook } from '../detectors/api-key.js';
import { findDataUrl } from '../detectors/blob.js';
import { findCommandPassword } from '../detectors/command-password.js';
import {
  findKubernetesSecret,
  findNetrcPasswords,
  findPgpassPassword,
  MIN_NETRC_BYTES,
} from '../detectors/credential-files.js';
import { findEmail } from '../detectors/email.js';
import { findIpv6 } from '../detectors/ip.js';
import type { Passage } from '../detectors/passage.js';
import { findPrivateKey } from '../detectors/private-key.js';
import { findQuotedPassword } from '../detectors/spoken-password.js';
import { findTagged } from '../detectors/tags.js';
import { findDsnPassword, findUrlPassword } from '../detectors/url-password.js';
import { examineWord } from '../detectors/word.js';
import type { Finding, Use } from '../findings.js';
import type { Hint } from '../keys/names.js';
import { markerEnd } from '../markers.js';
import type { Rules } from '../rules.js';
import type { ScanCache } from './cache.js';
import { type Edit, mergeEdits, NO_EDITS, shifted } from './edits.js';
import { DOUBLE_QUOTED, decode, type Encoding, PERCENT_ENCODED, WIDE, wideRunEnd } from './escapes.js';
import { closingQuote, closingTripleQuote, encodingOf } from './literals.js';
import { RepeatedObjects } from './objects.js';
import { Outline } from './outline.js';
import { LITERAL_PREFIXES, Pairs } from './pairs.js';
import { nextStop } from './stops.js';
import { isFinal, isJsonNumber } from './surroundings.js';

const BEFORE_LITERAL = charSet(/[\0{[(,:=]/);
const AFTER_LITERAL = charSet(/[\0- ,:;.=)\]}>&/+]/);
const URL_BYTES = charSet(/[^\0- "<>\\]/);
const LINE_BYTES = charSet(/[^\n"]/);
const CONTINUATION_BYTES = charSet(/[\x80-\xbf]/);

export interface NestedReader {
  readonly cache: ScanCache;
  /** The edits that a literal or an encoded stretch needs, placed as from its start. */
  read(text: string, use: Use, hint: Hint, encoding: Encoding | undefined): readonly Edit[];
}

export class Scanner implements Passage {
  readonly edits: Edit[] = [];
  readonly done = { word: 0, yaml: 0, reasoning: 0, percent: 0, backslash: 0, wide: 0 };
  private readonly outline: Outline;
  private readonly pairs: Pairs;
  private readonly objects: RepeatedObjects;
  /** Where the text since the last literal or marker begins. */
  private plainStart = 0;

  constructor(
    private readonly rules: Rules,
    private readonly reader: NestedReader,
    readonly text: string,
    readonly use: Use,
    readonly hint: Hint,
  ) {
    this.outline = new Outline(rules, text, use, hint, this.edits);
    this.pairs = new Pairs(rules, text, this.outline);
    this.objects = new RepeatedObjects(reader.cache, text, use, this.edits);
  }

  /** The edits that the text needs, in order. */
  scan(): readonly Edit[] {
    const { text } = this;
    for (let at = nextStop(text, 0); at < text.length; ) at = nextStop(text, Math.max(this.visit(at), at + 1));
    this.endPlainText(text.length, text.length);
    this.outline.finish();
    return this.edits.length === 0 ? NO_EDITS : mergeEdits(this.edits);
  }

  hintAt(at: number): Hint {
    return this.pairs.hintAt(at);
  }

  redact(detector: Detector, start: number, end: number): number {
    const { text } = this;
    const mask = this.rules.mask(detector, this.use, text.slice(start, end));
    if (mask === undefined) return end;
    const signed = charAt(text, start - 1) === '-' ? start - 1 : start;
    const needsQuotes = this.outline.hasOpenedJson && isJsonNumber(text, signed, end);
    return needsQuotes ? this.replace(detector, signed, end, `"${mask}"`) : this.replace(detector, start, end, mask);
  }

  replace(finding: Finding, start: number, from: number, text: string): number {
    // A detector that reads a bounded stretch may have stopped within a character.
    const end = skip(CONTINUATION_BYTES, this.text, from);
    const isAlone = !this.pairs.covers(start) && isFinal(this.text, finding, start, end);
    this.edits.push({ start, end, text, finding, isFinal: isAlone });
    return end;
  }

  /** Returns where scanning goes on, or 0 for the next byte. */
  private visit(at: number): number {
    const char = this.text.charAt(at);
    switch (char) {
      case '"':
        return this.quote(at, char);
      case '{':
        return this.repeatedObject(at) || this.pairs.open(at);
      case '[':
        return this.marker(at) || this.pairs.open(at);
      case '}':
      case ']':
        this.outline.close(at);
        this.objects.leave(at + 1, this.outline.depth);
        return 0;
      default:
        this.objects.abandon();
        return this.visitBeyondJson(at, char);
    }
  }

  private visitBeyondJson(at: number, char: string): number {
    switch (char) {
      case "'":
        return this.quote(at, char);
      case ')':
        this.outline.close(at);
        return 0;
      case '(':
        return this.pairs.open(at);
      case ':':
        return this.colon(at);
      case '=':
        return this.pairs.separator(at);
      case '@':
        return findDsnPassword(this, at) || findEmail(this, at);
      case '<':
        return findTagged(this, this.rules, at);
      case '%':
        return this.percentEscape(at);
      case '\\':
        return this.strayEscape(at);
      case '-':
        return this.hyphen(at);
      default:
        return char > '~' ? this.wideCharacter(at) : examineWord(this, at);
    }
  }

  /** At a brace. Returns the end of an object that has been read before, or 0. */
  private repeatedObject(at: number): number {
    const { pairs, outline } = this;
    // The user's patterns, and a .netrc in a long stretch of plain text, may run on into the object.
    const isSetOff = this.rules.custom === undefined && at + 1 - this.plainStart < MIN_NETRC_BYTES;
    const owner = isSetOff ? pairs.ownerAt(at) : undefined;
    const end = owner === undefined ? 0 : this.objects.enter(at, outline.depth, owner, pairs.hintAt(at));
    if (end === 0) return 0;
    outline.hasOpenedJson = true;
    this.plainStart = this.text.lastIndexOf('"', end - 1) + 1;
    return end;
  }

  private hyphen(at: number): number {
    const keyEnd = findPrivateKey(this, at);
    if (keyEnd > 0) return keyEnd;
    findCommandPassword(this, at);
    this.pairs.flag(at);
    return examineWord(this, at);
  }

  private colon(at: number): number {
    const { text } = this;
    const next = charAt(text, at + 1);
    if (next === '/' && charAt(text, at + 2) === '/') return findUrlPassword(this, at) || findWebhook(this, at);
    if (next === ' ') findKubernetesSecret(this, at);
    const end = next === ' ' ? 0 : findDataUrl(this, at) || findPgpassPassword(this, at) || findIpv6(this, at);
    return end || this.pairs.separator(at);
  }

  private marker(at: number): number {
    const end = markerEnd(this.text, at);
    if (end === 0) return 0;
    this.objects.abandon();
    this.endPlainText(at, end);
    return end;
  }

  /** A quote opens a literal only where code would have one. In prose it is a character like any other. */
  private quote(at: number, quote: string): number {
    const { text, pairs } = this;
    const start = isAt(LITERAL_PREFIXES, text, at - 1) ? at - 1 : at;
    const isValue = pairs.awaits(start);
    if (!isValue && !isAt(BEFORE_LITERAL, text, skipBack(WHITESPACE, text, start) - 1)) return this.strayQuote(at);
    const quotes = charAt(text, at + 1) === quote && charAt(text, at + 2) === quote ? 3 : 1;
    const bodyStart = at + quotes;
    const close = quotes === 1 ? closingQuote(text, quote, bodyStart) : closingTripleQuote(text, quote, bodyStart);
    const end = Math.min(close + quotes, text.length);
    if (!isAt(AFTER_LITERAL, text, end)) {
      if (isValue) pairs.unevenLiteral(start, bodyStart, close);
      return this.strayQuote(bodyStart - 1);
    }
    this.endPlainText(at, end);
    const body = text.slice(bodyStart, close);
    const encoding = quotes === 1 ? encodingOf(quote, body) : undefined;
    for (const edit of this.reader.read(body, this.use, pairs.hintAt(start), encoding))
      this.edits.push(shifted(edit, bodyStart));
    const isKey = encoding !== undefined && charAt(text, skip(WHITESPACE, text, end)) === ':';
    const afterKey = pairs.literal(start, bodyStart, close, end, isKey ? decode(encoding, body) : body);
    if (pairs.guardsCode()) this.objects.abandon();
    return afterKey || end;
  }

  private strayQuote(at: number): number {
    this.objects.abandon();
    return findQuotedPassword(this, at) || at + 1;
  }

  /** A URL is read twice, as it stands and decoded: an encoded `&` ends no value, but an encoded `@` is one. */
  private percentEscape(at: number): number {
    const { text, done } = this;
    if (at < done.percent || PERCENT_ENCODED.end(text, at) === at) return 0;
    const start = skipBack(URL_BYTES, text, at, done.percent);
    done.percent = skip(URL_BYTES, text, at);
    this.readAgain(PERCENT_ENCODED, start, done.percent);
    return 0;
  }

  /** Escapes outside any literal: a piece of JSON that has lost its start, or only a Windows path. So both are read. */
  private strayEscape(at: number): number {
    const { text, done } = this;
    if (DOUBLE_QUOTED.end(text, at) === at) return 0;
    if (at >= done.backslash) {
      const start = Math.max(this.plainStart, done.backslash);
      done.backslash = closingQuote(text, '"', at);
      this.readAgain(DOUBLE_QUOTED, start, done.backslash);
    }
    return isAt(LETTERS, text, at + 1) ? at + 1 : at + 2;
  }

  /** The line is read again in ASCII, with the one before it, which may hold a label. */
  private wideCharacter(at: number): number {
    const { text, done } = this;
    if (at < done.wide) return wideRunEnd(text, at);
    const floor = Math.max(this.plainStart, done.wide);
    const start = skipBack(
      LINE_BYTES,
      text,
      skipBack(WHITESPACE, text, skipBack(LINE_BYTES, text, at, floor), floor),
      floor,
    );
    const end = text.indexOf('\n', at);
    done.wide = end < 0 ? text.length : end;
    this.readAgain(WIDE, start, done.wide);
    return wideRunEnd(text, at);
  }

  private readAgain(encoding: Encoding, start: number, end: number): void {
    const edits = this.reader.read(this.text.slice(start, end), this.use, this.hintAt(start), encoding);
    for (const edit of edits) this.edits.push({ ...shifted(edit, start), isFinal: false });
  }

  private endPlainText(end: number, nextStart: number): void {
    findNetrcPasswords(this, this.plainStart, end);
    if (end > this.plainStart) this.rules.custom?.(this, this.plainStart, end);
    this.plainStart = nextStart;
  }
}
