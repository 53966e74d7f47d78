// How much of the queue one commit takes. Each has a fixed cost, but one that is small stays in the processor's cache
// and leaves the garbage collector little to copy.
import type { RunChange } from '../actions/change.js';
import type { QueuedBatch } from '../otlp/batch.js';
import { MIN_CACHED_REPORTS } from './dossiers.js';
import type { Database } from './sql.js';

/** PostgreSQL's commits wait for the network and the disk. */
const RECORDS: Record<Database['dialect'], number> = { sqlite: 2600, postgres: 5000 };
/** A commit with content waits for the disk, and must take in what arrives meanwhile. */
const MAX_COMMIT_BYTES = 10 << 20;
/** While the size of the records is not known. */
export const FIRST_COMMIT_BYTES = 1 << 20;

export const sizeOf = (batches: readonly QueuedBatch[]): number =>
  batches.reduce((size, { bytes }) => size + bytes.length, 0);

/** The bytes for the commit after the one that took these batches and made these changes. */
export function nextCommitBytes(
  dialect: Database['dialect'],
  batches: readonly QueuedBatch[],
  changes: readonly RunChange[],
): number {
  const records = batches.reduce((count, batch) => count + batch.records, 0);
  // A run is assembled whole whenever it is added to, so a commit should add as much as the long ones already hold.
  const long = changes.filter(({ actions }) => actions.length >= MIN_CACHED_REPORTS);
  const wanted = long.reduce((count, { actions }) => count + actions.length, RECORDS[dialect]);
  return records === 0 ? FIRST_COMMIT_BYTES : Math.min(MAX_COMMIT_BYTES, (wanted * sizeOf(batches)) / records);
}
