import { join } from 'node:path';
import { ATTR } from '../conventions.js';
import type { SafeBatch } from '../otlp/batch.js';
import { LOG_RECORD, RESOURCE, RESOURCE_GROUP, SPAN } from '../otlp/fields.js';
import { forEachRecord, regroup, traceIdOf } from '../otlp/regroup.js';
import { standInTraceId } from '../otlp/stand-in.js';
import { readMap } from '../otlp/values.js';
import { childOf, type Fields } from '../otlp/wire.js';
import { readIfPresent, replaceFile } from './files.js';
import type { Subject } from './types.js';

/** How many earlier erasures are remembered besides the latest, to keep their late spans out. */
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

/** Takes out the records that name the subject, or whose resource does. The ledger knows only those of agents. */
export function withoutSubject<Batch extends SafeBatch>(batch: Batch, subject: Subject): Batch {
  const [key, id] = 'user' in subject ? [ATTR.user, subject.user] : [ATTR.session, subject.session];
  // An id that was sent as a number does not stand in the bytes as text.
  const mayName = batch.bytes.includes(Number.isNaN(Number(id)) ? id : key);
  if (batch.signal === 'metrics' || !mayName) return batch;
  const attributes = batch.signal === 'logs' ? LOG_RECORD.attributes : SPAN.attributes;
  const names = (holder: Fields | undefined, tag: number): boolean =>
    holder !== undefined && String(readMap(holder.inner(), tag)[key] ?? '') === id;
  return without(batch, (record, resource) => names(record, attributes) || names(resource, RESOURCE.attributes));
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
      return this.ids.has(batch.signal === 'logs' && !/[^0]/.test(id) ? standInTraceId(record, resource) : id);
    });
  }
}
