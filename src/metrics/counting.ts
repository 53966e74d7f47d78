// When an action is counted: at once, or when a missing parent has had its time to name its agent and labels.
import type { Action } from '../actions/action.js';
import type { Revision, RunChange } from '../actions/change.js';
import type { PrometheusSettings } from '../config/metrics.js';
import { type Meters, measuresAlike, meterOf } from './derived.js';
import type { Pending } from './pending.js';
import type { Instruments } from './series.js';

export interface Counting {
  record(changes: readonly RunChange[]): void;
  /** Counts the actions that have waited long enough. */
  flush(): void;
}

export function createCounting(
  { revise }: Instruments,
  meters: Meters,
  pending: Pending,
  { labels }: Pick<PrometheusSettings, 'labels'>,
  now: () => number,
): Counting {
  const mustWait = (action: Action): boolean =>
    action.awaits_parent === true &&
    (action.agent === undefined || labels.some((name) => action.labels?.[name] === undefined));

  function count(action: Action, sign: 1 | -1, at: number, counted?: Action): void {
    const meter = meterOf(meters, action);
    meter?.measure(action, meter.labelSet(action), sign, at, counted?.kind === action.kind ? counted : undefined);
  }

  function admit(action: Action, at: number): void {
    const meter = mustWait(action) && meterOf(meters, action);
    if (meter) pending.add(action, meter, at);
    else count(action, 1, at);
  }

  /** True when the action is in the series. Else it no longer waits either. */
  function isCounted(action: Action): boolean {
    const meter = meterOf(meters, action);
    return meter !== undefined && !(mustWait(action) && pending.remove(action, meter));
  }

  const countsAlike = (left: Action, right: Action): boolean =>
    measuresAlike(left, right) &&
    mustWait(left) === mustWait(right) &&
    labels.every((name) => left.labels?.[name] === right.labels?.[name]);

  function correct({ revisions, absorbed }: RunChange, at: number): void {
    const removed = absorbed.filter(isCounted);
    const corrected: Revision[] = [];
    const fresh: Action[] = [];
    for (const revision of revisions) {
      const { action, previous } = revision;
      if (previous && countsAlike(previous, action)) continue;
      if (previous && isCounted(previous)) corrected.push(revision);
      else fresh.push(action);
    }
    const remainders = pending.takeRemainders();
    if (removed.length + corrected.length + remainders.length === 0) {
      for (const action of fresh) admit(action, at);
      return;
    }
    revise(() => {
      for (const action of removed) count(action, -1, at);
      for (const { action, previous } of corrected) {
        count(previous as Action, -1, at);
        count(action, 1, at, previous);
      }
      for (const [counter, labelSet, amount] of remainders) counter.add(labelSet, amount);
      for (const action of fresh) admit(action, at);
    });
  }

  return {
    record(changes) {
      const at = now();
      for (const change of changes) {
        if (change.absorbed.length > 0 || change.revisions.some(({ previous }) => previous)) correct(change, at);
        else for (const { action } of change.revisions) admit(action, at);
      }
      pending.flush(at);
    },
    flush: () => pending.flush(now()),
  };
}
