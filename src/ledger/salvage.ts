// Gets past a trace that no commit can take, which would otherwise hold up the ledger and, in time, fill the queue.
import { Counter } from 'prom-client';
import type { Observability } from '../observability.js';
import { type QueuedBatch, queuedAt } from '../otlp/batch.js';
import { regroup, traceIdOf } from '../otlp/regroup.js';
import { emptied } from '../queue/erased.js';
import type { Ledger } from './ledger.js';

/** SQLite's codes and PostgreSQL's classes for a value or a row that is refused. */
const REFUSED_VALUE = /^SQLITE_(?:CONSTRAINT|TOOBIG|MISMATCH)|^(?:22|23|54)\w{3}$/;
/** When so many traces fail and none succeeds, the ledger is at fault, and the queue should keep the rest. */
const MAX_SKIPPED_IN_A_ROW = 100;

/** A full disk or a lost connection passes, so only these are never waited out. */
const wouldRecur = (error: unknown): boolean =>
  error instanceof TypeError ||
  error instanceof RangeError ||
  REFUSED_VALUE.test(String((error as NodeJS.ErrnoException).code));

const byTrace = (batch: QueuedBatch): QueuedBatch[] =>
  batch.signal === 'metrics'
    ? []
    : [...regroup(batch, (record) => traceIdOf(batch.signal, record) || record.from).values()];

/** Gives the function that commits the batches behind position `after`, without the traces that cannot be recorded. */
export function createSalvagingCommit(ledger: Ledger, source: string, { log, registry }: Observability) {
  const skipped = new Counter({
    name: 'agentcol_ledger_skipped_records_total',
    help: 'Spans and log records that the ledger left out because no commit could take their trace.',
    registers: [registry],
  });
  let recorded = 0;
  let skippedInARow = 0;

  async function commit(batches: readonly QueuedBatch[]): Promise<void> {
    const changes = await ledger.commit(source, batches);
    if (changes.length > 0) {
      recorded++;
      skippedInARow = 0;
    }
  }

  /** Gives the parts that fail even alone. */
  async function commitInHalves(parts: readonly QueuedBatch[]): Promise<readonly QueuedBatch[]> {
    try {
      await commit(parts);
      return [];
    } catch (error) {
      if (!wouldRecur(error)) throw error;
      if (parts.length <= 1) return parts;
      const middle = Math.ceil(parts.length / 2);
      return (await commitInHalves(parts.slice(0, middle))).concat(await commitInHalves(parts.slice(middle)));
    }
  }

  return async (batches: readonly QueuedBatch[], after: number): Promise<void> => {
    try {
      return await commit(batches);
    } catch (error) {
      if (!wouldRecur(error)) throw error;
      // If even this fails, no trace is to blame.
      await commit([]);
      // The cursor moves last. After a crash in between, what was committed is taken for a resend.
      const recordedBefore = recorded;
      const failed = await commitInHalves(
        batches.flatMap((batch) => byTrace(queuedAt(batch, after, batch.receivedAt))),
      );
      const inARow = recorded > recordedBefore ? 0 : skippedInARow + failed.length;
      if (inARow > MAX_SKIPPED_IN_A_ROW) throw error;
      await commit(batches.slice(-1).map(emptied));
      skippedInARow = inARow;
      const records = failed.reduce((sum, part) => sum + part.records, 0);
      skipped.inc(records);
      if (records > 0) log.error({ err: error, records }, 'the ledger cannot record some traces, and leaves them out');
    }
  };
}
