// The collector's time. Retention, budgets and waits all act on it for good, so it does not follow a jump of the
// system's clock until that has lasted.
import { uptime } from 'node:os';
import type { Logger } from 'pino';

/** A smaller step is a correction, and is followed at once. */
const MAX_STEP_MS = 60_000;
const JUMP_LASTS_MS = 15 * 60_000;

export interface TimeSources {
  wall(): number;
  /** These two cannot be set. The first stands still while the machine sleeps, and the second is slow to read. */
  awake(): number;
  sinceBoot(): number;
}

const SYSTEM: TimeSources = {
  wall: () => Date.now(),
  awake: () => performance.now(),
  sinceBoot: () => 1000 * uptime(),
};

const isNear = (left: number, right: number): boolean => Math.abs(left - right) <= MAX_STEP_MS;

/** Gives milliseconds since the epoch. */
export function createClock(log: Logger, { wall, awake, sinceBoot }: TimeSources = SYSTEM): () => number {
  let bootedAt = wall() - sinceBoot();
  /** From `awake` to the time that is given out. */
  let offset = wall() - awake();
  let jumpedAt: number | undefined;

  function follow(time: number): number {
    bootedAt = time - sinceBoot();
    offset = time - awake();
    jumpedAt = undefined;
    return time;
  }

  return () => {
    const time = wall();
    if (jumpedAt === undefined && isNear(time, offset + awake())) return time;
    const steady = Math.round(bootedAt + sinceBoot());
    if (isNear(time, steady)) {
      if (jumpedAt !== undefined) log.info("the system's clock is back");
      return follow(time);
    }
    const [from, to] = [steady, time].map((ms) => new Date(ms).toISOString());
    if (jumpedAt === undefined) {
      jumpedAt = awake();
      log.warn(`the system's clock jumped from ${from} to ${to}; the collector follows it if that lasts 15 minutes`);
    }
    if (awake() - jumpedAt < JUMP_LASTS_MS) return steady;
    log.warn(`the collector follows the system's clock from ${from} to ${to}`);
    return follow(time);
  };
}
