// The rows of `alert_deliveries`: what each destination has yet to be told.
import { SEVERITIES, type Severity } from '../../config/alerts.js';
import type { Sql } from '../../ledger/sql.js';
import type { AlertRow } from '../tables.js';

export interface DueDelivery extends AlertRow {
  /** 1 once the destination has been told that the alert fires. */
  readonly announced: number;
  readonly failures: number;
}

export function addDeliveries(
  sql: Sql,
  deliveries: readonly (readonly [destination: string, alertId: number, dueAt: number])[],
): Promise<void> {
  return sql.insert('alert_deliveries', ['destination', 'alert_id', 'due_at'], deliveries);
}

/** Passes what waits for destinations that are gone to those that were added, which first hear that it fired. */
export async function redirectDeliveries(
  sql: Sql,
  configured: readonly string[],
  added: readonly { readonly id: string; readonly minSeverity: Severity }[],
): Promise<void> {
  const stranded = 'FROM alert_deliveries WHERE NOT (destination IN (?))';
  for (const { id, minSeverity } of added) {
    await sql.run(
      `INSERT INTO alert_deliveries (destination, alert_id, due_at) SELECT ?, id, COALESCE(gathers_until, raised_at)
       FROM alerts WHERE severity IN (?) AND id IN (SELECT alert_id ${stranded}) ON CONFLICT DO NOTHING`,
      [id, SEVERITIES.slice(SEVERITIES.indexOf(minSeverity)), configured],
    );
  }
  if (added.length > 0) await sql.run(`DELETE ${stranded}`, [configured]);
}

/** First messages go before repeats, so that a new alert never waits behind them. */
export const dueDeliveries = (sql: Sql, destination: string, now: number, limit: number): Promise<DueDelivery[]> =>
  sql.all(
    `SELECT alerts.*, announced, failures FROM alert_deliveries JOIN alerts ON id = alert_id
     WHERE destination = ? AND announced IN (0, 1) AND due_at <= ? AND leased_until <= ?
     ORDER BY announced, due_at, alert_id LIMIT ?`,
    [destination, now, now, limit],
  );

export const leaseDeliveries = (
  sql: Sql,
  destination: string,
  ids: readonly number[],
  until: number,
): Promise<number> =>
  sql.run('UPDATE alert_deliveries SET leased_until = ? WHERE destination = ? AND alert_id IN (?)', [
    until,
    destination,
    ids,
  ]);

export async function alertEnd(sql: Sql, id: number): Promise<number | null | undefined> {
  return (await sql.all<Pick<AlertRow, 'ends_at'>>('SELECT ends_at FROM alerts WHERE id = ?', [id]))[0]?.ends_at;
}

/** Ends the lease. A `due_at` of null waits for the alert to resolve. */
export const rescheduleDelivery = (
  sql: Sql,
  destination: string,
  id: number,
  next: { readonly due_at: number | null; readonly announced: number; readonly failures: number },
): Promise<number> =>
  sql.run(
    `UPDATE alert_deliveries SET due_at = ?, announced = ?, failures = ?, leased_until = 0
     WHERE destination = ? AND alert_id = ?`,
    [next.due_at, next.announced, next.failures, destination, id],
  );

export const removeDelivery = (sql: Sql, destination: string, id: number): Promise<number> =>
  sql.run('DELETE FROM alert_deliveries WHERE destination = ? AND alert_id = ?', [destination, id]);
