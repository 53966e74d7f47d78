// Has one process at a time do work on a PostgreSQL database that takes many transactions.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Database } from './sql.js';

const TRY_LOCK = 'SELECT pg_try_advisory_xact_lock(hashtext(?), hashtext(current_schema())) AS is_taken';
const RETRY_MS = 250;
/** The server ends a transaction that stays idle, which frees the lock of a process that hangs. */
const HEARTBEAT_MS = 5000;

/** `database` only holds the lock, so `work` needs another. `onWait` is called once, if another process has it. */
export function alone<Result>(
  database: Database,
  name: string,
  onWait: () => void,
  work: () => Promise<Result>,
): Promise<Result> {
  return database.transaction(async (sql) => {
    const tryLock = async () => (await sql.all<{ is_taken: boolean }>(TRY_LOCK, [`agentcol ${name}`]))[0]?.is_taken;
    if (!(await tryLock())) {
      onWait();
      while (!(await tryLock())) await sleep(RETRY_MS);
    }
    const heartbeat = setInterval(() => sql.all('SELECT 1').catch(() => {}), HEARTBEAT_MS);
    return work().finally(() => clearInterval(heartbeat));
  });
}
