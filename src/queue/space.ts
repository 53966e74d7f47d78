// Decides whether an append fits, and frees what may go.
import { rm, statfs } from 'node:fs/promises';
import { join } from 'node:path';
import type { Cursors } from './cursors.js';
import { UNFINISHED_SUFFIX, writeDurably } from './files.js';
import { createInTurn } from './in-turn.js';
import type { Segments } from './segments.js';
import type { QueueTelemetry } from './telemetry.js';
import type { QueueSettings } from './types.js';

/** The queue leaves this much of the disk alone: the ledger must be able to commit, or nothing is ever released. */
const MAX_RESERVE_BYTES = 128 * 1024 * 1024;
const RESERVE_SHARE = 1 / 4;
/** The ledger grows along with the queue, so the queue takes only this much of the rest before it looks again. */
const SHARE_OF_SPARE = 1 / 4;
const PROBE_BYTES = 64 * 1024;

export interface SpaceParts {
  readonly directory: string;
  readonly segments: Segments;
  readonly cursors: Cursors;
  readonly telemetry: QueueTelemetry;
}

export function createSpace({ maxBytes, consumers }: QueueSettings, parts: SpaceParts) {
  const { directory, segments, cursors, telemetry } = parts;
  const inTurn = createInTurn();
  /** How large the queue could grow when the disk was last looked at. */
  let diskAllows = Number.POSITIVE_INFINITY;

  async function measureDisk(): Promise<void> {
    const queued = segments.bytes();
    const { bavail, blocks, bsize } = await statfs(directory);
    // Some network and virtual file systems report no size.
    if (blocks === 0) return;
    const spare = bavail * bsize - Math.min(MAX_RESERVE_BYTES, blocks * bsize * RESERVE_SHARE);
    diskAllows = queued + spare * SHARE_OF_SPARE;
  }

  /** Why `bytes` more do not fit, if they do not. */
  function shortage(bytes: number): string | undefined {
    const needed = segments.bytes() + bytes;
    if (needed <= Math.min(maxBytes, diskAllows)) return undefined;
    if (needed <= maxBytes) return 'the disk that holds the data directory is full';
    const slowest = consumers
      .filter(({ onFull }) => onFull === 'refuse')
      .sort((left, right) => cursors.of(left.name) - cursors.of(right.name))[0];
    return `the queue is full${slowest ? `, waiting for ${slowest.name}` : ''}`;
  }

  /** Gives up the oldest file, if all who still need it allow that. */
  async function dropOldest(): Promise<boolean> {
    const [oldest] = segments.all;
    if (oldest === undefined) return false;
    await oldest.inspect();
    const last = oldest.last ?? 0;
    const waiting = consumers.filter(({ name }) => cursors.of(name) < last);
    if (waiting.some(({ onFull }) => onFull === 'refuse')) return false;
    for (const { name } of waiting) {
      const lost = await oldest.read(cursors.of(name), oldest.size);
      telemetry.dropped(
        name,
        lost.reduce((sum, batch) => sum + batch.records, 0),
      );
      cursors.advance(name, last);
    }
    await segments.removeThrough(cursors.lowest());
    return segments.all[0] !== oldest;
  }

  return {
    shortage,

    /** Deletes what every consumer has released. */
    reclaim: (): Promise<void> =>
      inTurn(async () => {
        await segments.removeThrough(cursors.lowest());
        await measureDisk();
      }),

    /** Frees all that is allowed for `bytes` more, and returns the shortage that remains. */
    freeSpace: (bytes: number): Promise<string | undefined> =>
      inTurn(async () => {
        await segments.removeThrough(cursors.lowest());
        do await measureDisk();
        while (shortage(bytes) !== undefined && (await dropOldest()));
        return shortage(bytes);
      }),

    /** Rejects unless the disk takes a write. */
    async probe(): Promise<void> {
      const path = join(directory, `probe${UNFINISHED_SUFFIX}`);
      await writeDurably(path, Buffer.alloc(PROBE_BYTES), 'w').finally(() => rm(path, { force: true }));
    },
  };
}

export type Space = ReturnType<typeof createSpace>;
