// The wiring. Data flows receivers → processors → queue → exporters, and queue → ledger → metrics, alerts and API.
// Each stage starts before the one that feeds it, and stops after it.
import { destination, type Logger, pino } from 'pino';
import { Registry } from 'prom-client';
import { createPricer } from './actions/price.js';
import { startAlerts } from './alerts/alerts.js';
import { alertRoutes } from './api/alerts.js';
import { startApi } from './api/api.js';
import { budgetRoutes } from './api/budgets.js';
import { defaultMode } from './config/processors.js';
import { formatEndpoint } from './config/scalars.js';
import type { Config } from './config/schema.js';
import { exporterConsumers, startExporters } from './exporters/exporters.js';
import { followQueue } from './ledger/follow.js';
import { openLedger } from './ledger/open.js';
import { startMetrics } from './metrics/server.js';
import type { Observability } from './observability.js';
import type { Ingest } from './otlp/batch.js';
import type { BoundarySettings } from './processors/boundary.js';
import { loadHashKey } from './processors/hash-key.js';
import { createProcessors } from './processors/processors.js';
import { CREDENTIAL_FINDINGS, type Finding } from './processors/scrub/scrubber.js';
import { openQueue } from './queue/queue.js';
import { type Receivers, startReceivers } from './receivers/receivers.js';

export interface Collector {
  /** URLs with the ports really taken. Undefined for what is off. */
  readonly addresses: Readonly<Record<'http' | 'grpc' | 'prometheus' | 'ui', string | undefined>>;
  /** Takes new capture, redaction, alert and access settings. If it rejects, the old ones are still in force. */
  reload(config: Config): Promise<void>;
  /** Drains for a bounded time. What is not delivered by then stays queued. */
  close(): Promise<void>;
}

export interface CollectorOptions {
  readonly log?: Logger;
  readonly now?: () => number;
}

type Stage = { close(): Promise<void> };
type Own = <Started extends Stage>(stage: Started) => Started;

const LEDGER = 'ledger';
const STANDARD_ERROR = 2;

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

async function boundarySettings({ processors, storage }: Config): Promise<BoundarySettings> {
  const hashKey = await loadHashKey(processors.hash_key, storage.directory);
  return { processors, defaultMode: defaultMode(processors.capture, process.env), hashKey };
}

async function wire(
  config: Config,
  common: Observability & { now: () => number },
  own: Own,
): Promise<Omit<Collector, 'close'>> {
  const { storage } = config;

  const processors = own(createProcessors(await boundarySettings(config), config.workers, common));
  const { narrow } = processors;
  const queue = own(
    await openQueue(
      {
        directory: storage.directory,
        maxBytes: storage.queue.max_size,
        contentRetentionMs: storage.retention.content,
        consumers: [{ name: LEDGER, onFull: 'refuse' }, ...exporterConsumers(config.exporters)],
      },
      { ...common, narrow },
    ),
  );
  const ledger = own(await openLedger(config, common));
  const exporters = own(
    await startExporters(config.exporters, { ...common, queue, narrow, actions: ledger, directory: storage.directory }),
  );

  // Metrics and alerts must see every commit, so they start before the ledger follows the queue.
  const metrics = own(await startMetrics(config.exporters.prometheus, { ...common, ledger }));
  let pageUrl = '';
  const alerts = own(
    await startAlerts(config.alerts, {
      ...common,
      ledger,
      price: createPricer(config.prices),
      reached: (position, timeoutMs) => follower.reached(position, timeoutMs),
      links: () => ({ page: config.ui.public_url ?? pageUrl, jaeger: config.ui.jaeger_url }),
      exporterHealth: exporters.health,
      retentionMs: storage.retention.actions,
    }),
  );
  const follower = own(followQueue(ledger, queue.consumer(LEDGER), common));

  let receivers: Receivers | undefined;
  const routes = [...alertRoutes(alerts), ...budgetRoutes(alerts)];
  const api = own(
    await startApi(config, { ...common, ledger, queue, follower, exporters, routes, otlp: () => receivers?.addresses }),
  );
  pageUrl = api.url;

  const ingest: Ingest = async (raw) => {
    const { batch, rejected, reason, tallied } = await processors.process(raw);
    const position = batch.records === 0 ? 0 : await queue.append(batch);
    for (const { service, what, count, isAction } of tallied) {
      if (!isAction && CREDENTIAL_FINDINGS.has(what as Finding)) alerts.reportCredentials(service, what, count);
    }
    return { rejected, reason, position };
  };
  const { answerEvents, budgetState } = alerts;
  receivers = own(await startReceivers(config, { ...common, ingest, answerEvents, budgetState }));

  const scheme = config.exporters.prometheus.tls ? 'https' : 'http';
  return {
    addresses: { ...receivers.addresses, prometheus: `${scheme}://${formatEndpoint(metrics.address)}`, ui: api.url },
    async reload(next) {
      const adoptProcessors = processors.prepareReload(await boundarySettings({ ...next, storage }));
      await alerts.reload(next.alerts);
      receivers?.reload(next);
      api.reload(next);
      common.log.level = next.log.level;
      await adoptProcessors();
    },
  };
}

export async function startCollector(config: Config, options: CollectorOptions = {}): Promise<Collector> {
  const { log = createLog(config.log.level), now = Date.now } = options;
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
    return { ...(await wire(config, { log, now, registry: new Registry() }, own)), close };
  } catch (error) {
    await close();
    throw error;
  }
}
