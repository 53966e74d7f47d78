// Decides whether a failure is the batch's fault. A status cannot tell: backends answer 500, 507 and even 400 to
// everything while they are full or unwell. So a batch is at fault only if it fails while others are taken.
import type { Signal } from '../otlp/batch.js';

/**
 * `invalid` says that the data is wrong, as 400 does. `error` says only that something is, as 500 does. `retryable`
 * points away from the data, as 503 and 403 do, yet a firewall or a faulty backend may answer so to one batch for ever.
 */
export type FailureKind = 'invalid' | 'error' | 'retryable';

/** How often a batch must fail again after the backend took another. */
const STRIKES: Record<FailureKind, number> = { invalid: 1, error: 5, retryable: 30 };
/** The same while the backend fails at random, as one broken server among several does. */
const STRIKES_WHILE_ERRATIC = 30;
/** It counts as erratic for this long after it took a request that had failed in the same way. */
const ERRATIC_MS = 30_000;

/** What has become of one request so far, or of the request that it was a part of. Times are by `performance.now()`. */
export interface History {
  failure: FailureKind | undefined;
  /** When it first failed in that way, or had its last strike. */
  failingSince: number;
  strikes: number;
}

export const NO_HISTORY: Readonly<History> = { failure: undefined, failingSince: Number.POSITIVE_INFINITY, strikes: 0 };

export function createBlame() {
  const NEVER = Number.NEGATIVE_INFINITY;
  /** When the latest request that was taken had been sent. */
  const takenAt: Record<Signal, number> = { traces: NEVER, logs: NEVER, metrics: NEVER };
  const erraticUntil: Record<FailureKind, number> = { invalid: NEVER, error: NEVER, retryable: NEVER };
  const isErratic = (kind: FailureKind): boolean => performance.now() < erraticUntil[kind];

  return {
    /** `earlier` is how this very request had failed, if it had. */
    taken(signal: Signal, sentAt: number, earlier?: FailureKind): void {
      takenAt[signal] = Math.max(takenAt[signal], sentAt);
      if (earlier) erraticUntil[earlier] = performance.now() + ERRATIC_MS;
    },

    /**
     * Whether the backend has taken a request that was sent while this one was failing. Ask before sending it again.
     * One signal's store can be unwell while another's is not, so other signals count only against invalid data.
     */
    othersTaken: (signal: Signal, { failure, failingSince }: History): boolean =>
      (failure === 'invalid' ? Math.max(...Object.values(takenAt)) : takenAt[signal]) > failingSince,

    /** Notes a failure. True when it settles that the request is at fault. */
    failed(history: History, kind: FailureKind, othersTaken: boolean): boolean {
      const isRepeat = history.failure === kind;
      if (isRepeat && !othersTaken) return false;
      history.failure = kind;
      history.failingSince = performance.now();
      // A backend that limits its rate fails some requests and takes others all the time.
      const isStrike = isRepeat && !(kind === 'retryable' && isErratic(kind));
      history.strikes = isStrike ? history.strikes + 1 : 0;
      return history.strikes >= (isErratic(kind) ? STRIKES_WHILE_ERRATIC : STRIKES[kind]);
    },
  };
}
