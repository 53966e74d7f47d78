// Writes the batches that arrive together with one write and one fsync.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { type QueuedBatch, queuedAt, type SafeBatch } from '../otlp/batch.js';
import { Refusal } from '../otlp/refusal.js';
import type { Cursors } from './cursors.js';
import type { ErasedTraces } from './erased.js';
import { errorCode, isDiskFull } from './files.js';
import { takeBytes } from './recent.js';
import { storedSize } from './record.js';
import type { Segments } from './segments.js';
import type { Space } from './space.js';
import type { QueueTelemetry } from './telemetry.js';

interface Waiting {
  readonly bytes: Buffer;
  readonly batch: SafeBatch;
  readonly resolve: (position: number) => void;
  readonly reject: (refusal: Refusal) => void;
}

export interface AppenderParts {
  readonly segments: Segments;
  readonly cursors: Cursors;
  readonly erased: ErasedTraces;
  readonly space: Space;
  readonly telemetry: QueueTelemetry;
  readonly now: () => number;
  /** Called with each group once it is on disk, before its senders are answered. */
  readonly onWritten: (group: readonly QueuedBatch[]) => void;
}

const describeFailure = (error: unknown): string =>
  isDiskFull(error)
    ? 'the disk that holds the data directory is full'
    : `the queue cannot be written (${errorCode(error) ?? 'unknown error'})`;

export function createAppender(firstPosition: number, maxGroupBytes: number, parts: AppenderParts) {
  const { segments, cursors, erased, space, telemetry, now, onWritten } = parts;
  const waiting: Waiting[] = [];
  let lastPosition = firstPosition - 1;
  let flushing: Promise<void> | undefined;
  let problem: string | undefined;
  let refusedBytes = 0;

  function setProblem(next: string | undefined): void {
    if (next !== problem) telemetry.problem(next);
    problem = next;
  }

  function assignPosition(batch: SafeBatch, receivedAt: number): QueuedBatch {
    return queuedAt(erased.removeFrom(batch), ++lastPosition, receivedAt);
  }

  async function makeRoom(bytes: number): Promise<void> {
    const shortage = space.shortage(bytes) && (await space.freeSpace(bytes));
    if (shortage !== undefined) throw new Refusal('unavailable', shortage);
  }

  async function write(group: readonly Waiting[], bytes: number): Promise<void> {
    await makeRoom(bytes);
    if (!cursors.namesSaved) await cursors.save();
    // No `await` between here and the append: an erasure either filters the batch now, or finds it in its file.
    const receivedAt = now();
    const batches = group.map(({ batch }) => assignPosition(batch, receivedAt));
    await segments.append(batches);
    onWritten(batches);
    for (const [at, { position }] of batches.entries()) group[at]?.resolve(position);
  }

  async function flush(): Promise<void> {
    while (waiting.length > 0) {
      // The other requests of this turn of the event loop join the group.
      await nextTurn();
      const group = waiting.splice(0, takeBytes(waiting, 0, maxGroupBytes).length);
      const bytes = group.reduce((sum, entry) => sum + storedSize(entry), 0);
      try {
        await write(group, bytes);
        setProblem(undefined);
      } catch (cause) {
        const refusal =
          cause instanceof Refusal ? cause : new Refusal('unavailable', describeFailure(cause), { cause });
        refusedBytes = bytes;
        setProblem(refusal.message);
        for (const { reject } of group) reject(refusal);
      }
    }
    flushing = undefined;
  }

  return {
    append(batch: SafeBatch): Promise<number> {
      return new Promise((resolve, reject) => {
        waiting.push({ bytes: batch.bytes, batch, resolve, reject });
        flushing ??= flush();
      });
    },
    makeRoom,
    lastPosition: (): number => lastPosition,
    problem: (): string | undefined => problem,
    idle: (): Promise<void> | undefined => flushing,

    /** A collector that is not ready gets no traffic, so it has to find out by itself that it could take some. */
    async recover(): Promise<void> {
      if (problem === undefined || (await space.freeSpace(refusedBytes)) !== undefined) return;
      await space.probe();
      setProblem(undefined);
    },
  };
}
