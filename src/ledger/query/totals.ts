// The summary, the series and the report: the same totals, for all that matches or for each step or agent.
import { type AgentReport, type Point, UNKNOWN } from '../../actions/action.js';
import { type TimeSteps, timeSteps } from '../../actions/time-steps.js';
import type { Context } from '../context.js';
import { BadQuery, type Filter, type Ledger } from '../ledger.js';
import { ask, Conditions, sql, together } from './conditions.js';
import { SCORE_GROUP, type ScoreGroup, scoreRows, scoresOf } from './scores.js';
import {
  type ActionGroup,
  countOf,
  durationsOf,
  escalatedOf,
  groupBy,
  type RunGroup,
  sum,
  summaryOf,
} from './summary.js';
import { ADDED, actionSums, BUCKET, HOUR_MS, MICROSECONDS } from './sums.js';

const MINUTE_MS = 60_000;
const MAX_POINTS = 2000;
const MAX_GROUPS = 300_000;

/** What the totals are split by. */
interface Keys {
  readonly step: number;
  readonly service: string;
  readonly agent: string | null;
}

interface Groups {
  readonly runs: readonly (RunGroup & Keys)[];
  readonly actions: readonly (ActionGroup & Keys)[];
  readonly scores: readonly (ScoreGroup & Keys)[];
}

interface Grouping {
  /** Given if the totals are split by time. */
  readonly steps?: { readonly widthMs: number; readonly offsets: TimeSteps['offsets'] };
  readonly by?: readonly ('service' | 'agent')[];
  /** Whether the durations of each agent's invocations are wanted. */
  readonly timesAgents?: boolean;
}

function stepColumn({ widthMs, offsets: [first, ...later] }: NonNullable<Grouping['steps']>): string {
  const offset = later.reduce(
    (before, { from, ms }) => `CASE WHEN time >= ${from} THEN ${ms} ELSE ${before} END`,
    `${first.ms}`,
  );
  return `FLOOR((time + ${offset}) / ${widthMs}) AS step`;
}

/** Whether each whole hour lies within one step, so that roll-ups can answer. */
const keepsHours = ({ widthMs, offsets: [first, ...later] }: NonNullable<Grouping['steps']>): boolean =>
  [widthMs, first.ms, ...later.flatMap(({ from, ms }) => [from, ms])].every((ms) => ms % HOUR_MS === 0);

async function addUp(
  { store, labels }: Context,
  filter: Filter,
  { steps, by = [], timesAgents }: Grouping,
): Promise<Groups> {
  const keys = [...by, ...(steps ? [stepColumn(steps)] : [])];
  const isHourly = !steps || keepsHours(steps);
  const bucket = timesAgents || filter.agent !== undefined ? 'bucket' : 'CAST(NULL AS BIGINT)';
  const conditions = new Conditions(filter, labels);
  const selected = keys.map((key) => `${key}, `).join('');
  const first = (count: number): string => Array.from({ length: count + keys.length }, (_, index) => index + 1).join();
  const limit = `LIMIT ${MAX_GROUPS}`;
  const groups = await store.query({ tables: ['runs', 'actions'] }, async (reader) => {
    const ofActions = sql`SELECT ${selected} kind, outcome, model, tool, reason, is_sub_agent, ${bucket} AS bucket,
        ${ADDED.map((column) => `SUM(${column})::FLOAT8 AS ${column}`).join()}
      FROM ${await actionSums(reader, conditions, isHourly ? [] : ['time'])} a WHERE ${await conditions.countedActions(reader)}
      GROUP BY ${first(7)} ${limit}`;
    const ofRuns = sql`SELECT ${selected} outcome, CASE WHEN is_timed = 1 THEN ${BUCKET} END AS bucket, COUNT(*) AS count,
        SUM(${MICROSECONDS}) AS microseconds, SUM(LEAST(escalations, 1))::FLOAT8 AS escalated
      FROM ${await reader.runs(conditions.runScope)} r WHERE is_counted = 1 AND ${conditions.countedRuns} GROUP BY ${first(2)} ${limit}`;
    const ofScores = sql`SELECT ${selected} ${SCORE_GROUP} FROM ${await scoreRows(reader, conditions, ['service', 'time'])} s
      GROUP BY ${first(2)} ${limit}`;
    const [actions, runs, scores] = await together(
      ask<ActionGroup & Keys>(reader, ofActions),
      ask<RunGroup & Keys>(reader, ofRuns),
      ask<ScoreGroup & Keys>(reader, ofScores),
    );
    return { actions, runs, scores };
  });
  if (Math.max(groups.runs.length, groups.actions.length, groups.scores.length) < MAX_GROUPS) return groups;
  throw new BadQuery(
    `this would add up over ${MAX_GROUPS} groups of steps and names; take a shorter time, a longer step or a filter`,
  );
}

/** For one agent, its invocations below other agents count as its runs. */
const summarise = ({ runs, actions, scores }: Groups, isOfOneAgent: boolean) => ({
  ...summaryOf(isOfOneAgent ? [...runs, ...actions.filter(({ is_sub_agent }) => is_sub_agent)] : runs, actions),
  scores: scoresOf(scores),
});

/** Sorted by the key. */
function split<Key>(
  { runs, actions, scores }: Groups,
  keyOf: (group: Keys & Partial<ActionGroup>) => Key,
): [Key, Groups][] {
  return groupBy([...runs, ...actions, ...scores], keyOf).map(([key, groups]) => [
    key,
    {
      runs: groups.filter((group) => 'escalated' in group),
      actions: groups.filter((group) => 'kind' in group),
      scores: groups.filter((group) => 'score_name' in group),
    },
  ]);
}

function reportLine(groups: Groups): AgentReport {
  const { service, agent } = (groups.runs[0] ?? groups.actions[0] ?? groups.scores[0]) as Keys;
  const summary = summarise(groups, false);
  const own = groups.actions.filter(({ kind }) => kind === 'agent');
  // Without agent spans, as with a bare model client, the runs stand in for invocations.
  const timed = own.length > 0 ? own : groups.runs.filter(({ outcome }) => outcome !== 'partial');
  const invocations = countOf(timed);
  function rate(count: number): number | undefined {
    if (invocations > 0) return Math.min(1, count / invocations);
    return summary.partial_runs > 0 ? undefined : 0;
  }
  return {
    service,
    agent: agent ?? UNKNOWN,
    invocations,
    error_rate: rate(Math.max(countOf(timed, 'error'), summary.run_errors)),
    escalation_rate: rate(sum<RunGroup | ActionGroup>(timed, escalatedOf)),
    ...summary,
    ...durationsOf(timed),
  };
}

export function totalQueries(context: Context): Pick<Ledger, 'summary' | 'series' | 'report'> {
  return {
    summary: async (filter = {}) => summarise(await addUp(context, filter, {}), filter.agent !== undefined),

    async report(filter = {}) {
      const groups = await addUp(context, filter, { by: ['service', 'agent'], timesAgents: true });
      const lines = split(groups, ({ service, agent }) => `${agent ?? UNKNOWN}\0${service}`).map(([, own]) =>
        reportLine(own),
      );
      return lines.sort((left, right) => right.invocations - left.invocations);
    },

    async series({ stepMs, by, time_zone = 'UTC', ...filter }) {
      const widthMs = Math.max(1, Math.ceil(stepMs / MINUTE_MS)) * MINUTE_MS;
      const { offsets, startOf } = timeSteps(widthMs, time_zone, filter);
      const groups = await addUp(context, filter, { steps: { widthMs, offsets }, by: by === 'agent' ? [by] : [] });
      const steps = split(groups, ({ step }) => step);
      if (steps.length > MAX_POINTS) {
        throw new BadQuery(`step: this would give over ${MAX_POINTS} points; take a longer step or a shorter time`);
      }
      return steps.flatMap(([step, groups]): Point[] => {
        const point = (own: Groups, group?: string): Point => ({
          time: startOf(step),
          ...(group !== undefined && { group }),
          ...summarise(own, filter.agent !== undefined),
        });
        if (by === undefined) return [point(groups)];
        // A model's points hold its calls alone.
        const own =
          by === 'agent'
            ? groups
            : { runs: [], scores: [], actions: groups.actions.filter(({ kind }) => kind === 'model_call') };
        return split(own, (group) => group[by] ?? UNKNOWN).map(([name, named]) => point(named, name));
      });
    },
  };
}
