// The wiring. Data flows receivers → processors → queue → exporters, and queue → ledger → metrics, alerts and API.
// Each stage starts before the one that feeds it, and stops after it.
import { existsSync } from 'node:fs';
import { destination, type Logger, pino } from 'pino';
import { Registry } from 'prom-client';
import { createPricer } from './actions/price.js';
import { type Alerts, startAlerts } from './alerts/alerts.js';
import { alertRoutes } from './api/alerts.js';
import { startApi } from './api/api.js';
import { budgetRoutes } from './api/budgets.js';
import type { Route } from './api/route.js';
import { serveSnapshots } from './backup/snapshots.js';
import { type Captures, startCaptures } from './captures/captures.js';
import { createClock } from './clock.js';
import { changedTokens, teamServices } from './config/access.js';
import { jaegerPage, jaegerSamplers } from './config/jaeger-page.js';
import type { EdgeSettings } from './config/kafka.js';
import { labelAttributes } from './config/labels.js';
import { defaultMode } from './config/processors.js';
import { formatEndpoint } from './config/scalars.js';
import type { Config } from './config/schema.js';
import { type Exporters, exporterConsumers, startExporters } from './exporters/exporters.js';
import { type Follower, followQueue } from './ledger/follow.js';
import type { Ledger } from './ledger/ledger.js';
import { openLedger } from './ledger/open.js';
import { type MetricsServer, startMetrics } from './metrics/server.js';
import { urlOf } from './net/listen.js';
import { auditLog, type Observability } from './observability.js';
import type { Ingest, Receipt } from './otlp/batch.js';
import { Refusal } from './otlp/refusal.js';
import type { BoundarySettings, Processed } from './processors/boundary.js';
import { loadHashKey } from './processors/hash-key.js';
import { createProcessors } from './processors/processors.js';
import { type AsRecorded, createAsRecorded } from './processors/recorded-names.js';
import { CREDENTIAL_FINDINGS, type Finding } from './processors/scrub/scrubber.js';
import { LEDGER_CONSUMER, queueDirectory } from './queue/names.js';
import { openQueue } from './queue/queue.js';
import type { Consumer } from './queue/types.js';
import type { KafkaReceiver } from './receivers/kafka.js';
import { type Receivers, startReceivers } from './receivers/receivers.js';
import { openSampling, type Sampling } from './sampling/sampling.js';

export interface Collector {
  /** URLs with the ports really taken. Undefined for what is off. */
  readonly addresses: Readonly<Record<'http' | 'grpc' | 'prometheus' | 'ui', string | undefined>>;
  /** Takes new capture, redaction, sampling, alert and access settings. If it rejects, the old ones stay in force. */
  reload(config: Config): Promise<void>;
  /** Drains for a bounded time. What is not delivered by then stays queued. */
  close(): Promise<void>;
}

export interface CollectorOptions {
  readonly log?: Logger;
  readonly now?: () => number;
}

type Common = Observability & { now: () => number; uptime: () => number };
type Stage = { close(): Promise<void> };
type Own = <Started extends Stage>(stage: Started) => Started;

const LEDGER = { name: LEDGER_CONSUMER, onFull: 'refuse' } as const;
const STANDARD_ERROR = 2;
/** A reader waits for a ledger that is less than this behind, and so sees what was just sent. Under load it does not. */
const CATCH_UP_BYTES = 2 ** 20;
const CATCH_UP_MS = 500;

export const createLog = (level: string): Logger =>
  pino(
    {
      level,
      base: null,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (label) => ({ level: label }) },
    },
    destination({ fd: STANDARD_ERROR, sync: true }),
  );

const releasedTo = (consumer: Consumer) => ({ source: consumer.queueId, position: consumer.cursor() });

async function boundarySettings({ processors, labels, storage }: Config): Promise<BoundarySettings> {
  const isFirstStart = !existsSync(queueDirectory(storage.directory));
  const hashKey = await loadHashKey(processors.hash_key, storage.directory, { mayMake: isFirstStart });
  return { processors, labels, defaultMode: defaultMode(processors.capture, process.env), hashKey };
}

/** What counts: the ledger with its metrics and alerts, or on an edge a core. */
interface Counting extends Pick<Alerts, 'answerEvents' | 'budgetState' | 'reportCredentials' | 'reload'> {
  readonly metrics: MetricsServer;
  readonly forApi:
    | { ledger: Ledger; follower: Follower; captures: Captures; routes: Route[]; catchUp(): Promise<void> }
    | { ledger?: undefined };
}

interface CountingParts {
  readonly ledger: Ledger;
  readonly consumer: Consumer;
  readonly head: () => number;
  readonly exporters: Exporters;
  readonly sampling: Sampling;
  readonly pageUrl: () => string;
}

async function countHere(config: Config, parts: CountingParts, common: Common, own: Own): Promise<Counting> {
  const { ledger, consumer, head, exporters, sampling, pageUrl } = parts;
  // An alert may be sent before its trace is decided. The run's page has the link once the trace is kept.
  const jaeger = jaegerSamplers(config) ? undefined : jaegerPage(config);
  let following: Follower | undefined;
  async function catchUp(): Promise<void> {
    if (consumer.backlogBytes() < CATCH_UP_BYTES) await following?.reached(head(), CATCH_UP_MS);
  }
  // Metrics and alerts must see every commit, so they start before the ledger follows the queue.
  const metrics = own(await startMetrics(config, { ...common, ledger, catchUp, directory: config.storage.directory }));
  const alerts = own(
    await startAlerts(config.alerts, {
      ...common,
      ledger,
      labels: config.labels,
      scores: config.scores,
      price: createPricer(config.prices, config.price_table),
      reached: (position, timeoutMs) => follower.reached(position, timeoutMs),
      links: () => ({ page: config.ui.public_url ?? pageUrl(), jaeger }),
      exporterHealth: exporters.health,
      betweenCommits: (work) => follower.betweenCommits(work),
      onRaised: sampling.onRaised,
      teamServices: teamServices(config.access),
      instance: consumer.queueId,
    }),
  );
  const captures = await startCaptures(config, { ...common, ledger });
  const follower = own(followQueue(ledger, consumer, common));
  following = follower;
  own(sampling.start());
  const routes = [
    ...alertRoutes(alerts, Object.keys(labelAttributes(config.labels))),
    ...budgetRoutes(alerts, config.labels, auditLog(common.log)),
  ];
  const budgetState: Counting['budgetState'] = async (query) => captures.addTo(await alerts.budgetState(query), query);
  return { ...alerts, budgetState, metrics, forApi: { ledger, follower, captures, routes, catchUp } };
}

async function countOnCores(config: Config, edge: EdgeSettings, common: Common, own: Own): Promise<Counting> {
  const { createRemoteGuard } = await import('./budgets/remote-guard.js');
  const guard = own(createRemoteGuard(edge, { ...common, price: createPricer(config.prices, config.price_table) }));
  const ledger = { onCommit: () => () => {}, waitingByStep: async () => [] };
  const metrics = own(await startMetrics(config, { ...common, ledger }));
  return { ...guard, metrics, forApi: {}, reportCredentials() {}, async reload() {} };
}

async function wire(config: Config, common: Common, own: Own): Promise<Omit<Collector, 'close'>> {
  const { storage, edge } = config;
  let { access } = config;
  let receivers: Receivers | undefined;
  let kafka: KafkaReceiver | undefined;

  const boundary = await boundarySettings(config);
  const processors = own(createProcessors(boundary, config.workers, common));
  let currentNames = createAsRecorded(boundary);
  const asRecorded: AsRecorded = (question) => currentNames(question);
  const { narrow, received, removed } = processors;
  const queue = own(
    await openQueue(
      {
        directory: storage.directory,
        maxBytes: storage.queue.max_size,
        contentRetentionMs: storage.retention.content,
        consumers: [...(edge ? [] : [LEDGER]), ...exporterConsumers(config.exporters)],
      },
      { ...common, narrow },
    ),
  );
  // Kafka's offsets are committed last, once the ledger and the exporters have done what they can.
  own({ close: async () => kafka?.close() });
  const ledger = edge
    ? undefined
    : own(await openLedger(config, { ...common, released: releasedTo(queue.consumer(LEDGER.name)) }));
  const sampling = ledger && (await openSampling(config, { ...common, ledger, queue }));
  const exporters = own(
    await startExporters(config.exporters, {
      ...common,
      queue,
      narrow,
      sourceOf: sampling?.sourceOf,
      actions: ledger,
      directory: storage.directory,
    }),
  );
  // Alerts from the queue's backlog may be sent before the page listens.
  let pageUrl = urlOf(config.ui.endpoint, config.ui.tls !== undefined);
  const counting =
    ledger && sampling
      ? await countHere(
          config,
          {
            ledger,
            consumer: queue.consumer(LEDGER.name),
            head: () => queue.head(),
            exporters,
            sampling,
            pageUrl: () => pageUrl,
          },
          common,
          own,
        )
      : await countOnCores(config, edge as EdgeSettings, common, own);

  // A collector that is about to die again should not say that it is ready.
  await queue.suspectsTried();
  const otlp = (): Receivers['addresses'] | undefined => receivers?.addresses;
  const api = own(
    await startApi(config, {
      ...common,
      ...counting.forApi,
      queue,
      exporters,
      sampling,
      received,
      removed,
      otlp,
      asRecorded,
    }),
  );
  pageUrl = api.url;

  async function store(slices: readonly Processed[]): Promise<Receipt> {
    const position = await queue.appendAll(slices.map(({ batch }) => batch).filter(({ records }) => records > 0));
    const receipt = { rejected: 0, reason: '', position };
    for (const { rejected, reason, counts } of slices) {
      receipt.rejected += rejected;
      receipt.reason ||= reason;
      for (const { service, what, isAction } of counts) {
        if (!isAction && CREDENTIAL_FINDINGS.has(what as Finding)) counting.reportCredentials(service, what);
      }
    }
    return receipt;
  }
  // Not one async function, which would keep the raw bytes alive while the disk is waited for.
  const ingest: Ingest = (raw) => {
    // What cannot be stored is not worth processing.
    const { problem } = queue.health();
    return problem ? Promise.reject(new Refusal('unavailable', problem)) : processors.process(raw).then(store);
  };
  const { metrics } = counting;
  const answerEvents: Counting['answerEvents'] = (events, position) =>
    counting.answerEvents(events.map(asRecorded), position);
  const budgetState: Counting['budgetState'] = (query) => counting.budgetState(asRecorded(query));
  const { forApi } = counting;
  const isReady = (): boolean => !(queue.health().problem ?? (forApi.ledger && forApi.follower.problem()));
  receivers = own(await startReceivers(config, { ...common, ingest, isReady, answerEvents, budgetState }));
  own(serveSnapshots(storage.directory, ledger ? [ledger, receivers] : [receivers], common.log));
  if (config.receivers.kafka?.brokers.length) {
    const { startKafkaReceiver } = await import('./receivers/kafka.js');
    kafka = startKafkaReceiver(config.receivers.kafka, { ...common, ingest, released: queue.released });
    own({ close: kafka.stopReading });
  }

  const scheme = config.exporters.prometheus.tls ? 'https' : 'http';
  return {
    addresses: { ...receivers.addresses, prometheus: `${scheme}://${formatEndpoint(metrics.address)}`, ui: api.url },
    async reload(next) {
      const nextBoundary = await boundarySettings({ ...next, storage });
      const adoptProcessors = processors.prepareReload(nextBoundary);
      const adoptSampling = await sampling?.prepareReload(next);
      await counting.reload(next.alerts, teamServices(next.access));
      api.reload(next);
      if (counting.forApi.ledger) counting.forApi.captures.reload(next);
      receivers?.reload(next);
      metrics.reload(next);
      currentNames = createAsRecorded(nextBoundary);
      common.log.level = next.log.level;
      await adoptProcessors();
      // A signal does not say who sent it, so the entry says whose access it changed.
      const tokens = changedTokens(access, next.access);
      auditLog(common.log).info({ caller: 'SIGHUP', tokens }, 'the configuration was reloaded');
      ({ access } = next);
      await adoptSampling?.();
    },
  };
}

export async function startCollector(config: Config, options: CollectorOptions = {}): Promise<Collector> {
  const { log = createLog(config.log.level), now = createClock(log) } = options;
  const uptime = options.now ?? (() => performance.now());
  const stages: Stage[] = [];
  let closed: Promise<void> | undefined;

  async function closeStages(): Promise<void> {
    for (const stage of stages.toReversed()) {
      await stage.close().catch((error: unknown) => log.error({ err: error }, 'a stage did not stop cleanly'));
    }
  }
  const close = (): Promise<void> => {
    closed ??= closeStages();
    return closed;
  };
  const own: Own = (stage) => {
    stages.push(stage);
    return stage;
  };

  try {
    return { ...(await wire(config, { log, now, uptime, registry: new Registry() }, own)), close };
  } catch (error) {
    await close();
    throw error;
  }
}
