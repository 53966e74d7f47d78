// The requests of one signal that wait to be sent again, oldest first.
import type { DeliverySettings } from '../config/delivery.js';
import { pause } from '../queue/pause.js';

/** What one attempt led to: the request is done with, waits on, or is replaced by smaller ones. */
export interface Outcome<Request> {
  readonly waiting: readonly Request[];
  /** Whether to go on without a pause. */
  readonly isProgress: boolean;
}

export interface RetryParts<Request> {
  attempt(request: Request): Promise<Outcome<Request>>;
  /** Whether later requests may be sent while this one is the oldest. */
  mayBePassed(request: Request): boolean;
  /** Takes each request that is left when `draining` has aborted. */
  abandon(request: Request): void;
  readonly draining: AbortSignal;
}

/**
 * Each round tries the oldest request, and if that fails the others until one fails too. So a backend that is down gets
 * two requests a round, and one that refuses only some batches gets the rest.
 */
export function createRetries<Request extends { readonly failures: number }>(
  retry: DeliverySettings['retry_on_failure'],
  { attempt, mayBePassed, abandon, draining }: RetryParts<Request>,
) {
  const waiting: Request[] = [];
  let isWorking = false;

  function backoffMs(failures: number): number {
    const interval = Math.min(
      retry.initial_interval * retry.multiplier ** Math.max(0, failures - 1),
      retry.max_interval,
    );
    return interval * (1 + retry.randomization_factor * (2 * Math.random() - 1));
  }

  async function advance(request: Request): Promise<boolean> {
    const outcome = await attempt(request);
    waiting.splice(waiting.indexOf(request), 1, ...outcome.waiting);
    return outcome.isProgress;
  }

  async function tryOthers(): Promise<void> {
    const leastTriedFirst = waiting.slice(1).sort((one, other) => one.failures - other.failures);
    for (const request of leastTriedFirst) if (!(await advance(request))) return;
  }

  async function work(hasJustFailed: boolean): Promise<void> {
    isWorking = true;
    for (let mustPause = hasJustFailed; waiting[0] !== undefined; ) {
      if (mustPause) {
        await pause(backoffMs(waiting[0].failures), draining);
        if (draining.aborted) break;
      }
      mustPause = !(await advance(waiting[0]));
      if (mustPause && mayBePassed(waiting[0])) await tryOthers();
    }
    isWorking = false;
    waiting.splice(0).forEach(abandon);
  }

  return {
    add(outcome: Outcome<Request>): void {
      waiting.push(...outcome.waiting);
      if (!isWorking) void work(!outcome.isProgress);
    },
    oldest: (): Request | undefined => waiting[0],
  };
}
