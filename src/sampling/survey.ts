// What the records in the queue say of their traces, beside what the ledger knows of their runs.
import { partOf, type QueuedBatch, type SafeBatch } from '../otlp/batch.js';
import { LOG_RECORD, RESOURCE_GROUP, SPAN, STATUS, STATUS_CODE_ERROR } from '../otlp/fields.js';
import { forEachRecord, regroup, traceIdOf } from '../otlp/regroup.js';
import { maySpanTraces, spansTraces, standInTraceId } from '../otlp/stand-in.js';
import { childOf, type Fields } from '../otlp/wire.js';

/** Stands for the trace of metrics, and of log records that belong to no one trace. They are never sampled. */
export const NO_TRACE = '';

/** Bits that say what has arrived of a trace. They are stored. */
export const SEEN = {
  span: 1,
  /** A span without a parent. */
  root: 2,
  /** A root, or a span whose parent is in another process: the last span of its process, as a rule. */
  entry: 4,
  /** A span with the status error, or a log record of the severity ERROR or above. */
  error: 8,
} as const;

const ALL_ZEROS = /^0*$/;
const SEVERITY_ERROR = 17;
const [SERVER_SPAN, CONSUMER_SPAN] = [2, 5];
const REMOTE_PARENT_FLAG = 0x200;

export interface Sighting {
  /** Bits of `SEEN`. */
  seen: number;
  readonly firstAt: number;
  lastAt: number;
  /** Where its run reaches over several traces, as Gemini CLI's do: the id under which the ledger has that run. */
  runTrace?: string;
}

function seenInSpan(span: Fields): number {
  let hasParent = false;
  let seen: number = SEEN.span;
  for (const field = span.inner(); field.next(); ) {
    const { tag, bytes, start, end } = field;
    if (tag === SPAN.parentSpanId) {
      for (let at = start; at < end && !hasParent; at++) hasParent = bytes[at] !== 0;
    } else if (tag === SPAN.kind) {
      if (field.number() === SERVER_SPAN || field.number() === CONSUMER_SPAN) seen |= SEEN.entry;
    } else if (tag === SPAN.flags) {
      if (bytes.readUInt32LE(start) & REMOTE_PARENT_FLAG) seen |= SEEN.entry;
    } else if (tag === SPAN.status && childOf(field, STATUS.code)?.number() === STATUS_CODE_ERROR) seen |= SEEN.error;
  }
  return hasParent ? seen : seen | SEEN.root | SEEN.entry;
}

const seenInLog = (record: Fields): number =>
  (childOf(record, LOG_RECORD.severityNumber)?.number() ?? 0) >= SEVERITY_ERROR ? SEEN.error : 0;

/** Gives the function that names the trace of each of the batch's spans or log records. */
function traceReader({ signal, bytes }: SafeBatch): (record: Fields) => string {
  if (signal === 'traces') return (record) => traceIdOf(signal, record);
  const mayBelongToSeveral = maySpanTraces(bytes);
  return (record) => {
    const id = traceIdOf(signal, record);
    return ALL_ZEROS.test(id) || (mayBelongToSeveral && spansTraces(record)) ? NO_TRACE : id;
  };
}

/** Adds what the batch holds to the sightings, which are by trace id. */
export function survey(batch: SafeBatch, receivedAt: number, sightings: Map<string, Sighting>): void {
  const { signal } = batch;
  function note(id: string, seen: number): Sighting {
    let sighting = sightings.get(id);
    if (!sighting) {
      sighting = { seen, firstAt: receivedAt, lastAt: receivedAt };
      sightings.set(id, sighting);
    }
    sighting.seen |= seen;
    sighting.lastAt = receivedAt;
    return sighting;
  }
  if (signal === 'metrics') {
    note(NO_TRACE, 0);
    return;
  }
  const traceOf = traceReader(batch);
  const seenIn = signal === 'traces' ? seenInSpan : seenInLog;
  forEachRecord(batch.bytes, (record, _scope, group) => {
    const id = traceOf(record);
    note(id, seenIn(record));
    const named = id === NO_TRACE ? traceIdOf(signal, record) : NO_TRACE;
    if (!ALL_ZEROS.test(named))
      note(named, 0).runTrace = standInTraceId(record, childOf(group, RESOURCE_GROUP.resource));
  });
}

/** The batch with only the records of these traces. */
export function only(batch: QueuedBatch, ids: ReadonlySet<string>): QueuedBatch {
  const none = partOf(batch, Buffer.alloc(0), 0);
  if (batch.signal === 'metrics') return ids.has(NO_TRACE) ? batch : none;
  const traceOf = traceReader(batch);
  return regroup(batch, (record) => ids.has(traceOf(record)) || undefined).get(true) ?? none;
}
