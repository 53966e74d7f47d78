// Scores are read from the runs that they belong to, so they go by their run's time and labels, whenever they came.
import type { Scores, ScoreTotals } from '../../actions/action.js';
import type { Reader, Scope } from '../store.js';
import { type Clause, type Conditions, sql } from './conditions.js';
import { ENTRIES, ENTRY, lastEntry, literal } from './score-filter.js';
import { groupBy, sum } from './summary.js';

/** The scores of one name and label. */
export interface ScoreGroup {
  readonly score_name: string;
  readonly score_label: string | null;
  readonly count: number;
  readonly scored: number;
  readonly total: number | null;
  readonly least: number | null;
  readonly most: number | null;
}

/** The columns of a `ScoreGroup`, from `scoreRows`. Group by the first two. */
export const SCORE_GROUP = `score_name, score_label, COUNT(*) AS count, COUNT(score) AS scored, SUM(score) AS total,
  MIN(score) AS least, MAX(score) AS most`;

/** Sums differ in their last bits with the order of adding. */
const SIGNIFICANT_DIGITS = 12;

/**
 * A subquery with a row for each score that the filter's totals count: `score_name`, `score`, `score_label`, the `agent`
 * that was scored, and these other columns of its run.
 */
export async function scoreRows(reader: Reader, conditions: Conditions, columns: readonly string[]): Promise<Clause> {
  const others = columns.flatMap((column) => (column === 'agent' ? [] : `${column}, `)).join('');
  return sql`(SELECT * FROM (
    SELECT ${others} ${ENTRY.name} AS score_name, ${ENTRY.score} AS score, ${ENTRY.label} AS score_label,
      COALESCE(${ENTRY.agent}, agent) AS agent
    FROM (SELECT ${others} agent, ${ENTRIES} AS entry FROM ${await reader.runs(conditions.runScope)} r
      WHERE scores IS NOT NULL AND ${conditions.listedRuns}) entries
  ) scored WHERE ${conditions.ofAgent})`;
}

function totalsOf(groups: readonly ScoreGroup[]): ScoreTotals {
  const scored = sum(groups, (group) => group.scored);
  const extreme = (pick: typeof Math.min, of: 'least' | 'most'): number =>
    groups.flatMap((group) => group[of] ?? []).reduce((left, right) => pick(left, right));
  const labelled = groups.filter(({ score_label }) => score_label !== null);
  return {
    count: sum(groups, ({ count }) => count),
    scored,
    ...(scored > 0 && {
      avg: Number((sum(groups, ({ total }) => total) / scored).toPrecision(SIGNIFICANT_DIGITS)),
      min: extreme(Math.min, 'least'),
      max: extreme(Math.max, 'most'),
    }),
    labels: Object.fromEntries(
      groupBy(labelled, ({ score_label }) => score_label).map(([label, own]) => [
        label,
        sum(own, ({ count }) => count),
      ]),
    ),
  };
}

export const scoresOf = (groups: readonly ScoreGroup[]): Scores =>
  Object.fromEntries(groupBy(groups, ({ score_name }) => score_name).map(([name, own]) => [name, totalsOf(own)]));

/** The reader with a further column in both tables: the label, or else the number, of the run's last score of this name. */
export function withScoreColumn(reader: Reader, column: string, name: string): Reader {
  async function values({ since, until }: Scope = {}): Promise<string> {
    return `LEFT JOIN (SELECT run_key, COALESCE(${ENTRY.label}, ${ENTRY.scoreText}) AS ${column}
      FROM (SELECT run_key, ${lastEntry(name)} AS entry FROM ${await reader.runs({ since, until })} r WHERE scores IS NOT NULL) entries
      WHERE ${ENTRY.name} = ${literal(name)}) latest USING (run_key)`;
  }
  return {
    ...reader,
    runs: async (scope) => `(SELECT * FROM ${await reader.runs(scope)} r ${await values(scope)})`,
    actions: async (scope) => `(SELECT * FROM ${await reader.actions(scope)} a ${await values(scope)})`,
  };
}
