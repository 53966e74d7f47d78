import { needsToken } from '../config/access.js';
import { jaegerPage, jaegerSamplers } from '../config/jaeger-page.js';
import { labelAttributes } from '../config/labels.js';
import { defaultMode } from '../config/processors.js';
import { covers } from '../config/roles.js';
import type { Config } from '../config/schema.js';
import type { Exporters } from '../exporters/exporters.js';
import type { Ledger } from '../ledger/ledger.js';
import { Refusal } from '../otlp/refusal.js';
import type { Queue } from '../queue/types.js';
import type { Receivers } from '../receivers/receivers.js';
import { VERSION } from '../version.js';
import type { Status } from './answers.js';
import { type Route, route } from './route.js';
import { SHAPES } from './shapes.js';

export interface StatusDependencies {
  readonly queue: Pick<Queue, 'health'>;
  readonly exporters: Pick<Exporters, 'health'>;
  readonly ledger?: Pick<Ledger, 'health'>;
  readonly follower?: { problem(): string | undefined };
  /** Undefined while the receivers are not listening. */
  otlp(): Receivers['addresses'] | undefined;
  received(): Status['received'];
  removed(): Promise<Status['removed']>;
}

async function statusOf(
  config: Config,
  { queue, ledger, exporters, otlp, received, removed }: StatusDependencies,
): Promise<Omit<Status, 'caller'>> {
  const { bytes, maxBytes, problem } = queue.health();
  const { capture } = config.processors;
  const { retention } = config.storage;
  return {
    version: VERSION,
    otlp: { ...otlp(), needs_token: needsToken(config.access.tokens, 'senders') },
    jaeger_url: jaegerPage(config),
    jaeger_sampled_by: jaegerSamplers(config),
    labels: Object.keys(labelAttributes(config.labels)),
    queue: { bytes, max_bytes: maxBytes, problem },
    exporters: exporters.health().map((health) => ({
      name: health.name,
      address: health.address,
      problem: health.problem,
      backlog_bytes: health.backlogBytes,
      queue_share: health.queueShare,
      oldest_pending_at: health.oldestPendingAt,
      last_sent_at: health.lastSentAt,
      sent_records: health.sentRecords,
      dropped_records: health.droppedRecords,
    })),
    received: received(),
    removed: await removed(),
    capture: { default: defaultMode(capture, process.env), max: capture.max, reasoning: capture.reasoning },
    retention: { actions_ms: retention.actions, content_ms: retention.content },
    ledger: { problem: ledger?.health().problem, capped_at: ledger?.health().cappedAt },
  };
}

export function statusRoutes(config: () => Config, dependencies: StatusDependencies): Route[] {
  const probe = { method: 'GET', role: 'anyone', answer: SHAPES.ok } as const;
  return [
    route({ ...probe, path: '/healthz', summary: 'The process is alive.', handle: () => ({ ok: true }) }),
    route({
      ...probe,
      path: '/readyz',
      summary: 'Telemetry is being taken. Else 503, with the cause.',
      handle() {
        const { otlp, queue, ledger, follower } = dependencies;
        const problem = otlp()
          ? (queue.health().problem ?? ledger?.health().problem ?? follower?.problem())
          : 'the receivers are not listening';
        if (problem !== undefined) throw new Refusal('unavailable', problem);
        return { ok: true };
      },
    }),
    route({
      method: 'GET',
      path: '/api/status',
      role: 'view',
      heedsServices: true,
      summary: "The collector's addresses, queue and exporters, and what privacy removed.",
      answer: SHAPES.status,
      async handle({ caller, services }): Promise<Status> {
        const status = await statusOf(config(), dependencies);
        return { ...status, removed: status.removed.filter(({ service }) => covers(services, service)), caller };
      },
    }),
  ];
}
