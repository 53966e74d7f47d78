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
import { ADDED, actionSums, roundedUsd, USAGE } from './sums.js';

const MAX_DIMENSIONS = 4;
/** Up to so many groups get all their measures in one pass. */
const FEW_GROUPS = 20_000;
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
const ofRuns = (outcome: string): Selection => ({
  runs: 'is_counted',
  run_errors: `CASE WHEN ${outcome} = 'error' THEN is_counted END`,
  partial_runs: `CASE WHEN ${outcome} = 'partial' THEN is_counted END`,
});

const eachMeasure = (of: (measure: Measure) => number): Measures =>
  Object.fromEntries(MEASURES.map((measure) => [measure, of(measure)])) as Measures;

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

/** Rows that give some of the measures of the groups. */
interface Part {
  /** What follows FROM. */
  readonly rows: Clause;
  readonly keys: readonly string[];
  readonly selection: Selection;
  /** The columns that `keys` and `selection` read: those that can be grouped by, and those that can be added up. */
  readonly grouped: readonly string[];
  readonly added: readonly string[];
  /** Whether the other parts have all of its keys. */
  readonly isCovered?: true;
}

async function partsOf(
  reader: Reader,
  conditions: Conditions,
  columns: readonly string[],
  { isOfAgents, isFew }: { readonly isOfAgents: boolean; readonly isFew: boolean },
): Promise<Part[]> {
  const { since, until } = conditions.actionScope;
  const ofCalls = columns.flatMap((column) => OF_CALLS.get(column) ?? []);
  const withRunOutcome = `LEFT JOIN (SELECT run_key AS troubled_key, outcome AS run_outcome
    FROM ${await reader.runs({ since, until })} r WHERE outcome <> 'ok') troubled ON troubled_key = run_key`;
  // Without a call's dimension, an outcome is that of the run, as it is in a filter.
  const isByRunOutcome = ofCalls.length === 0 && columns.includes('outcome');
  const where = allOf(await conditions.countedActions(reader), ...ofCalls);
  // Roll-ups come in a union with the other actions, and save little where the groups are many.
  const sums = await actionSums(reader, conditions, isByRunOutcome || !isFew ? ['run_key'] : columns);
  const actions: Part = {
    rows: sql`${sums} a ${isByRunOutcome ? withRunOutcome : ''} WHERE ${where}`,
    keys: columns.map((column) => (isByRunOutcome && column === 'outcome' ? "COALESCE(run_outcome, 'ok')" : column)),
    selection: { ...OF_ACTIONS, ...(isOfAgents && ofCalls.length === 0 && OF_SUB_AGENTS) },
    grouped: [...columns, 'kind', 'outcome', ...(isByRunOutcome ? ['run_outcome'] : [])],
    added: ADDED,
  };
  const runs = (rows: Clause, outcome: string): Part => ({
    rows,
    keys: columns,
    selection: ofRuns(outcome),
    grouped: [...columns, outcome],
    added: ['is_counted'],
  });
  if (ofCalls.length === 0)
    return [actions, runs(sql`${await reader.runs(conditions.runScope)} r WHERE ${conditions.countedRuns}`, 'outcome')];
  const calling = sql`(SELECT *, 1 AS is_counted FROM (
    SELECT DISTINCT ${columns.join()}, run_key FROM ${await reader.actions(conditions.actionScope)} a WHERE ${where}
  ) calls) calls ${withRunOutcome}`;
  return [actions, { ...runs(calling, 'run_outcome'), isCovered: true }];
}

/** The same part in fewer rows, which is quicker where the groups are few. */
function addedUp(part: Part): Part {
  const grouped = [...new Set(part.grouped)].join();
  const sums = part.added.map((column) => `SUM(${column}) AS ${column}`).join();
  return { ...part, rows: sql`(SELECT ${grouped}, ${sums} FROM ${part.rows} GROUP BY ${grouped}) added` };
}

const keyNames = (columns: readonly string[]): string => columns.map((_, index) => `key${index}`).join();
const asKeys = (columns: readonly string[]): string =>
  columns.map((column, index) => `COALESCE(${column}, '${UNKNOWN}') AS key${index}`).join();
const sumsOf = (measures: readonly Measure[]): string =>
  measures.map((measure) => `COALESCE(SUM(${measure}), 0) AS ${measure}`).join();

const rowsOf = ({ rows, keys, selection }: Part, measures: readonly Measure[]): Clause =>
  sql`SELECT ${asKeys(keys)}, ${measures.map((measure) => `${selection[measure] ?? 0} AS ${measure}`).join()} FROM ${rows}`;

/** A row for each group. The parts are joined, since DuckDB cannot spill the grouping of a union. */
function groupsOf(parts: readonly Part[], keys: string, measures: readonly Measure[]): Clause {
  const sums = parts.map(
    (part, index) =>
      sql`(SELECT ${keys}, ${sumsOf(measures)} FROM (${rowsOf(part, measures)}) part GROUP BY ${keys})
      part${String(index)} ${index > 0 ? `USING (${keys})` : ''}`,
  );
  const added = (measure: Measure): string =>
    `${parts.map((_, index) => `COALESCE(part${index}.${measure}, 0)`).join(' + ')} AS ${measure}`;
  return sql`SELECT ${keys}, ${measures.map(added).join()} FROM ${join(' FULL JOIN ', sums)}`;
}

type Keys = Readonly<Record<`key${number}`, string>>;

/** Whether the groups are surely few. DuckDB stops reading at the limit. */
async function areFew(reader: Reader, conditions: Conditions, columns: readonly string[]): Promise<boolean> {
  const [found] = await ask<{ count: number }>(
    reader,
    sql`SELECT COUNT(*) AS count FROM (SELECT DISTINCT ${columns.join()} FROM ${await actionSums(reader, conditions, columns)} a
      WHERE ${conditions.ofAction} LIMIT ${String(FEW_GROUPS + 1)}) found`,
  );
  return (found?.count ?? 0) <= FEW_GROUPS;
}

/** A table of these keys, each with its `place` in the list. */
function listing(columns: readonly string[], listed: readonly Keys[]): Clause {
  const rows = listed.map((row, place) =>
    clause(`(${place}, ${columns.map(() => '?')})`, ...columns.map((_, index) => row[`key${index}`] as string)),
  );
  return sql`(VALUES ${join(',', rows)}) listed (place, ${keyNames(columns)})`;
}

interface Wanted {
  readonly columns: readonly string[];
  readonly sorted: readonly Measure[];
  readonly limit: number;
}

/** The totals of all groups, and then the largest groups. */
type Ranking = [total: Measures & { readonly groups: number }, ...top: (Measures & Keys)[]];

/** Its rows have only the given measures. */
async function rank(reader: Reader, parts: readonly Part[], wanted: Wanted, measures: readonly Measure[]) {
  const { columns, sorted, limit } = wanted;
  const keys = keyNames(columns);
  const order = [...sorted.map((measure) => `${roundedUsd(measure)} DESC`), keys].join();
  const rows = await ask(
    reader,
    sql`WITH sums AS MATERIALIZED (${groupsOf(parts, keys, measures)})
    SELECT * FROM (
      SELECT 0 AS place, COUNT(*) AS "groups", ${columns.map((_, index) => `'' AS key${index}`).join()}, ${sumsOf(measures)} FROM sums
      UNION ALL (SELECT 1, 1, * FROM sums ORDER BY ${order} LIMIT ${String(limit)})
    ) listed ORDER BY place, ${order}`,
  );
  return rows as Ranking;
}

/** All measures of a million groups do not fit in memory. So only the listed groups get those that are not sorted by. */
async function rankMany(reader: Reader, parts: readonly Part[], wanted: Wanted): Promise<Ranking> {
  const { columns, sorted } = wanted;
  const deciding = parts.filter(({ isCovered, selection }) => !isCovered || sorted.some((name) => name in selection));
  const [total, ...top] = await rank(reader, deciding, wanted, sorted);
  if (top.length === 0) return [total];
  const all = parts.map((part) => rowsOf(part, MEASURES));
  const rows = await ask<Measures & { place: number | null }>(
    reader,
    sql`SELECT place, ${sumsOf(MEASURES)} FROM (${join(' UNION ALL ', all)}) parts
    LEFT JOIN ${listing(columns, top)} USING (${keyNames(columns)}) GROUP BY place`,
  );
  const byPlace = new Map(rows.map((row) => [row.place, row]));
  return [
    { ...total, ...eachMeasure((measure) => sum(rows, (row) => row[measure])) },
    ...top.map((row, place) => ({ ...row, ...byPlace.get(place) })),
  ];
}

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
  return ask<ScoreGroup & { place: number }>(
    reader,
    sql`SELECT place, ${SCORE_GROUP} FROM (SELECT ${asKeys(columns)}, score_name, score, score_label FROM ${from}) scores
    JOIN ${listing(columns, listed)} USING (${keyNames(columns)}) GROUP BY place, score_name, score_label`,
  );
}

const measuresOf = (of: (measure: Measure) => number): Measures =>
  eachMeasure((measure) => Math.max(0, measure === 'cost_usd' ? roundUsd(of(measure)) : of(measure)));

export const breakdown =
  ({ store, labels }: Context): Ledger['breakdown'] =>
  async ({ by, sort = 'cost_usd', then_by = sort, limit, ...filter }): Promise<Breakdown> => {
    const columns = columnsOf(by, labels);
    const conditions = new Conditions(filter, labels);
    const wanted = { columns, sorted: [...new Set([sort, then_by])], limit: limitOf(limit) };
    const { total, top, scores } = await store.query({ tables: ['runs', 'actions'] }, async (stored) => {
      const reader = withScoreColumns(stored, by, columns);
      const isFew = await areFew(reader, conditions, columns);
      const isOfAgents = by.includes('agent') || filter.agent !== undefined;
      const parts = await partsOf(reader, conditions, columns, { isOfAgents, isFew });
      const [total, ...top] = isFew
        ? await rank(reader, parts.map(addedUp), wanted, MEASURES)
        : await rankMany(reader, parts, wanted);
      return { total, top, scores: top.length > 0 ? await scoresIn(reader, conditions, columns, top) : [] };
    });
    const scoresByPlace = new Map(groupBy(scores, ({ place }) => place));
    const others = total.groups - top.length;
    return {
      groups: top.map((row, place) => ({
        key: Object.fromEntries(by.map((dimension, index) => [dimension, row[`key${index}`] as string])),
        ...measuresOf((measure) => row[measure]),
        scores: scoresOf(scoresByPlace.get(place) ?? []),
      })),
      rest: {
        groups: others,
        ...measuresOf((measure) => (others > 0 ? total[measure] - sum(top, (row) => row[measure]) : 0)),
      },
    };
  };
