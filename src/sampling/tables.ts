// The tables of sampling, in the ledger's database. The records themselves wait in the queue.
import type { Finding } from '../alerts/alert.js';
import { createTables } from '../ledger/create-tables.js';
import type { Database, Sql } from '../ledger/sql.js';

// `exporter` is the hash of an exporter's name. `sampler` is that of the name and a queue, and so is one collector's.
const TABLES = [
  'CREATE TABLE IF NOT EXISTS sample_exporters (exporter BIGINT PRIMARY KEY, since BIGINT NOT NULL)',
  'CREATE TABLE IF NOT EXISTS sample_cursors (sampler BIGINT PRIMARY KEY, position BIGINT NOT NULL)',
  `CREATE TABLE IF NOT EXISTS sample_traces (trace_id TEXT, exporter BIGINT, state INTEGER NOT NULL,
    sampler BIGINT NOT NULL, seen INTEGER NOT NULL, first_at BIGINT NOT NULL, last_at BIGINT NOT NULL,
    due_at BIGINT NOT NULL, run_trace TEXT, PRIMARY KEY (trace_id, exporter))`,
  'CREATE INDEX IF NOT EXISTS sample_traces_by_due ON sample_traces (sampler, due_at)',
  `CREATE TABLE IF NOT EXISTS sample_ranges (trace_id TEXT, exporter BIGINT, sampler BIGINT, after_position BIGINT,
    last_position BIGINT, is_kept INTEGER NOT NULL, since BIGINT NOT NULL,
    PRIMARY KEY (trace_id, exporter, sampler, after_position, last_position))`,
  'CREATE INDEX IF NOT EXISTS sample_ranges_in_order ON sample_ranges (sampler, is_kept, after_position)',
  `CREATE TABLE IF NOT EXISTS sample_alerts (trace_id TEXT, run_id TEXT, name TEXT, raised_at BIGINT NOT NULL,
    PRIMARY KEY (trace_id, run_id, name))`,
  'CREATE INDEX IF NOT EXISTS sample_alerts_by_age ON sample_alerts (raised_at)',
];

export const createSampleTables = (database: Database): Promise<void> => createTables(database, TABLES);

/** Taken before a change to a trace's state, so that collectors agree on it and no range is left waiting after it. */
export const lockSampling = (sql: Sql): Promise<void> => sql.lock(['sampling:']);

/** `ended`: it has ended with nothing to keep, and is left out unless more arrives. */
export const STATE = { waiting: 0, ended: 1, kept: 2, leftOut: 3 } as const;
/** The `sampler` of a trace that is decided. */
export const NOBODY = 0;
/** The `due_at` of a trace that only a further record, or `max_wait`, can decide. */
export const NEVER = Number.MAX_SAFE_INTEGER;
/** A trace that was left out is remembered this long after its last record. Then the ledger's copy of it tells. */
export const LEFT_OUT_MS = 3_600_000;

export interface Owner {
  readonly exporter: number;
  readonly sampler: number;
}

export interface TraceRow {
  readonly trace_id: string;
  readonly state: number;
  /** The one that last saw a record of it, and will decide it. */
  readonly sampler: number;
  /** Bits of `SEEN`. */
  readonly seen: number;
  readonly first_at: number;
  readonly last_at: number;
  /** When to look at it next. Once it is decided, when to forget it. */
  readonly due_at: number;
  /** As a sighting's. */
  readonly run_trace: string | null;
}

/** A stretch of one collector's queue in which a trace has records that are neither delivered nor left out. */
export interface RangeRow {
  readonly trace_id: string;
  readonly after_position: number;
  readonly last_position: number;
  /** When it arrived, or else was kept. */
  readonly since: number;
}

const TRACE_COLUMNS = ['trace_id', 'state', 'sampler', 'seen', 'first_at', 'last_at', 'due_at', 'run_trace'] as const;
const REPLACE_TRACE = `ON CONFLICT (trace_id, exporter) DO UPDATE SET state = excluded.state, sampler = excluded.sampler,
  seen = excluded.seen, last_at = excluded.last_at, due_at = excluded.due_at, run_trace = excluded.run_trace`;
const SELECT_TRACES = `SELECT ${TRACE_COLUMNS.join()} FROM sample_traces`;

export async function findTraces(sql: Sql, exporter: number, ids: readonly string[]): Promise<Map<string, TraceRow>> {
  const rows = await sql.all<TraceRow>(`${SELECT_TRACES} WHERE trace_id IN (?) AND exporter = ?`, [ids, exporter]);
  return new Map(rows.map((row) => [row.trace_id, row]));
}

export const dueTraces = (sql: Sql, { sampler }: Owner, time: number, limit: number): Promise<TraceRow[]> =>
  sql.all(`${SELECT_TRACES} WHERE sampler = ? AND due_at <= ? ORDER BY due_at LIMIT ?`, [sampler, time, limit]);

export function saveTraces(sql: Sql, { exporter }: Owner, traces: readonly TraceRow[]): Promise<void> {
  const rows = traces.map((trace) => [exporter, ...TRACE_COLUMNS.map((column) => trace[column])]);
  return sql.insert('sample_traces', ['exporter', ...TRACE_COLUMNS], rows, REPLACE_TRACE);
}

/** Has the traces looked at again that an earlier `keep` found nothing in. */
export async function reopenTraces(sql: Sql, { sampler }: Owner): Promise<void> {
  await lockSampling(sql);
  await sql.run('UPDATE sample_traces SET state = ? WHERE sampler = ? AND state = ?', [
    STATE.waiting,
    sampler,
    STATE.ended,
  ]);
}

export function addRanges(
  sql: Sql,
  { exporter, sampler }: Owner,
  { after_position, last_position, since }: Omit<RangeRow, 'trace_id'>,
  ids: readonly string[],
  areKept: boolean,
): Promise<void> {
  return sql.insert(
    'sample_ranges',
    ['trace_id', 'exporter', 'sampler', 'after_position', 'last_position', 'is_kept', 'since'],
    ids.map((id) => [id, exporter, sampler, after_position, last_position, Number(areKept), since]),
    'ON CONFLICT DO NOTHING',
  );
}

/** In the order of the queue. */
export const oldestRanges = (sql: Sql, { sampler }: Owner, areKept: boolean, limit: number): Promise<RangeRow[]> =>
  sql.all(
    `SELECT trace_id, after_position, last_position, since FROM sample_ranges WHERE sampler = ? AND is_kept = ?
     ORDER BY after_position LIMIT ?`,
    [sampler, Number(areKept), limit],
  );

/** This and the next reach the ranges of every collector. */
export async function keepRanges(sql: Sql, { exporter }: Owner, ids: readonly string[], now: number): Promise<void> {
  if (ids.length === 0) return;
  await sql.run('UPDATE sample_ranges SET is_kept = 1, since = ? WHERE trace_id IN (?) AND exporter = ?', [
    now,
    ids,
    exporter,
  ]);
}

export async function dropRanges(sql: Sql, { exporter }: Owner, ids: readonly string[]): Promise<void> {
  if (ids.length > 0)
    await sql.run('DELETE FROM sample_ranges WHERE trace_id IN (?) AND exporter = ?', [ids, exporter]);
}

export async function removeDelivered(
  sql: Sql,
  { exporter, sampler }: Owner,
  { after_position, last_position }: RangeRow,
  ids: readonly string[],
): Promise<void> {
  await sql.run(
    `DELETE FROM sample_ranges
     WHERE trace_id IN (?) AND exporter = ? AND sampler = ? AND after_position = ? AND last_position = ?`,
    [ids, exporter, sampler, after_position, last_position],
  );
}

export async function loadCursor(sql: Sql, { sampler }: Owner): Promise<number> {
  const [row] = await sql.all<{ position: number }>('SELECT position FROM sample_cursors WHERE sampler = ?', [sampler]);
  return row?.position ?? 0;
}

export const saveCursor = (sql: Sql, { sampler }: Owner, position: number): Promise<void> =>
  sql.insert(
    'sample_cursors',
    ['sampler', 'position'],
    [[sampler, position]],
    'ON CONFLICT (sampler) DO UPDATE SET position = excluded.position',
  );

/** Notes that exactly these exporters sample, and gives for each since when it has. */
export async function adoptExporters(
  sql: Sql,
  exporters: readonly number[],
  now: number,
): Promise<Map<number, number>> {
  await lockSampling(sql);
  await sql.run('DELETE FROM sample_exporters WHERE NOT (exporter IN (?))', [exporters]);
  const rows = exporters.map((exporter) => [exporter, now]);
  await sql.insert('sample_exporters', ['exporter', 'since'], rows, 'ON CONFLICT DO NOTHING');
  return new Map(await sql.tuples<[number, number]>('SELECT exporter, since FROM sample_exporters', []));
}

/** The table of alerts will not do, since an alert that groups a storm names only the first of its runs. */
export function noteAlerts(sql: Sql, findings: readonly Finding[], now: number): Promise<void> {
  const rows = findings.flatMap(({ trace_id, run_id = '', name }) => (trace_id ? [[trace_id, run_id, name, now]] : []));
  return sql.insert('sample_alerts', ['trace_id', 'run_id', 'name', 'raised_at'], rows, 'ON CONFLICT DO NOTHING');
}

export const findAlerts = (sql: Sql, ids: readonly string[]) =>
  sql.all<{ trace_id: string; run_id: string; name: string }>(
    'SELECT trace_id, run_id, name FROM sample_alerts WHERE trace_id IN (?)',
    [ids],
  );

export async function eraseAlerts(sql: Sql, ids: readonly string[]): Promise<void> {
  await sql.run('DELETE FROM sample_alerts WHERE trace_id IN (?)', [ids]);
}

/** Forgets some of the decisions whose time is up. Resolves with their number. */
export const expireDecisions = (sql: Sql, now: number, limit: number): Promise<number> =>
  sql.run(
    `DELETE FROM sample_traces WHERE (trace_id, exporter) IN
     (SELECT trace_id, exporter FROM sample_traces WHERE sampler = ? AND due_at < ? LIMIT ?)`,
    [NOBODY, now, limit],
  );

export async function expireAlerts(sql: Sql, before: number): Promise<void> {
  await sql.run('DELETE FROM sample_alerts WHERE raised_at < ?', [before]);
}

/** Forgets what exporters and collectors that are gone have left. It reads all that waits. */
export async function expireAbandoned(sql: Sql, running: readonly number[], before: number): Promise<void> {
  await lockSampling(sql);
  const isGone = 'sampler > ? AND NOT (sampler IN (?))';
  await sql.run(`DELETE FROM sample_ranges WHERE ${isGone} AND since < ?`, [NOBODY, running, before]);
  await sql.run(`DELETE FROM sample_traces WHERE ${isGone} AND last_at < ?`, [NOBODY, running, before]);
}
