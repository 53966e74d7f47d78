import type { CaptureMode } from '../conventions.js';
import type { Observability } from '../observability.js';
import type { QueuedBatch, SafeBatch } from '../otlp/batch.js';

export type Narrow = (batch: SafeBatch, mode: CaptureMode) => SafeBatch;

export interface Subjects {
  readonly users?: readonly string[];
  readonly sessions?: readonly string[];
}

export interface ConsumerSettings {
  readonly name: string;
  /** Whether a full queue waits for this consumer, refusing new data, or takes its oldest backlog away. */
  readonly onFull: 'refuse' | 'drop_oldest';
}

export interface QueueSettings {
  /** The data directory. The queue makes it, locks it, and keeps its files in `queue/` below it. */
  readonly directory: string;
  readonly maxBytes: number;
  readonly contentRetentionMs: number;
  /** A name that is new starts at the end of the queue; one that is gone no longer holds anything back. */
  readonly consumers: readonly ConsumerSettings[];
}

export interface QueueDependencies extends Observability {
  readonly narrow: Narrow;
  readonly now?: () => number;
}

export interface ReadOptions {
  /** A read stops before the batch that would exceed this, but gives at least one. */
  readonly maxBytes?: number;
  readonly signal?: AbortSignal;
  /** A death of the process counts against the batches until the next read, not only for this turn of the event loop. */
  readonly worksUntilNextRead?: boolean;
}

export interface Consumer {
  /** Tells this queue from any other, whose positions mean something else. It survives a restart. */
  readonly queueId: string;
  /**
   * The next batches past the position `after`, in order, waiting until there is one. Empty only when `signal` has
   * aborted or the queue has closed. Positions have gaps and need 53 bits. What was erased or damaged may come as a
   * batch without records, so that a cursor always reaches the queue's head.
   */
  read(after: number, options?: ReadOptions): Promise<QueuedBatch[]>;
  /**
   * Waits until about `bytes` lie past the position `after`, for at most `ms` or until `signal` aborts. A reader that
   * pauses in this way never lets a heavy load pile up in memory.
   */
  gather(after: number, bytes: number, ms: number, signal: AbortSignal): Promise<void>;
  /** Says that everything up to and including `position` is handled for good and may leave the disk. */
  release(position: number): void;
  /** The last position released, which survives a restart but may lag by a second after a crash. */
  cursor(): number;
  /** About how much of the queue lies past the cursor, or past the position `after`. */
  backlogBytes(after?: number): number;
  /** A batch that was read earlier, less what has expired, been erased or been dropped since. */
  refresh(batch: QueuedBatch): QueuedBatch;
}

export interface QueueHealth {
  /** Why the queue refuses data, while it does. It clears without traffic. */
  readonly problem: string | undefined;
  readonly bytes: number;
  readonly maxBytes: number;
}

export interface Queue {
  /** Resolves with the batch's position once it is on disk. Rejects with a `Refusal`. The bytes are not copied. */
  append(batch: SafeBatch): Promise<number>;
  /** Appends the batches of one request, if there is room for all. Other requests take turns with them. */
  appendAll(batches: readonly SafeBatch[]): Promise<number>;
  /** One of those named in the settings. */
  consumer(name: string): Consumer;
  /** The position of the newest batch on disk. */
  head(): number;
  /** The position up to which every consumer has released. */
  released(): number;
  /**
   * Takes the spans and log records of these traces (hex ids) out of every file, and keeps late ones out. Other records
   * go if they or their resource name one of the `subjects`.
   */
  erase(traceIds: readonly string[], subjects?: Subjects): Promise<void>;
  /** Saves the cursors, deletes what is delivered and expires content. The queue does so every second by itself. */
  sweep(): Promise<void>;
  /** Resolves once the consumers have retried what the last start died on, or after a few seconds. */
  suspectsTried(): Promise<void>;
  health(): QueueHealth;
  /** Finishes the appends under way, ends all reads, saves the cursors and unlocks the directory. */
  close(): Promise<void>;
}
