import type { Run } from '../../actions/action.js';
import { type StoredRow, toRun } from '../columns.js';
import type { Context } from '../context.js';
import type { Filter, Ledger, RunQuery } from '../ledger.js';
import type { Reader } from '../store.js';
import { allOf, ask, Conditions, clause, sql } from './conditions.js';
import { inGroup } from './dimensions.js';
import { beyond, cursorOf, limitOf, newestFirst, type Position, positionOf } from './pages.js';

export async function findRuns(
  reader: Reader,
  labels: readonly string[],
  { sort = 'time', group, ...filter }: Filter & Pick<RunQuery, 'sort' | 'group'>,
  count: number,
  after?: Position,
): Promise<Run[]> {
  const until = after && sort === 'time' ? after[0] + 1 : filter.until;
  const order = `ORDER BY ${sort} DESC, run_id DESC LIMIT ${count}`;
  async function find(since: number | undefined): Promise<{ run_id: string; run_key: number; value: number }[]> {
    const { runScope, listedRuns } = new Conditions({ ...filter, since }, labels);
    const runs = await reader.runs({ ...runScope, until });
    const ofGroup = group && (await inGroup(reader, labels, filter, group));
    const where = allOf(listedRuns, ofGroup, beyond(after, sort, 'run_id'));
    return ask(reader, sql`SELECT run_id, run_key, ${sort} AS value FROM ${runs} r WHERE ${where} ${order}`);
  }
  const found = await (sort === 'time'
    ? newestFirst(reader, { since: filter.since, until, count }, find)
    : find(filter.since));
  const last = found.at(-1);
  if (!last) return [];
  // Reading every column of a block takes ten times as long as searching it, so only the blocks with these runs are read.
  const { runScope, listedRuns } = new Conditions(sort === 'time' ? { ...filter, since: last.value } : filter, labels);
  const runs = await reader.runs({
    ...runScope,
    names: [...(runScope.names ?? []), found.map(({ run_id }) => run_id)],
  });
  // The keys alone decide, but DuckDB tests only the other conditions before it decodes a row.
  const where = allOf(
    clause(
      'run_key IN (?)',
      found.map(({ run_key }) => run_key),
    ),
    clause(`${sort} >= ?`, last.value),
    listedRuns,
  );
  return (await ask<StoredRow>(reader, sql`SELECT * FROM ${runs} r WHERE ${where} ${order}`)).map(toRun);
}

export const listRuns =
  ({ store, labels }: Context): Ledger['runs'] =>
  async ({ limit: wanted, cursor, ...query } = {}) => {
    const limit = limitOf(wanted);
    const after = positionOf(cursor);
    const found = await store.query({ tables: query.group ? ['runs', 'actions'] : ['runs'] }, (reader) =>
      findRuns(reader, labels, query, limit + 1, after),
    );
    const last = found.length > limit ? found[limit - 1] : undefined;
    return { runs: found.slice(0, limit), next: last ? cursorOf([last[query.sort ?? 'time'], last.id]) : null };
  };
