import { join } from 'node:path';
import { ATTR } from '../conventions.js';
import type { SafeBatch } from '../otlp/batch.js';
import { LOG_RECORD } from '../otlp/fields.js';
import { forEachRecord, regroup, traceIdOf } from '../otlp/regroup.js';
import { readMap } from '../otlp/values.js';
import type { Fields } from '../otlp/wire.js';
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
function without<Batch extends SafeBatch>(batch: Batch, isErased: (record: Fields) => boolean): Batch {
  let found = false;
  forEachRecord(batch.bytes, (record) => {
    found ||= isErased(record);
  });
  return found ? (regroup(batch, isErased).get(false) ?? emptied(batch)) : batch;
}

/** Takes out the log records that name the subject and have no trace to be found by. */
export function withoutSubject<Batch extends SafeBatch>(batch: Batch, subject: Subject): Batch {
  const [key, id] = 'user' in subject ? [ATTR.user, subject.user] : [ATTR.session, subject.session];
  if (batch.signal !== 'logs') return batch;
  return without(batch, (record) => {
    if (/[^0]/.test(traceIdOf('logs', record))) return false;
    return String(readMap(record.inner(), LOG_RECORD.attributes)[key] ?? '') === id;
  });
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
    return without(batch, (record) => this.ids.has(traceIdOf(batch.signal, record)));
  }
}
