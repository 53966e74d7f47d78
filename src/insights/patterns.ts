// Runs in groups of one path, outcome and error.
import { roundUsd } from '../actions/summarise.js';
import { patternId } from '../ledger/columns.js';
import { BadQuery, type Filter, type Ledger, type Tables } from '../ledger/ledger.js';
import { allOf, ask, asRunId, type Clause, Conditions, clause, inPattern, sql } from '../ledger/query/conditions.js';
import { limitOf } from '../ledger/query/pages.js';
import { sum } from '../ledger/query/summary.js';
import { roundedUsd } from '../ledger/query/sums.js';
import type { PATTERN_ORDERS, Pattern, Patterns } from './answers.js';
import { isOver, readExamples } from './runs.js';

/** Without `since`, a pattern is new for this long. */
const NEW_MS = 86_400_000;

export interface PatternQuery extends Filter {
  /** Only the new ones. */
  readonly new?: boolean;
  /** By `runs` unless given. */
  readonly sort?: (typeof PATTERN_ORDERS)[number];
  readonly limit?: number;
}

interface Group extends Omit<Pattern, 'id' | 'path' | 'outcome' | 'escalated' | 'share' | 'is_new' | 'examples'> {
  readonly pattern_hash: number;
  readonly over: number;
  readonly first_key: number;
  readonly last_key: number;
}

interface Counts {
  readonly all_runs: number;
  readonly listed_patterns: number;
  readonly listed_runs: number;
}

async function matching({ reader, labels }: Tables, filter: Filter): Promise<Clause> {
  const { runScope, listedRuns } = new Conditions(filter, labels);
  return sql`${await reader.runs(runScope)} r WHERE is_counted = 1 AND ${listedRuns}`;
}

const before = (tables: Tables, filter: Filter, until: number): Promise<Clause> =>
  matching(tables, { ...filter, since: undefined, until });

/** `pattern` and `new` only choose what is listed, so that a share is still one of all the runs. */
async function findGroups(tables: Tables, query: PatternQuery, newSince: number): Promise<(Group & Counts)[]> {
  const { pattern, new: onlyNew, sort = 'runs', limit, ...filter } = query;
  const isNew = sql`"over" > 0 AND first_seen >= ${String(newSince)} AND NOT EXISTS (
    SELECT 1 FROM ${await before(tables, filter, newSince)} AND r.pattern_hash = grouped.pattern_hash)`;
  const order = `${sort === 'runs' ? 'runs' : roundedUsd('cost_usd')} DESC, last_seen DESC, pattern_hash`;
  return ask(
    tables.reader,
    sql`WITH grouped AS MATERIALIZED (
      SELECT pattern_hash, COUNT(*) AS runs, SUM(in_progress) AS in_progress, COUNT(CASE WHEN ${isOver(tables.now)} THEN 1 END) AS "over",
        SUM(cost_usd) AS cost_usd, SUM(unpriced_calls) AS unpriced_calls, SUM(calls_without_usage) AS calls_without_usage,
        MIN(time) AS first_seen, MAX(time) AS last_seen, MIN(run_key) AS first_key, MAX(run_key) AS last_key
      FROM ${await matching(tables, filter)} GROUP BY pattern_hash),
    listed AS (SELECT * FROM grouped WHERE ${allOf(inPattern(pattern), onlyNew ? isNew : undefined)})
    SELECT * FROM (SELECT * FROM listed ORDER BY ${order} LIMIT ${String(limitOf(limit))}) top,
      (SELECT COUNT(*) AS listed_patterns, SUM(runs) AS listed_runs FROM listed) counts,
      (SELECT SUM(runs) AS all_runs FROM grouped) total
    ORDER BY ${order}`,
  );
}

/** When each was first seen, if that was before `since`. */
async function firstSightings(tables: Tables, filter: Filter, groups: readonly Group[]): Promise<Map<number, number>> {
  if (filter.since === undefined || groups.length === 0) return new Map();
  const hashes = groups.map(({ pattern_hash }) => pattern_hash);
  const rows = await ask<Pick<Group, 'pattern_hash' | 'first_seen'>>(
    tables.reader,
    sql`SELECT pattern_hash, MIN(time) AS first_seen FROM ${await before(tables, filter, filter.since)}
      AND ${clause('pattern_hash IN (?)', hashes)} GROUP BY pattern_hash`,
  );
  return new Map(rows.map(({ pattern_hash, first_seen }) => [pattern_hash, first_seen]));
}

export const findPatterns = (ledger: Pick<Ledger, 'read'>, query: PatternQuery = {}): Promise<Patterns> =>
  ledger.read(['runs'], async (tables) => {
    const newSince = query.since ?? (query.until ?? tables.now) - NEW_MS;
    const groups = await findGroups(tables, query, newSince);
    const earlier = await firstSightings(tables, query, groups);
    const keysOf = ({ last_key, first_key }: Group): number[] => [...new Set([last_key, first_key])];
    const exampleOf = await readExamples(
      tables.reader,
      { since: query.since, until: query.until },
      groups.flatMap(keysOf),
    );
    const patterns = groups.map((group): Pattern => {
      const { pattern_hash, runs, in_progress, unpriced_calls, calls_without_usage, last_seen } = group;
      const first_seen = earlier.get(pattern_hash) ?? group.first_seen;
      return {
        ...exampleOf(group.last_key),
        id: patternId(pattern_hash),
        runs,
        in_progress,
        share: runs / group.all_runs,
        cost_usd: roundUsd(group.cost_usd),
        unpriced_calls,
        calls_without_usage,
        first_seen,
        last_seen,
        is_new: group.over > 0 && first_seen >= newSince,
        examples: keysOf(group).map((key) => exampleOf(key).id),
      };
    });
    const { listed_patterns = 0, listed_runs = 0 } = groups[0] ?? {};
    return {
      patterns,
      rest: { patterns: listed_patterns - groups.length, runs: listed_runs - sum(groups, ({ runs }) => runs) },
    };
  });

/** The query with the pattern of the run that `like` names by its run or invocation id. */
export async function withPatternOf<Query extends Filter>(
  ledger: Pick<Ledger, 'read'>,
  { like, ...query }: Query & { readonly like?: string },
): Promise<Omit<Query, 'like'>> {
  if (like === undefined) return query;
  if (query.pattern !== undefined) throw new BadQuery('like: give either this or `pattern`');
  const [run] = await ledger.read(['runs'], async (tables) =>
    ask<{ pattern_hash: number }>(
      tables.reader,
      sql`SELECT pattern_hash FROM ${await matching(tables, { search: like })}
        AND ${clause('(run_id = ? OR invocation_id = ?)', asRunId(like) ?? like, like)} ORDER BY time DESC LIMIT 1`,
    ),
  );
  if (!run) throw new BadQuery('like: no run is recorded under this id');
  return { ...query, pattern: patternId(run.pattern_hash) };
}
