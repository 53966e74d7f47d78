// Deletes what has expired, in batches. Collectors share the work, since each passes over the rows that are locked.
import type { StoreSettings } from '../open-store.js';
import { futureFrom } from '../retention.js';
import type { Database, Sql, SqlParameter } from '../sql.js';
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
  `SELECT key, size FROM traces WHERE ${condition} ORDER BY ${column} LIMIT ${TRACES_AT_ONCE} FOR UPDATE SKIP LOCKED`;
const OLD = lockWhere('oldest_at < ?', 'oldest_at');
const PLAIN = lockWhere("state = 'plain' AND received_at < ?", 'received_at');
const FUTURE = lockWhere('oldest_at > ?', 'oldest_at');
const LAST_FUTURE_RUN = 'SELECT MAX(run_key) AS key FROM traces JOIN runs USING (revision) WHERE oldest_at > ?';

/** A trace that went on keeps its later chunks and actions, and its runs until their newest action goes. */
const DELETE = `WITH limits AS (SELECT ?::BIGINT AS before),
  expired AS (SELECT key, id, revision, received_at < before AS is_whole FROM traces, limits WHERE key IN (?)),
  actions_gone AS (
    DELETE FROM actions USING expired, runs, limits WHERE runs.revision = expired.revision
      AND actions.run_key = runs.run_key AND actions.revision = runs.revision AND (is_whole OR actions.received_at < before)),
  runs_gone AS (
    DELETE FROM runs USING expired, limits WHERE runs.revision = expired.revision AND (is_whole OR received_at < before)
    RETURNING run_key),
  chunks_gone AS (DELETE FROM chunks USING expired, limits WHERE trace = id AND received_at < before),
  traces_gone AS (DELETE FROM traces USING expired WHERE traces.key = expired.key AND is_whole),
  traces_cut AS (UPDATE traces SET (oldest_at, size) = (
    SELECT COALESCE(MIN(chunks.received_at), traces.received_at), COALESCE(SUM(octet_length(bytes)), 0)
    FROM chunks, limits WHERE trace = traces.id AND chunks.received_at >= before)
  FROM expired WHERE traces.key = expired.key AND NOT is_whole)
  SELECT MAX(run_key) AS key FROM runs_gone`;

const keyFrom = async (sql: Sql, text: string, parameters: readonly SqlParameter[]): Promise<number> =>
  (await sql.all<{ key: number | null }>(text, parameters))[0]?.key ?? 0;

export function createRetention(
  database: Database,
  { storage, now }: StoreSettings,
): (time: number) => Promise<Expiry> {
  const { retention } = storage;
  let reported = 0;
  /** Keys of runs rise in the order of arrival, whatever the clock says. */
  let lastExpiredRun = 0;
  let hasFutureExpired = false;

  /** Deletes a batch. False once there is nothing more. */
  async function expireTraces(sql: Sql, lock: string, limit: number, before = limit): Promise<boolean> {
    const locked = await sql.all<{ key: string; size: number }>(lock, [limit]);
    const keys: string[] = [];
    let bytes = 0;
    for (const { key, size } of locked) {
      if (bytes >= BYTES_AT_ONCE) break;
      keys.push(key);
      bytes += size;
    }
    if (keys.length > 0) lastExpiredRun = Math.max(lastExpiredRun, await keyFrom(sql, DELETE, [before, keys]));
    return keys.length === TRACES_AT_ONCE || keys.length < locked.length;
  }

  return async (time) => {
    await dropContent(database, Math.min(retention.content, retention.actions), now());
    const [before, recent] = [Math.floor(time - retention.actions), Math.floor(now() - RECENT_MS)];
    const future = futureFrom(now());
    // What follows from this reads small tables whole, which is not worth doing every few seconds.
    const isNews = Math.abs(before - reported) >= Math.min(HOUR_MS, retention.actions / 16);
    // What a wrong clock dated in the future is as old as the next run.
    if (isNews) hasFutureExpired = (await keyFrom(database, LAST_FUTURE_RUN, [future])) < lastExpiredRun;
    const deadline = performance.now() + MAX_ROUND_MS;
    let steps: ((sql: Sql) => Promise<boolean>)[] = [
      (sql) => expireTraces(sql, OLD, before),
      (sql) => expireTraces(sql, PLAIN, recent),
      async (sql) => (hasFutureExpired &&= await expireTraces(sql, FUTURE, future, Number.MAX_SAFE_INTEGER)),
      (sql) => expireCalls(sql, Math.max(before, recent), future),
    ];
    while (steps.length > 0 && performance.now() < deadline) {
      const unfinished = [];
      for (const step of steps) if (await database.transaction(step)) unfinished.push(step);
      steps = unfinished;
    }
    if (isNews) reported = before;
    return { before: isNews ? before : 0, bytes: 0, segmentsOverCap: 0, blocksOverCap: 0 };
  };
}
