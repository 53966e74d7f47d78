// Where an exporter gets its batches: the whole queue in order, unless a sampler stands in between.
import type { QueuedBatch } from '../otlp/batch.js';
import type { Consumer, Queue } from '../queue/types.js';

/** An exporter waits this long for a request to fill. After a quiet spell the first batch goes at once. */
const LINGER_MS = 50;

export interface Delivery {
  readonly batches: readonly QueuedBatch[];
  /** Since when the oldest of them has been there to send. */
  readonly pendingSince: number;
  /** Says that they are handled for good. Until then they come again after a restart. */
  done(): void;
}

export interface Source {
  /** Waits for about `maxBytes` at most. Undefined once `stopped` has aborted, or `draining` has and nothing is left. */
  next(maxBytes: number, draining: AbortSignal, stopped: AbortSignal): Promise<Delivery | undefined>;
  /** Waits a moment for about so many bytes to be there. */
  gather(bytes: number, draining: AbortSignal): Promise<void>;
  /** About how much of the queue lies from the oldest batch that is there to send on. */
  backlogBytes(): number;
  /** After the last delivery has ended. */
  close(): Promise<void>;
}

/** Deliveries may end in any order. The cursor stays before the oldest that is not done. */
export function wholeQueue(queue: Queue, consumer: Consumer): Source {
  /** The position before the first batch of each delivery, in the order of the queue. */
  const unfinished = new Set<number>();
  let readThrough = consumer.cursor();

  const next: Source['next'] = async (maxBytes, draining, stopped) => {
    const after = readThrough;
    const signal = after < queue.head() ? stopped : draining;
    const batches = await consumer.read(after, { maxBytes, signal });
    const [first, last] = [batches[0], batches.at(-1)];
    if (first === undefined || last === undefined)
      return signal === draining && after < queue.head() ? next(maxBytes, draining, stopped) : undefined;
    readThrough = last.position;
    unfinished.add(after);
    return {
      batches,
      pendingSince: first.receivedAt,
      done() {
        unfinished.delete(after);
        const [oldest = readThrough] = unfinished;
        consumer.release(oldest);
      },
    };
  };

  return {
    next,
    gather: (bytes, draining) => consumer.gather(readThrough, bytes, LINGER_MS, draining),
    backlogBytes: () => consumer.backlogBytes(),
    close: async () => {},
  };
}
