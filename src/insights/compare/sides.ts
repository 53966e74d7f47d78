// Which runs are on each side of a comparison.
import { UNKNOWN } from '../../actions/action.js';
import { RUN_OUTCOMES } from '../../conventions.js';
import { BadQuery, type Filter, type Tables } from '../../ledger/ledger.js';
import { type Clause, Conditions, clause, sql } from '../../ledger/query/conditions.js';
import type { Scope } from '../../ledger/store.js';
import { isOver } from '../runs.js';
import { DERIVED } from './measures.js';

export type SideName = 'a' | 'b';
export type BySide<Value> = Readonly<Record<SideName, Value>>;

export const bySide = <Value>(of: (side: SideName) => Value): BySide<Value> => ({ a: of('a'), b: of('b') });

/** A value of the dimension. By `time`, the stretch that the value stands for comes with it. */
export interface SideQuery extends Pick<Filter, 'since' | 'until'> {
  readonly value: string;
}

export interface CompareQuery extends Filter, BySide<SideQuery> {
  /** As `dimensionOf` gives it. */
  readonly by: string;
}

const DIMENSIONS = [
  'time',
  'service',
  'agent',
  'model',
  'provider',
  'tool',
  'user',
  'session',
  'outcome',
  'error_type',
];
const PREFIXED = /^(label|score)\.(.+)$/s;

/** A label's name alone stands for `label.NAME`. */
export function dimensionOf(by: string, labels: readonly string[]): string {
  if (DIMENSIONS.includes(by) || PREFIXED.test(by)) return by;
  if (labels.includes(by)) return `label.${by}`;
  throw new BadQuery(`by: ${by} is no dimension; write one of ${[...labels, ...DIMENSIONS, 'score.NAME'].join(', ')}`);
}

function filterOf(by: string, { value, since, until }: SideQuery): Filter {
  const [, prefix, name = ''] = PREFIXED.exec(by) ?? [];
  if (prefix) return prefix === 'label' ? { labels: { [name]: value } } : { score: `${name}=${value}` };
  if (by === 'outcome' && !RUN_OUTCOMES.some((outcome) => outcome === value)) {
    throw new BadQuery(`${value} is no outcome; write one of ${RUN_OUTCOMES.join(', ')}`);
  }
  return by === 'time' ? { since, until } : { [by]: value };
}

async function conditionOf({ reader, labels }: Tables, by: string, side: SideQuery): Promise<Clause> {
  if (by !== 'provider') return new Conditions(filterOf(by, side), labels).listedRuns;
  return sql`run_key IN (SELECT DISTINCT run_key FROM ${await reader.actions()} a
    WHERE kind = 'model_call' AND ${clause(`COALESCE(provider, '${UNKNOWN}') = ?`, side.value)})`;
}

/** The blocks that may hold a run of either side. */
function scopeOf(common: Scope, { a, b }: BySide<Scope>): Scope {
  const widest = (pick: typeof Math.min, left?: number, right?: number) =>
    left === undefined || right === undefined ? undefined : pick(left, right);
  const [nameA, nameB] = [a.names?.[0], b.names?.[0]];
  return {
    since: common.since ?? widest(Math.min, a.since, b.since),
    until: common.until ?? widest(Math.max, a.until, b.until),
    names: [...(common.names ?? []), ...(nameA && nameB ? [[...nameA, ...nameB]] : [])],
  };
}

type Times = Pick<Scope, 'since' | 'until'>;

export interface Compared {
  readonly scope: Scope;
  /** Between which each side's runs lie. */
  readonly times: BySide<Times>;
  /**
   * A subquery that has the runs of both sides, within these times if any are given, and three flags: `in_a`, `in_b` and
   * `is_compared`. A run that used both models, say, is on both sides. Some may be on neither: testing for that takes
   * longer than adding them up.
   */
  runs(times?: Times): Promise<Clause>;
}

export async function comparedRuns(tables: Tables, { by, a, b, ...filter }: CompareQuery): Promise<Compared> {
  const { reader, labels, now } = tables;
  const common = new Conditions(filter, labels);
  const sides = bySide((side) => new Conditions(filterOf(by, { a, b }[side]), labels).runScope);
  const scope = scopeOf(common.runScope, sides);
  const [inA, inB] = [await conditionOf(tables, by, a), await conditionOf(tables, by, b)];
  const flag = (condition: Clause | string): Clause => sql`CAST((${condition}) IS TRUE AS INTEGER)`;
  return {
    scope,
    times: bySide((side) => ({ since: sides[side].since ?? scope.since, until: sides[side].until ?? scope.until })),
    async runs({ since = scope.since, until = scope.until } = {}) {
      return sql`(SELECT *, ${DERIVED}, ${flag(inA)} AS in_a, ${flag(inB)} AS in_b,
          ${flag(`outcome <> 'partial' AND ${isOver(now)}`)} AS is_compared
        FROM ${await reader.runs({ ...scope, since, until })} r
        WHERE is_counted = 1 AND ${common.listedRuns} AND ${new Conditions({ since, until }, labels).listedRuns}) compared`;
    },
  };
}

/** The rows of a query that groups by `in_a` and `in_b`. */
export interface OnSides {
  readonly in_a: number;
  readonly in_b: number;
}

export const rowsOn = <Row extends OnSides>(side: SideName, rows: readonly Row[]): Row[] =>
  rows.filter((row) => row[`in_${side}`] === 1);
