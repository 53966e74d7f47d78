// The tables of alerts: the alerts, the keys that keep a finding from being raised twice, what is still to send, and
// what people have signed off.
import { createTables } from '../ledger/create-tables.js';
import type { ErasedIds } from '../ledger/ledger.js';
import type { Database, Sql } from '../ledger/sql.js';
import { ADOPTED_TABLE } from './adopted.js';
import { VERSIONS_TABLE } from './rules/versions.js';

const TABLES = [
  `CREATE TABLE IF NOT EXISTS alerts (
    id BIGINT PRIMARY KEY, name TEXT NOT NULL, severity TEXT NOT NULL, summary TEXT NOT NULL, labels TEXT NOT NULL,
    occurrences BIGINT NOT NULL, raised_at BIGINT NOT NULL, gathers_until BIGINT, ends_at BIGINT, lasts BIGINT NOT NULL,
    service TEXT, agent TEXT, run_id TEXT, trace_id TEXT, action_id TEXT, session_id TEXT)`,
  'CREATE INDEX IF NOT EXISTS alerts_by_name ON alerts (name, raised_at)',
  'CREATE INDEX IF NOT EXISTS alerts_by_end ON alerts (ends_at)',
  'CREATE INDEX IF NOT EXISTS alerts_by_trace ON alerts (trace_id)',
  'CREATE TABLE IF NOT EXISTS alert_keys (digest TEXT PRIMARY KEY, alert_id BIGINT NOT NULL, watch TEXT, seen_at BIGINT NOT NULL)',
  'CREATE INDEX IF NOT EXISTS alert_keys_by_alert ON alert_keys (alert_id)',
  'CREATE INDEX IF NOT EXISTS alert_keys_by_watch ON alert_keys (watch) WHERE watch IS NOT NULL',
  `CREATE TABLE IF NOT EXISTS alert_deliveries (
    destination TEXT NOT NULL, alert_id BIGINT NOT NULL, due_at BIGINT, leased_until BIGINT NOT NULL DEFAULT 0,
    announced BIGINT NOT NULL DEFAULT 0, failures BIGINT NOT NULL DEFAULT 0, PRIMARY KEY (alert_id, destination))`,
  'CREATE INDEX IF NOT EXISTS alert_deliveries_by_due ON alert_deliveries (destination, announced, due_at, alert_id)',
  VERSIONS_TABLE,
  ADOPTED_TABLE,
  'CREATE TABLE IF NOT EXISTS alert_run_labels (alert_id BIGINT, name TEXT, value TEXT, PRIMARY KEY (alert_id, name, value))',
  'CREATE TABLE IF NOT EXISTS alert_acknowledgements (alert_id BIGINT PRIMARY KEY, sign_off TEXT NOT NULL)',
  `CREATE TABLE IF NOT EXISTS closed_escalations (run_id TEXT PRIMARY KEY, trace_id TEXT NOT NULL, run_time BIGINT NOT NULL,
    escalations BIGINT NOT NULL, closed_at BIGINT NOT NULL, sign_off TEXT NOT NULL)`,
];

export const createAlertTables = (database: Database): Promise<void> => createTables(database, TABLES);

/** Taken before any change to these tables, so that ids, keys, groups and leases are exact across collectors. */
export const lockAlerts = (sql: Sql): Promise<void> => sql.lock(['alerts:']);

export interface AlertRow {
  readonly id: number;
  readonly name: string;
  readonly severity: string;
  readonly summary: string;
  /** JSON. */
  readonly labels: string;
  readonly occurrences: number;
  readonly raised_at: number;
  /** Only for an alert that groups a storm: until then it takes more occurrences, and then it is sent. */
  readonly gathers_until: number | null;
  /** Null while a condition holds. */
  readonly ends_at: number | null;
  /** 1 for a condition, 0 for a past event. */
  readonly lasts: number;
  readonly service: string | null;
  readonly agent: string | null;
  readonly run_id: string | null;
  readonly trace_id: string | null;
  readonly action_id: string | null;
  readonly session_id: string | null;
}

const COLUMNS = [
  'id',
  'name',
  'severity',
  'summary',
  'labels',
  'occurrences',
  'raised_at',
  'gathers_until',
  'ends_at',
  'lasts',
  'service',
  'agent',
  'run_id',
  'trace_id',
  'action_id',
  'session_id',
] as const satisfies readonly (keyof AlertRow)[];

const REGROUP = `ON CONFLICT (id) DO UPDATE SET occurrences = excluded.occurrences, ends_at = excluded.ends_at,
  service = excluded.service, agent = excluded.agent`;

export function saveAlerts(sql: Sql, alerts: readonly AlertRow[]): Promise<void> {
  const rows = alerts.map((alert) => COLUMNS.map((column) => alert[column]));
  return sql.insert('alerts', COLUMNS, rows, REGROUP);
}

const IDS_PER_MS = 1000;
export const ALERT_ID = /^\d{1,16}$/;

/** Needs `lockAlerts`. Ids follow the clock, so that they do not repeat even after the database was emptied. */
export async function nextAlertId(sql: Sql, now: number): Promise<number> {
  const [newest] = await sql.all<{ id: number | null }>('SELECT MAX(id) AS id FROM alerts');
  return Math.max((newest?.id ?? 0) + 1, Math.floor(now) * IDS_PER_MS);
}

export const alertsSince = (sql: Sql, name: string, since: number): Promise<AlertRow[]> =>
  sql.all('SELECT * FROM alerts WHERE name = ? AND raised_at > ?', [name, since]);

export function saveRunLabels(sql: Sql, labels: readonly (readonly [alertId: number, name: string, value: string])[]) {
  const distinct = new Map(labels.map((row) => [JSON.stringify(row), row]));
  return sql.insert(
    'alert_run_labels',
    ['alert_id', 'name', 'value'],
    [...distinct.values()],
    'ON CONFLICT DO NOTHING',
  );
}

export const firingByName = (sql: Sql, now: number): Promise<{ name: string; alerts: number }[]> =>
  sql.all('SELECT name, COUNT(*) AS alerts FROM alerts WHERE ends_at IS NULL OR ends_at > ? GROUP BY name', [now]);

/** The id of the alert of each of these keys that has one. */
export const knownKeys = async (sql: Sql, keys: readonly string[]): Promise<Map<string | undefined, number>> =>
  new Map(
    keys.length === 0
      ? []
      : await sql.tuples<[string, number]>('SELECT digest, alert_id FROM alert_keys WHERE digest IN (?)', [keys]),
  );

export interface KeyRow {
  readonly digest: string;
  readonly alert_id: number;
  /** The periodic check that found the condition, if one did. */
  readonly watch: string | null;
}

export function saveKeys(sql: Sql, keys: readonly KeyRow[], now: number): Promise<void> {
  const rows = keys.map(({ digest, alert_id, watch }) => [digest, alert_id, watch, now]);
  return sql.insert('alert_keys', ['digest', 'alert_id', 'watch', 'seen_at'], rows);
}

export async function keysOf(sql: Sql, alertId: number): Promise<Set<string>> {
  return new Set((await sql.tuples<[string]>('SELECT digest FROM alert_keys WHERE alert_id = ?', [alertId])).flat());
}

export async function watchedKeys(sql: Sql, watch: string): Promise<string[]> {
  const rows = await sql.all<{ digest: string }>('SELECT digest FROM alert_keys WHERE watch = ?', [watch]);
  return rows.map(({ digest }) => digest);
}

export const confirmWatch = (sql: Sql, watch: string, now: number, ifBefore: number): Promise<number> =>
  sql.run('UPDATE alert_keys SET seen_at = ? WHERE watch = ? AND seen_at < ?', [now, watch, ifBefore]);

export async function unconfirmedKeys(sql: Sql, since: number): Promise<string[]> {
  const text = 'SELECT digest FROM alert_keys WHERE watch IS NOT NULL AND seen_at < ?';
  return (await sql.all<{ digest: string }>(text, [since])).map(({ digest }) => digest);
}

/** An alert ends with the last of its keys. The destinations that were told of it are then due to hear of its end. */
export async function resolveKeys(sql: Sql, keys: readonly string[], now: number): Promise<void> {
  const ids = [...new Set((await knownKeys(sql, keys)).values())];
  if (ids.length === 0) return;
  await lockAlerts(sql);
  await sql.run('DELETE FROM alert_keys WHERE digest IN (?)', [keys]);
  await sql.run(
    `UPDATE alerts SET ends_at = ? WHERE id IN (?)
     AND NOT EXISTS (SELECT 1 FROM alert_keys WHERE alert_id = alerts.id)`,
    [now, ids],
  );
  await sql.run(
    `UPDATE alert_deliveries SET due_at = ? WHERE announced = 1
     AND alert_id IN (SELECT id FROM alerts WHERE id IN (?) AND ends_at IS NOT NULL)`,
    [now, ids],
  );
}

async function removeAlerts(sql: Sql, where: string, parameters: Parameters<Sql['run']>[1]): Promise<void> {
  await lockAlerts(sql);
  for (const table of ['alert_keys', 'alert_deliveries', 'alert_run_labels', 'alert_acknowledgements']) {
    await sql.run(`DELETE FROM ${table} WHERE alert_id IN (SELECT id FROM alerts WHERE ${where})`, parameters);
  }
  await sql.run(`DELETE FROM alerts WHERE ${where}`, parameters);
}

export async function expireAlerts(sql: Sql, endedBefore: number, keysBefore: number): Promise<void> {
  await removeAlerts(sql, 'ends_at < ?', [endedBefore]);
  await sql.run(
    `DELETE FROM alert_keys WHERE alert_id < ?
     AND EXISTS (SELECT 1 FROM alerts WHERE id = alert_id AND ends_at < ?)`,
    [keysBefore * IDS_PER_MS, keysBefore],
  );
}

/** A grouped alert stays, since it counts others' occurrences too, but loses its ids. */
export async function eraseAlerts(sql: Sql, { traceIds, sessionIds }: ErasedIds): Promise<void> {
  const named = '(trace_id IN (?) OR session_id IN (?))';
  await removeAlerts(sql, `occurrences = 1 AND ${named}`, [traceIds, sessionIds]);
  await sql.run('DELETE FROM closed_escalations WHERE trace_id IN (?)', [traceIds]);
  // A note may speak of the person.
  await sql.run(`DELETE FROM alert_acknowledgements WHERE alert_id IN (SELECT id FROM alerts WHERE ${named})`, [
    traceIds,
    sessionIds,
  ]);
  await sql.run(
    `UPDATE alerts SET run_id = NULL, trace_id = NULL, action_id = NULL, session_id = NULL WHERE ${named}`,
    [traceIds, sessionIds],
  );
}
