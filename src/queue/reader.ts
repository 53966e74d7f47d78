import { setTimeout as sleep } from 'node:timers/promises';
import { gapThrough, type QueuedBatch } from '../otlp/batch.js';
import { MAX_HELD_BYTES, RecentBatches, takeBytes } from './recent.js';
import type { Segments } from './segments.js';
import type { QueueTelemetry } from './telemetry.js';
import type { ReadOptions } from './types.js';

const DEFAULT_READ_BYTES = 4 * 1024 * 1024;
const RETRY_READ_MS = 1000;

/** Serves the consumers' reads, from memory where it can, and wakes those that wait. */
export function createReader(segments: Segments, telemetry: QueueTelemetry, now: () => number, closing: AbortSignal) {
  let head = segments.highestPosition();
  const recent = new RecentBatches(head);
  /** The function that wakes each reader that waits, and what it waits for. */
  const sleepers = new Map<() => void, () => boolean>();

  closing.addEventListener('abort', () => {
    for (const wake of sleepers.keys()) wake();
  });

  function waitUntil(isReady: () => boolean, signal: AbortSignal | undefined, ms?: number): Promise<void> {
    return new Promise((resolve) => {
      if (closing.aborted || signal?.aborted || isReady()) return resolve();
      const timer = ms === undefined ? undefined : setTimeout(wake, ms);
      function wake(): void {
        clearTimeout(timer);
        sleepers.delete(wake);
        signal?.removeEventListener('abort', wake);
        resolve();
      }
      sleepers.set(wake, isReady);
      signal?.addEventListener('abort', wake);
    });
  }

  async function readFiles(after: number, maxBytes: number): Promise<QueuedBatch[]> {
    const through = head;
    const batches = takeBytes(await segments.read(after, maxBytes), 0, maxBytes);
    return batches.length > 0 ? batches : [gapThrough(through, now())];
  }

  return {
    head: (): number => head,
    forgetAll: (): void => recent.forgetThrough(head),

    /** Frees the batches that every consumer has read. A consumer whose backlog exceeds the memory does not count. */
    forgetRead(positions: Iterable<number>): void {
      const near = [...positions].filter((position) => segments.bytesAfter(position) <= MAX_HELD_BYTES);
      if (near.length > 0) recent.forgetThrough(Math.min(...near));
    },

    publish(group: readonly QueuedBatch[]): void {
      head = group.at(-1)?.position ?? head;
      recent.add(group);
      for (const [wake, isReady] of sleepers) if (isReady()) wake();
    },

    gather: (after: number, bytes: number, ms: number, signal: AbortSignal): Promise<void> =>
      waitUntil(() => segments.bytesAfter(after) >= bytes, signal, ms),

    async read(after: number, { maxBytes = DEFAULT_READ_BYTES, signal }: ReadOptions = {}): Promise<QueuedBatch[]> {
      while (!closing.aborted && !signal?.aborted) {
        try {
          if (after < head) return recent.read(after, maxBytes) ?? (await readFiles(after, maxBytes));
          await waitUntil(() => after < head, signal);
        } catch (error) {
          telemetry.failed('read a file', error);
          await sleep(RETRY_READ_MS);
        }
      }
      return [];
    },
  };
}
