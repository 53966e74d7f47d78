import { setMaxListeners } from 'node:events';
import type { DeliverySettings } from '../config/delivery.js';
import { describeError } from '../observability.js';
import { type QueuedBatch, queuedAt, type Signal } from '../otlp/batch.js';
import type { Narrow, Queue } from '../queue/types.js';
import type { Destination, Exporter } from './destination.js';
import { createSender } from './sender.js';
import { type Delivery, type Source, wholeQueue } from './source.js';
import type { ExporterTelemetry } from './telemetry.js';

/** Batches are joined up to this size, where a request's fixed cost no longer shows. */
const TARGET_REQUEST_BYTES = 1024 * 1024;
/** Behind refused requests an exporter reads this far ahead, to learn whether the backend takes other batches. */
const MAX_UNFINISHED_BYTES = 32 * 1024 * 1024;
/** What a delivery costs in objects, besides its bytes. */
const DELIVERY_OVERHEAD_BYTES = 4096;

export interface ForwardParts {
  readonly queue: Queue;
  /** The whole queue unless given. */
  readonly source?: Source | undefined;
  readonly narrow: Narrow;
  readonly destination: Destination;
  readonly telemetry: ExporterTelemetry;
}

/** Follows the source, and runs several deliveries at once. */
export function forward(settings: DeliverySettings & { readonly name: string }, parts: ForwardParts): Exporter {
  const { queue, narrow, destination, telemetry } = parts;
  const { name, signals, capture } = settings;
  const consumer = queue.consumer(name);
  const source = parts.source ?? wholeQueue(queue, consumer);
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
    isQueueFull: () => queue.health().problem !== undefined,
    draining,
    stopped,
    onAttempted,
  });
  const maxBytes = Math.min(TARGET_REQUEST_BYTES, destination.maxRequestBytes);

  /** Oldest first. */
  const unfinished = new Set<Delivery>();
  const underWay = new Set<Promise<void>>();
  let underWayBytes = 0;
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

  async function send(delivery: Delivery): Promise<void> {
    const { batches } = delivery;
    const done = await Promise.all([...new Set(signals)].map((signal) => deliverSignal(signal, batches)));
    // The cursor cannot pass an abandoned delivery, so anything sent after it would be sent again at the restart.
    if (!done.every(Boolean)) return stop.abort();
    unfinished.delete(delivery);
    delivery.done();
  }

  /** False when there is nothing more to send. */
  async function sendNext(): Promise<boolean> {
    const delivery = await source.next(maxBytes, draining, stopped);
    if (delivery === undefined) return false;
    unfinished.add(delivery);
    const bytes = delivery.batches.reduce((sum, batch) => sum + batch.bytes.length, DELIVERY_OVERHEAD_BYTES);
    underWayBytes += bytes;
    const sending = send(delivery).finally(() => {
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
      await source.gather(maxBytes, draining);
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
      const backlogBytes = source.backlogBytes();
      const [oldest] = unfinished;
      const queueShare = backlogBytes / queue.health().maxBytes;
      const oldestPendingAt = oldest?.pendingSince;
      return { name, address: destination.address, backlogBytes, queueShare, oldestPendingAt, ...telemetry.state };
    },
    async close(deadline) {
      deadline.addEventListener('abort', () => stop.abort());
      drain.abort();
      await following;
      await source.close();
      await destination.close();
    },
  };
}
