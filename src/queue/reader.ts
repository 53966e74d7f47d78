import { setTimeout as sleep } from 'node:timers/promises';
import type { QueuedBatch } from '../otlp/batch.js';
import { Recent, takeBytes } from './recent.js';
import type { QueueReports } from './reports.js';
import type { Segments } from './segments.js';
import type { ReadOptions } from './types.js';

const DEFAULT_READ_BYTES = 4 * 1024 * 1024;
const RETRY_READ_MS = 1000;

/** Stands for batches that were erased, damaged or dropped, so that a cursor can pass them. */
const gapThrough = (position: number, receivedAt: number): QueuedBatch => ({
  stage: 'safe',
  signal: 'traces',
  bytes: Buffer.alloc(0),
  records: 0,
  hasContent: false,
  position,
  receivedAt,
});

/** Serves the consumers' reads, from memory where it can, and wakes those that wait. */
export function createReader(segments: Segments, reports: QueueReports, now: () => number, closing: AbortSignal) {
  let head = segments.highestPosition();
  const recent = new Recent(head);
  const sleepers = new Set<() => void>();

  function wakeAll(): void {
    for (const wake of sleepers) wake();
  }
  closing.addEventListener('abort', wakeAll);

  function nextWrite(signal: AbortSignal | undefined): Promise<void> {
    return new Promise((resolve) => {
      function wake(): void {
        sleepers.delete(wake);
        signal?.removeEventListener('abort', wake);
        resolve();
      }
      sleepers.add(wake);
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
    forgetThrough: (position: number): void => recent.forgetThrough(position),

    publish(group: readonly QueuedBatch[]): void {
      head = group.at(-1)?.position ?? head;
      recent.add(group);
      wakeAll();
    },

    async read(after: number, { maxBytes = DEFAULT_READ_BYTES, signal }: ReadOptions = {}): Promise<QueuedBatch[]> {
      while (!closing.aborted && !signal?.aborted) {
        try {
          if (after < head) return recent.read(after, maxBytes) ?? (await readFiles(after, maxBytes));
          await nextWrite(signal);
        } catch (error) {
          reports.failed('read a file', error);
          await sleep(RETRY_READ_MS);
        }
      }
      return [];
    },
  };
}
