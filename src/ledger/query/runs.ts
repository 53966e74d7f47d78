import type { Run } from '../../actions/action.js';
import { type StoredRow, toRun } from '../columns.js';
import type { Context } from '../context.js';
import type { Filter, Ledger, RunQuery } from '../ledger.js';
import type { Reader } from '../store.js';
import { inGroup } from './breakdown.js';
import { allOf, ask, Conditions, sql } from './conditions.js';
import { beyond, cursorOf, limitOf, newestFirst, type Position, positionOf } from './pages.js';

export async function findRuns(
  reader: Reader,
  labels: readonly string[],
  { sort = 'time', group, ...filter }: Filter & Pick<RunQuery, 'sort' | 'group'>,
  count: number,
  after?: Position,
): Promise<Run[]> {
  async function find(since: number | undefined): Promise<StoredRow[]> {
    const { runScope, listedRuns } = new Conditions({ ...filter, since }, labels);
    const until = after && sort === 'time' ? after[0] + 1 : runScope.until;
    const runs = await reader.runs({ ...runScope, until });
    const ofGroup = group && (await inGroup(reader, labels, filter, group));
    const where = allOf(listedRuns, ofGroup, beyond(after, sort, 'run_id'));
    return ask(
      reader,
      sql`SELECT * FROM ${runs} r WHERE ${where} ORDER BY ${sort} DESC, run_id DESC LIMIT ${String(count)}`,
    );
  }
  const rows = await (sort === 'time' ? newestFirst(reader, { since: filter.since, count }, find) : find(filter.since));
  return rows.map(toRun);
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
