// The summary, the series and the report: the same totals, for all that matches or for each step or agent.
import { type AgentReport, type Point, UNKNOWN } from '../../actions/action.js';
import type { Context } from '../context.js';
import { BadQuery, type Filter, type Ledger } from '../ledger.js';
import { ask, Conditions, sql } from './conditions.js';
import { type ActionGroup, countOf, durationsOf, groupBy, type RunGroup, summaryOf } from './summary.js';

const MINUTE_MS = 60_000;
const MAX_POINTS = 2000;
const MAX_GROUPS = 300_000;
const BUCKET = `CEIL(LN(GREATEST(duration_ms, 1)) / ${Math.log(1.06)})`;
const MICROSECONDS = 'SUM(FLOOR(duration_ms * 1000 + 0.5)) AS microseconds';
export const USAGE = [
  'input_tokens',
  'output_tokens',
  'cache_read_tokens',
  'cache_write_tokens',
  'reasoning_tokens',
  'cost_usd',
];

/** What the totals are split by. */
interface Keys {
  readonly step: number;
  readonly service: string;
  readonly agent: string | null;
}

interface Groups {
  readonly runs: readonly (RunGroup & Keys)[];
  readonly actions: readonly (ActionGroup & Keys)[];
}

/** `keys` gives the SQL for those that are wanted. */
async function addUp(
  { store, labels }: Context,
  filter: Filter,
  keys: Partial<Record<keyof Keys, string>>,
): Promise<Groups> {
  const conditions = new Conditions(filter, labels);
  const selected = Object.entries(keys)
    .map(([key, text]) => `${text} AS ${key}, `)
    .join('');
  const first = (count: number): string =>
    Array.from({ length: count + Object.keys(keys).length }, (_, index) => index + 1).join();
  const limit = `LIMIT ${MAX_GROUPS}`;
  const groups = await store.query({ tables: ['runs', 'actions'] }, async (reader) => ({
    runs: await ask<RunGroup & Keys>(
      reader,
      sql`SELECT ${selected} outcome, CASE WHEN is_timed = 1 THEN ${BUCKET} END AS bucket, COUNT(*) AS count, ${MICROSECONDS},
        SUM(LEAST(escalations, 1)) AS escalated
      FROM ${await reader.runs(conditions.runScope)} r WHERE is_counted = 1 AND ${conditions.countedRuns} GROUP BY ${first(2)} ${limit}`,
    ),
    actions: await ask<ActionGroup & Keys>(
      reader,
      sql`SELECT ${selected} kind, outcome, model, tool, reason, is_sub_agent,
        CASE WHEN kind = 'agent' AND duration_ms IS NOT NULL THEN ${BUCKET} END AS bucket,
        COUNT(*) AS count, COUNT(duration_ms) AS timed, ${MICROSECONDS}, SUM(unpriced) AS unpriced,
        ${USAGE.map((column) => `SUM(${column}) AS ${column}`).join()}
      FROM ${await reader.actions(conditions.actionScope)} a WHERE ${await conditions.countedActions(reader)} GROUP BY ${first(7)} ${limit}`,
    ),
  }));
  if (Math.max(groups.runs.length, groups.actions.length) < MAX_GROUPS) return groups;
  throw new BadQuery(
    `this would add up over ${MAX_GROUPS} groups of steps and names; take a shorter time, a longer step or a filter`,
  );
}

/** For one agent, its invocations below other agents count as its runs. */
const summarise = ({ runs, actions }: Groups, isOfOneAgent: boolean) =>
  summaryOf(isOfOneAgent ? [...runs, ...actions.filter(({ is_sub_agent }) => is_sub_agent)] : runs, actions);

/** Sorted by the key. */
function split<Key>({ runs, actions }: Groups, keyOf: (group: Keys & Partial<ActionGroup>) => Key): [Key, Groups][] {
  return groupBy([...runs, ...actions], keyOf).map(([key, groups]) => [
    key,
    { runs: groups.filter((group) => 'escalated' in group), actions: groups.filter((group) => 'kind' in group) },
  ]);
}

function reportLine(groups: Groups): AgentReport {
  const { service, agent } = (groups.runs[0] ?? groups.actions[0]) as Keys;
  const summary = summarise(groups, false);
  const own = groups.actions.filter(({ kind }) => kind === 'agent');
  // Without agent spans, as with a bare model client, the runs stand in for invocations.
  const timed = own.length > 0 ? own : groups.runs;
  const invocations = countOf(timed);
  const rate = (count: number): number => (invocations > 0 ? Math.min(1, count / invocations) : 0);
  return {
    service,
    agent: agent ?? UNKNOWN,
    invocations,
    error_rate: rate(Math.max(countOf(timed, 'error'), summary.run_errors)),
    escalation_rate: rate(summary.escalations),
    ...summary,
    ...durationsOf(timed),
  };
}

export function totalQueries(context: Context): Pick<Ledger, 'summary' | 'series' | 'report'> {
  return {
    summary: async (filter = {}) => summarise(await addUp(context, filter, {}), filter.agent !== undefined),

    async report(filter = {}) {
      const groups = await addUp(context, filter, { service: 'service', agent: 'agent' });
      const lines = split(groups, ({ service, agent }) => `${agent ?? UNKNOWN}\0${service}`).map(([, own]) =>
        reportLine(own),
      );
      return lines.sort((left, right) => right.invocations - left.invocations);
    },

    async series({ stepMs, by, ...filter }) {
      const width = Math.max(1, Math.ceil(stepMs / MINUTE_MS)) * MINUTE_MS;
      const keys = { step: `FLOOR(time / ${width})`, ...(by === 'agent' && { agent: 'agent' }) };
      const steps = split(await addUp(context, filter, keys), ({ step }) => step);
      if (steps.length > MAX_POINTS) {
        throw new BadQuery(`step: this would give over ${MAX_POINTS} points; take a longer step or a shorter time`);
      }
      return steps.flatMap(([step, groups]): Point[] => {
        const point = (own: Groups, group?: string): Point => ({
          time: step * width,
          ...(group !== undefined && { group }),
          ...summarise(own, filter.agent !== undefined),
        });
        if (by === undefined) return [point(groups)];
        // A model's points hold its calls alone.
        const own =
          by === 'agent' ? groups : { runs: [], actions: groups.actions.filter(({ kind }) => kind === 'model_call') };
        return split(own, (group) => group[by] ?? UNKNOWN).map(([name, named]) => point(named, name));
      });
    },
  };
}
