// Totals grouped by any dimensions, the largest groups in full and the rest summed.
import { type Breakdown, MEASURES, type Measure, type Measures, UNKNOWN } from '../../actions/action.js';
import { roundUsd } from '../../actions/summarise.js';
import type { Context } from '../context.js';
import { BadQuery, type Filter, type Ledger } from '../ledger.js';
import type { Reader } from '../store.js';
import { allOf, ask, type Clause, Conditions, checkLabel, clause, join, sql } from './conditions.js';
import { limitOf } from './pages.js';
import { SCORE_GROUP, type ScoreGroup, scoreRows, scoresOf, withScoreColumn } from './scores.js';
import { groupBy, sum } from './summary.js';
import { ADDED, actionSums, USAGE } from './sums.js';

const MAX_DIMENSIONS = 4;
const LABEL_PREFIX = 'label.';
const SCORE = /^score\.([^\0]{1,256})$/;
const COLUMNS = new Map([
  ['service', 'service'],
  ['agent', 'agent'],
  ['user', 'user_id'],
  ['session', 'session_id'],
  ['outcome', 'outcome'],
  ['model', 'model'],
  ['provider', 'provider'],
  ['tool', 'tool'],
  ['error_type', 'error_type'],
]);
/** The dimensions that only actions have, and the actions that they apply to. */
const OF_CALLS = new Map([
  ['model', "kind = 'model_call'"],
  ['provider', "kind = 'model_call'"],
  ['tool', "kind = 'tool_call'"],
  ['error_type', 'TRUE'],
]);

type Selection = Partial<Record<Measure, string>>;

const counting = (condition: string): string => `CASE WHEN ${condition} THEN count END`;
const ran = (kind: string): string => counting(`kind = '${kind}' AND outcome <> 'blocked'`);
const failed = (kind: string): string => counting(`kind = '${kind}' AND outcome = 'error'`);
const itself = (columns: readonly string[]): Selection => Object.fromEntries(columns.map((column) => [column, column]));

/** From actions that are grouped by kind and outcome. */
const OF_ACTIONS: Selection = {
  ...itself(USAGE),
  model_calls: ran('model_call'),
  model_errors: failed('model_call'),
  unpriced_calls: 'unpriced',
  calls_without_usage: 'no_usage',
  tool_calls: ran('tool_call'),
  tool_errors: failed('tool_call'),
  blocked: counting("outcome = 'blocked'"),
  escalations: ran('escalation'),
  handoffs: ran('handoff'),
};
const OF_SUB_AGENTS: Selection = { runs: 'sub_agents', run_errors: "CASE WHEN outcome = 'error' THEN sub_agents END" };
const OF_RUNS: Selection = {
  runs: 'is_counted',
  run_errors: "CASE WHEN outcome = 'error' THEN is_counted END",
  partial_runs: "CASE WHEN outcome = 'partial' THEN is_counted END",
};

function columnsOf(by: readonly string[], labels: readonly string[]): string[] {
  if (by.length === 0 || by.length > MAX_DIMENSIONS || new Set(by).size < by.length) {
    throw new BadQuery(`by: name from one to ${MAX_DIMENSIONS} different dimensions`);
  }
  return by.map((dimension, index) => {
    if (SCORE.test(dimension)) return `score${index}`;
    if (dimension.startsWith(LABEL_PREFIX)) return checkLabel(dimension.slice(LABEL_PREFIX.length), labels);
    const column = COLUMNS.get(dimension);
    if (column) return column;
    throw new BadQuery(
      `by: ${dimension} is no dimension; write label.NAME, score.NAME, ${[...COLUMNS.keys()].join(', ')}`,
    );
  });
}

/** Queries whose rows, added up by their keys, give the groups. */
async function partsOf(
  reader: Reader,
  conditions: Conditions,
  columns: readonly string[],
  isOfAgents: boolean,
): Promise<Clause[]> {
  const part = (selection: Selection, from: Clause, keys = columns): Clause =>
    sql`SELECT ${keys.map((column, index) => `COALESCE(${column}, '${UNKNOWN}') AS key${index}`).join()},
      ${MEASURES.map((measure) => `${selection[measure] ?? 0} AS ${measure}`).join()} FROM ${from}`;
  const { since, until } = conditions.actionScope;
  const runs = await reader.runs(conditions.runScope);
  const ofCalls = columns.flatMap((column) => OF_CALLS.get(column) ?? []);
  // Without a call's dimension, an outcome is that of the run, as it is in a filter.
  const isByRunOutcome = ofCalls.length === 0 && columns.includes('outcome');
  const keys = columns.map((column) =>
    isByRunOutcome && column === 'outcome' ? "COALESCE(run_outcome, 'ok')" : column,
  );
  const runOutcomes = isByRunOutcome
    ? `LEFT JOIN (SELECT run_key AS troubled_key, outcome AS run_outcome FROM ${await reader.runs({ since, until })} r
      WHERE outcome <> 'ok') troubled ON troubled_key = run_key`
    : '';
  const where = allOf(await conditions.countedActions(reader), ...ofCalls);
  const sums = await actionSums(reader, conditions, isByRunOutcome ? ['run_key'] : columns);
  const grouped = [...new Set([...columns, 'kind', 'outcome', ...(isByRunOutcome ? ['run_outcome'] : [])])].join();
  const byKind = sql`(SELECT ${grouped}, ${ADDED.map((column) => `SUM(${column}) AS ${column}`).join()}
    FROM ${sums} a ${runOutcomes} WHERE ${where} GROUP BY ${grouped}) by_kind`;
  if (ofCalls.length === 0) {
    return [
      part({ ...OF_ACTIONS, ...(isOfAgents && OF_SUB_AGENTS) }, byKind, keys),
      part(OF_RUNS, sql`${runs} r WHERE ${conditions.countedRuns}`),
    ];
  }
  const inRuns = sql`(SELECT ${columns.join()}, COUNT(*) AS runs, COUNT(CASE WHEN run_outcome = 'error' THEN 1 END) AS run_errors,
      COUNT(CASE WHEN run_outcome = 'partial' THEN 1 END) AS partial_runs
    FROM (SELECT DISTINCT ${columns.join()}, run_key FROM ${await reader.actions(conditions.actionScope)} a WHERE ${where}) calls
    LEFT JOIN (SELECT run_key, outcome AS run_outcome FROM ${await reader.runs({ since, until })} r
      WHERE outcome IN ('error', 'partial')) troubled ON troubled.run_key = calls.run_key
    GROUP BY ${columns.join()}) in_runs`;
  return [part(OF_ACTIONS, byKind), part(itself(['runs', 'run_errors', 'partial_runs']), inRuns)];
}

type Keys = Readonly<Record<`key${number}`, string>>;
type Row = Measures & { readonly groups: number; readonly place: number } & Keys;

const withScoreColumns = (reader: Reader, by: readonly string[], columns: readonly string[]): Reader =>
  by.reduce((extended, dimension, index) => {
    const [, name] = SCORE.exec(dimension) ?? [];
    return name === undefined ? extended : withScoreColumn(extended, columns[index] as string, name);
  }, reader);

/** The condition on runs for those that count in the group with this key. */
export async function inGroup(
  stored: Reader,
  labels: readonly string[],
  filter: Filter,
  key: Readonly<Record<string, string>>,
): Promise<Clause> {
  const [by, values] = [Object.keys(key), Object.values(key)];
  const columns = columnsOf(by, labels);
  const reader = withScoreColumns(stored, by, columns);
  const conditions = new Conditions(filter, labels);
  const ofCalls = columns.flatMap((column) => OF_CALLS.get(column) ?? []);
  const matches = columns.map((column, index) =>
    // An agent's group also counts the runs that it took part in below another.
    column === 'agent' && ofCalls.length === 0
      ? new Conditions({ agent: key.agent }, labels).listedRuns
      : clause(`COALESCE(${column}, '${UNKNOWN}') = ?`, values[index] as string),
  );
  const rows =
    ofCalls.length === 0
      ? sql`${await reader.runs(conditions.runScope)} r WHERE ${allOf(...matches)}`
      : sql`${await reader.actions(conditions.actionScope)} a
        WHERE ${allOf(await conditions.countedActions(reader), ...ofCalls, ...matches)}`;
  return sql`run_key IN (SELECT run_key FROM ${rows})`;
}

/** The scores of the listed groups. By a call's dimension they are those of the runs that have such a call. */
async function scoresIn(reader: Reader, conditions: Conditions, columns: readonly string[], listed: readonly Keys[]) {
  const ofCalls = columns.flatMap((column) => OF_CALLS.get(column) ?? []);
  const runKeys = await scoreRows(reader, conditions, ['run_key']);
  // Without any score, the actions need not be read again.
  if (ofCalls.length > 0 && (await ask(reader, sql`SELECT 1 FROM ${runKeys} s LIMIT 1`)).length === 0) return [];
  const from =
    ofCalls.length === 0
      ? sql`${await scoreRows(reader, conditions, columns)} s`
      : sql`(SELECT run_key, score_name, score, score_label FROM ${runKeys} s) s JOIN (
        SELECT DISTINCT ${columns.join()}, run_key FROM ${await reader.actions(conditions.actionScope)} a
        WHERE ${allOf(await conditions.countedActions(reader), ...ofCalls)} AND run_key IN (SELECT run_key FROM ${runKeys} s)
      ) calls USING (run_key)`;
  const keys = columns.map((column) => `COALESCE(${column}, '${UNKNOWN}')`);
  const valuesOf = (index: number): string[] => listed.map((row) => row[`key${index}`] as string);
  return ask<ScoreGroup & Keys>(
    reader,
    sql`SELECT ${keys.map((key, index) => `${key} AS key${index}`).join()}, ${SCORE_GROUP} FROM ${from}
    WHERE ${allOf(...keys.map((key, index) => clause(`${key} IN (?)`, valuesOf(index))))}
    GROUP BY ${keys.join()}, score_name, score_label`,
  );
}

const measuresOf = (of: (measure: Measure) => number): Measures =>
  Object.fromEntries(
    MEASURES.map((measure) => [measure, Math.max(0, measure === 'cost_usd' ? roundUsd(of(measure)) : of(measure))]),
  ) as Measures;

const largestFirst = (measure: Measure): string => `ROUND(CAST(${measure} AS DECIMAL(38, 10)), 10) DESC`;

export const breakdown =
  ({ store, labels }: Context): Ledger['breakdown'] =>
  async ({ by, sort = 'cost_usd', then_by, limit, ...filter }): Promise<Breakdown> => {
    const columns = columnsOf(by, labels);
    const conditions = new Conditions(filter, labels);
    const keys = columns.map((_, index) => `key${index}`).join();
    const sums = MEASURES.map((measure) => `COALESCE(SUM(${measure}), 0) AS ${measure}`).join();
    const order = [largestFirst(sort), ...(then_by ? [largestFirst(then_by)] : []), keys].join();
    const { total, top, scores } = await store.query({ tables: ['runs', 'actions'] }, async (stored) => {
      const reader = withScoreColumns(stored, by, columns);
      const parts = await partsOf(reader, conditions, columns, by.includes('agent') || filter.agent !== undefined);
      const [total, ...top] = await ask<Row>(
        reader,
        sql`WITH sums AS MATERIALIZED (SELECT ${keys}, ${sums} FROM (${join(' UNION ALL ', parts)}) parts GROUP BY ${keys})
        SELECT * FROM (
          SELECT 0 AS place, COUNT(*) AS "groups", ${columns.map((_, index) => `'' AS key${index}`).join()}, ${sums} FROM sums
          UNION ALL (SELECT 1, 1, * FROM sums ORDER BY ${order} LIMIT ${String(limitOf(limit))})
        ) listed ORDER BY place, ${order}`,
      );
      return { total, top, scores: top.length > 0 ? await scoresIn(reader, conditions, columns, top) : [] };
    });
    const keyOf = (row: Keys): string => JSON.stringify(columns.map((_, index) => row[`key${index}`]));
    const scoresByKey = new Map(groupBy(scores, keyOf));
    const rest = (of: Measure | 'groups'): number => (total as Row)[of] - sum(top, (row) => row[of]);
    return {
      groups: top.map((row) => ({
        key: Object.fromEntries(by.map((dimension, index) => [dimension, row[`key${index}`] as string])),
        ...measuresOf((measure) => row[measure]),
        scores: scoresOf(scoresByKey.get(keyOf(row)) ?? []),
      })),
      rest: { groups: rest('groups'), ...measuresOf((measure) => (rest('groups') > 0 ? rest(measure) : 0)) },
    };
  };
