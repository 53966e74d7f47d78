import { Counter } from 'prom-client';
import { ATTR } from '../conventions.js';
import type { Observability } from '../observability.js';
import { SIGNALS, type Signal } from '../otlp/batch.js';
import type { Processed } from './boundary.js';
import type { Count } from './counts.js';

const MAX_SERVICES = 200;
const OTHER_SERVICES = 'other';
const REJECTION_LOG_INTERVAL_MS = 10_000;

export interface Removed {
  readonly service: string;
  /** A detector, or `content`, `dropped`, `temp`, `reasoning`, `blob`, `truncated` or `utf8`. */
  readonly detector: string;
  readonly count: number;
}

export interface Telemetry {
  add(processed: Processed): void;
  /** Both since the collector started. */
  received(): Record<Signal, number>;
  removed(): Promise<Removed[]>;
}

/** Turns what the boundary did into the collector's own metrics and a few log lines. */
export function createTelemetry({ log, registry }: Observability): Telemetry {
  // Requests add to plain numbers, since a counter hashes its labels each time.
  const acceptedRecords = { traces: 0, logs: 0, metrics: 0 };
  const removedByService = new Map<string, Map<string, number>>();
  const removed = (): Removed[] =>
    [...removedByService].flatMap(([service, counts]) =>
      [...counts].map(([detector, count]) => ({ service, detector, count })),
    );
  const counter = (name: string, help: string, labelNames: string[], collect?: (this: Counter) => void): Counter =>
    new Counter({ name, help, labelNames, collect, registers: [registry] });
  counter('agentcol_processed_records_total', 'Records that passed the privacy boundary.', ['signal'], function () {
    this.reset();
    for (const signal of SIGNALS) this.inc({ signal }, acceptedRecords[signal]);
  });
  const rejected = counter('agentcol_rejected_records_total', 'Invalid records that were left out.', ['signal']);
  counter('agentcol_removed_values_total', 'Values removed or masked, by cause.', ['service', 'detector'], function () {
    this.reset();
    for (const { count, ...labels } of removed()) this.inc(labels, count);
  });
  const toldAboutContent = new Set<string>();
  let rejectionLoggedAt = Number.NEGATIVE_INFINITY;
  for (const signal of SIGNALS) rejected.inc({ signal }, 0);

  function addRemoved({ service: sent, what, count, keys }: Count): void {
    const service = removedByService.size < MAX_SERVICES || removedByService.has(sent) ? sent : OTHER_SERVICES;
    let counts = removedByService.get(service);
    if (counts === undefined) {
      counts = new Map();
      removedByService.set(service, counts);
    }
    counts.set(what, (counts.get(what) ?? 0) + count);
    if (what === 'content') tellAboutContent(service, keys);
  }

  function tellAboutContent(service: string, keys: readonly string[]): void {
    if (toldAboutContent.has(service)) return;
    toldAboutContent.add(service);
    const optIn = `OTEL_RESOURCE_ATTRIBUTES=${ATTR.captureMode}=SPAN_AND_EVENT`;
    log.info(
      { service, examples: [...new Set(keys)] },
      'content is being removed: prompts, answers and tool data, and from other telemetry unlisted text, query values, ' +
        'SQL literals and the variable part of messages. To keep single attributes, list them in ' +
        "processors.capture.keep (`agentcol audit --suggest-keep` helps); to keep all but the agent's content, set " +
        `processors.capture.redact_only; to keep everything, set ${optIn} in the service, within processors.capture.max`,
    );
  }

  return {
    add({ batch: { signal, records }, rejected: count, reason, counts }) {
      acceptedRecords[signal] += records;
      counts.forEach(addRemoved);
      if (count === 0) return;
      rejected.inc({ signal }, count);
      if (performance.now() - rejectionLoggedAt < REJECTION_LOG_INTERVAL_MS) return;
      rejectionLoggedAt = performance.now();
      log.warn({ signal, count, reason }, 'invalid records were left out');
    },
    received: () => ({ ...acceptedRecords }),
    removed: async () => removed(),
  };
}
