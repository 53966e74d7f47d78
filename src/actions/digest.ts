// Reads the reports out of a batch: one walk that copies the values that matter into a digest.
import { ATTR, TRACKED_STATE_PREFIX } from '../conventions.js';
import type { QueuedBatch } from '../otlp/batch.js';
import { createByteMemo, viewOf } from '../otlp/byte-memo.js';
import {
  EVENT,
  KEY_VALUE,
  LIST,
  LOG_RECORD,
  REQUEST,
  RESOURCE,
  RESOURCE_GROUP,
  SCOPE,
  SCOPE_GROUP,
  SPAN,
  SPAN_ID_BYTES,
  STATUS,
  STATUS_CODE_ERROR,
  TRACE_ID_BYTES,
} from '../otlp/fields.js';
import { readValue, writeValue } from '../otlp/values.js';
import { Fields, Writer } from '../otlp/wire.js';
import { hashBytes } from './hash.js';
import type { PlainSpans } from './plain-spans.js';
import {
  ATTRIBUTE_TAGS,
  DIGEST,
  EXCEPTION_TYPE,
  HEAD,
  NUMBER_TAG,
  type Report,
  readReports,
  SOURCE,
  type Trace,
} from './report.js';
import { hashResource, standInHash } from './stand-in.js';

const tagOfKey = (key: string): number => ATTRIBUTE_TAGS.get(key) as number;
const KIND = tagOfKey(ATTR.kind);
const TRACKED_STATE = tagOfKey(TRACKED_STATE_PREFIX);
const IGNORED = 0;
const CONTENT_KEPT = -1;
const HANDS_OFF = -2;

const ON_RESOURCE = new Set([ATTR.service, ATTR.session, ATTR.user, ATTR.captureMode].map(tagOfKey));
/** What an event that is no action tells of its span. */
const ON_EVENT = new Set([ATTR.contentRemoved, ATTR.credentialsMasked, EXCEPTION_TYPE].map(tagOfKey));
const ON_HANDOFF = new Set([ATTR.agent, ATTR.toolCallId, ATTR.handoffTarget].map(tagOfKey));
const NOTHING = new Set<number>();

/** Every record of agent telemetry that matters here has a key that starts so. */
const AGENT_MARK = Buffer.from('agentcol.');
const EMPTY_HEAD = Buffer.alloc(HEAD.size);
const EMPTY_VIEW: DataView = new DataView(new ArrayBuffer(HEAD.size));
const TIME_BYTES = 8;
/** Between 128 B and 16 KiB, as most reports are, the length takes two bytes. */
const USUAL_REPORT_BYTES = 128;

const meaningOf = createByteMemo((bytes, start, end) => {
  const key = bytes.toString('utf8', start, end);
  if (key === ATTR.contentKept) return CONTENT_KEPT;
  if (key === ATTR.handsOff) return HANDS_OFF;
  return key.startsWith(TRACKED_STATE_PREFIX) ? TRACKED_STATE : (ATTRIBUTE_TAGS.get(key) ?? IGNORED);
});

/** Most values are a few words long, for which a loop is quicker than a native copy. */
class DigestWriter extends Writer {
  private viewed: Buffer | undefined;
  private view = EMPTY_VIEW;

  /** Makes room, and returns where it begins. */
  skip(size: number): number {
    this.reserve(size);
    this.length += size;
    return this.length - size;
  }

  value(tag: number, source: DataView, start: number, end: number): void {
    this.varint(tag);
    this.varint(end - start);
    this.put(this.skip(end - start), source, start, end);
  }

  /** Overwrites what lies at `to`. */
  put(to: number, source: DataView, start: number, end: number): void {
    if (this.viewed !== this.bytes) {
      this.viewed = this.bytes;
      this.view = new DataView(this.bytes.buffer, this.bytes.byteOffset);
    }
    const { view } = this;
    let from = start;
    for (; from + 4 <= end; from += 4) view.setInt32(to + from - start, source.getInt32(from, true), true);
    for (; from < end; from++) view.setUint8(to + from - start, source.getUint8(from));
  }
}

class Digester {
  readonly out = new DigestWriter(1 << 16);
  /** The records that hold content, in the order of their reports. */
  contents: Buffer[] = [];
  private bytes: Buffer = EMPTY_HEAD;
  private view = EMPTY_VIEW;
  /** Moved from one attribute to the next, since a cursor for each would be most of what this walk allocates. */
  private pair = new Fields(EMPTY_HEAD);
  private receivedAt = 0;
  private resourceHash = 0;
  /** Where the trace id that the digest last named lies in the batch. */
  private lastTrace = -1;
  // Of the record being read.
  private head = 0;
  private hasKind = false;
  private hasContent = false;
  private handsOff = false;

  readBatch(batch: QueuedBatch, plain: PlainSpans): void {
    const marked = batch.bytes.includes(AGENT_MARK);
    this.out.length = 0;
    this.contents = [];
    this.bytes = batch.bytes;
    this.view = viewOf(batch.bytes);
    this.pair = new Fields(batch.bytes);
    this.receivedAt = batch.receivedAt;
    this.lastTrace = -1;
    if (batch.signal === 'metrics' || (batch.signal === 'logs' && !marked)) return;
    for (const group of fieldsOf(new Fields(batch.bytes), REQUEST.resourceGroups)) {
      const [resource] = fieldsOf(group.inner(), RESOURCE_GROUP.resource);
      for (const scopeGroup of fieldsOf(group.inner(), RESOURCE_GROUP.scopeGroups)) {
        if (marked) this.readOrigin(resource, scopeGroup);
        for (const record = scopeGroup.inner(); record.next(); ) {
          if (record.tag !== SCOPE_GROUP.records) continue;
          if (batch.signal === 'logs') this.readLog(record);
          else if (!marked || !this.readSpan(record)) plain.add(record);
        }
      }
    }
  }

  private readOrigin(resource: Fields | undefined, scopeGroup: Fields): void {
    const [scope] = fieldsOf(scopeGroup.inner(), SCOPE_GROUP.scope);
    const [name] = scope ? fieldsOf(scope.inner(), SCOPE.name) : [];
    const mark = this.out.open(DIGEST.origin);
    this.out.number(NUMBER_TAG, name ? hashBytes(this.bytes, name.start, name.end) % 2 ** 28 : 0);
    if (resource) this.readAttributes(resource, RESOURCE.attributes, ON_RESOURCE);
    this.out.close(mark);
    this.resourceHash = hashResource(resource);
  }

  /** False when the span is no agent telemetry. */
  private readSpan(span: Fields): boolean {
    const { out, lastTrace } = this;
    const before = out.length;
    const trace = startOf(span, SPAN.traceId, TRACE_ID_BYTES);
    if (trace < 0) return true;
    this.nameTrace(trace);
    const mark = this.open(SOURCE.span);
    let id = -1;
    let start = -1;
    let failed = false;
    let hasEvents = false;
    for (const field = span.inner(); field.next(); ) {
      const { tag } = field;
      if (tag === SPAN.attributes) this.readAttribute(field);
      else if (tag === SPAN.spanId) id = this.put(HEAD.id, field);
      else if (tag === SPAN.parentSpanId) this.put(HEAD.parent, field);
      else if (tag === SPAN.startTime) start = this.put(HEAD.start, field);
      else if (tag === SPAN.endTime) this.put(HEAD.end, field);
      else if (tag === SPAN.status) failed = field.end > field.start && isError(field);
      else if (tag === SPAN.events) hasEvents = true;
    }
    const { hasKind, handsOff } = this;
    const actions = hasEvents ? this.readEvents(span) : undefined;
    if (!hasKind && !actions?.length) {
      out.length = before;
      this.lastTrace = lastTrace;
      return false;
    }
    out.bytes[this.head + HEAD.failed] = Number(failed);
    this.close(mark, span);
    if (handsOff) this.addHandoff(span, id, start);
    if (actions) for (const [index, event] of actions.entries()) this.addEvent(event, id, index);
    return true;
  }

  /** Gives the span what its events tell of it, and returns those that are actions themselves. */
  private readEvents(span: Fields): Fields[] {
    return fieldsOf(span.inner(), SPAN.events).filter((event) => {
      const { hasContent } = this;
      this.hasKind = false;
      this.readAttributes(event, EVENT.attributes, NOTHING);
      if (this.hasKind) this.hasContent = hasContent;
      else this.readAttributes(event, EVENT.attributes, ON_EVENT);
      return this.hasKind;
    });
  }

  private addEvent(event: Fields, spanId: number, index: number): void {
    const mark = this.openBelow(SOURCE.event, spanId, index, startOf(event, EVENT.time, TIME_BYTES));
    this.readAttributes(event, EVENT.attributes);
    this.close(mark, event);
  }

  /** A tool call that hands off is two actions. */
  private addHandoff(span: Fields, spanId: number, start: number): void {
    const mark = this.openBelow(SOURCE.handoff, spanId, -1, start);
    writeValue(this.out, KIND, 'handoff');
    this.readAttributes(span, SPAN.attributes, ON_HANDOFF);
    this.hasContent = false;
    this.close(mark, span);
  }

  private readLog(log: Fields): void {
    const { out, bytes } = this;
    const trace = startOf(log, LOG_RECORD.traceId, TRACE_ID_BYTES);
    const hasTrace = trace >= 0 && !isZero(bytes, trace, TRACE_ID_BYTES);
    if (hasTrace) this.nameTrace(trace);
    else out.delimited(DIGEST.trace, EMPTY_HEAD, 0, TRACE_ID_BYTES);
    const traceEnd = out.length;
    const mark = this.open(SOURCE.log);
    for (const field = log.inner(); field.next(); ) {
      if (field.tag === LOG_RECORD.attributes) this.readAttribute(field);
      else if (field.tag === LOG_RECORD.spanId) this.put(HEAD.parent, field);
      else if (field.tag === LOG_RECORD.time) this.put(HEAD.start, field);
      else if (field.tag === LOG_RECORD.observedTime) this.put(HEAD.end, field);
    }
    if (!hasTrace) this.lastTrace = -1;
    if (!this.hasKind && !this.hasContent) {
      out.length = traceEnd;
      return;
    }
    const [time, other] = isZero(out.bytes, this.head + HEAD.start, TIME_BYTES)
      ? [HEAD.end, HEAD.start]
      : [HEAD.start, HEAD.end];
    out.bytes.copyWithin(this.head + other, this.head + time, this.head + time + TIME_BYTES);
    this.putHash(this.head + HEAD.id, hashBytes(bytes, log.start, log.end, this.resourceHash));
    if (!hasTrace) this.putHash(traceEnd - SPAN_ID_BYTES, standInHash(log, this.resourceHash));
    this.close(mark, log);
  }

  private readAttributes(holder: Fields, tag: number, only?: ReadonlySet<number>): void {
    for (const field = holder.inner(); field.next(); ) if (field.tag === tag) this.readAttribute(field, only);
  }

  private readAttribute(attribute: Fields, only?: ReadonlySet<number>): void {
    const { bytes, out, pair } = this;
    let meaning = IGNORED;
    let start = 0;
    let end = 0;
    for (pair.end = attribute.start; pair.end < attribute.end && pair.next(); ) {
      if (pair.tag === KEY_VALUE.key) {
        meaning = meaningOf(bytes, pair.start, pair.end);
        if (meaning === IGNORED) return;
      } else if (pair.tag === KEY_VALUE.value) {
        start = pair.start;
        end = pair.end;
      }
    }
    if (meaning === KIND) this.hasKind = true;
    else if (meaning === CONTENT_KEPT) this.hasContent = true;
    else if (meaning === HANDS_OFF) this.handsOff = readValue(bytes, start, end) === true;
    if (meaning <= IGNORED || (only && !only.has(meaning))) return;
    if (meaning === TRACKED_STATE) {
      const mark = out.open(TRACKED_STATE);
      out.delimited(LIST.values, bytes, attribute.start, attribute.end);
      out.close(mark);
    } else {
      out.value(meaning, this.view, start, end);
    }
  }

  private nameTrace(at: number): void {
    const { view, lastTrace } = this;
    let same = lastTrace >= 0;
    for (let word = 0; same && word < TRACE_ID_BYTES; word += 4) {
      same = view.getInt32(at + word) === view.getInt32(lastTrace + word);
    }
    if (same) return;
    this.out.value(DIGEST.trace, view, at, at + TRACE_ID_BYTES);
    this.lastTrace = at;
  }

  private open(source: number): number {
    const mark = this.out.open(DIGEST.report, USUAL_REPORT_BYTES);
    this.head = this.out.skip(HEAD.size);
    this.out.put(this.head, EMPTY_VIEW, 0, HEAD.size);
    this.out.bytes[this.head + HEAD.source] = source;
    this.hasKind = this.hasContent = this.handsOff = false;
    return mark;
  }

  /** Opens the report of a moment within a span. `spanId` and `time` are places in the batch. */
  private openBelow(source: number, spanId: number, index: number, time: number): number {
    const mark = this.open(source);
    this.putWord(HEAD.parent, spanId);
    this.putWord(HEAD.start, time);
    this.putWord(HEAD.end, time);
    this.putHash(this.head + HEAD.id, hashBytes(this.bytes, Math.max(spanId, 0), spanId + SPAN_ID_BYTES, index));
    return mark;
  }

  private close(mark: number, record: Fields): void {
    const { out, head } = this;
    if (isZero(out.bytes, head + HEAD.start, TIME_BYTES)) {
      const end = out.bytes.readBigUInt64LE(head + HEAD.end);
      out.bytes.writeBigUInt64LE(end || BigInt(Math.round(this.receivedAt)) * 1_000_000n, head + HEAD.start);
    }
    if (this.hasContent) {
      out.number(NUMBER_TAG, record.end - record.start);
      this.contents.push(this.bytes.subarray(record.start, record.end));
    }
    out.close(mark);
  }

  /** Copies a span id or a time into the head, and returns where it lies in the batch. */
  private put(offset: number, field: Fields): number {
    const at = field.end - field.start === SPAN_ID_BYTES ? field.start : -1;
    this.putWord(offset, at);
    return at;
  }

  private putWord(offset: number, at: number): void {
    if (at >= 0) this.out.put(this.head + offset, this.view, at, at + SPAN_ID_BYTES);
  }

  private putHash(at: number, hash: number): void {
    this.out.bytes.writeUIntBE(hash, at + 2, 6);
  }
}

/** Cursors that stand on each field with this tag. */
export function fieldsOf(message: Fields, tag: number): Fields[] {
  const found: Fields[] = [];
  while (message.next()) {
    if (message.tag !== tag) continue;
    const field = new Fields(message.bytes, message.from, message.end);
    field.next();
    found.push(field);
  }
  return found;
}

/** Where the payload of the field with this tag and size begins, or -1. */
function startOf(record: Fields, tag: number, size: number): number {
  for (const field = record.inner(); field.next(); ) {
    if (field.tag === tag) return field.end - field.start === size ? field.start : -1;
  }
  return -1;
}

function isZero(bytes: Buffer, start: number, size: number): boolean {
  for (let at = start + size - 1; at >= start; at--) if (bytes[at] !== 0) return false;
  return true;
}

function isError(status: Fields): boolean {
  for (const field = status.inner(); field.next(); ) {
    if (field.tag === STATUS.code) return field.number() === STATUS_CODE_ERROR;
  }
  return false;
}

const digester = new Digester();

/** The batch's reports. Its other spans go to `plain`, in case they turn out to link two reports. */
export function reportsIn(batch: QueuedBatch, plain: PlainSpans): Report[] {
  digester.readBatch(batch, plain);
  const reports = readReports(Buffer.from(digester.out.finish()));
  const contents = digester.contents.splice(0).values();
  for (const report of reports) if (report.contentBytes > 0) report.content = contents.next().value;
  return reports;
}

/** The report of a span of which only its place in the tree matters. `ids` holds its id and its parent's. */
export function linkReport(trace: Trace, ids: Buffer): Report {
  const head = Buffer.from(EMPTY_HEAD);
  ids.copy(head, HEAD.id);
  const out = new Writer();
  out.delimited(DIGEST.trace, Buffer.from(trace.id, 'hex'));
  out.delimited(DIGEST.origin, head, 0, 0);
  out.delimited(DIGEST.report, head);
  return readReports(out.finish(), trace.hash)[0] as Report;
}
