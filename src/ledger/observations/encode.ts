// From OTLP records to the stored form of observations: one walk that copies the values that matter.

import { PARENT, SOURCE } from '../../actions/observation.js';
import type { LabelSettings } from '../../config/labels.js';
import { ATTR } from '../../conventions.js';
import type { QueuedBatch } from '../../otlp/batch.js';
import { EVENT, LOG_RECORD, RESOURCE, SPAN, SPAN_ID_BYTES, STATUS, STATUS_CODE_ERROR } from '../../otlp/fields.js';
import { HASH_BYTES, hashBytes } from '../../otlp/hash.js';
import { spansTraces } from '../../otlp/stand-in.js';
import { childOf, Fields } from '../../otlp/wire.js';
import { AGGREGATE, EXCEPTION_TYPE, LABEL, numberOf, OTHER_SESSION, OTHER_USER, STACK_TRACE } from './attributes.js';
import { type Sender, sortByTrace, type TraceRecords } from './by-trace.js';
import { CODE, FLAG, HEADER, PARENT_SHIFT } from './format.js';
import { traceIdAt } from './ids.js';
import { Notes, writeText } from './notes.js';
import { areEqual, ObservationWriter } from './writer.js';

/** What the spans below inherit. */
const INHERITED = [ATTR.session, ATTR.user, OTHER_SESSION, OTHER_USER, LABEL];
/** All that is kept of a span that is no agent telemetry, beside its place in the tree. */
const ON_PLAIN_SPAN = new Set(INHERITED.map(numberOf));
const ON_RESOURCE = new Set([ATTR.service, ATTR.captureMode, ...INHERITED].map(numberOf));
/** What an event that is no action tells of its span. */
const ON_EVENT = new Set([ATTR.contentRemoved, ATTR.credentialsMasked, EXCEPTION_TYPE, STACK_TRACE].map(numberOf));
const ON_HANDOFF = new Set([ATTR.agent, ATTR.toolCallId, ATTR.handoffTarget].map(numberOf));
// biome-ignore format: a list of names
const USAGE = new Set([
  ATTR.inputTokens, ATTR.outputTokens, ATTR.correctedInputTokens, ATTR.correctedOutputTokens, ATTR.statedCost,
].map(numberOf));
// biome-ignore format: a list of names
const ON_AGGREGATE = new Set([...USAGE, ...[
  ATTR.provider, ATTR.correctedProvider, ATTR.requestModel, ATTR.responseModel, ATTR.serviceTier,
  ATTR.cacheReadTokens, ATTR.cacheWriteTokens, ATTR.cacheWrite1hTokens, ATTR.reasoningTokens,
  ATTR.audioInputTokens, ATTR.audioOutputTokens, ATTR.imageInputTokens, ATTR.imageOutputTokens,
  ATTR.webSearches, ATTR.otherProviderTools,
].map(numberOf)]);
const AGGREGATE_MARK = numberOf(AGGREGATE);
/** In the second byte of a span's flags: whether the sender knows where the parent is, and whether that is remote. */
const [KNOWS_PARENT, REMOTE_PARENT] = [1, 2];
const [SERVER_SPAN, CONSUMER_SPAN] = [2, 5];
const NOTHING = new Set<number>();
const MAX_LISTED_CALLS = 10_000;
const TIME_BYTES = 8;
const ABSENT = -1;

/** What some batches brought for one trace. Its bytes lie in the encoder's memory. */
export interface EncodedTrace {
  readonly id: string;
  readonly start: number;
  readonly end: number;
  /** When the first of it was received. */
  readonly receivedAt: number;
  /** Whether none of it is agent telemetry. */
  readonly isPlain: boolean;
  /** The records that hold content, in the order of their observations. */
  readonly contents: readonly Buffer[] | undefined;
}

/** Where the span id or time lies that the cursor stands on. */
const wordOf = (field: Fields): number => (field.end - field.start === SPAN_ID_BYTES ? field.start : ABSENT);
const isError = (status: Fields): boolean => childOf(status, STATUS.code)?.number() === STATUS_CODE_ERROR;

function parentPlaceOf(flags: number, spanKind: number, isAgentTelemetry: boolean): number {
  if (flags & REMOTE_PARENT || spanKind === SERVER_SPAN || spanKind === CONSUMER_SPAN) return PARENT.remote;
  if (flags & KNOWS_PARENT) return PARENT.local;
  return isAgentTelemetry ? PARENT.unstated : PARENT.remote;
}

/** Writes each sender's resource once, for its traces to copy. */
class Resources {
  readonly out = new ObservationWriter();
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

export class Encoder {
  readonly out = new ObservationWriter();
  private readonly resources: Resources;
  private readonly notes: Notes;
  private readonly eventNotes: Notes;
  // Of the trace being read.
  private sender!: Sender;
  private resource: { start: number; end: number } | undefined;
  private resourceSender: Sender | undefined;
  private receivedAt = 0;
  private isPlain = true;
  private contents: Buffer[] | undefined;

  constructor(labels: LabelSettings) {
    this.notes = new Notes(labels);
    this.eventNotes = new Notes(labels);
    this.resources = new Resources(new Notes(labels));
  }

  /** The result lies in `out` until the next call. */
  encode(batches: readonly QueuedBatch[]): EncodedTrace[] {
    const { out } = this;
    const encoded: EncodedTrace[] = [];
    out.clear();
    for (const trace of sortByTrace(batches)) {
      const start = out.length;
      this.readTrace(trace);
      if (out.length === start) continue;
      const { receivedAt, isPlain, contents } = this;
      encoded.push({ id: traceIdAt(trace.view, trace.at), start, end: out.length, receivedAt, isPlain, contents });
    }
    this.resources.clear();
    return encoded;
  }

  private readTrace(trace: TraceRecords): void {
    this.isPlain = true;
    this.resource = this.resourceSender = this.contents = undefined;
    for (const { sender, start, end } of trace.stretches) {
      const { bytes, signal } = sender.batch;
      this.sender = sender;
      const field = new Fields(bytes);
      for (const record = new Fields(bytes, start, end); record.next(); ) {
        field.seek(record.start, record.end);
        this.notes.begin(bytes, sender.view);
        if (signal === 'logs') this.readLog(record, field);
        else this.readSpan(record, field);
      }
    }
  }

  /** `field` stands before its first field. */
  private readSpan(span: Fields, field: Fields): void {
    const { notes } = this;
    let id = ABSENT;
    let parent = ABSENT;
    let start = ABSENT;
    let end = ABSENT;
    let failed = false;
    let hasEvents = false;
    let flags = 0;
    let spanKind = 0;
    while (field.next()) {
      const { tag } = field;
      if (tag === SPAN.attributes) notes.add(field);
      else if (tag === SPAN.spanId) id = wordOf(field);
      else if (tag === SPAN.parentSpanId) parent = wordOf(field);
      else if (tag === SPAN.startTime) start = field.start;
      else if (tag === SPAN.endTime) end = field.start;
      else if (tag === SPAN.status) failed = field.end > field.start && isError(field);
      else if (tag === SPAN.events) hasEvents = true;
      else if (tag === SPAN.kind) spanKind = field.number();
      else if (tag === SPAN.flags) flags = span.bytes[field.start + 1] as number;
    }
    const { hasKind, handsOff, isInvocation, toolCalls } = notes;
    const actions = hasEvents ? this.readEvents(span) : undefined;
    if (hasKind || actions?.length) this.isPlain = false;
    else notes.keepOnly(ON_PLAIN_SPAN);
    const place = parentPlaceOf(flags, spanKind, hasKind) << PARENT_SHIFT;
    const header = this.write(SOURCE.span | place | (failed ? FLAG.failed : 0), span, parent, start, end);
    this.out.putWord(header + HEADER.id, this.sender.view, id);
    if (isInvocation && notes.hasAny(USAGE)) this.addAggregate(span, id, end);
    if (hasKind && handsOff) this.addHandoff(span, id, start);
    if (hasKind && Array.isArray(toolCalls)) this.addToolCalls(span, id, start, toolCalls.map(String));
    if (actions) for (const [index, event] of actions.entries()) this.addEvent(event, id, index);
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

  /** The usage on an agent's span is a model call of its own, which counts if nothing below repeats it. */
  private addAggregate(span: Fields, spanId: number, end: number): void {
    this.notes.keepOnly(ON_AGGREGATE);
    this.writeMoment(SOURCE.event, span, spanId, -2, end);
    this.out.attribute(AGGREGATE_MARK, this.sender.view, 0, 0);
  }

  /** A tool call that hands off is two actions. */
  private addHandoff(span: Fields, spanId: number, start: number): void {
    this.notes.begin(span.bytes, this.sender.view);
    this.notes.addAll(span, SPAN.attributes, ON_HANDOFF);
    this.notes.hasContent = false;
    this.writeMoment(SOURCE.handoff, span, spanId, -1, start);
  }

  /** Each is a moment, since only the step that ran them all was timed. */
  private addToolCalls(span: Fields, spanId: number, start: number, calls: readonly string[]): void {
    this.notes.keepOnly(NOTHING);
    for (const [index, call] of calls.slice(0, MAX_LISTED_CALLS).entries()) {
      const [outcome = '', ...name] = call.split(':');
      this.writeMoment(SOURCE.event, span, spanId, -3 - index, start);
      writeText(this.out, numberOf(ATTR.kind), 'tool_call');
      writeText(this.out, numberOf(ATTR.outcome), outcome);
      writeText(this.out, numberOf(ATTR.tool), name.join(':'));
    }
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
    if (!notes.hasKind) return;
    this.isPlain = false;
    if (!this.isTime(time)) time = observed;
    // Its span lies in another trace than the one that it is stored under.
    if (this.sender.maySpanTraces && spansTraces(log)) span = ABSENT;
    const header = this.write(SOURCE.log, log, span, time, time);
    this.putId(header, hashBytes(log.bytes, log.start, log.end, this.sender.resourceHash));
  }

  /** Writes the observation of a moment within a span. */
  private writeMoment(source: number, record: Fields, spanId: number, index: number, time: number): void {
    const header = this.write(source, record, spanId, time, time);
    this.putId(header, hashBytes(record.bytes, Math.max(spanId, 0), spanId + SPAN_ID_BYTES, index));
  }

  /** Writes what was noted as an observation without its id, and returns its header. The numbers are places in the batch. */
  private write(flags: number, record: Fields, parent: number, start: number, end: number): number {
    const { out, notes, sender } = this;
    if (sender !== this.resourceSender) this.introduce(sender);
    const header = out.observation(notes.hasContent ? flags | FLAG.hasContent : flags);
    out.putWord(header + HEADER.parent, sender.view, parent);
    out.putWord(header + HEADER.end, sender.view, end);
    const first = this.isTime(start) ? start : end;
    if (this.isTime(first)) out.putWord(header + HEADER.start, sender.view, first);
    else out.view.setBigUint64(header + HEADER.start, BigInt(Math.round(sender.batch.receivedAt)) * 1_000_000n, true);
    notes.writeTo(out);
    if (notes.hasContent) {
      this.contents ??= [];
      this.contents.push(record.bytes.subarray(record.start, record.end));
    }
    return header;
  }

  /** Writes the resource before a trace's first observation, and when it changes. */
  private introduce(sender: Sender): void {
    const { out, resource: last } = this;
    const resource = this.resources.of(sender);
    const { view } = this.resources.out;
    const size = resource.end - resource.start;
    if (!last) {
      out.beginTrace();
      this.receivedAt = sender.batch.receivedAt;
    }
    const isSame = last && last.end - last.start === size && areEqual(view, last.start, view, resource.start, size);
    if (!isSame) out.sized(CODE.resource, view, resource.start, resource.end);
    this.resource = resource;
    this.resourceSender = sender;
  }

  private isTime(at: number): boolean {
    const { view } = this.sender;
    return at !== ABSENT && (view.getInt32(at + TIME_BYTES / 2) !== 0 || view.getInt32(at) !== 0);
  }

  private putId(header: number, hash: number): void {
    this.out.putWord(header + HEADER.id, this.sender.view, ABSENT);
    this.out.bytes.writeUIntBE(hash, header + HEADER.id + SPAN_ID_BYTES - HASH_BYTES, HASH_BYTES);
  }
}
