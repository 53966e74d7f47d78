import { Counter } from 'prom-client';
import { ATTR } from '../conventions.js';
import type { Observability } from '../observability.js';
import { SIGNALS } from '../otlp/batch.js';
import type { Processed } from './boundary.js';

const MAX_SERVICES = 200;
const OTHER_SERVICES = 'other';
const REJECTION_LOG_INTERVAL_MS = 10_000;

export interface Removed {
  readonly service: string;
  /** A detector, or `content`, `dropped`, `temp`, `reasoning`, `blob`, `truncated` or `utf8`. */
  readonly detector: string;
  readonly count: number;
}

export interface Report {
  add(processed: Processed): void;
  /** Since the collector started. */
  removed(): Promise<Removed[]>;
}

/** Turns what the boundary did into the collector's own metrics and a few log lines. */
export function createReport({ log, registry }: Observability): Report {
  const counter = <Label extends string>(name: string, help: string, labelNames: Label[]): Counter<Label> =>
    new Counter({ name, help, labelNames, registers: [registry] });
  const accepted = counter('agentcol_processed_records_total', 'Records that passed the privacy boundary.', ['signal']);
  const rejected = counter('agentcol_rejected_records_total', 'Invalid records that were left out.', ['signal']);
  const removals = counter('agentcol_removed_values_total', 'Values removed or masked, by cause.', [
    'service',
    'detector',
  ]);
  const services = new Set<string>();
  const toldAboutContent = new Set<string>();
  let rejectionLoggedAt = Number.NEGATIVE_INFINITY;
  for (const signal of SIGNALS) rejected.inc({ signal }, 0);

  function bounded(service: string): string {
    if (services.size < MAX_SERVICES) services.add(service);
    return services.has(service) ? service : OTHER_SERVICES;
  }

  function tellAboutContent(service: string): void {
    if (toldAboutContent.has(service)) return;
    toldAboutContent.add(service);
    const optIn = `OTEL_RESOURCE_ATTRIBUTES=${ATTR.captureMode}=SPAN_AND_EVENT`;
    log.info(
      { service },
      `content is being removed; to keep it, set ${optIn} in the agent, within processors.capture.max`,
    );
  }

  return {
    add({ batch: { signal, records }, rejected: count, reason, tallied }) {
      accepted.inc({ signal }, records);
      for (const row of tallied) {
        const service = bounded(row.service);
        removals.inc({ service, detector: row.what }, row.count);
        if (row.what === 'content') tellAboutContent(service);
      }
      if (count === 0) return;
      rejected.inc({ signal }, count);
      if (performance.now() - rejectionLoggedAt < REJECTION_LOG_INTERVAL_MS) return;
      rejectionLoggedAt = performance.now();
      log.warn({ signal, count, reason }, 'invalid records were left out');
    },
    async removed() {
      const { values } = await removals.get();
      return values.map(({ labels, value }) => ({
        service: String(labels.service),
        detector: String(labels.detector),
        count: value,
      }));
    },
  };
}
