// Deletes what has expired, in batches. Collectors share the work, since each passes over the rows that are locked.
import type { StoreSettings } from '../open-store.js';
import type { Database, Sql } from '../sql.js';
import type { Expiry } from '../store.js';
import { expireCalls } from './calls.js';
import { dropContent } from './content.js';

const HOUR_MS = 3_600_000;
/** How long plain traces wait for agent telemetry, and model calls for a second report. */
const RECENT_MS = HOUR_MS;
const TRACES_AT_ONCE = 5000;
const BYTES_AT_ONCE = 8 << 20;
/** What is left after this long waits for the next round. */
const MAX_ROUND_MS = 3000;

const lockWhere = (condition: string, column: string): string =>
  `SELECT key, size FROM traces WHERE ${condition} AND ${column} < ? ORDER BY ${column} LIMIT ${TRACES_AT_ONCE} FOR UPDATE SKIP LOCKED`;
const OLD = lockWhere('TRUE', 'oldest_at');
const PLAIN = lockWhere("state = 'plain'", 'received_at');

/** A trace that went on keeps its later chunks and actions, and its runs until their newest action goes. */
const DELETE = `WITH limits AS (SELECT ?::BIGINT AS before),
  expired AS (SELECT key, id, revision, received_at < before AS is_whole FROM traces, limits WHERE key IN (?)),
  actions_gone AS (
    DELETE FROM actions USING expired, runs, limits WHERE runs.revision = expired.revision
      AND actions.run_key = runs.run_key AND actions.revision = runs.revision AND (is_whole OR actions.received_at < before)),
  runs_gone AS (
    DELETE FROM runs USING expired, limits WHERE runs.revision = expired.revision AND (is_whole OR received_at < before)),
  chunks_gone AS (DELETE FROM chunks USING expired, limits WHERE trace = id AND received_at < before),
  traces_gone AS (DELETE FROM traces USING expired WHERE traces.key = expired.key AND is_whole)
  UPDATE traces SET (oldest_at, size) = (
    SELECT COALESCE(MIN(chunks.received_at), traces.received_at), COALESCE(SUM(octet_length(bytes)), 0)
    FROM chunks, limits WHERE trace = traces.id AND chunks.received_at >= before)
  FROM expired WHERE traces.key = expired.key AND NOT is_whole`;

/** Deletes a batch. False once there is nothing more. */
async function expireTraces(sql: Sql, lock: string, before: number): Promise<boolean> {
  const locked = await sql.all<{ key: string; size: number }>(lock, [before]);
  const keys: string[] = [];
  let bytes = 0;
  for (const { key, size } of locked) {
    if (bytes >= BYTES_AT_ONCE) break;
    keys.push(key);
    bytes += size;
  }
  if (keys.length > 0) await sql.run(DELETE, [before, keys]);
  return keys.length === TRACES_AT_ONCE || keys.length < locked.length;
}

export function createRetention(
  database: Database,
  { storage, now }: StoreSettings,
): (time: number) => Promise<Expiry> {
  const { retention } = storage;
  let reported = 0;
  return async (time) => {
    await dropContent(database, now() - Math.min(retention.content, retention.actions));
    const [before, recent] = [Math.floor(time - retention.actions), Math.floor(now() - RECENT_MS)];
    const deadline = performance.now() + MAX_ROUND_MS;
    let steps: ((sql: Sql) => Promise<boolean>)[] = [
      (sql) => expireTraces(sql, OLD, before),
      (sql) => expireTraces(sql, PLAIN, recent),
      (sql) => expireCalls(sql, Math.max(before, recent)),
    ];
    while (steps.length > 0 && performance.now() < deadline) {
      const unfinished = [];
      for (const step of steps) if (await database.transaction(step)) unfinished.push(step);
      steps = unfinished;
    }
    // The ledger then reads its small tables whole, which is not worth doing every few seconds.
    const isNews = before - reported >= Math.min(HOUR_MS, retention.actions / 16);
    if (isNews) reported = before;
    return { before: isNews ? before : 0, bytes: 0, segmentsOverCap: 0, blocksOverCap: 0 };
  };
}
