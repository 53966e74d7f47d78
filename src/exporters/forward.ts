import { setMaxListeners } from 'node:events';
import type { DeliverySettings } from '../config/delivery.js';
import { describeError } from '../observability.js';
import { type QueuedBatch, queuedAt, type Signal } from '../otlp/batch.js';
import type { Narrow, Queue } from '../queue/types.js';
import type { Destination, Exporter } from './destination.js';
import { createSender } from './sender.js';
import type { ExporterTelemetry } from './telemetry.js';

/** Batches are joined up to this size, where a request's fixed cost no longer shows. */
const TARGET_REQUEST_BYTES = 1024 * 1024;
/** An exporter waits this long for a request to fill. After a quiet spell the first batch goes at once. */
const LINGER_MS = 50;
/** Behind refused requests an exporter reads this far ahead, to learn whether the backend takes other batches. */
const MAX_UNFINISHED_BYTES = 32 * 1024 * 1024;
/** What a delivery costs in objects, besides its bytes. */
const DELIVERY_OVERHEAD_BYTES = 4096;

/** The batches of one read from the queue, while they are being sent. */
interface Delivery {
  /** The position before its first batch. */
  readonly after: number;
  readonly receivedAt: number;
}

export interface ForwardParts {
  readonly queue: Queue;
  readonly narrow: Narrow;
  readonly destination: Destination;
  readonly telemetry: ExporterTelemetry;
}

/** Follows the queue and runs several deliveries at once. The cursor stays before the oldest that is not done. */
export function forward(settings: DeliverySettings & { readonly name: string }, parts: ForwardParts): Exporter {
  const { queue, narrow, destination, telemetry } = parts;
  const { name, signals, capture } = settings;
  const consumer = queue.consumer(name);
  const drain = new AbortController();
  const stop = new AbortController();
  const [draining, stopped] = [drain.signal, stop.signal];
  setMaxListeners(0, draining, stopped);
  const { refresh } = consumer;
  const onAttempted = (): void => onDeliveryEnded();
  const sender = createSender(settings.retry_on_failure, {
    destination,
    telemetry,
    refresh,
    draining,
    stopped,
    onAttempted,
  });
  const maxBytes = Math.min(TARGET_REQUEST_BYTES, destination.maxRequestBytes);

  /** In the order of the queue. */
  const unfinished = new Set<Delivery>();
  const underWay = new Set<Promise<void>>();
  let underWayBytes = 0;
  let readThrough = consumer.cursor();
  let onDeliveryEnded = (): void => {};

  function narrowed(batch: QueuedBatch): QueuedBatch {
    return batch.hasContent && capture !== 'SPAN_AND_EVENT'
      ? queuedAt(narrow(batch, capture), batch.position, batch.receivedAt)
      : batch;
  }

  async function deliverSignal(signal: Signal, batches: readonly QueuedBatch[]): Promise<boolean> {
    const ready: QueuedBatch[] = [];
    for (const batch of batches) {
      try {
        if (batch.signal === signal) ready.push(narrowed(batch));
      } catch (error) {
        telemetry.dropped(
          signal,
          batch.records,
          'refused',
          `its content could not be removed (${describeError(error)})`,
        );
      }
    }
    if (ready.length === 0) return true;
    return sender.deliver(signal, ready);
  }

  async function send(delivery: Delivery, batches: readonly QueuedBatch[]): Promise<void> {
    const done = await Promise.all([...new Set(signals)].map((signal) => deliverSignal(signal, batches)));
    // The cursor cannot pass an abandoned delivery, so anything sent after it would be sent again at the restart.
    if (!done.every(Boolean)) return stop.abort();
    unfinished.delete(delivery);
    const [oldest] = unfinished;
    consumer.release(oldest?.after ?? readThrough);
  }

  /** False when there is nothing more to send. */
  async function sendNext(): Promise<boolean> {
    const signal = readThrough < queue.head() ? stopped : draining;
    const batches = await consumer.read(readThrough, { maxBytes, signal });
    const [first, last] = [batches[0], batches.at(-1)];
    if (first === undefined || last === undefined) return signal === draining && readThrough < queue.head();
    const delivery = { after: readThrough, receivedAt: first.receivedAt };
    readThrough = last.position;
    unfinished.add(delivery);
    const bytes = batches.reduce((sum, batch) => sum + batch.bytes.length, DELIVERY_OVERHEAD_BYTES);
    underWayBytes += bytes;
    const sending = send(delivery, batches).finally(() => {
      underWayBytes -= bytes;
      underWay.delete(sending);
      onDeliveryEnded();
    });
    underWay.add(sending);
    return true;
  }

  const hasRoom = (): boolean =>
    underWay.size < destination.concurrency || (underWayBytes < MAX_UNFINISHED_BYTES && sender.needsOtherBatches());

  async function follow(): Promise<void> {
    while (!stopped.aborted && (await sendNext())) {
      await consumer.gather(readThrough, maxBytes, LINGER_MS, draining);
      while (!hasRoom()) {
        await new Promise<void>((resolve) => {
          onDeliveryEnded = resolve;
        });
      }
    }
    await Promise.all(underWay);
  }
  const following = follow();

  return {
    health() {
      const backlogBytes = consumer.backlogBytes();
      const [oldest] = unfinished;
      const queueShare = backlogBytes / queue.health().maxBytes;
      const oldestPendingAt = oldest?.receivedAt;
      return { name, address: destination.address, backlogBytes, queueShare, oldestPendingAt, ...telemetry.state };
    },
    async close(deadline) {
      deadline.addEventListener('abort', () => stop.abort());
      drain.abort();
      await following;
      await destination.close();
    },
  };
}
