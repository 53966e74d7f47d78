// Takes expired content and erased traces out of the files, and out of the batches that consumers still hold.
import { type QueuedBatch, queuedAt } from '../otlp/batch.js';
import { ErasedSubjects, type ErasedTraces, emptied, withWholeTraces } from './erased.js';
import type { Segments } from './segments.js';
import type { SetAside } from './set-aside.js';
import type { QueueTelemetry } from './telemetry.js';
import type { Narrow, Subjects } from './types.js';

/** A file is rewritten this long after its first content expired, so that one rewrite serves many batches. */
const MAX_GRACE_MS = 120_000;
const GRACE_SHARE = 1 / 4;

export interface RetentionParts {
  readonly segments: Segments;
  readonly erased: ErasedTraces;
  readonly setAside: SetAside;
  readonly narrow: Narrow;
  readonly now: () => number;
  readonly telemetry: QueueTelemetry;
  readonly closing: AbortSignal;
}

export function createRetention(retentionMs: number, parts: RetentionParts) {
  const { segments, erased, setAside, narrow, now, telemetry, closing } = parts;
  const graceMs = Math.min(retentionMs * GRACE_SHARE, MAX_GRACE_MS);
  /** Later batches lost their erased traces as they were appended. */
  let erasedThrough = 0;
  const erasedSubjects = new ErasedSubjects();

  function withoutExpired(batch: QueuedBatch): QueuedBatch {
    if (!batch.hasContent || batch.receivedAt + retentionMs > now()) return batch;
    try {
      return queuedAt(narrow(batch, 'NO_CONTENT'), batch.position, batch.receivedAt);
    } catch (error) {
      telemetry.expiryFailed(batch.records, error);
      return emptied(batch);
    }
  }

  const withoutErased = (batch: QueuedBatch): QueuedBatch => erasedSubjects.removeFrom(erased.removeFrom(batch));

  /** The same object when nothing had to go. */
  function refresh(batch: QueuedBatch): QueuedBatch {
    if (batch.position > erasedThrough) return withoutExpired(batch);
    return withoutExpired(withoutErased(batch));
  }

  async function expire(): Promise<void> {
    await setAside
      .expire(now() - retentionMs, withoutExpired)
      .catch((error) => telemetry.failed('expire content', error));
    for (const segment of segments.all) {
      if (closing.aborted) return;
      try {
        if (segment.oldestContentAt === undefined) await segment.inspect();
        if ((segment.oldestContentAt ?? 0) + retentionMs + graceMs <= now()) await segment.rewrite(refresh);
      } catch (error) {
        telemetry.failed('expire content', error);
      }
    }
  }

  /** `through` is the last position that has been given out. */
  async function erase(traceIds: readonly string[], subjects: Subjects, through: number): Promise<void> {
    erased.add(traceIds);
    erasedThrough = through;
    erasedSubjects.add(subjects, through);
    for (const segment of segments.all) {
      closing.throwIfAborted();
      await segment.rewrite(refresh);
    }
    await setAside.rewrite((batch) => withWholeTraces(batch, withoutErased(batch)));
  }

  return { refresh, expire, erase };
}
