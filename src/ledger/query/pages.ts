// Lists come a page at a time, largest value first, and then by id.
import { BadQuery } from '../ledger.js';
import type { Reader, Scope } from '../store.js';
import { type Clause, clause } from './conditions.js';

const DEFAULT_LIMIT = 50;
const MAX_LIMIT = 1000;

/** Where a page ended. */
export type Position = readonly [value: number, id: string];

export const limitOf = (limit = DEFAULT_LIMIT): number => Math.max(1, Math.min(MAX_LIMIT, Math.floor(limit)));

/** Format 1's cursors were two numbers with `_` between. The other separator keeps them from being misread. */
export const cursorOf = ([value, id]: Position): string => `${value}~${Buffer.from(id).toString('base64url')}`;

export function positionOf(cursor: string | undefined): Position | undefined {
  if (cursor === undefined) return undefined;
  const [, value, id = ''] = /^(-?[\d.e+-]{1,24})~([\w-]+)$/.exec(cursor) ?? [];
  if (!Number.isFinite(Number(value))) throw new BadQuery('cursor: pass the `next` of the page before, unchanged');
  return [Number(value), Buffer.from(id, 'base64url').toString()];
}

/** The first condition is one that an index can serve. */
export const beyond = (position: Position | undefined, value: string, id: string): Clause | undefined =>
  position && clause(`${value} <= ? AND (${value} < ? OR ${id} < ?)`, position[0], position[0], position[1]);

/** Asks about ever longer stretches of the latest time, until `count` rows are found or all time is covered. */
export async function newestFirst<Row>(
  reader: Reader,
  { since, until, count }: Scope & { readonly count: number },
  find: (since: number | undefined) => Promise<Row[]>,
): Promise<Row[]> {
  for (const time of reader.recentTimes) {
    if (since !== undefined && time <= since) break;
    if (until !== undefined && time >= until) continue;
    const rows = await find(time);
    if (rows.length >= count) return rows;
  }
  return find(since);
}
