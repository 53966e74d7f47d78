// Totals grouped by any dimensions, the largest groups in full and the rest summed.
import { type Breakdown, MEASURES, type Measure, type Measures, UNKNOWN } from '../../actions/action.js';
import { roundUsd } from '../../actions/summarise.js';
import type { Context } from '../context.js';
import type { Ledger } from '../ledger.js';
import type { Reader } from '../store.js';
import { matchingActions, type Part, plan, type Question } from './breakdown-parts.js';
import { ask, type Clause, Conditions, clause, join, sql } from './conditions.js';
import { dimensionsOf } from './dimensions.js';
import { limitOf } from './pages.js';
import { SCORE_GROUP, type ScoreGroup, scoreRows, scoresOf } from './scores.js';
import { groupBy, sum } from './summary.js';
import { roundedUsd } from './sums.js';

const eachMeasure = (of: (measure: Measure) => number): Measures =>
  Object.fromEntries(MEASURES.map((measure) => [measure, of(measure)])) as Measures;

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

/** The scores of the listed groups. By a call's dimension they are those of the runs that have such a call. */
async function scoresIn(reader: Reader, question: Question, listed: readonly Keys[]) {
  const { conditions, columns, ofCalls } = question;
  const runKeys = await scoreRows(reader, conditions, ['run_key']);
  // Without any score, the actions need not be read again.
  if (ofCalls.length > 0 && (await ask(reader, sql`SELECT 1 FROM ${runKeys} s LIMIT 1`)).length === 0) return [];
  const from =
    ofCalls.length === 0
      ? sql`${await scoreRows(reader, conditions, columns)} s`
      : sql`(SELECT run_key, score_name, score, score_label FROM ${runKeys} s) s JOIN (
        SELECT DISTINCT ${columns.join()}, run_key FROM ${await reader.actions(conditions.actionScope)} a
        WHERE ${await matchingActions(reader, question)} AND run_key IN (SELECT run_key FROM ${runKeys} s)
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
    const question = {
      ...dimensionsOf(by, labels),
      conditions: new Conditions(filter, labels),
      isOfAgents: by.includes('agent') || filter.agent !== undefined,
    };
    const wanted = { columns: question.columns, sorted: [...new Set([sort, then_by])], limit: limitOf(limit) };
    const { total, top, scores } = await store.query({ tables: ['runs', 'actions'] }, async (reader) => {
      const { parts, isFew } = await plan(reader, question);
      const [total, ...top] = isFew
        ? await rank(reader, parts.map(addedUp), wanted, MEASURES)
        : await rankMany(reader, parts, wanted);
      return { total, top, scores: top.length > 0 ? await scoresIn(question.extend(reader), question, top) : [] };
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
