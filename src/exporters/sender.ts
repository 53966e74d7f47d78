// Delivers batches to a destination: retries with back-off, splits a refused request, and drops only the part at fault.
import type { DeliverySettings } from '../config/delivery.js';
import { describeError } from '../observability.js';
import { type JoinedBatch, joinBatches, type QueuedBatch, type Signal } from '../otlp/batch.js';
import { pause } from '../queue/pause.js';
import type { Answer, Destination } from './destination.js';
import { split } from './split.js';
import type { ExporterTelemetry } from './telemetry.js';

/** Requests are not split below this size: a backend that still answers "too large" has another reason. */
const MIN_SPLIT_BYTES = 16 * 1024;
const MAX_THROTTLE_MS = 15 * 60_000;
/** A request that has failed this often while others got through is suspected of holding a bad batch. */
const SUSPICIOUS_FAILURES = 2;

/** Of one signal, in order. */
type Batches = readonly QueuedBatch[];

type Failure = Exclude<Answer, { kind: 'accepted' }>;

function halves(batches: Batches): Batches[] {
  const middle = Math.ceil(batches.length / 2);
  return [batches.slice(0, middle), batches.slice(middle)];
}

export interface SenderParts {
  readonly destination: Destination;
  readonly telemetry: ExporterTelemetry;
  /** Takes out what has expired or been erased while a request waited. */
  readonly refresh: (batch: QueuedBatch) => QueuedBatch;
  /** Once this aborts, a failed request is not retried. */
  readonly draining: AbortSignal;
  readonly stopped: AbortSignal;
}

/** Gives the function that delivers batches. It resolves with false if it was stopped before it was done. */
export function createSender(retry: DeliverySettings['retry_on_failure'], parts: SenderParts) {
  const { destination, telemetry, refresh, draining, stopped } = parts;
  const accepted: Record<Signal, number> = { traces: 0, logs: 0, metrics: 0 };
  /** A backend's Retry-After applies to all of the exporter's requests. */
  let throttledUntil = 0;

  function backoffMs(failures: number): number {
    const interval = Math.min(retry.initial_interval * retry.multiplier ** failures, retry.max_interval);
    return interval * (1 + retry.randomization_factor * (2 * Math.random() - 1));
  }

  async function attempt(request: JoinedBatch): Promise<Answer> {
    try {
      return await destination.send(request, stopped);
    } catch (error) {
      return { kind: 'retry', problem: `${destination.address} failed with ${describeError(error)}` };
    }
  }

  async function inSequence(groups: readonly Batches[]): Promise<boolean> {
    for (const group of groups) if (!(await deliver(group))) return false;
    return true;
  }

  /** Undefined when the batch cannot be made smaller. */
  function deliverInParts(batch: QueuedBatch, limit: number): Promise<boolean> | undefined {
    const { parts, truncated } = split(batch, limit);
    if (parts.some(({ bytes }) => bytes.length >= batch.bytes.length)) return undefined;
    telemetry.truncated(truncated, limit);
    return inSequence(parts.map((part) => [part]));
  }

  /** Tries a request that cannot succeed in smaller ones, so that only the batch at fault is lost. */
  function salvage(first: QueuedBatch, batches: Batches, answer: Failure): Promise<boolean> | true {
    const { kind, problem } = answer;
    if (batches.length > 1 && (kind === 'refused' || kind === 'too_large')) return inSequence(halves(batches));
    const size = first.bytes.length;
    if (kind === 'too_large' && size > MIN_SPLIT_BYTES) {
      const { maxRequestBytes } = destination;
      const delivery = deliverInParts(first, size > maxRequestBytes ? maxRequestBytes : Math.floor(size / 2));
      if (delivery !== undefined) return delivery;
    }
    const records = batches.reduce((sum, batch) => sum + batch.records, 0);
    telemetry.dropped(first.signal, records, kind === 'retry' ? 'gave_up' : kind, problem);
    return true;
  }

  async function deliver(given: Batches): Promise<boolean> {
    const startedAt = performance.now();
    let batches = given;
    let suspicion = 0;
    let acceptedAtLastFailure: number | undefined;
    for (let failures = 0; ; failures++) {
      while (throttledUntil > performance.now() && !draining.aborted) {
        await pause(throttledUntil - performance.now(), draining);
      }
      if (stopped.aborted || throttledUntil > performance.now()) return false;
      batches = batches.map(refresh).filter(({ records }) => records > 0);
      const [first] = batches;
      if (first === undefined) return true;
      const { signal } = first;

      const request = joinBatches(signal, batches);
      const answer: Answer =
        request.size > destination.maxRequestBytes
          ? { kind: 'too_large', problem: `a record does not fit in ${destination.maxRequestBytes} bytes` }
          : await attempt(request);
      if (answer.kind === 'accepted') {
        const { records } = request;
        const rejected = Math.max(0, Math.min(answer.rejected ?? 0, records));
        accepted[signal]++;
        telemetry.sent(signal, records - rejected);
        if (rejected > 0) telemetry.dropped(signal, rejected, 'rejected', `${destination.address} took only a part`);
        return true;
      }
      if (answer.kind !== 'retry') return salvage(first, batches, answer);
      if (stopped.aborted) return false;

      telemetry.failed(answer.problem);
      const outOfTime = retry.max_elapsed_time > 0 && performance.now() - startedAt > retry.max_elapsed_time;
      if (!retry.enabled || outOfTime) return salvage(first, batches, answer);
      if (answer.afterMs) throttledUntil = performance.now() + Math.min(answer.afterMs, MAX_THROTTLE_MS);

      if (accepted[signal] > (acceptedAtLastFailure ?? Number.POSITIVE_INFINITY)) suspicion++;
      acceptedAtLastFailure = accepted[signal];
      // Side by side, since the half with the bad batch may never finish. Metrics must keep their order.
      if (suspicion >= SUSPICIOUS_FAILURES && batches.length > 1 && signal !== 'metrics') {
        return (await Promise.all(halves(batches).map(deliver))).every(Boolean);
      }
      await pause(backoffMs(failures), draining);
      if (draining.aborted) return false;
    }
  }

  return deliver;
}
