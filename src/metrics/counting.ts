// When an action is counted: once its agent is known, or after `settle`. Later revisions only correct the count.
import type { Action } from '../actions/action.js';
import type { RunChange } from '../actions/change.js';
import { type Measured, type MeterOf, measuredOf } from './derived.js';
import type { Instruments } from './series.js';

/** Past this many, the actions that have waited longest are counted early. */
const MAX_HELD = 50_000;

interface Held {
  readonly action: Measured;
  readonly until: number;
}

export interface Counting {
  record(changes: readonly RunChange[]): void;
  /** Counts the actions that have waited for their agent long enough. */
  settle(): void;
}

const keyOf = (action: Action): string => action.trace_id + action.id;

export function createCounting(
  { revise }: Instruments,
  meterOf: MeterOf,
  settleMs: number,
  now: () => number,
): Counting {
  const held = new Map<string, Held>();
  const startedAt = now();
  let hasSettledAny = false;

  function count(action: Measured, at: number, counted?: Action): void {
    const meter = meterOf(action);
    if (!meter) return;
    const labels = meter.labels(action);
    meter.count(action, labels, 1);
    meter.observe?.(action, labels, at, counted?.kind === action.kind ? counted : undefined);
  }

  function admit(action: Action, at: number, until: number): void {
    if (action.agent !== undefined) count(action, at);
    else if (meterOf(action)) held.set(keyOf(action), { action: measuredOf(action), until });
  }

  /** What was waiting when the process before this one ended is in nobody's metrics. */
  function wasHeldBeforeStart(action: Action): boolean {
    const endedAt = action.time + (action.duration_ms ?? 0);
    return !hasSettledAny && endedAt <= startedAt && endedAt > startedAt - settleMs;
  }

  /** Takes an action out of the counters or the waiting room. True when it had been counted. */
  function withdraw(action: Action): boolean {
    const meter = meterOf(action);
    if (!meter) return false;
    if (action.agent === undefined && (held.delete(keyOf(action)) || wasHeldBeforeStart(action))) return false;
    meter.count(action, meter.labels(action), -1);
    return true;
  }

  function correct({ revisions, absorbed }: RunChange, at: number): void {
    for (const action of absorbed) withdraw(action);
    const before = revisions.map(({ previous }) => ({
      until: (previous && held.get(keyOf(previous))?.until) ?? at + settleMs,
      counted: previous && withdraw(previous) ? previous : undefined,
    }));
    before.forEach(({ until, counted }, index) => {
      const action = revisions[index]?.action as Action;
      if (counted) count(action, at, counted);
      else admit(action, at, until);
    });
  }

  function settle(at: number, isDue: (waiting: Held) => boolean, stopEarly: boolean): void {
    for (const [key, waiting] of held) {
      if (isDue(waiting)) {
        held.delete(key);
        hasSettledAny = true;
        count(waiting.action, at);
      } else if (stopEarly) return;
    }
  }

  return {
    record(changes) {
      const at = now();
      for (const change of changes) {
        if (change.absorbed.length > 0 || change.revisions.some(({ previous }) => previous)) {
          revise(() => correct(change, at));
        } else {
          for (const { action } of change.revisions) admit(action, at, at + settleMs);
        }
      }
      settle(at, ({ until }) => until <= at || held.size > MAX_HELD, true);
    },
    settle() {
      // A revised action keeps its deadline but goes to the back, so a scrape looks at them all.
      const at = now();
      settle(at, ({ until }) => until <= at, false);
    },
  };
}
