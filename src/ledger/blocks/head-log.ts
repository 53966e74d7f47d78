// The head block on disk: one row of SQLite for each commit, in the transaction that moves the queue's cursor.
import { crc32 } from 'node:zlib';
import type { Call } from '../head/duplicate-calls.js';
import { LedgerLoss } from '../loss.js';
import type { Sql } from '../sql.js';

export const HEAD_LOG_TABLE = `CREATE TABLE IF NOT EXISTS head_log (
  id INTEGER PRIMARY KEY, last_seq BIGINT NOT NULL, checkpoint TEXT, checksum BIGINT NOT NULL, chunks BLOB NOT NULL)`;

/** What must outlast the chunks that have gone into a block. */
export interface Checkpoint {
  /** The traces whose rows, or some of them, are in memory only. */
  readonly open: readonly string[];
  readonly calls: readonly Call[];
}

export interface LogEntry {
  readonly last_seq: number;
  readonly chunks: Buffer;
  readonly checkpoint: Checkpoint | undefined;
}

export const appendToLog = (sql: Sql, lastSeq: number, chunks: Buffer, checkpoint?: Checkpoint): Promise<void> =>
  sql.insert(
    'head_log',
    ['last_seq', 'checkpoint', 'checksum', 'chunks'],
    [[lastSeq, checkpoint ? JSON.stringify(checkpoint) : null, crc32(chunks), chunks]],
  );

export async function restartLog(sql: Sql, lastSeq: number, chunks: Buffer, checkpoint: Checkpoint): Promise<void> {
  await sql.run('DELETE FROM head_log');
  await appendToLog(sql, lastSeq, chunks, checkpoint);
}

export interface LogRow extends Omit<LogEntry, 'checkpoint'> {
  readonly checkpoint: string | null;
  readonly checksum: number;
}

export const isWhole = ({ chunks, checksum }: LogRow): boolean => Buffer.isBuffer(chunks) && crc32(chunks) === checksum;

export async function readLog(sql: Sql): Promise<LogEntry[]> {
  const rows = await sql.all<LogRow>('SELECT * FROM head_log ORDER BY id');
  if (!rows.every(isWhole)) throw new LedgerLoss('its log of the newest telemetry is damaged');
  return rows.map((row) => ({ ...row, checkpoint: row.checkpoint === null ? undefined : JSON.parse(row.checkpoint) }));
}
