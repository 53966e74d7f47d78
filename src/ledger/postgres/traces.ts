// A row for each trace, which is what collectors lock, and the trace's chunks.
import type { Sql } from '../sql.js';
import type { TraceStatus, TraceWrite } from '../store.js';

/**
 * A trace with version 0 was only ever locked, and goes like a plain one. `collector` wrote it last, `revision` is that
 * of its rows, and `oldest_at` and `received_at` are when its oldest and its newest data were acknowledged.
 */
export const TRACE_TABLES: readonly string[] = [
  `CREATE TABLE traces (id BIGINT GENERATED ALWAYS AS IDENTITY (SEQUENCE NAME trace_ids CACHE 1000),
    version BIGINT NOT NULL DEFAULT 0, size BIGINT NOT NULL DEFAULT 0, revision BIGINT, oldest_at BIGINT,
    received_at BIGINT NOT NULL, collector INT, state TEXT NOT NULL DEFAULT 'plain',
    key TEXT COLLATE "C" CONSTRAINT traces_on_key PRIMARY KEY)`,
  'CREATE INDEX traces_on_oldest_at ON traces (oldest_at) WHERE oldest_at IS NOT NULL',
  "CREATE INDEX traces_plain ON traces (received_at) WHERE state = 'plain'",
  "CREATE INDEX traces_unclosed ON traces (collector) WHERE state IN ('open', 'due')",
  `CREATE TABLE chunks (trace BIGINT, version BIGINT, received_at BIGINT NOT NULL, bytes BYTEA NOT NULL,
    PRIMARY KEY (trace, version))`,
];

/** An update that changes nothing still locks the row. All collectors lock in one order. */
const LOCK = `INSERT INTO traces (key, received_at) SELECT key, ? FROM unnest(?::TEXT[]) AS key
  ON CONFLICT (key) DO UPDATE SET version = 0 WHERE FALSE RETURNING key`;
const STATUSES = 'SELECT key, state, version FROM traces WHERE key IN (?) AND version > 0';

export async function lockTraces(sql: Sql, keys: readonly string[], now: number): Promise<Map<string, TraceStatus>> {
  if (keys.length === 0) return new Map();
  const existing = new Set(keys);
  for (const { key } of await sql.all<{ key: string }>(LOCK, [Math.floor(now), [...existing].sort()]))
    existing.delete(key);
  if (existing.size === 0) return new Map();
  const rows = await sql.all<{ key: string; state: string; version: number }>(STATUSES, [[...existing]]);
  return new Map(rows.map(({ key, state, version }) => [key, { isPlain: state === 'plain', version }]));
}

const READ = `SELECT key, (SELECT string_agg(bytes, '' ORDER BY version) FROM chunks WHERE trace = id) AS bytes FROM (
    SELECT key, place, id, COALESCE(SUM(size) OVER (ORDER BY place ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW), 0) AS before
    FROM unnest(?::TEXT[]) WITH ORDINALITY AS wanted (key, place) LEFT JOIN traces USING (key)
  ) sized WHERE before < ?::FLOAT8 ORDER BY place`;

export async function readTraces(sql: Sql, keys: readonly string[], maxBytes: number): Promise<Map<string, Buffer>> {
  const rows = keys.length > 0 ? await sql.all<{ key: string; bytes: Buffer | null }>(READ, [keys, maxBytes]) : [];
  return new Map(rows.map(({ key, bytes }) => [key, bytes ?? Buffer.alloc(0)]));
}

/** `revision` is 0 for a trace that has no rows of its own any more, and -1 where they stay. */
const WRITE = `WITH written AS (
    UPDATE traces SET version = version + 1, size = traces.size + w.size, state = w.state, collector = ?,
      revision = CASE WHEN w.revision < 0 THEN traces.revision ELSE NULLIF(w.revision, 0) END,
      oldest_at = LEAST(oldest_at, w.received_at),
      received_at = GREATEST(w.newest_at, CASE WHEN version > 0 THEN traces.received_at END)
    FROM unnest(?::TEXT[], ?::TEXT[], ?::INT[], ?::INT[], ?::BIGINT[], ?::BIGINT[], ?::BIGINT[])
      AS w (key, state, start, size, revision, received_at, newest_at)
    WHERE traces.key = w.key RETURNING id, version, w.received_at, w.start, w.size)
  INSERT INTO chunks SELECT id, version, received_at, substring(?::BYTEA FROM start + 1 FOR size) FROM written`;

const newestOf = ({ receivedAt, runs = [] }: TraceWrite): number =>
  runs.reduce((newest, run) => Math.max(newest, run.receivedAt), receivedAt);

export async function writeTraces(sql: Sql, collector: number, chunks: Buffer, writes: readonly TraceWrite[]) {
  const written = await sql.run(WRITE, [
    collector,
    writes.map(({ key }) => key),
    writes.map(({ state }) => state),
    writes.map(({ start }) => start),
    writes.map(({ start, end }) => end - start),
    writes.map(({ runs }) => (runs ? (runs[0]?.revision ?? 0) : -1)),
    writes.map(({ receivedAt }) => Math.floor(receivedAt)),
    writes.map((write) => Math.floor(newestOf(write))),
    chunks,
  ]);
  if (written !== writes.length) throw new Error('a trace was written twice, or without being locked');
}

export async function deleteTraces(sql: Sql, keys: readonly string[]): Promise<void> {
  const traces = 'DELETE FROM traces WHERE key IN (?) RETURNING id';
  await sql.run(`WITH gone AS (${traces}) DELETE FROM chunks USING gone WHERE trace = id`, [keys]);
}
