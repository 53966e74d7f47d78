// Lets the scanner step over an object that stands by itself or in a list, if it has read the like before. A message
// that is the same to the byte needs the same edits; of an object with a known shape, only the slots are read.
// No rule is stated here: what is remembered is what the scanner did.

import type { Source } from '../../otlp/source.js';
import {
  byteSet,
  CLOSE_BRACKET,
  COMMA,
  DIGITS,
  DOT,
  isAt,
  OPEN_BRACE,
  peek,
  QUOTE,
  type Range,
  skip,
  WHITESPACE,
} from './ascii.js';
import { type Edit, shifted } from './edits.js';
import type { Encoding } from './escapes.js';
import type { Use } from './findings.js';
import type { Hint } from './keys.js';
import { type Literal, readLiteral } from './literals.js';
import type { Judged, Outline } from './outline.js';
import { HEAD_BYTES, headOf, type Recall, readingOf } from './recall.js';
import { findStep, type Place, type Placed, type Shapes, type Slot, type Step } from './shapes.js';

/** The depth of the list in `{"contents": [...]}`. */
const MAX_MESSAGE_DEPTH = 2;
// These bound the work that is lost when an object turns out to have another shape.
const MAX_DEPTH = 8;
const MAX_SHAPED_BYTES = 1 << 16;
const MAX_SLOTS = 256;
const MAX_NUMBER_BYTES = 40;
const AFTER_NUMBER = byteSet(/[,\]}]/);

/** The scanner, as far as it is needed here. */
interface Scanned extends Range {
  readonly source: Source;
  readonly use: Use;
  readonly edits: Edit[];
  readString(quote: number, start: number, end: number, hint: Hint, encoding: Encoding | undefined): void;
  readNumber(start: number, hint: Hint): void;
  adopt(edits: readonly Edit[]): void;
}

/** What the scanners of all levels have learnt of objects. */
export interface Learnt {
  readonly messages: Recall;
  readonly shapes: Shapes | undefined;
}

/** An object that the scanner is in the middle of. */
interface Reading {
  readonly outer: Reading | undefined;
  readonly start: number;
  readonly depth: number;
  readonly firstEdit: number;
  readonly isMessage: boolean;
  /** Undefined once the object is known to have no shape that could be used again. */
  slots: Slot[] | undefined;
  readonly judged: (readonly Judged[])[];
}

function liesWithin(edits: readonly Edit[], size: number): boolean {
  for (const { start, end } of edits) if (start < 0 || end > size) return false;
  return true;
}

export class Objects {
  private reading: Reading | undefined = undefined;
  private readonly literal: Literal = { close: 0, encoding: undefined };
  /** Where each step of the objects that are being followed begins. */
  private readonly stepStarts = new Int32Array((MAX_DEPTH + 1) * (MAX_SLOTS + 1));

  constructor(
    private readonly text: Scanned,
    private readonly outline: Outline,
    private readonly learnt: Learnt,
  ) {}

  /** At a brace that is no key's value: whether the object reads the same as it would anywhere else. */
  mayBegin(): boolean {
    return this.outline.depth <= MAX_DEPTH && this.outline.hint === 'none';
  }

  isMessage(at: number): boolean {
    const { outline } = this;
    return outline.closer === CLOSE_BRACKET && outline.depth <= MAX_MESSAGE_DEPTH && this.isWorthKeeping(at);
  }

  /** If the object is known, adds its edits and returns its end. Else returns 0, and watches the scanner read it. */
  begin(start: number, isMessage: boolean): number {
    const { text } = this;
    const { depth } = this.outline;
    const firstEdit = text.edits.length;
    const end = this.known(start, Math.min(text.end, start + MAX_SHAPED_BYTES), isMessage, depth, 0);
    if (end > 0) {
      this.noteObject(start, end);
      return end;
    }
    if (text.edits.length > firstEdit) text.edits.length = firstEdit;
    const slots = this.learnt.shapes && [];
    this.reading = { outer: this.reading, start, depth, firstEdit, isMessage, slots, judged: [] };
    return 0;
  }

  /** Only plain JSON reads the same wherever it stands, so an object with anything else in it is not remembered. */
  abandon(): void {
    this.reading = undefined;
  }

  /** What the object needs depends on more than its shape and each slot by itself. */
  noteIrregular(): void {
    if (this.reading !== undefined) this.reading.slots = undefined;
  }

  noteString(start: number, end: number, hint: Hint): void {
    this.noteSlot('string', start, end, hint);
  }

  noteNumber(start: number, hint: Hint): void {
    const end = this.reading?.slots === undefined ? 0 : this.numberEnd(start);
    if (end > 0) this.noteSlot('number', start, end, hint);
  }

  noteJudged(members: readonly Judged[]): void {
    this.reading?.judged.push(members);
  }

  hasEnded(): boolean {
    return this.reading !== undefined && this.outline.depth <= this.reading.depth;
  }

  endsMessage(): boolean {
    return this.reading?.isMessage === true;
  }

  finish(end: number): void {
    const { outer, start, firstEdit, isMessage, slots, judged } = this.reading as Reading;
    const { source, bytes, use } = this.text;
    this.reading = outer;
    if (isMessage) this.keep(start, end, firstEdit);
    slots?.push({ kind: 'end', start: end, end, hint: 'none' });
    const isLearnt = slots && this.learnt.shapes?.learn(source, { bytes, start, end, slots, judged }, use);
    if (isLearnt) this.noteObject(start, end);
    else this.noteIrregular();
  }

  private noteSlot(kind: Slot['kind'], start: number, end: number, hint: Hint): void {
    if (this.reading?.slots?.push({ kind, start, end, hint }) === MAX_SLOTS) this.noteIrregular();
  }

  private noteObject(start: number, end: number): void {
    const last = this.reading?.slots?.at(-1);
    if (last?.kind === 'objects' && this.nextObject(last.end) === start) last.end = end;
    else this.noteSlot('objects', start, end, 'none');
  }

  private isWorthKeeping(at: number): boolean {
    return this.text.end - at >= HEAD_BYTES && this.text.bytes[at + 1] === QUOTE;
  }

  /** The end of the object, or 0 if it is not known. Edits may have been added either way. */
  private known(start: number, limit: number, isMessage: boolean, depth: number, firstStep: number): number {
    if (!isMessage) return this.follow(start, limit, depth, firstStep);
    const { source, use, edits } = this.text;
    const head = headOf(source, start, this.text.end, 0);
    const { messages } = this.learnt;
    const size = messages.find(head, readingOf(use, 'none'), source, start, this.text.end);
    if (size > 0) {
      if (messages.answer !== undefined) this.text.adopt(shifted(messages.answer, start));
      return start + size;
    }
    const firstEdit = edits.length;
    const end = this.follow(start, limit, depth, firstStep);
    if (end > 0) this.keep(start, end, firstEdit);
    return end;
  }

  private keep(start: number, end: number, firstEdit: number): void {
    if (end - start < HEAD_BYTES) return;
    const { source, use, edits } = this.text;
    const answer = edits.length > firstEdit ? shifted(edits, 0 - start, firstEdit) : undefined;
    if (answer !== undefined && !liesWithin(answer, end - start)) return;
    this.learnt.messages.keep(headOf(source, start, end, 0), readingOf(use, 'none'), source, start, end, answer);
  }

  private follow(start: number, limit: number, depth: number, firstStep: number): number {
    const { source, use } = this.text;
    let candidates = this.learnt.shapes?.first(use);
    for (let at = start, index = firstStep; ; ) {
      const step = findStep(candidates, source, at, limit);
      if (step === undefined) return 0;
      this.stepStarts[index++] = at;
      at += step.size;
      if (step.slot === 'end') {
        if (step.judged !== undefined) this.judge(step.judged, firstStep);
        return at;
      }
      if (step.slot === 'string') at = this.string(step, at, limit);
      else if (step.slot === 'number') at = this.number(step, at, limit);
      else at = this.objects(at, limit, depth, index);
      if (at === 0) return 0;
      candidates = step.next;
    }
  }

  private string(step: Step, start: number, limit: number): number {
    const { text, literal } = this;
    const quote = text.bytes[start - 1] as number;
    readLiteral(text.source, quote, start, limit, literal);
    if (literal.close === limit) return 0;
    text.readString(quote, start, literal.close, step.hint, literal.encoding);
    return literal.close;
  }

  private number(step: Step, start: number, limit: number): number {
    const end = this.numberEnd(start);
    if (end === 0 || end >= limit) return 0;
    this.text.readNumber(start, step.hint);
    return end;
  }

  private objects(start: number, limit: number, depth: number, firstStep: number): number {
    if (depth >= MAX_DEPTH) return 0;
    for (let at = start; ; ) {
      const end = this.known(at, limit, depth === 0 && this.isWorthKeeping(at), depth + 1, firstStep);
      if (end === 0 || end >= limit) return 0;
      at = this.nextObject(end);
      if (at === 0) return end;
      if (at >= limit) return 0;
    }
  }

  private judge(judged: readonly (readonly Placed[])[], firstStep: number): void {
    const { bytes } = this.text;
    const locate = ({ step, offset }: Place): number => (this.stepStarts[firstStep + step] as number) + offset;
    for (const members of judged) {
      this.outline.judge(
        members.map(({ member: { key, form, isSchema, isQuoted, rule }, keyStart, start, end, valueEnd }) => ({
          bytes,
          start: locate(start),
          end: locate(end),
          key,
          form,
          isSchema,
          keyStart: locate(keyStart),
          valueEnd: locate(valueEnd),
          isQuoted,
          rule,
        })),
      );
    }
  }

  /** Where the next object of a list begins, or 0. */
  private nextObject(end: number): number {
    const { text } = this;
    if (peek(text, end) !== COMMA) return 0;
    const next = skip(WHITESPACE, text.bytes, end + 1, text.end);
    return peek(text, next) === OPEN_BRACE ? next : 0;
  }

  /** The end of a plain number that is a whole value, or 0. */
  private numberEnd(start: number): number {
    const { text } = this;
    let end = skip(DIGITS, text.bytes, start, text.end);
    if (peek(text, end) === DOT) end = skip(DIGITS, text.bytes, end + 1, text.end);
    const isWhole = isAt(AFTER_NUMBER, text, skip(WHITESPACE, text.bytes, end, text.end));
    return isWhole && end - start <= MAX_NUMBER_BYTES ? end : 0;
  }
}
