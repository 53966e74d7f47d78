import { Counter, Gauge } from 'prom-client';
import type { RunChange } from '../actions/change.js';
import { createPricer } from '../actions/price.js';
import { type LabelSettings, labelAttributes } from '../config/labels.js';
import type { PriceSettings } from '../config/prices.js';
import type { StorageSettings } from '../config/storage.js';
import type { Observability } from '../observability.js';
import { createCommitter } from './commit.js';
import { shelfSpanMs } from './content.js';
import { Dossiers } from './dossiers.js';
import { erase } from './erase.js';
import { feedQueries } from './feed.js';
import type { Forget, Ledger, Review } from './ledger.js';
import { sweep } from './retention.js';
import { runQueries } from './run-queries.js';
import { sessionQueries } from './session-queries.js';
import { waitingQueries } from './session-states.js';
import { openEmbedded, openInMemory, openShared, type Storage } from './storage.js';
import type { Store } from './store.js';
import { totalQueries } from './total-queries.js';

export interface LedgerSettings {
  readonly storage: StorageSettings;
  readonly prices: PriceSettings;
  readonly labels: LabelSettings;
}

export interface LedgerDependencies extends Observability {
  readonly now?: () => number;
  /** Touches no file and keeps no content. */
  readonly inMemory?: boolean;
}

/** Often enough for the disk cap under heavy traffic. */
const MAX_SWEEP_INTERVAL_MS = 5000;

function openStorage(
  { postgres, directory }: StorageSettings,
  { inMemory, log }: LedgerDependencies,
): Promise<Storage> {
  if (inMemory) return openInMemory();
  return postgres === undefined ? openEmbedded(directory) : openShared(postgres, log);
}

function createMetrics({ registry }: Observability) {
  const registers = [registry];
  return {
    records: new Counter({
      name: 'agentcol_ledger_records_total',
      help: 'Spans, events and log records of agents that reached the ledger, by what became of them.',
      labelNames: ['result'] as const,
      registers,
    }),
    bytes: new Gauge({
      name: 'agentcol_ledger_size_bytes',
      help: 'What the embedded ledger and its content take on disk.',
      registers,
    }),
    overCap: new Counter({
      name: 'agentcol_ledger_cap_drops_total',
      help: 'Times that the oldest content or actions went early, for storage.max_size.',
      labelNames: ['what'] as const,
      registers,
    }),
  };
}

export async function openLedger(settings: LedgerSettings, dependencies: LedgerDependencies): Promise<Ledger> {
  const { storage } = settings;
  const { log, now = Date.now } = dependencies;
  const { database, shelves } = await openStorage(storage, dependencies);
  const price = createPricer(settings.prices);
  const store: Store = {
    storage,
    labels: labelAttributes(settings.labels),
    database,
    shelves,
    dossiers: new Dossiers(price),
    price,
    now,
  };
  const metrics = createMetrics(dependencies);
  const reviews: Review[] = [];
  const forgets: Forget[] = [];
  const listeners = new Set<(changes: readonly RunChange[]) => void>();
  const commit = createCommitter(store, reviews);

  let sweeping: Promise<void> | undefined;
  async function sweepOnce(): Promise<void> {
    const { bytes, shelvesOverCap, periodsOverCap } = await sweep(store);
    metrics.bytes.set(bytes);
    metrics.overCap.inc({ what: 'content' }, shelvesOverCap);
    metrics.overCap.inc({ what: 'actions' }, periodsOverCap);
    if (periodsOverCap > 0) log.warn('the ledger has reached storage.max_size: its oldest actions were dropped');
  }
  function expire(): Promise<void> {
    const next = (sweeping ?? Promise.resolve()).catch(() => {}).then(sweepOnce);
    sweeping = next;
    return next.finally(() => {
      if (sweeping === next) sweeping = undefined;
    });
  }
  const expireUnattended = (): void => {
    if (!sweeping) expire().catch((error: Error) => log.error(`cannot apply retention: ${error.message}`));
  };
  const shortest = Math.min(storage.retention.content, storage.retention.actions);
  const timer = setInterval(expireUnattended, Math.min(MAX_SWEEP_INTERVAL_MS, shelfSpanMs(shortest))).unref();
  expireUnattended();

  let closing: Promise<void> | undefined;
  return {
    database,
    async cursor(source) {
      const [row] = await database.all<{ position: number }>('SELECT position FROM cursors WHERE source = ?', [source]);
      return row?.position ?? 0;
    },
    async commit(source, batches) {
      const { changes, ...counts } = await commit(source, batches).catch(async (error: unknown) => {
        if (shelves.trim) await database.transaction(shelves.trim).catch(() => {});
        throw error;
      });
      for (const [result, count] of Object.entries(counts)) metrics.records.inc({ result }, count);
      for (const listener of listeners) {
        try {
          listener(changes);
        } catch (error) {
          // The commit stands, so the caller must not take it for failed.
          log.error({ err: error }, 'a listener of the ledger failed');
        }
      }
      return changes;
    },
    onReview: (review) => void reviews.push(review),
    onForget: (forget) => void forgets.push(forget),
    onCommit(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    ...runQueries(store),
    ...sessionQueries(store),
    ...waitingQueries(database),
    ...totalQueries(store),
    ...feedQueries(store),
    erase: (subject) => erase(store, subject, forgets),
    expire,
    close() {
      clearInterval(timer);
      closing ??= Promise.allSettled([sweeping]).then(() => database.close());
      return closing;
    },
  };
}
