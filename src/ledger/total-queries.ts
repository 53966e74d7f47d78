import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Point } from '../actions/action.js';
import { Tally } from '../actions/tally.js';
import { assembledOf, findRuns } from './find-runs.js';
import { BadQuery, type Filter, type Ledger } from './ledger.js';
import type { Store } from './store.js';
import { MINUTE_MS, MINUTES, minuteOf, readTotals } from './totals.js';

const MAX_POINTS = 2000;
const RUNS_AT_ONCE = 200;
const TURN_MS = 15;
const DAY_MINUTES = 1440;

/** Called between the steps of a long sum, it lets other work have the main thread now and then. */
function createPace(): () => Promise<void> {
  let since = performance.now();
  return async () => {
    if (performance.now() - since < TURN_MS) return;
    await nextTurn();
    since = performance.now();
  };
}

const clamp = (minute: number): number => Math.max(0, Math.min(MINUTES - 1, minute));

/** Hands everything that matches to the tally that `tallyAt` gives for its minute. */
async function gather(store: Store, filter: Filter, step: number, tallyAt: (minute: number) => Tally): Promise<void> {
  const { service, agent, since, until } = filter;
  const { session, user, tool, model, outcome, escalated, search } = filter;
  if ([session, user, tool, model, outcome, escalated, search].some((condition) => condition !== undefined)) {
    return gatherRuns(store, filter, tallyAt);
  }
  const from = clamp(Math.floor((since ?? 0) / MINUTE_MS));
  const to = clamp(Math.ceil((until ?? Number.POSITIVE_INFINITY) / MINUTE_MS));
  const pace = createPace();
  for (const { slot, tally } of await readTotals(store.database, from, Math.max(from, to), step)) {
    tallyAt(minuteOf(slot)).addText(tally, { service, agent });
    await pace();
  }
}

/** The stored totals know services, agents and times. Any other filter picks runs, which are added up one by one. */
async function gatherRuns(store: Store, filter: Filter, tallyAt: (minute: number) => Tally): Promise<void> {
  const at = (time: number): Tally => tallyAt(Math.floor(time / MINUTE_MS));
  for await (const slice of findRuns(store, filter, RUNS_AT_ONCE)) {
    for (const found of await assembledOf(store, slice)) {
      if (!found) continue;
      const { assembled } = found;
      at(assembled.run.time).addRun(assembled.run, assembled.actions);
      for (const action of assembled.actions) {
        const other =
          (action.kind === 'model_call' && (filter.model ?? action.model) !== action.model) ||
          (action.kind === 'tool_call' && (filter.tool ?? action.tool) !== action.tool) ||
          (filter.agent ?? action.agent) !== (action.agent ?? filter.agent);
        if (!other) at(action.time).addAction(action);
      }
    }
    await nextTurn();
  }
}

export function totalQueries(store: Store): Pick<Ledger, 'summary' | 'series' | 'report'> {
  async function total(filter: Filter = {}): Promise<Tally> {
    const tally = new Tally();
    await gather(store, filter, DAY_MINUTES, () => tally);
    return tally;
  }

  return {
    summary: async (filter) => (await total(filter)).summary(),

    async report(filter) {
      const lines = (await total(filter)).report();
      const name = ({ service, agent }: (typeof lines)[number]): string => `${agent} ${service}`;
      return lines.sort((left, right) => right.invocations - left.invocations || name(left).localeCompare(name(right)));
    },

    async series(query) {
      const step = Math.max(1, Math.ceil(query.stepMs / MINUTE_MS));
      const steps = new Map<number, Tally>();
      const pace = createPace();
      await gather(store, query, step, (minute) => {
        const start = minute - (minute % step);
        const tally = steps.get(start) ?? new Tally();
        if (steps.set(start, tally).size <= MAX_POINTS) return tally;
        throw new BadQuery(`step: this would give over ${MAX_POINTS} points; take a longer step or a shorter time`);
      });
      const points: Point[] = [];
      for (const [minute, tally] of [...steps].sort(([left], [right]) => left - right)) {
        const time = minute * MINUTE_MS;
        if (query.by) for (const [group, summary] of tally.split(query.by)) points.push({ time, group, ...summary });
        else if (!tally.isEmpty()) points.push({ time, ...tally.summary() });
        await pace();
      }
      return points;
    },
  };
}
