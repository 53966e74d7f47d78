import { BadQuery, type Paging } from '../ledger/ledger.js';
import type { Sql } from '../ledger/sql.js';
import type { Alert } from './alert.js';
import { type Links, statusAt, toAlert } from './delivery/messages.js';
import { type AlertQuery, findAlerts } from './tables.js';

const DEFAULT_PAGE = 50;

/** Newest first. */
export async function listAlerts(
  sql: Sql,
  { cursor, limit = DEFAULT_PAGE, ...query }: AlertQuery & Paging,
  links: Links,
  now: number,
): Promise<{ alerts: Alert[]; next: string | null }> {
  if (cursor !== undefined && !/^\d{1,16}$/.test(cursor)) throw new BadQuery("cursor: give the last answer's `next`");
  const rows = await findAlerts(sql, { ...query, beforeId: cursor ? Number(cursor) : undefined }, limit + 1, now);
  const alerts = rows.slice(0, limit).map((row) => toAlert(row, statusAt(row, now), links));
  return { alerts, next: rows.length > limit ? (alerts.at(-1)?.id ?? null) : null };
}
