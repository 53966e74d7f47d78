// The paths that only one side took.
import { ask, type Clause, sql } from '../../ledger/query/conditions.js';
import type { Reader, Scope } from '../../ledger/store.js';
import { MAX_PATHS, type PathChange } from '../answers.js';
import { type Example, readExamples } from '../runs.js';
import type { RunSamples } from './samples.js';
import { type BySide, bySide, type SideName } from './sides.js';
import { sessionsIn } from './statistics.js';

interface Row {
  readonly side: SideName;
  readonly runs: number;
  /** A bit for each group of sessions that took it. */
  readonly bits: number;
  readonly last_key: number;
  readonly paths: number;
}

/** The commonest paths of each side that the other never took. */
export type OwnPaths = readonly (Row & Example)[];

const countBits = (bits: number): number => bits.toString(2).replaceAll('0', '').length;

export async function findOwnPaths(reader: Reader, runs: Clause, scope: Scope): Promise<OwnPaths> {
  const commonest = (side: SideName, other: SideName): string =>
    `(SELECT '${side}' AS side, ${side} AS runs, bits, last_key FROM seen WHERE ${other} = 0
      ORDER BY ${side} DESC, last_key DESC LIMIT ${MAX_PATHS})`;
  const rows = await ask<Row>(
    reader,
    sql`WITH seen AS MATERIALIZED (
      SELECT SUM(in_a) AS a, SUM(in_b) AS b, BIT_OR(CAST(1 AS BIGINT) << CAST(session_group AS INTEGER)) AS bits, MAX(run_key) AS last_key
      FROM ${runs} WHERE is_compared = 1 AND in_a + in_b > 0 AND path_hash IS NOT NULL GROUP BY path_hash)
    SELECT * FROM (${commonest('a', 'b')} UNION ALL ${commonest('b', 'a')}) own, (SELECT COUNT(*) AS paths FROM seen) total
    ORDER BY runs DESC, last_key DESC`,
  );
  const exampleOf = await readExamples(
    reader,
    scope,
    rows.map(({ last_key }) => last_key),
  );
  return rows.map((row) => ({ ...row, ...exampleOf(row.last_key) }));
}

export function judgePaths(own: OwnPaths, { runs: counts, sessions }: RunSamples, risk: number): BySide<PathChange[]> {
  return bySide((side) => {
    // The chance that a session which takes a path is on this side, if the sides are alike.
    const chance = Math.max(counts[side] / (counts.a + counts.b), sessions[side] / (sessions.a + sessions.b));
    return own
      .filter((row) => row.side === side)
      .map(({ path, id, runs, bits, paths }) => {
        const differs = chance ** sessionsIn(countBits(bits), runs) < risk / 2 / paths;
        return { path, runs, share: runs / counts[side], differs, example: id };
      });
  });
}
