// The actions that wait for a parent, held as sums by trace and label set, so that a long run takes no more memory.
import type { Action } from '../actions/action.js';
import type { ActionKind } from '../conventions.js';
import type { Meter, Meters } from './derived.js';
import { Counter, type LabelSet, type Sums } from './series.js';

/** Past this many sums in all, the traces that have waited longest are counted early. */
const MAX_GROUPS = 25_000;
/** What is left below this, once all of a sum's actions are taken out, is the error of rounding. */
const ROUNDING = 1e-9;

interface Group {
  readonly meter: Meter;
  readonly sums: Sums;
  actions: number;
}

interface PendingTrace {
  readonly until: number;
  /** When the earliest of its actions ended. */
  firstEnd: number;
  readonly groups: Map<LabelSet, Group>;
}

export interface SavedTrace {
  readonly id: string;
  readonly remainingMs: number;
  readonly firstEnd: number;
  readonly groups: readonly (Omit<Group, 'meter'> & {
    readonly kind: ActionKind;
    readonly values: readonly string[];
  })[];
}

type Remainder = readonly [Counter, LabelSet, amount: number];

export interface Pending {
  add(action: Action, meter: Meter, at: number): void;
  /** True when the action was waiting, and false when it has been counted, here or by another collector. */
  remove(action: Action, meter: Meter): boolean;
  /**
   * Sums do not tell which actions are in them, so `remove` may take one that was counted for one that waits. This gives
   * the difference that it left in the groups that it emptied, which keeps the counters exact.
   */
  takeRemainders(): Remainder[];
  /** Counts the traces that have waited long enough, under the labels that their actions have by now. */
  flush(at: number): void;
  save(at: number): SavedTrace[];
}

const endOf = (action: Action): number => action.time + (action.duration_ms ?? 0);

/** `saved` is what waited when the process before this one stopped, if that is known. */
export function createPending(
  meters: Meters,
  waitMs: number,
  startedAt: number,
  saved?: readonly SavedTrace[],
): Pending {
  /** In order of `until`. */
  const traces = new Map<string, PendingTrace>();
  const emptied: [LabelSet, Group][] = [];
  /** Dropped only at the next flush, so that actions which are revised and wait on keep their deadline. */
  const emptyTraceIds: string[] = [];
  let groupCount = 0;
  let hasFlushed = false;

  for (const { id, remainingMs, firstEnd, groups: savedGroups } of saved ?? []) {
    const groups = new Map<LabelSet, Group>();
    for (const { kind, values, sums, actions } of savedGroups) {
      const meter = meters.get(kind) as Meter;
      const key = meter.resolvePending(values);
      // Under a lower series limit, several share an overflow set.
      const other = groups.get(key);
      const added = sums.map((amount, index) => amount + (other?.sums[index] ?? 0));
      groups.set(key, { meter, sums: added, actions: actions + (other?.actions ?? 0) });
    }
    traces.set(id, { until: startedAt + Math.min(remainingMs, waitMs), firstEnd, groups });
    groupCount += groups.size;
  }

  /** What was waiting when the process before this one crashed is in nobody's metrics. */
  const waitedBeforeStart = (end: number): boolean =>
    !saved && !hasFlushed && end <= startedAt && end > startedAt - waitMs;

  return {
    add(action, meter, at) {
      let trace = traces.get(action.trace_id);
      if (!trace) {
        trace = { until: at + waitMs, firstEnd: endOf(action), groups: new Map() };
        traces.set(action.trace_id, trace);
      }
      trace.firstEnd = Math.min(trace.firstEnd, endOf(action));
      const key = meter.pendingSet(action);
      let group = trace.groups.get(key);
      if (!group) {
        group = { meter, sums: meter.cells.map(() => 0), actions: 0 };
        trace.groups.set(key, group);
        groupCount++;
      }
      group.actions++;
      meter.measure(action, group.sums, 1, at);
    },

    remove(action, meter) {
      const trace = traces.get(action.trace_id);
      const key = meter.pendingSet(action);
      const group = trace?.groups.get(key);
      if (!trace || !group || endOf(action) < trace.firstEnd) return waitedBeforeStart(endOf(action));
      meter.measure(action, group.sums, -1, 0);
      if (--group.actions > 0) return true;
      trace.groups.delete(key);
      groupCount--;
      emptied.push([key, group]);
      if (trace.groups.size === 0) emptyTraceIds.push(action.trace_id);
      return true;
    },

    takeRemainders() {
      const remainders: Remainder[] = [];
      for (let last = emptied.pop(); last; last = emptied.pop()) {
        const [key, { meter, sums }] = last;
        for (let index = 0; index < sums.length; index++) {
          const amount = sums[index] as number;
          const cell = Math.abs(amount) >= ROUNDING && meter.cells[index];
          if (!(cell instanceof Counter)) continue;
          remainders.push([cell, meter.resolve(key.values), amount]);
        }
      }
      return remainders;
    },

    save: (at) =>
      Array.from(traces, ([id, { until, firstEnd, groups }]) => ({
        id,
        remainingMs: until - at,
        firstEnd,
        groups: Array.from(groups, ([{ values }, { meter, ...group }]) => ({ ...group, kind: meter.kind, values })),
      })),

    flush(at) {
      for (const traceId of emptyTraceIds.splice(0)) if (traces.get(traceId)?.groups.size === 0) traces.delete(traceId);
      for (const [traceId, { until, groups }] of traces) {
        if (until > at && groupCount <= MAX_GROUPS) return;
        for (const [key, { meter, sums }] of groups) {
          const labelSet = meter.resolve(key.values);
          sums.forEach((amount, index) => {
            if (Math.abs(amount) >= ROUNDING) meter.cells[index]?.add(labelSet, amount);
          });
        }
        traces.delete(traceId);
        groupCount -= groups.size;
        hasFlushed = true;
      }
    },
  };
}
