// Decides whether a refusal is the batch's fault. A status cannot tell: backends answer 500, 507 and even 400 to
// everything while they are full or unwell. So a batch is at fault only if it is refused while others are taken.
import type { Signal } from '../otlp/batch.js';

/** `invalid` says that the data is wrong, as 400 does. `error` says only that something is, as 500 does. */
export type RefusalKind = 'invalid' | 'error';

/** How often a batch must be refused again after the backend took another. */
const STRIKES: Record<RefusalKind, number> = { invalid: 1, error: 5 };
/** The same while the backend refuses at random, as one broken server among several does. */
const STRIKES_WHILE_ERRATIC = 30;
/** It counts as erratic for this long after it took a request that it had refused. */
const ERRATIC_MS = 30_000;

/** What has become of one request so far. Times are by `performance.now()`. */
export interface History {
  /** When it last failed, or the request that it was a part of. */
  failedAt: number;
  refusal: RefusalKind | undefined;
  strikes: number;
}

export function createBlame() {
  const NEVER = Number.NEGATIVE_INFINITY;
  /** When the latest request that was taken had been sent. */
  const takenAt: Record<Signal, number> = { traces: NEVER, logs: NEVER, metrics: NEVER };
  const erraticUntil: Record<RefusalKind, number> = { invalid: NEVER, error: NEVER };

  return {
    taken(signal: Signal, sentAt: number, { refusal }: History): void {
      takenAt[signal] = Math.max(takenAt[signal], sentAt);
      if (refusal) erraticUntil[refusal] = performance.now() + ERRATIC_MS;
    },

    /**
     * Whether the backend has taken a request that was sent after this one failed. Ask before sending it again. One
     * signal's store can be unwell while another's is not, so other signals count only against invalid data.
     */
    othersTaken: (signal: Signal, { failedAt }: History): Record<RefusalKind, boolean> => ({
      invalid: Math.max(...Object.values(takenAt)) > failedAt,
      error: takenAt[signal] > failedAt,
    }),

    /** Counts a refusal of one batch since which others were taken. True when that settles it. */
    strike(history: History, kind: RefusalKind): boolean {
      return ++history.strikes >= (performance.now() < erraticUntil[kind] ? STRIKES_WHILE_ERRATIC : STRIKES[kind]);
    },
  };
}
