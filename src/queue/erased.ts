import { join } from 'node:path';
import { ATTR_ENDUSER_ID, ATTR_SESSION_ID } from '@opentelemetry/semantic-conventions/incubating';
import { ATTR } from '../conventions.js';
import type { QueuedBatch, SafeBatch } from '../otlp/batch.js';
import { KEY_VALUE, LOG_RECORD, RESOURCE, RESOURCE_GROUP, SPAN } from '../otlp/fields.js';
import { toName } from '../otlp/name.js';
import { forEachRecord, regroup, traceIdOf } from '../otlp/regroup.js';
import { spansTraces, standInTraceId } from '../otlp/stand-in.js';
import { readValue } from '../otlp/values.js';
import { childOf, type Fields } from '../otlp/wire.js';
import { readIfPresent, replaceFile } from './files.js';
import type { Subjects } from './types.js';

/** How many ids of earlier erasures are remembered besides those of the latest. */
const MAX_REMEMBERED = 100_000;
const TRACE_ID = /\b[0-9a-f]{32}\b/g;

export const emptied = <Batch extends SafeBatch>(batch: Batch): Batch => ({
  ...batch,
  bytes: Buffer.alloc(0),
  records: 0,
  hasContent: false,
});

/** The same object when no record is erased. */
function without<Batch extends SafeBatch>(
  batch: Batch,
  isErased: (record: Fields, resource: Fields | undefined) => boolean,
): Batch {
  const erased = new Set<number>();
  let groupFrom = -1;
  let resource: Fields | undefined;
  forEachRecord(batch.bytes, (record, _scope, group) => {
    if (group.from !== groupFrom) resource = childOf(group, RESOURCE_GROUP.resource);
    groupFrom = group.from;
    if (isErased(record, resource)) erased.add(record.from);
  });
  return erased.size > 0 ? (regroup(batch, ({ from }) => erased.has(from)).get(false) ?? emptied(batch)) : batch;
}

/**
 * What is left of a batch, without the other records of each trace that has lost some. As a rule the ledger names a
 * subject's traces, but it may never have seen a batch that was set aside.
 */
export function withWholeTraces(batch: QueuedBatch, rest: QueuedBatch): QueuedBatch {
  if (rest === batch) return batch;
  const lost = new Map<string, number>();
  const count = ({ signal, bytes }: QueuedBatch, step: number): void =>
    forEachRecord(bytes, (record) => {
      const id = traceIdOf(signal, record);
      if (/[^0]/.test(id)) lost.set(id, (lost.get(id) ?? 0) + step);
    });
  count(batch, 1);
  count(rest, -1);
  return without(rest, (record) => (lost.get(traceIdOf(rest.signal, record)) ?? 0) > 0);
}

/** The processors copy the general conventions' keys to the canonical ones on agent telemetry only. */
const SUBJECT_KEYS = (
  [
    ['users', ATTR.user],
    ['users', ATTR_ENDUSER_ID],
    ['sessions', ATTR.session],
    ['sessions', ATTR_SESSION_ID],
  ] as const
).map(([kind, key]) => ({ kind, key: Buffer.from(key) }));

/** The users and sessions that were erased, in memory alone, for the batches that consumers still hold. */
export class ErasedSubjects {
  /** By id, the last position that its erasure applies to. Later telemetry of the same subject is kept. */
  private readonly through = { users: new Map<string, number>(), sessions: new Map<string, number>() };

  add(subjects: Subjects, position: number): void {
    for (const kind of ['users', 'sessions'] as const) {
      const added = (subjects[kind] ?? []).map((id) => [toName(id), position] as const);
      this.through[kind] = new Map([...[...this.through[kind]].slice(-MAX_REMEMBERED), ...added]);
    }
  }

  /** Takes out the records that name a subject, or whose resource does. The same object when there is none. */
  removeFrom(batch: QueuedBatch): QueuedBatch {
    if (batch.signal === 'metrics') return batch;
    const keys = SUBJECT_KEYS.filter(({ kind, key }) => this.through[kind].size > 0 && batch.bytes.includes(key));
    if (keys.length === 0) return batch;
    const namesOne = (holder: Fields | undefined, tag: number): boolean => {
      for (const fields = holder?.inner(); fields?.next(); ) {
        const name = fields.tag === tag ? childOf(fields, KEY_VALUE.key) : undefined;
        const found = name && keys.find(({ key }) => key.equals(name.bytes.subarray(name.start, name.end)));
        const value = found && childOf(fields, KEY_VALUE.value);
        if (!found || !value) continue;
        const id = toName(String(readValue(value.bytes, value.start, value.end) ?? ''));
        if (batch.position <= (this.through[found.kind].get(id) ?? 0)) return true;
      }
      return false;
    };
    const attributes = batch.signal === 'logs' ? LOG_RECORD.attributes : SPAN.attributes;
    return without(
      batch,
      (record, resource) => namesOne(record, attributes) || namesOne(resource, RESOURCE.attributes),
    );
  }
}

/** The traces that may no longer be in the queue. */
export class ErasedTraces {
  private constructor(
    private readonly path: string,
    private ids: Set<string>,
  ) {}

  static async open(directory: string): Promise<ErasedTraces> {
    const path = join(directory, 'erased-traces.txt');
    return new ErasedTraces(path, new Set((await readIfPresent(path))?.match(TRACE_ID)));
  }

  add(traceIds: readonly string[]): void {
    const added = traceIds.flatMap((id) => id.toLowerCase().match(TRACE_ID) ?? []);
    this.ids = new Set([...[...this.ids].slice(-MAX_REMEMBERED), ...added]);
  }

  save(): Promise<void> {
    return replaceFile(this.path, Buffer.from([...this.ids, ''].join('\n')));
  }

  /** The same object when the batch has no record of an erased trace. */
  removeFrom<Batch extends SafeBatch>(batch: Batch): Batch {
    if (this.ids.size === 0 || batch.signal === 'metrics') return batch;
    return without(batch, (record, resource) => {
      const id = traceIdOf(batch.signal, record);
      const hasStandIn = batch.signal === 'logs' && (!/[^0]/.test(id) || spansTraces(record));
      return this.ids.has(hasStandIn ? standInTraceId(record, resource) : id);
    });
  }
}
