// Assembles whole, between commits, the traces that wait for it.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Logger } from 'pino';
import type { RunChange } from '../../actions/change.js';
import { pause } from '../../queue/pause.js';
import type { Committer } from './commit.js';
import type { Head } from './open-traces.js';

const TRACES_AT_ONCE = 2000;
/** A step reads about this much, so that what it assembles is garbage before V8 has moved it to the old generation. */
const STEP_BYTES = 256 << 10;
/** After deferred work it rests this many times as long, so that such work takes a fifth of the time at most. */
const REST_FACTOR = 4;
const RETRY_MS = 1000;
/** A query first assembles the open traces that were added to, if that is no more than a few milliseconds' work. */
const MAX_EXTENDED_OBSERVATIONS = 2000;

export interface Settling {
  /** Call it when traces may have become due. */
  wake(): void;
  /** Resolves once no trace is due. */
  all(): Promise<void>;
  /** Resolves once none of these is due. */
  these(keys: readonly string[]): Promise<void>;
  /** Does what is worth waiting for to make a query's answer exact. It never rejects. */
  beforeQuery(): Promise<void>;
  close(): Promise<void>;
}

function firstOf(keys: Iterable<string>, count: number): string[] {
  const first: string[] = [];
  for (const key of keys) if (first.push(key) >= count) break;
  return first;
}

export function createSettling(
  head: Head,
  committer: Committer,
  announce: (changes: readonly RunChange[]) => void,
  log: Logger,
): Settling {
  const stop = new AbortController();
  let working: Promise<void> | undefined;
  let resting = new AbortController();
  /** A trace stops being due before its transaction has committed. */
  let underWay = Promise.resolve();
  let atOnce = TRACES_AT_ONCE;

  const nextDue = (): string[] => firstOf(head.urgent.size > 0 ? head.urgent : head.deferred, atOnce);
  const isAnyDue = (): boolean => head.urgent.size + head.deferred.size > 0;

  function settle(keys: () => readonly string[], maxBytes?: number): Promise<void> {
    const settled = committer.settle(keys, maxBytes).then(announce);
    underWay = settled.catch(() => {});
    return settled;
  }

  /** After a failure, traces are tried one by one and each goes to the back, so that no trace holds up the others. */
  async function step(): Promise<void> {
    const [first] = nextDue();
    const isDeferred = head.urgent.size === 0;
    const startedAt = performance.now();
    try {
      await settle(nextDue, STEP_BYTES);
      atOnce = Math.min(2 * atOnce, TRACES_AT_ONCE);
    } catch (error) {
      log.error({ err: error }, `cannot assemble a trace: ${(error as Error).message}; trying again`);
      if (atOnce === 1 && first !== undefined) head.putLast(first);
      atOnce = 1;
      return pause(RETRY_MS, stop.signal);
    }
    resting = new AbortController();
    const rests = isDeferred && head.urgent.size === 0 && !stop.signal.aborted;
    await (rests ? pause(REST_FACTOR * (performance.now() - startedAt), resting.signal) : nextTurn());
  }

  async function work(): Promise<void> {
    await nextTurn();
    while (isAnyDue() && !stop.signal.aborted) await step();
    working = undefined;
  }

  async function these(wanted: readonly string[]): Promise<void> {
    await underWay;
    let keys = wanted.filter((key) => head.isDue(key));
    while (keys.length > 0) {
      await settle(() => keys.slice(0, TRACES_AT_ONCE));
      keys = keys.slice(1).filter((key) => head.isDue(key));
      await nextTurn();
    }
  }

  function smallExtended(): string[] {
    if (head.extended.size > MAX_EXTENDED_OBSERVATIONS) return [];
    const keys = [...head.extended];
    const size = keys.reduce((sum, key) => sum + (head.open.get(key)?.size ?? 0), 0);
    return size <= MAX_EXTENDED_OBSERVATIONS ? keys : [];
  }

  return {
    wake() {
      if (head.urgent.size > 0) resting.abort();
      if (isAnyDue()) working ??= work();
    },
    // Under load traces keep becoming due, so it waits only for those that are due now.
    all: () => these([...head.urgent, ...head.deferred]),
    these,
    async beforeQuery() {
      if (!isAnyDue() && smallExtended().length === 0) return underWay;
      await settle(() => [...new Set([...smallExtended(), ...nextDue()])]).catch(() => {});
    },
    async close() {
      stop.abort();
      resting.abort();
      await working;
    },
  };
}
