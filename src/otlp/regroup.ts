import { partOf, type SafeBatch, type Signal } from './batch.js';
import { LOG_RECORD, REQUEST, RESOURCE_GROUP, SCOPE_GROUP, SPAN } from './fields.js';
import { childOf, Fields, Writer } from './wire.js';

/** The hex trace id of a span or log record. Empty when it has none. */
export function traceIdOf(signal: Signal, record: Fields): string {
  if (signal === 'metrics') return '';
  const tag = signal === 'traces' ? SPAN.traceId : LOG_RECORD.traceId;
  return childOf(record, tag)?.hex() ?? '';
}

/** Calls `visit` on each span, log record or metric, with the groups that it lies in. */
export function forEachRecord(bytes: Buffer, visit: (record: Fields, scope: Fields, resource: Fields) => void): void {
  for (const resource = new Fields(bytes); resource.next(); ) {
    if (resource.tag !== REQUEST.resourceGroups) continue;
    for (const scope = resource.inner(); scope.next(); ) {
      if (scope.tag !== RESOURCE_GROUP.scopeGroups) continue;
      for (const record = scope.inner(); record.next(); ) {
        if (record.tag === SCOPE_GROUP.records) visit(record, scope, resource);
      }
    }
  }
}

/** A group of the source that is being copied: where it starts there, and what it holds besides its members. */
interface Envelope {
  readonly from: number;
  readonly bytes: Buffer;
}

function envelopeOf(group: Fields, memberTag: number): Envelope {
  const out = new Writer();
  for (const fields = group.inner(); fields.next(); ) if (fields.tag !== memberTag) out.field(fields);
  return { from: group.from, bytes: out.finish() };
}

/** A request that is built from chosen records of another. */
class Part {
  records = 0;
  private readonly start: number;
  private resource: Envelope | undefined;
  private scope: Envelope | undefined;
  private resourceMark = 0;
  private scopeMark = 0;

  /** It is written behind what `out` holds, which takes nothing else until this is finished. */
  constructor(private readonly out = new Writer(2048)) {
    this.start = out.length;
  }

  get size(): number {
    return this.out.length - this.start;
  }

  add(record: Fields, scope: Envelope, resource: Envelope): void {
    if (scope !== this.scope) {
      if (this.scope) this.out.close(this.scopeMark);
      if (resource !== this.resource) {
        if (this.resource) this.out.close(this.resourceMark);
        this.resourceMark = this.out.open(REQUEST.resourceGroups, record.end - record.from);
        this.out.copy(resource.bytes);
        this.resource = resource;
      }
      this.scopeMark = this.out.open(RESOURCE_GROUP.scopeGroups, record.end - record.from);
      this.out.copy(scope.bytes);
      this.scope = scope;
    }
    this.out.field(record);
    this.records++;
  }

  finish(): Buffer {
    this.out.close(this.scopeMark);
    this.out.close(this.resourceMark);
    return this.out.finish().subarray(this.start);
  }
}

function forEachWithEnvelopes(
  bytes: Buffer,
  visit: (record: Fields, scope: Envelope, resource: Envelope) => void,
): void {
  let scopeEnvelope: Envelope | undefined;
  let resourceEnvelope: Envelope | undefined;
  forEachRecord(bytes, (record, scope, resource) => {
    if (scopeEnvelope?.from !== scope.from) scopeEnvelope = envelopeOf(scope, SCOPE_GROUP.records);
    if (resourceEnvelope?.from !== resource.from) resourceEnvelope = envelopeOf(resource, RESOURCE_GROUP.scopeGroups);
    visit(record, scopeEnvelope, resourceEnvelope);
  });
}

/** Sorts spans or log records into one batch per key, each under its own resource and scope. Those without a key go. */
export function regroup<Batch extends SafeBatch, Key>(
  batch: Batch,
  keyOf: (record: Fields, envelopeBytes: number) => Key | undefined,
): Map<Key, Batch> {
  const parts = new Map<Key, Part>();
  forEachWithEnvelopes(batch.bytes, (record, scope, resource) => {
    const key = keyOf(record, scope.bytes.length + resource.bytes.length);
    if (key === undefined) return;
    let part = parts.get(key);
    if (part === undefined) {
      part = new Part();
      parts.set(key, part);
    }
    part.add(record, scope, resource);
  });
  return new Map([...parts].map(([key, part]) => [key, partOf(batch, part.finish(), part.records)]));
}

export interface Slice {
  readonly bytes: Buffer;
  /** Spans, log records or metrics. */
  readonly records: number;
}

/**
 * Copies a request into several of about the given size, in order. A slice is larger if one record is, or if it would
 * otherwise be mostly a repeat of its resource and scope. The slices share their memory.
 */
export function sliceRecords(bytes: Buffer, limit: { bytes: number; records: number }): Slice[] {
  const out = new Writer(2 * bytes.length);
  const slices: Slice[] = [];
  let part = new Part(out);
  function finishPart(): void {
    if (part.records > 0) slices.push({ bytes: part.finish(), records: part.records });
    part = new Part(out);
  }
  forEachWithEnvelopes(bytes, (record, scope, resource) => {
    const size = part.size + record.end - record.from;
    const isFull = part.records >= limit.records || size > limit.bytes;
    if (isFull && size >= 2 * (scope.bytes.length + resource.bytes.length)) finishPart();
    part.add(record, scope, resource);
  });
  finishPart();
  return slices;
}
