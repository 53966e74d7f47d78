// Every report gets a number, its `seq`, in the order of arrival. A period is a range of these numbers and a stretch
// of the collector's own time. Retention drops whole periods, so a sender's timestamps have no say in it.
import type { StorageSettings } from '../config/storage.js';
import type { Database, Sql } from './sql.js';

export interface Period {
  readonly period: number;
  /** Nothing in it was received after this. */
  readonly ends_at: number;
  readonly next_seq: number;
}

/** PostgreSQL has a partition of each for every period. In the order in which queries lock them, against deadlock. */
export const SEQUENCED_TABLES = ['traces', 'pieces', 'runs', 'names', 'moves', 'calls'] as const;

const PERIOD_SPAN = 2 ** 28;
const DAY_MS = 86_400_000;
/** How many periods the retention, or the disk cap, holds at least. */
const PERIODS = 16;
const BYTES_PER_REPORT = 200;

export const periodOf = (seq: number): number => Math.floor(seq / PERIOD_SPAN);
export const firstSeqOf = (period: number): number => period * PERIOD_SPAN;

export const allPeriods = (sql: Sql): Promise<Period[]> => sql.all<Period>('SELECT * FROM periods ORDER BY period');

export async function lastPeriod(sql: Sql): Promise<Period | undefined> {
  return (await sql.all<Period>('SELECT * FROM periods ORDER BY period DESC LIMIT 1'))[0];
}

export async function addPeriod(sql: Sql, dialect: Database['dialect'], row: Period): Promise<Period> {
  const { period } = row;
  await sql.insert('periods', ['period', 'ends_at', 'next_seq'], [[period, row.ends_at, row.next_seq]]);
  if (dialect === 'postgres') {
    const range = `FROM (${firstSeqOf(period)}) TO (${firstSeqOf(period + 1)})`;
    for (const table of SEQUENCED_TABLES) {
      await sql.run(`CREATE TABLE ${table}_${period} PARTITION OF ${table} FOR VALUES ${range}`);
    }
  }
  return row;
}

export function startPeriod(sql: Sql, dialect: Database['dialect'], after: Period | undefined, endsAt: number) {
  const period = (after?.period ?? 0) + 1;
  return addPeriod(sql, dialect, { period, ends_at: endsAt, next_seq: firstSeqOf(period) });
}

/** The period for what was received at this time. */
export async function periodFor(
  sql: Sql,
  dialect: Database['dialect'],
  storage: StorageSettings,
  receivedAt: number,
): Promise<Period> {
  const last = await lastPeriod(sql);
  const capped = dialect === 'sqlite' ? storage.max_size / PERIODS / BYTES_PER_REPORT : Number.POSITIVE_INFINITY;
  const hasRoom = last && last.next_seq - firstSeqOf(last.period) < Math.min(capped, PERIOD_SPAN / 2);
  if (hasRoom && receivedAt <= last.ends_at) return last;
  const length = Math.min(DAY_MS, storage.retention.actions / PERIODS);
  return startPeriod(sql, dialect, last, Math.ceil(Math.max(receivedAt + length, last?.ends_at ?? 0)));
}
