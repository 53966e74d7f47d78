// The small tables that both stores have, in SQL that SQLite and PostgreSQL share.
import { TIMES_TABLE } from './retention.js';
import type { Sql } from './sql.js';

/** Raise it with any change to the tables, the files or the encoding of what they hold. */
export const FORMAT_VERSION = 2;

export const COMMON_TABLES: readonly string[] = [
  TIMES_TABLE,
  'CREATE TABLE IF NOT EXISTS cursors (source TEXT PRIMARY KEY, position BIGINT NOT NULL)',
  'CREATE TABLE IF NOT EXISTS erased (trace_id TEXT PRIMARY KEY, subject BIGINT NOT NULL, erased_at BIGINT NOT NULL)',
  `CREATE TABLE IF NOT EXISTS trace_parts (trace_id TEXT, part BIGINT, ends_at DOUBLE PRECISION NOT NULL,
    received_at BIGINT NOT NULL, PRIMARY KEY (trace_id, part))`,
  `CREATE TABLE IF NOT EXISTS session_moves (run_key BIGINT PRIMARY KEY, revision BIGINT NOT NULL,
    session_id TEXT NOT NULL, received_at BIGINT NOT NULL, move TEXT NOT NULL)`,
  'CREATE INDEX IF NOT EXISTS session_moves_by_session ON session_moves (session_id, run_key)',
  `CREATE TABLE IF NOT EXISTS waiting_sessions (session_id TEXT PRIMARY KEY, service TEXT NOT NULL, agent TEXT NOT NULL,
    step TEXT NOT NULL, since BIGINT NOT NULL, received_at BIGINT NOT NULL, waiting TEXT NOT NULL)`,
  'CREATE INDEX IF NOT EXISTS waiting_sessions_by_age ON waiting_sessions (since)',
  `CREATE TABLE IF NOT EXISTS feedback_places (id TEXT PRIMARY KEY, trace_id TEXT NOT NULL, micros BIGINT NOT NULL,
    received_at BIGINT NOT NULL)`,
  `CREATE TABLE IF NOT EXISTS waiting_feedback (trace_id TEXT PRIMARY KEY, invocation_id TEXT, is_new BIGINT NOT NULL,
    received_at BIGINT NOT NULL)`,
  'CREATE INDEX IF NOT EXISTS waiting_feedback_by_invocation ON waiting_feedback (invocation_id)',
  'CREATE INDEX IF NOT EXISTS waiting_feedback_that_is_new ON waiting_feedback (is_new) WHERE is_new = 1',
  `CREATE TABLE IF NOT EXISTS running_totals (position TEXT PRIMARY KEY, earlier TEXT NOT NULL, trace_id TEXT NOT NULL,
    span_id TEXT NOT NULL, micros BIGINT NOT NULL, received_at BIGINT NOT NULL, counts TEXT NOT NULL)`,
  'CREATE INDEX IF NOT EXISTS running_totals_by_earlier ON running_totals (earlier)',
];

/** The database's format, which an empty one is given now. Refuses a newer one. */
export async function checkFormat(sql: Sql): Promise<number> {
  await sql.lock(['schema:']);
  await sql.run('CREATE TABLE IF NOT EXISTS format (version INTEGER NOT NULL)');
  const [format] = await sql.all<{ version: number }>('SELECT version FROM format');
  if (!format) await sql.insert('format', ['version'], [[FORMAT_VERSION]]);
  const version = format?.version ?? FORMAT_VERSION;
  if (version <= FORMAT_VERSION) return version;
  throw new Error(
    `it is in format ${version} and this agentcol reads up to format ${FORMAT_VERSION}: ` +
      'run the newer agentcol that wrote it, or choose another place under `storage`',
  );
}
