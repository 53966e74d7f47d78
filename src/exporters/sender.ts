// Delivers batches to a destination: sends a failed request again, splits a refused one, and drops only the batch at fault.
import type { DeliverySettings } from '../config/delivery.js';
import { describeError } from '../observability.js';
import { type JoinedBatch, joinBatches, type QueuedBatch, type Signal } from '../otlp/batch.js';
import { pause } from '../queue/pause.js';
import { createBlame, type FailureKind, type History, NO_HISTORY } from './blame.js';
import type { Answer, Destination } from './destination.js';
import { createProbes } from './probes.js';
import { createRetries, type Outcome } from './retries.js';
import { split } from './split.js';
import type { DropReason, ExporterTelemetry } from './telemetry.js';

/** Requests are not split below this size: a backend that still answers "too large" has another reason. */
const MIN_SPLIT_BYTES = 16 * 1024;
const MAX_THROTTLE_MS = 15 * 60_000;
/** A request that has failed this often, and not for being invalid, may hold a batch at fault and is halved. */
const FAILURES_BEFORE_HALVING = 2;
/** Prometheus refuses a sample that is older than one it has, so later metrics wait this long behind an error. */
const FAILURES_BEFORE_PASSING_METRICS = 8;

/** Of one signal, in order. */
type Batches = readonly QueuedBatch[];
type Failure = Exclude<Answer, { kind: 'accepted' }>;

interface Request extends History {
  readonly signal: Signal;
  batches: Batches;
  readonly startedAt: number;
  failures: number;
  /** With false if it was stopped before it was done. */
  readonly finish: (isDone: boolean) => void;
}

const FINISHED: Outcome<Request> = { waiting: [], isProgress: true };

function halves(batches: Batches): Batches[] {
  const middle = Math.ceil(batches.length / 2);
  return [batches.slice(0, middle), batches.slice(middle)];
}

/** Requests for the groups, which finish the whole one once they all have. */
function partsOf(whole: Request, groups: readonly Batches[]): Request[] {
  let unfinished = groups.length;
  function finish(isDone: boolean): void {
    if (!isDone || --unfinished === 0) whole.finish(isDone);
  }
  return groups.map((batches) => ({ ...whole, batches, failures: 0, strikes: 0, finish }));
}

function kindOf({ kind }: Failure): FailureKind {
  if (kind === 'refused' || kind === 'too_large') return 'invalid';
  return kind === 'error' ? kind : 'retryable';
}

const mayBePassed = ({ signal, failure, failures }: Request): boolean =>
  signal !== 'metrics' || failure === 'invalid' || (failure === 'error' && failures >= FAILURES_BEFORE_PASSING_METRICS);

export interface SenderParts {
  readonly destination: Destination;
  readonly telemetry: ExporterTelemetry;
  /** Takes out what has expired or been erased while a request waited. */
  readonly refresh: (batch: QueuedBatch) => QueuedBatch;
  /** Whether senders are refused, so that no further batch can come. */
  readonly isQueueFull: () => boolean;
  /** Once this aborts, a failed request is not retried. */
  readonly draining: AbortSignal;
  readonly stopped: AbortSignal;
  /** Called when an attempt has ended, after which `needsOtherBatches` may have changed. */
  readonly onAttempted: () => void;
}

export function createSender(retry: DeliverySettings['retry_on_failure'], parts: SenderParts) {
  const { destination, telemetry, refresh, isQueueFull, draining, stopped, onAttempted } = parts;
  const blame = createBlame();
  const retriesOf = () => createRetries(retry, { attempt, mayBePassed, abandon, draining });
  const retries = { traces: retriesOf(), logs: retriesOf(), metrics: retriesOf() };
  /** A backend's Retry-After applies to all of the exporter's requests. */
  let throttledUntil = 0;
  let unanswered = 0;
  const probes = createProbes();

  function abandon(request: Request): Outcome<Request> {
    request.finish(false);
    return FINISHED;
  }

  function drop({ signal, batches, finish }: Request, reason: DropReason, problem: string): Outcome<Request> {
    const records = batches.reduce((sum, batch) => sum + batch.records, 0);
    telemetry.dropped(signal, records, reason, problem);
    finish(true);
    return FINISHED;
  }

  /** Undefined when the request cannot be made smaller. */
  function shrink(request: Request): Outcome<Request> | undefined {
    const [first, second] = request.batches as [QueuedBatch, QueuedBatch?];
    if (second) return { waiting: partsOf(request, halves(request.batches)), isProgress: true };
    const size = first.bytes.length;
    if (size <= MIN_SPLIT_BYTES) return undefined;
    const limit = size > destination.maxRequestBytes ? destination.maxRequestBytes : Math.floor(size / 2);
    const { parts: pieces, truncated } = split(first, limit);
    if (pieces.some(({ bytes }) => bytes.length >= size)) return undefined;
    telemetry.truncated(truncated, limit);
    const groups = pieces.map((piece) => [piece]);
    return { waiting: partsOf(request, groups), isProgress: true };
  }

  async function send(joined: JoinedBatch): Promise<Answer> {
    unanswered++;
    try {
      return await destination.send(joined, stopped);
    } catch (error) {
      return { kind: 'retry', problem: `${destination.address} failed with ${describeError(error)}` };
    } finally {
      unanswered--;
      setImmediate(onAttempted);
    }
  }

  /** A batch at fault can fill the queue and so keep out the batches that would show it. An old one serves as well. */
  async function probe(signal: Signal): Promise<void> {
    const joined = joinBatches(signal, probes.of(signal).map(refresh));
    const sentAt = performance.now();
    if (joined.records === 0 || sentAt < throttledUntil) return;
    if ((await send(joined)).kind === 'accepted') blame.taken(signal, sentAt);
  }

  function afterFailure(request: Request, answer: Failure, othersTaken: boolean): Outcome<Request> {
    const { kind, problem } = answer;
    if (kind === 'unsupported') return drop(request, kind, problem);
    if (stopped.aborted) return abandon(request);
    const failure = kindOf(answer);
    const isRefusal = failure !== 'retryable';
    const isAtFault = blame.failed(request, failure, othersTaken);
    request.failures++;
    const isJoined = request.batches.length > 1;
    const smaller = kind === 'too_large' || (kind === 'refused' && isJoined) ? shrink(request) : undefined;
    if (smaller) return smaller;

    const reason = kind === 'too_large' ? kind : 'refused';
    if (isAtFault && !isJoined && (isRefusal || isQueueFull())) {
      return drop(request, reason, `${problem} to one batch while it took others`);
    }
    const isOutOfTime = retry.max_elapsed_time > 0 && performance.now() - request.startedAt > retry.max_elapsed_time;
    if (!retry.enabled || isOutOfTime) return drop(request, isRefusal ? reason : 'gave_up', problem);

    telemetry.failed(problem);
    if (kind === 'retry' && answer.afterMs) {
      throttledUntil = performance.now() + Math.min(answer.afterMs, MAX_THROTTLE_MS);
    }
    const isSuspect = request.failures >= FAILURES_BEFORE_HALVING && (isRefusal || othersTaken);
    return {
      waiting: isJoined && isSuspect ? partsOf(request, halves(request.batches)) : [request],
      // After a long run of invalid batches there may be good ones, so each is offered once without a pause.
      isProgress: failure === 'invalid' && request.failures === 1,
    };
  }

  async function attempt(request: Request): Promise<Outcome<Request>> {
    while (throttledUntil > performance.now() && !draining.aborted) {
      await pause(throttledUntil - performance.now(), draining);
    }
    if (stopped.aborted || throttledUntil > performance.now()) return abandon(request);
    const { signal } = request;
    request.batches = request.batches.map(refresh).filter(({ records }) => records > 0);
    const joined = joinBatches(signal, request.batches);
    const { records, size } = joined;
    if (size > destination.maxRequestBytes) {
      const problem = `a record does not fit in ${destination.maxRequestBytes} bytes`;
      return shrink(request) ?? drop(request, 'too_large', problem);
    }
    if (records > 0) {
      const othersTaken = blame.othersTaken(signal, request);
      const sentAt = performance.now();
      const answer = await send(joined);
      if (answer.kind !== 'accepted') {
        const outcome = afterFailure(request, answer, othersTaken);
        if (!outcome.isProgress && !othersTaken && isQueueFull()) await probe(signal);
        return outcome;
      }
      const rejected = Math.max(0, Math.min(answer.rejected ?? 0, records));
      blame.taken(signal, sentAt, request.failures > 0 ? request.failure : undefined);
      probes.offer(request.batches);
      telemetry.sent(signal, records - rejected);
      if (rejected > 0) telemetry.dropped(signal, rejected, 'rejected', `${destination.address} took only a part`);
    }
    request.finish(true);
    return FINISHED;
  }

  /** Not so while the backend is simply down, when reading ahead would only take memory. */
  function mayBeAtFault(request: Request | undefined): boolean {
    if (request?.failure === undefined) return false;
    return request.failure !== 'retryable' || request.strikes > 0 || isQueueFull();
  }

  return {
    /** Resolves with false if it was stopped before it was done. */
    deliver: (signal: Signal, batches: Batches): Promise<boolean> =>
      new Promise((finish) => {
        const request: Request = { ...NO_HISTORY, signal, batches, startedAt: performance.now(), failures: 0, finish };
        // Metrics keep their order, so even their first attempt waits its turn.
        if (signal === 'metrics') retries.metrics.add({ waiting: [request], isProgress: true });
        else attempt(request).then(retries[signal].add);
      }),

    /** Whether failed requests wait that only the fate of further batches can settle. */
    needsOtherBatches: (): boolean =>
      unanswered === 0 && Object.values(retries).some(({ oldest }) => mayBeAtFault(oldest())),
  };
}
