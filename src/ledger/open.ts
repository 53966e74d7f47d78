// Opens a ledger's store, and wires its commits, queries and upkeep.
import { Counter, Gauge } from 'prom-client';
import type { RunChange } from '../actions/change.js';
import { createPricer } from '../actions/price.js';
import { type LabelSettings, labelAttributes } from '../config/labels.js';
import type { PriceTableSettings } from '../config/price-table.js';
import type { PriceSettings } from '../config/prices.js';
import { covers } from '../config/roles.js';
import type { StorageSettings } from '../config/storage.js';
import type { Observability } from '../observability.js';
import { createInTurn } from '../queue/in-turn.js';
import { segmentSpanMs } from './content/store.js';
import type { Context } from './context.js';
import { watchForDamage } from './damage.js';
import { createEraser } from './erase.js';
import { createJoining } from './feedback/joining.js';
import { createCommitter } from './head/commit.js';
import { Head } from './head/open-traces.js';
import { expireParts } from './head/parts.js';
import { createSettling } from './head/settling.js';
import type { Forget, Ledger, Queries, Review } from './ledger.js';
import { cursorOf, type Released } from './loss.js';
import { openStore } from './open-store.js';
import { breakdown } from './query/breakdown.js';
import { feed } from './query/feed.js';
import { listNames } from './query/names.js';
import { runQueries } from './query/run.js';
import { listRuns } from './query/runs.js';
import { sessionQueries } from './query/sessions.js';
import { totalQueries } from './query/totals.js';
import { runsOfTraces } from './query/trace-runs.js';
import { within } from './query/within.js';
import { openRetention } from './retention.js';
import { waitingQueries } from './waiting.js';

export interface LedgerSettings {
  readonly storage: StorageSettings;
  readonly prices: PriceSettings;
  readonly price_table?: PriceTableSettings;
  readonly labels: LabelSettings;
}

export interface LedgerDependencies extends Observability {
  readonly now?: () => number;
  /** Milliseconds that the process has run. Without it, `now` is taken to be always right. */
  readonly uptime?: () => number;
  readonly released?: Released;
  /** Lies in a folder of its own that goes when it is closed, and keeps no content. */
  readonly temporary?: boolean;
}

/** Often enough for the disk cap under heavy traffic. */
const MAX_UPKEEP_INTERVAL_MS = 5000;

function createMetrics({ registry }: Observability, head: Head) {
  const registers = [registry];
  const gauge = (name: string, help: string, value: () => number): Gauge =>
    new Gauge({
      name,
      help,
      registers,
      collect(this: Gauge) {
        this.set(value());
      },
    });
  gauge('agentcol_ledger_open_traces', 'Traces of which the ledger expects more.', () => head.open.size);
  gauge(
    'agentcol_ledger_unsettled_traces',
    'Traces that wait to be assembled whole.',
    () => head.urgent.size + head.deferred.size,
  );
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
  const { log, now = Date.now, uptime = now, temporary = false, released } = dependencies;
  const labelKeys = labelAttributes(settings.labels);
  const labels = Object.keys(labelKeys);
  const price = createPricer(settings.prices, settings.price_table);
  const store = await openStore({ storage, labels, price, now, log, temporary, released });
  const { database } = store;
  const retention = await openRetention(database, storage.retention.actions, { log, now, uptime });
  const damage = watchForDamage(store, log);
  const context: Context = { storage, labels, store, price, now };
  const head = new Head();
  const metrics = createMetrics(dependencies, head);
  const reviews: Review[] = [];
  const forgets: Forget[] = [];
  const listeners = new Set<(changes: readonly RunChange[]) => void>();
  const committer = createCommitter(context, head, labelKeys, reviews);
  const settling = createSettling(head, committer, announce, log);
  const erase = createEraser(context, head, forgets);
  const link = (links: ReadonlyMap<string, string>) => committer.link(links).then(announce);
  const joining = createJoining({ ...dependencies, store, recovered, link });

  function announce(changes: readonly RunChange[]): void {
    joining.wake(changes);
    for (const listener of listeners) {
      try {
        listener(changes);
      } catch (error) {
        log.error({ err: error }, 'a listener to the ledger failed');
      }
    }
  }

  // Assembling a trace may raise alerts and charge budgets, so what the last process left waits for the first use.
  const abandoned = await store.abandoned();
  for (const key of abandoned) head.markDue(key);
  let recovering = abandoned.length === 0 ? Promise.resolve() : undefined;
  function recovered(): Promise<void> {
    recovering ??= settling.all().catch((error: unknown) => {
      recovering = undefined;
      throw error;
    });
    return recovering;
  }

  /** A query waits until the tables have the rows of all that was committed. */
  const afterSettling =
    <Input extends unknown[], Answer>(query: (...input: Input) => Promise<Answer>) =>
    async (...input: Input): Promise<Answer> => {
      await recovered();
      await joining.beforeQuery();
      await settling.beforeQuery();
      return query(...input).catch(damage.explain);
    };

  const expiredBefore = (): number => Math.floor(retention.time() - storage.retention.actions);

  async function keepUp(): Promise<void> {
    head.closeIdle(now());
    for (const key of await store.abandoned()) head.markDue(key);
    settling.wake();
    joining.wake([]);
    const { before, bytes, segmentsOverCap, blocksOverCap } = await store.expire(await retention.advance());
    metrics.bytes.set(bytes);
    metrics.overCap.inc({ what: 'content' }, segmentsOverCap);
    metrics.overCap.inc({ what: 'actions' }, blocksOverCap);
    if (blocksOverCap > 0) {
      log.warn('the ledger has reached storage.max_size: its oldest actions were dropped');
      await retention.capped(before);
    }
    if (before === 0) return;
    const expired = expiredBefore();
    await database.run('DELETE FROM erased WHERE erased_at < ?', [expired]);
    for (const table of ['session_moves', 'waiting_sessions', 'running_totals'])
      await database.run(`DELETE FROM ${table} WHERE received_at < ?`, [before]);
    for (const key of await joining.expire(before)) head.markDue(key);
    await expireParts(database, Math.floor(before - storage.retention.actions));
  }

  const inTurn = createInTurn();
  let isKeepingUp = false;
  function keepUpUnattended(): void {
    if (isKeepingUp) return;
    isKeepingUp = true;
    inTurn(keepUp)
      .catch((error: Error) => log.error(`cannot apply retention: ${error.message}`))
      .finally(() => (isKeepingUp = false));
  }
  const shortest = Math.min(storage.retention.content, storage.retention.actions);
  const timer = setInterval(keepUpUnattended, Math.min(MAX_UPKEEP_INTERVAL_MS, segmentSpanMs(shortest))).unref();

  const waiting = waitingQueries(database);

  function queriesOn(context: Context): Queries {
    const { run, content, conversation } = runQueries(context);
    const { sessions, session } = sessionQueries(context);
    const { summary, series, report } = totalQueries(context);
    const readFeed = feed(context);
    return {
      runs: afterSettling(listRuns(context)),
      run: afterSettling(run),
      content,
      conversation: afterSettling(conversation),
      sessions: afterSettling(sessions),
      session: afterSettling(session),
      summary: afterSettling(summary),
      series: afterSettling(series),
      report: afterSettling(report),
      breakdown: afterSettling(breakdown(context)),
      read: afterSettling((tables, query) =>
        context.store.query({ tables }, (reader) => query({ reader, labels, now: now() })),
      ),
      waitingByStep: async () =>
        (await waiting.waitingByStep()).filter(({ service }) => covers(context.services, service)),
      names: afterSettling(listNames(context)),
      feed: (query) =>
        recovered()
          .then(joining.beforeQuery)
          .then(() => readFeed(query).catch(damage.explain)),
    };
  }

  const queries = queriesOn(context);
  let closing: Promise<void> | undefined;
  return {
    database,
    async cursor(source) {
      const position = await cursorOf(database, source);
      settling.wake();
      return position;
    },
    async commit(source, batches) {
      const { changes, ...counts } = await committer.commit(source, batches);
      for (const [result, count] of Object.entries(counts)) metrics.records.inc({ result }, count);
      announce(changes);
      settling.wake();
      return changes;
    },
    onReview: (review) => void reviews.push(review),
    onForget: (forget) => void forgets.push(forget),
    onCommit(listener) {
      listeners.add(listener);
      return () => void listeners.delete(listener);
    },
    ...queries,
    within: (services) => (services ? queriesOn(within(context, services)) : queries),
    runsOfTraces: (ids) => runsOfTraces(context, ids, settling.these),
    head: () => store.lastSeq(),
    waitingSessions: waiting.waitingSessions,
    // A trace's links to others are sure only once it is settled.
    erase: (subjects) =>
      inTurn(() =>
        settling
          .all()
          .then(joining.done)
          .then(() => erase(subjects)),
      ),
    settle: () => settling.all().then(joining.done),
    expire: () => inTurn(() => keepUp().then(settling.all)),
    health: () => ({ problem: damage.problem(), cappedAt: retention.cappedAt(), expiredBefore: expiredBefore() }),
    snapshot: (directory) => inTurn(async () => store.snapshot?.(directory)),
    close() {
      clearInterval(timer);
      closing ??= inTurn(() =>
        settling
          .close()
          .then(joining.close)
          .then(damage.close)
          .then(() => store.close()),
      );
      return closing;
    },
  };
}
