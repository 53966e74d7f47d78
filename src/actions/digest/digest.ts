// From OTLP records to digests: one walk that copies the values that matter.
import type { LabelSettings } from '../../config/labels.js';
import { ATTR } from '../../conventions.js';
import type { QueuedBatch } from '../../otlp/batch.js';
import { EVENT, LOG_RECORD, RESOURCE, SPAN, SPAN_ID_BYTES, STATUS, STATUS_CODE_ERROR } from '../../otlp/fields.js';
import { HASH_BYTES, hashBytes } from '../../otlp/hash.js';
import { childOf, Fields } from '../../otlp/wire.js';
import { SOURCE, type Trace } from '../report.js';
import { EXCEPTION_TYPE, LABEL, numberOf, OTHER_SESSION, OTHER_USER } from './attributes.js';
import { type Sender, sortByTrace, type TraceRecords } from './by-trace.js';
import { CODE, FLAG, HEAD, SCOPE_HASH_BYTES } from './format.js';
import { Notes } from './notes.js';
import type { PlainSpans } from './plain-spans.js';
import { areEqual, DigestWriter } from './writer.js';

/** What the spans below inherit. */
const INHERITED = [ATTR.session, ATTR.user, OTHER_SESSION, OTHER_USER, LABEL];
const ON_RESOURCE = new Set([ATTR.service, ATTR.captureMode, ...INHERITED].map(numberOf));
/** What an event that is no action tells of its span. */
const ON_EVENT = new Set([ATTR.contentRemoved, ATTR.credentialsMasked, EXCEPTION_TYPE].map(numberOf));
const ON_HANDOFF = new Set([ATTR.agent, ATTR.toolCallId, ATTR.handoffTarget].map(numberOf));
const NOTHING = new Set<number>();
const TIME_BYTES = 8;
const ABSENT = -1;

/** What some batches brought for one trace. */
export interface Digested {
  /** Where its digest lies among the others. */
  readonly start: number;
  readonly end: number;
  /** When the first of it was received. */
  readonly receivedAt: number;
  /** The records that hold content, in the order of their reports. */
  readonly contents: readonly Buffer[] | undefined;
}

/** Where the span id or time lies that the cursor stands on. */
const wordOf = (field: Fields): number => (field.end - field.start === SPAN_ID_BYTES ? field.start : ABSENT);
const isError = (status: Fields): boolean => childOf(status, STATUS.code)?.number() === STATUS_CODE_ERROR;

/** Writes each sender's origin once, for the digests to copy. */
class Origins {
  readonly out = new DigestWriter();
  private readonly places = new Map<Sender, { start: number; end: number }>();

  constructor(private readonly notes: Notes) {}

  clear(): void {
    this.out.clear();
    this.places.clear();
  }

  of(sender: Sender): { start: number; end: number } {
    const known = this.places.get(sender);
    if (known) return known;
    const { out, notes } = this;
    const start = out.scopeHash(sender.scopeHash);
    notes.begin(sender.batch.bytes, sender.view);
    if (sender.resource) notes.addAll(sender.resource, RESOURCE.attributes, ON_RESOURCE);
    notes.writeTo({
      attribute: (number, ...value) => out.sized(CODE.firstAttribute + number, ...value),
      label: (...label) => out.label(...label),
    });
    const place = { start, end: out.length };
    this.places.set(sender, place);
    return place;
  }
}

export class Digester {
  readonly out = new DigestWriter();
  private readonly origins: Origins;
  private readonly notes: Notes;
  private readonly eventNotes: Notes;
  // Of the trace being read.
  private trace!: TraceRecords;
  private sender!: Sender;
  private origin: { start: number; end: number } | undefined;
  private originSender: Sender | undefined;
  private receivedAt = 0;
  private contents: Buffer[] | undefined;

  constructor(labels: LabelSettings) {
    this.notes = new Notes(labels);
    this.eventNotes = new Notes(labels);
    this.origins = new Origins(new Notes(labels));
  }

  /** The digests lie in `out` until the next call. Spans that are no agent telemetry go to `plain`. */
  digest(batches: readonly QueuedBatch[], plain: PlainSpans): Digested[] {
    const { out } = this;
    const digested: Digested[] = [];
    out.clear();
    for (const trace of sortByTrace(batches, plain)) {
      const start = out.length;
      this.readTrace(trace, plain);
      if (out.length > start)
        digested.push({ start, end: out.length, receivedAt: this.receivedAt, contents: this.contents });
    }
    this.origins.clear();
    return digested;
  }

  private readTrace(trace: TraceRecords, plain: PlainSpans): void {
    this.trace = trace;
    this.origin = this.originSender = this.contents = undefined;
    for (const { sender, start, end } of trace.stretches) {
      const { bytes, signal } = sender.batch;
      this.sender = sender;
      const field = new Fields(bytes);
      for (const record = new Fields(bytes, start, end); record.next(); ) {
        field.seek(record.start, record.end);
        this.notes.begin(bytes, sender.view);
        if (signal === 'logs') this.readLog(record, field);
        else if (!this.readSpan(record, field)) plain.add(record);
      }
    }
  }

  /** False when the span is no agent telemetry. `field` stands before its first field. */
  private readSpan(span: Fields, field: Fields): boolean {
    const { notes } = this;
    let id = ABSENT;
    let parent = ABSENT;
    let start = ABSENT;
    let end = ABSENT;
    let failed = false;
    let hasEvents = false;
    while (field.next()) {
      const { tag } = field;
      if (tag === SPAN.attributes) notes.add(field);
      else if (tag === SPAN.spanId) id = wordOf(field);
      else if (tag === SPAN.parentSpanId) parent = wordOf(field);
      else if (tag === SPAN.startTime) start = field.start;
      else if (tag === SPAN.endTime) end = field.start;
      else if (tag === SPAN.status) failed = field.end > field.start && isError(field);
      else if (tag === SPAN.events) hasEvents = true;
    }
    const { hasKind, handsOff } = notes;
    const actions = hasEvents ? this.readEvents(span) : undefined;
    if (!hasKind && !actions?.length) return false;
    const head = this.write(SOURCE.span | (failed ? FLAG.failed : 0), span, parent, start, end);
    this.out.putWord(head + HEAD.id, this.sender.view, id);
    if (handsOff) this.addHandoff(span, id, start);
    if (actions) for (const [index, event] of actions.entries()) this.addEvent(event, id, index);
    return true;
  }

  /** Gives the span what its events tell of it, and returns those that are actions themselves. */
  private readEvents(span: Fields): Fields[] {
    const { eventNotes } = this;
    const actions: Fields[] = [];
    for (const event = span.inner(); event.next(); ) {
      if (event.tag !== SPAN.events) continue;
      eventNotes.begin(span.bytes, this.sender.view);
      eventNotes.addAll(event, EVENT.attributes, NOTHING);
      if (!eventNotes.hasKind) this.notes.addAll(event, EVENT.attributes, ON_EVENT);
      else actions.push(new Fields(span.bytes, event.from, event.end));
    }
    for (const event of actions) event.next();
    return actions;
  }

  private addEvent(event: Fields, spanId: number, index: number): void {
    this.notes.begin(event.bytes, this.sender.view);
    this.notes.addAll(event, EVENT.attributes);
    this.writeMoment(SOURCE.event, event, spanId, index, childOf(event, EVENT.time)?.start ?? ABSENT);
  }

  /** A tool call that hands off is two actions. */
  private addHandoff(span: Fields, spanId: number, start: number): void {
    this.notes.begin(span.bytes, this.sender.view);
    this.notes.addAll(span, SPAN.attributes, ON_HANDOFF);
    this.notes.hasContent = false;
    this.writeMoment(SOURCE.handoff, span, spanId, -1, start);
  }

  private readLog(log: Fields, field: Fields): void {
    const { notes } = this;
    let span = ABSENT;
    let time = ABSENT;
    let observed = ABSENT;
    while (field.next()) {
      if (field.tag === LOG_RECORD.attributes) notes.add(field);
      else if (field.tag === LOG_RECORD.spanId) span = wordOf(field);
      else if (field.tag === LOG_RECORD.time) time = field.start;
      else if (field.tag === LOG_RECORD.observedTime) observed = field.start;
    }
    if (!notes.hasKind && !notes.hasContent) return;
    if (!this.isTime(time)) time = observed;
    const head = this.write(SOURCE.log, log, span, time, time);
    this.putId(head, hashBytes(log.bytes, log.start, log.end, this.sender.resourceHash));
  }

  /** Writes the report of a moment within a span. */
  private writeMoment(source: number, record: Fields, spanId: number, index: number, time: number): void {
    const head = this.write(source, record, spanId, time, time);
    this.putId(head, hashBytes(record.bytes, Math.max(spanId, 0), spanId + SPAN_ID_BYTES, index));
  }

  /** Writes what was noted as a report without its id, and returns its head. The numbers are places in the batch. */
  private write(flags: number, record: Fields, parent: number, start: number, end: number): number {
    const { out, notes, sender } = this;
    if (sender !== this.originSender) this.introduce(sender);
    const head = out.report(notes.hasContent ? flags | FLAG.hasContent : flags);
    out.putWord(head + HEAD.parent, sender.view, parent);
    out.putWord(head + HEAD.end, sender.view, end);
    const first = this.isTime(start) ? start : end;
    if (this.isTime(first)) out.putWord(head + HEAD.start, sender.view, first);
    else out.view.setBigUint64(head + HEAD.start, BigInt(Math.round(sender.batch.receivedAt)) * 1_000_000n, true);
    notes.writeTo(out);
    if (notes.hasContent) {
      this.contents ??= [];
      this.contents.push(record.bytes.subarray(record.start, record.end));
    }
    return head;
  }

  /** Names the trace before its first report, and the origin when it changes. */
  private introduce(sender: Sender): void {
    const { out, origin: last } = this;
    const origin = this.origins.of(sender);
    const { view } = this.origins.out;
    const size = origin.end - origin.start;
    if (!last) {
      out.trace(this.trace.view, this.trace.at);
      this.receivedAt = sender.batch.receivedAt;
    }
    const isSame = last && last.end - last.start === size && areEqual(view, last.start, view, origin.start, size);
    if (!isSame) out.sized(CODE.origin, view, origin.start, origin.end);
    this.origin = origin;
    this.originSender = sender;
  }

  private isTime(at: number): boolean {
    const { view } = this.sender;
    return at !== ABSENT && (view.getInt32(at + TIME_BYTES / 2) !== 0 || view.getInt32(at) !== 0);
  }

  private putId(head: number, hash: number): void {
    this.out.putWord(head + HEAD.id, this.sender.view, ABSENT);
    this.out.bytes.writeUIntBE(hash, head + HEAD.id + SPAN_ID_BYTES - HASH_BYTES, HASH_BYTES);
  }
}

const NO_ORIGIN = Buffer.concat([Buffer.of(CODE.origin, SCOPE_HASH_BYTES), Buffer.alloc(SCOPE_HASH_BYTES)]);

/** The digest of a span of which only its place in the tree matters. `ids` holds its id and its parent's. */
export function linkDigest(trace: Trace, ids: Buffer): Buffer {
  const head = Buffer.alloc(HEAD.size);
  ids.copy(head, HEAD.id);
  const id = Buffer.from(trace.id, 'hex');
  return Buffer.concat([Buffer.of(CODE.trace), id, NO_ORIGIN, Buffer.of(CODE.report), head]);
}
