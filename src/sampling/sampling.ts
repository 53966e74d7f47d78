// The wiring of sampling, for all exporters that have `sample`. docs/sampling.md says what it promises.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Finding } from '../alerts/alert.js';
import type { Config } from '../config/schema.js';
import type { Source } from '../exporters/source.js';
import type { Ledger } from '../ledger/ledger.js';
import type { Sql } from '../ledger/sql.js';
import type { Observability } from '../observability.js';
import { hashText } from '../otlp/hash.js';
import { looksLikeStandIn } from '../otlp/stand-in.js';
import { pause } from '../queue/pause.js';
import type { Queue } from '../queue/types.js';
import type { Context } from './context.js';
import type { Decision } from './decision.js';
import { compilePolicies, type Policy } from './policy.js';
import { readRuns } from './runs.js';
import { createSampler, type Sampler } from './sampler.js';
import * as tables from './tables.js';
import { createTelemetry } from './telemetry.js';

const EXPIRY_INTERVAL_MS = 60_000;
const EXPIRED_AT_ONCE = 1000;
const DAY_MS = 86_400_000;
/** A collector that has been away for this long is not expected back for what waits in its queue. */
const ABANDONED_MS = 30 * DAY_MS;

export interface SamplingDependencies extends Observability {
  readonly ledger: Ledger;
  readonly queue: Queue;
  readonly now: () => number;
}

export interface Sampling {
  /** Undefined for an exporter without `sample`. */
  sourceOf(exporter: string): Source | undefined;
  /** Runs inside the transaction that raises the alerts. */
  onRaised(sql: Sql, findings: readonly Finding[]): Promise<void>;
  /** By the name of each exporter with `sample`. Undefined when there is none. */
  decisionsOn(traceId: string): Promise<Record<string, Decision> | undefined>;
  /** Rejects with a `SettingError`. Else it gives the function that adopts the new settings. */
  prepareReload(config: Config): Promise<() => Promise<void>>;
  /** Deciding may assemble a trace, so call it once the alerts review the ledger, and close it before they stop. */
  start(): { close(): Promise<void> };
}

/** Undefined for a run of log records without a trace of their own, which are never sampled. */
async function decisionOn(context: Context, traceId: string): Promise<Decision | undefined> {
  const { ledger, exporter, since, now } = context;
  const state = (await tables.findTraces(ledger.database, exporter, [traceId])).get(traceId)?.state;
  if (state === tables.STATE.kept) return 'kept';
  if (state === tables.STATE.leftOut) return 'left_out';
  if (state !== undefined) return 'waiting';
  if (looksLikeStandIn(traceId)) return undefined;
  const receivedAt =
    (await readRuns(ledger, [{ trace_id: traceId, run_trace: null }])).get(traceId)?.receivedAt ?? now();
  if (receivedAt < since) return 'kept';
  return receivedAt < now() - tables.LEFT_OUT_MS ? 'left_out' : 'waiting';
}

export async function openSampling(config: Config, dependencies: SamplingDependencies): Promise<Sampling> {
  const { ledger, queue, log } = dependencies;
  const { database } = ledger;
  const now = (): number => Math.floor(dependencies.now());
  const retentionMs = config.storage.retention.actions;
  const policies = await compilePolicies(config);
  const hashes = [...policies.keys()].map((name) => hashText(name));
  await tables.createSampleTables(database);
  const since = await database.transaction((sql) => tables.adoptExporters(sql, hashes, now()));
  ledger.onForget(({ traceIds }, sql) => tables.eraseAlerts(sql, traceIds));

  const contexts = new Map<string, Context>();
  const samplers = new Map<string, Sampler>();
  const telemetryFor = createTelemetry(dependencies, samplers);
  for (const target of config.exporters.targets) {
    const { name } = target;
    if (target.type === 'action_log' || !policies.has(name)) continue;
    const consumer = queue.consumer(name);
    const context: Context = {
      ledger,
      queue,
      consumer,
      exporter: hashText(name),
      sampler: hashText(`${consumer.queueId} ${name}`),
      telemetry: telemetryFor(name),
      policy: () => policies.get(name) as Policy,
      since: since.get(hashText(name)) as number,
      receivingSince: now(),
      retentionMs,
      now,
    };
    contexts.set(name, context);
    samplers.set(name, await createSampler(context, target.signals));
  }

  async function reopen(): Promise<void> {
    for (const context of contexts.values()) await database.transaction((sql) => tables.reopenTraces(sql, context));
  }
  await reopen();

  let abandonedExpiredAt = Number.NEGATIVE_INFINITY;
  async function expire(stopped: AbortSignal): Promise<void> {
    while (!stopped.aborted && (await tables.expireDecisions(database, now(), EXPIRED_AT_ONCE)) > 0) await nextTurn();
    await tables.expireAlerts(database, Math.floor(now() - retentionMs));
    if (now() - abandonedExpiredAt < DAY_MS) return;
    abandonedExpiredAt = now();
    const running = [...contexts.values()].map(({ sampler }) => sampler);
    await database.transaction((sql) => tables.expireAbandoned(sql, running, now() - ABANDONED_MS));
  }

  async function keepExpiring(stopped: AbortSignal): Promise<void> {
    while (!stopped.aborted) {
      await expire(stopped).catch((error: Error) => log.error(`cannot expire decisions of sampling: ${error.message}`));
      await pause(EXPIRY_INTERVAL_MS, stopped);
    }
  }

  return {
    sourceOf: (name) => samplers.get(name)?.source,
    async onRaised(sql, findings) {
      if (samplers.size > 0) await tables.noteAlerts(sql, findings, now());
    },
    async decisionsOn(traceId) {
      if (contexts.size === 0) return undefined;
      const decisions: Record<string, Decision> = {};
      for (const [name, context] of contexts) {
        const decision = await decisionOn(context, traceId);
        if (decision) decisions[name] = decision;
      }
      return decisions;
    },
    async prepareReload({ exporters }) {
      const next = await compilePolicies({ exporters, labels: config.labels });
      return async () => {
        for (const [name, policy] of next) if (policies.has(name)) policies.set(name, policy);
        await reopen();
      };
    },
    start() {
      const stop = new AbortController();
      const work = [keepExpiring(stop.signal), ...[...samplers.values()].map((sampler) => sampler.run(stop.signal))];
      return {
        async close() {
          stop.abort();
          await Promise.all(work);
        },
      };
    },
  };
}
