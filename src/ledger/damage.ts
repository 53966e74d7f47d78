// Looks for damage in the store's files: soon after the start, once a day, and whenever a query has failed.
import type { Logger } from 'pino';
import { Refusal } from '../otlp/refusal.js';
import { BadQuery } from './ledger.js';
import { LedgerLoss } from './loss.js';
import type { Store } from './store.js';

const FIRST_CHECK_MS = 1000;
const CHECK_INTERVAL_MS = 86_400_000;
/** A query that fails again and again for another reason must not have the whole store read each time. */
const MIN_PAUSE_MS = 60_000;
/** How long a failed query waits to learn its cause. */
const MAX_WAIT_MS = 2000;

export interface DamageWatch {
  /** What is damaged, with the remedy. */
  problem(): string | undefined;
  /** Throws the error of a failed query again, or in its place the damage that explains it. */
  explain(error: unknown): Promise<never>;
  close(): Promise<void>;
}

export function watchForDamage(store: Pick<Store, 'findDamage'>, log: Logger): DamageWatch {
  const stop = new AbortController();
  let problem: string | undefined;
  let checking: Promise<void> | undefined;
  let explainedAt = Number.NEGATIVE_INFINITY;

  async function look(): Promise<void> {
    const damage = await store.findDamage?.(stop.signal);
    if (damage === undefined) return;
    problem = new LedgerLoss(`the ledger is damaged: ${damage}`).message;
    log.error(problem);
  }

  function check(): void {
    checking ??= look()
      .catch((error: Error) => log.error(`cannot check the ledger's files: ${error.message}`))
      .finally(() => (checking = undefined));
  }

  const timers = [setTimeout(check, FIRST_CHECK_MS).unref(), setInterval(check, CHECK_INTERVAL_MS).unref()];

  return {
    problem: () => problem,
    async explain(error) {
      if (error instanceof BadQuery) throw error;
      if (problem === undefined && performance.now() - explainedAt >= MIN_PAUSE_MS) {
        explainedAt = performance.now();
        check();
      }
      await Promise.race([checking, new Promise((resolve) => setTimeout(resolve, MAX_WAIT_MS).unref())]);
      throw problem === undefined ? error : new Refusal('unavailable', problem);
    },
    async close() {
      for (const timer of timers) clearTimeout(timer);
      stop.abort();
      await checking;
    },
  };
}
