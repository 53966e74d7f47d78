// How far back the record goes. A collector that starts a year later cannot tell a year's stop from a wrong clock, so
// after a long gap the line of expiry catches up over time, and not at once.
import type { Logger } from 'pino';
import type { Sql } from './sql.js';

const DAY_MS = 86_400_000;
/** Up to this gap, the line of expiry moves at once. */
const MAX_GAP_MS = DAY_MS;
/** After a start, so much time is left to put the clock right. Then each minute catches up by an hour. */
const GRACE_MS = 30 * 60_000;
const CATCH_UP_RATE = 60;

export const TIMES_TABLE = 'CREATE TABLE IF NOT EXISTS times (name TEXT PRIMARY KEY, at BIGINT NOT NULL)';

async function readTime(sql: Sql, name: string): Promise<number | undefined> {
  return (await sql.all<{ at: number }>('SELECT at FROM times WHERE name = ?', [name]))[0]?.at;
}

const writeTime = (sql: Sql, name: string, at: number): Promise<void> =>
  sql.insert('times', ['name', 'at'], [[name, Math.floor(at)]], 'ON CONFLICT (name) DO UPDATE SET at = excluded.at');

export interface Retention {
  /** The time from which the age of actions is counted, as `advance` last left it. */
  time(): number;
  advance(): Promise<number>;
  /** Notes that what arrived before this time went for the disk cap. */
  capped(before: number): Promise<void>;
  /** Where the record begins, while the cap and not the retention decides that. */
  cappedAt(): number | undefined;
}

export interface RetentionDependencies {
  readonly log: Logger;
  readonly now: () => number;
  /** Milliseconds that the process has run. */
  readonly uptime: () => number;
}

export async function openRetention(sql: Sql, retentionMs: number, dependencies: RetentionDependencies) {
  const { log, now, uptime } = dependencies;
  let time = Math.min(now(), (await readTime(sql, 'retention')) ?? now());
  let cappedAt = await readTime(sql, 'size_cap');
  let advancedAt = uptime();
  let isBehind = false;

  async function advance(): Promise<number> {
    // Another collector may have moved it.
    const stored = (await readTime(sql, 'retention')) ?? time;
    const last = Math.max(time, stored);
    const step = (uptime() - advancedAt) * (uptime() < GRACE_MS ? 1 : CATCH_UP_RATE);
    advancedAt = uptime();
    const wasBehind = isBehind;
    isBehind = now() - last > Math.max(MAX_GAP_MS, step);
    if (isBehind && !wasBehind) {
      const days = Math.floor((now() - last) / DAY_MS);
      log.warn(`the clock is ${days} days past the ledger's last use; in case it is wrong, actions expire gradually`);
    }
    time = isBehind ? last + step : now();
    // A clock that is behind must leave no gap to catch up on. On a full disk the write fails, and expiry is what helps.
    if (time >= stored) await writeTime(sql, 'retention', time).catch(() => {});
    return time;
  }

  return {
    time: () => time,
    advance,
    async capped(before) {
      cappedAt = before;
      await writeTime(sql, 'size_cap', before);
    },
    cappedAt: () => (cappedAt !== undefined && cappedAt > time - retentionMs ? cappedAt : undefined),
  } satisfies Retention;
}

/** What is dated later than this was dated by a wrong clock, unless the clock is wrong now. */
export const futureFrom = (now: number): number => Math.floor(now + DAY_MS);

/**
 * Gives the time from which each of some things that were stored in this order ages. One that a wrong clock dated in
 * the future is as old as the next.
 */
export function agesFrom(times: readonly number[], now: number): number[] {
  const ages = [...times];
  for (let index = ages.length - 2; index >= 0; index--) {
    if ((ages[index] as number) > futureFrom(now)) ages[index] = ages[index + 1] as number;
  }
  return ages;
}
