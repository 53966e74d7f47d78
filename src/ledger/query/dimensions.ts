// What a breakdown can group by, and the columns for it.
import { UNKNOWN } from '../../actions/action.js';
import { BadQuery, type Filter } from '../ledger.js';
import type { Reader } from '../store.js';
import { allOf, type Clause, Conditions, checkLabel, clause, sql } from './conditions.js';
import { withScoreColumn } from './scores.js';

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

export interface Dimensions {
  readonly columns: readonly string[];
  /** Those that only actions have. */
  readonly ofCalls: readonly string[];
  /** The condition on the actions that all of them apply to. */
  readonly applying: Clause;
  /** Adds the columns of scores to its tables. */
  extend(reader: Reader): Reader;
}

function columnOf(dimension: string, index: number, labels: readonly string[]): string {
  if (SCORE.test(dimension)) return `score${index}`;
  if (dimension.startsWith(LABEL_PREFIX)) return checkLabel(dimension.slice(LABEL_PREFIX.length), labels);
  const column = COLUMNS.get(dimension);
  if (column) return column;
  throw new BadQuery(
    `by: ${dimension} is no dimension; write label.NAME, score.NAME, ${[...COLUMNS.keys()].join(', ')}`,
  );
}

export function dimensionsOf(by: readonly string[], labels: readonly string[]): Dimensions {
  if (by.length === 0 || by.length > MAX_DIMENSIONS || new Set(by).size < by.length) {
    throw new BadQuery(`by: name from one to ${MAX_DIMENSIONS} different dimensions`);
  }
  const columns = by.map((dimension, index) => columnOf(dimension, index, labels));
  return {
    columns,
    ofCalls: columns.filter((column) => OF_CALLS.has(column)),
    applying: allOf(...columns.map((column) => OF_CALLS.get(column))),
    extend: (reader) =>
      by.reduce((extended, dimension, index) => {
        const [, name] = SCORE.exec(dimension) ?? [];
        return name === undefined ? extended : withScoreColumn(extended, columns[index] as string, name);
      }, reader),
  };
}

/** The condition on runs for those that count in the group with this key. */
export async function inGroup(
  stored: Reader,
  labels: readonly string[],
  filter: Filter,
  key: Readonly<Record<string, string>>,
): Promise<Clause> {
  const { columns, ofCalls, applying, extend } = dimensionsOf(Object.keys(key), labels);
  const reader = extend(stored);
  const conditions = new Conditions(filter, labels);
  const matches = Object.values(key).map((value, index) =>
    // An agent's group also counts the runs that it took part in below another.
    columns[index] === 'agent' && ofCalls.length === 0
      ? new Conditions({ agent: value }, labels).listedRuns
      : clause(`COALESCE(${columns[index]}, '${UNKNOWN}') = ?`, value),
  );
  const rows =
    ofCalls.length === 0
      ? sql`${await reader.runs(conditions.runScope)} r WHERE ${allOf(...matches)}`
      : sql`${await reader.actions(conditions.actionScope)} a
        WHERE ${allOf(await conditions.countedActions(reader), applying, ...matches)}`;
  return sql`run_key IN (SELECT run_key FROM ${rows})`;
}
