// Reads the records of kept traces back from the queue, for the exporter to send.
import type { Delivery } from '../exporters/source.js';
import type { QueuedBatch, Signal } from '../otlp/batch.js';
import { createInTurn } from '../queue/in-turn.js';
import type { Context } from './context.js';
import { only } from './survey.js';
import { oldestRanges, type RangeRow, removeDelivered } from './tables.js';

const ROWS_AT_ONCE = 2000;
/** Under light traffic ranges are tiny, and a delivery joins up to this many. */
const RANGES_AT_ONCE = 64;
/** The queue knows the size of a range to within this. */
const SIZE_MARGIN_BYTES = 64 * 1024;

/** The rows of one range. */
interface Range {
  readonly row: RangeRow;
  readonly ids: Set<string>;
}

const rangeKey = ({ after_position, last_position }: RangeRow): string => `${after_position} ${last_position}`;

export function createKeptReader(context: Context, signals: readonly Signal[]) {
  const { queue, consumer } = context;
  const { database } = context.ledger;
  const inTurn = createInTurn();
  /** What was handed out, until its rows are deleted, and those of it that are delivered. */
  const taken = new Set<Range>();
  const delivered = new Set<Range>();

  async function removeRows(): Promise<void> {
    const ranges = [...delivered];
    if (ranges.length === 0) return;
    await database.transaction(async (sql) => {
      for (const { row, ids } of ranges) await removeDelivered(sql, context, row, [...ids]);
    });
    for (const range of ranges) for (const set of [taken, delivered]) set.delete(range);
  }

  async function nextRanges(): Promise<Range[]> {
    const takenRows = new Set([...taken].flatMap(({ row, ids }) => [...ids].map((id) => `${rangeKey(row)} ${id}`)));
    const ranges = new Map<string, Range>();
    for (const row of await oldestRanges(database, context, true, takenRows.size + ROWS_AT_ONCE)) {
      const key = rangeKey(row);
      if (takenRows.has(`${key} ${row.trace_id}`)) continue;
      const range = ranges.get(key) ?? { row, ids: new Set() };
      ranges.set(key, range);
      range.ids.add(row.trace_id);
    }
    return [...ranges.values()].slice(0, RANGES_AT_ONCE);
  }

  /** Undefined when it was stopped. Erasure and `drop_oldest` may have taken any part of the range. */
  async function read({ row, ids }: Range, signal: AbortSignal): Promise<QueuedBatch[] | undefined> {
    const found: QueuedBatch[] = [];
    const bytes = consumer.backlogBytes(row.after_position) - consumer.backlogBytes(row.last_position);
    for (let after = row.after_position; after < Math.min(row.last_position, queue.head()); ) {
      const batches = await consumer.read(after, { maxBytes: bytes + SIZE_MARGIN_BYTES, signal });
      if (batches.length === 0) return undefined;
      for (const batch of batches) {
        after = batch.position;
        if (after <= row.last_position && signals.includes(batch.signal)) found.push(only(batch, ids));
      }
    }
    return found.filter(({ records }) => records > 0);
  }

  async function take(maxBytes: number, signal: AbortSignal): Promise<Delivery | undefined> {
    await removeRows();
    const waiting = await nextRanges();
    if (waiting[0] === undefined) return undefined;
    // A decision that a power cut undid could leave a part of a trace in the backend.
    await database.sync();
    const ranges: Range[] = [];
    let batches: QueuedBatch[] = [];
    for (const range of waiting) {
      const found = await read(range, signal);
      if (found === undefined) return undefined;
      ranges.push(range);
      batches = batches.concat(found);
      if (batches.reduce((size, { bytes }) => size + bytes.length, 0) >= maxBytes) break;
    }
    for (const range of ranges) taken.add(range);
    return {
      batches,
      pendingSince: waiting[0].row.since,
      done() {
        for (const range of ranges) delivered.add(range);
      },
    };
  }

  return {
    /** Undefined when nothing is kept and unsent. */
    take: (maxBytes: number, signal: AbortSignal) => inTurn(() => take(maxBytes, signal)),
    forgetDelivered: (): Promise<void> => inTurn(removeRows),
  };
}
