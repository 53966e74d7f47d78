// The head block on disk: one row of SQLite for each commit, in the transaction that moves the queue's cursor.
import type { Call } from '../head/duplicate-calls.js';
import type { Sql } from '../sql.js';

export const HEAD_LOG_TABLE = `CREATE TABLE IF NOT EXISTS head_log (
  id INTEGER PRIMARY KEY, last_seq BIGINT NOT NULL, checkpoint TEXT, chunks BLOB NOT NULL)`;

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
    ['last_seq', 'checkpoint', 'chunks'],
    [[lastSeq, checkpoint ? JSON.stringify(checkpoint) : null, chunks]],
  );

export async function restartLog(sql: Sql, lastSeq: number, chunks: Buffer, checkpoint: Checkpoint): Promise<void> {
  await sql.run('DELETE FROM head_log');
  await appendToLog(sql, lastSeq, chunks, checkpoint);
}

export async function readLog(sql: Sql): Promise<LogEntry[]> {
  const rows = await sql.all<Omit<LogEntry, 'checkpoint'> & { checkpoint: string | null }>(
    'SELECT * FROM head_log ORDER BY id',
  );
  return rows.map((row) => ({ ...row, checkpoint: row.checkpoint === null ? undefined : JSON.parse(row.checkpoint) }));
}
