// Actions as rows to be added up. Where a query asks only for what a roll-up keeps, one row stands for many actions.
import type { Reader } from '../store.js';
import type { Conditions } from './conditions.js';

export const HOUR_MS = 3_600_000;
/** Durations that differ by less than 6% share one. */
export const BUCKET = `CEIL(LN(GREATEST(duration_ms, 1)) / ${Math.log(1.06)})`;
export const MICROSECONDS = 'FLOOR(duration_ms * 1000 + 0.5)';
/** For ordering, as `roundUsd` rounds: sums differ in their last bits with the order of adding. */
export const roundedUsd = (column: string): string => `FLOOR(CAST(${column} AS FLOAT8) * 1e10 + 0.5)`;
export const USAGE = [
  'input_tokens',
  'output_tokens',
  'cache_read_tokens',
  'cache_write_tokens',
  'reasoning_tokens',
  'cost_usd',
];

/** The columns by which a roll-up keeps actions apart, beside the hour. Users and labels would leave too many rows. */
const KEPT = [
  'service',
  'agent',
  'is_sub_agent',
  'kind',
  'outcome',
  'error_type',
  'reason',
  'provider',
  'model',
  'tool',
  'bucket',
];
/** The columns that a query may add up. */
export const ADDED = ['count', 'timed', 'microseconds', 'sub_agents', 'is_escalated', 'unpriced', 'no_usage', ...USAGE];

const oneByOne = (
  actions: string,
): string => `(SELECT *, 1 AS count, is_sub_agent AS sub_agents, ${MICROSECONDS} AS microseconds,
  CASE WHEN duration_ms IS NOT NULL THEN 1 END AS timed,
  CASE WHEN kind = 'agent' AND duration_ms IS NOT NULL THEN ${BUCKET} END AS bucket FROM ${actions} actions)`;

const rollUp = (actions: string): string =>
  `SELECT ${KEPT}, MIN(time) AS time, ${ADDED.map((column) => `SUM(${column})::DOUBLE AS ${column}`)}
  FROM ${oneByOne(actions)} actions GROUP BY ${KEPT}, FLOOR(time / ${HOUR_MS})`;

/** A subquery with the `ADDED` columns, `time` to the hour at least, and the given ones. */
export async function actionSums(reader: Reader, conditions: Conditions, columns: readonly string[]): Promise<string> {
  const scope = conditions.actionScope;
  const isKept = conditions.isCoarse && columns.every((column) => KEPT.includes(column));
  const { rolledUp, rest } = (isKept && reader.rollUp?.(scope, rollUp)) || { rest: await reader.actions(scope) };
  const selected = [...KEPT, 'time', ...ADDED].join();
  return rolledUp
    ? `(SELECT ${selected} FROM ${rolledUp} UNION ALL SELECT ${selected} FROM ${oneByOne(rest)})`
    : oneByOne(rest);
}
