import { Counter, Gauge } from 'prom-client';
import type { Observability } from '../observability.js';
import { createLogLimit } from '../observability.js';
import type { Signal } from '../otlp/batch.js';
import type { ExporterHealth } from './destination.js';

const DROP_REASONS = ['refused', 'rejected', 'too_large', 'unsupported', 'gave_up'] as const;
export type DropReason = (typeof DROP_REASONS)[number];
type Subject = Signal | 'actions';

export type ExporterTelemetry = ReturnType<ReturnType<typeof createTelemetry>>;

/** Registers the exporters' metrics, and gives the function that makes one exporter's counters and log lines. */
export function createTelemetry({ log, registry }: Observability, health: () => ExporterHealth[], now: () => number) {
  const registers = [registry];
  const counter = (name: string, help: string, ...labels: string[]): Counter =>
    new Counter({ name: `agentcol_exporter_${name}_total`, help, labelNames: ['exporter', ...labels], registers });
  const gauge = (name: string, help: string, value: (exporter: ExporterHealth) => number): Gauge =>
    new Gauge({
      name: `agentcol_exporter_${name}`,
      help,
      labelNames: ['exporter'],
      registers,
      collect() {
        for (const exporter of health()) this.set({ exporter: exporter.name }, value(exporter));
      },
    });

  const sent = counter('sent_records', 'Records that the destination accepted.', 'signal');
  const dropped = counter('dropped_records', 'Records that the destination will never get.', 'signal', 'reason');
  const failed = counter('failed_requests', 'Requests that failed in a way worth retrying.');
  const truncated = counter('truncated_records', 'Records, resources and scopes that were cut to fit a request.');
  gauge('up', '0 while the latest request has failed.', ({ problem }) => (problem === undefined ? 1 : 0));
  gauge('backlog_bytes', 'How much of the queue waits for this exporter.', ({ backlogBytes }) => backlogBytes);
  gauge('backlog_age_seconds', 'The age of the oldest batch not yet delivered.', ({ oldestPendingAt }) =>
    oldestPendingAt === undefined ? 0 : Math.max(0, now() - oldestPendingAt) / 1000,
  );

  return (exporter: string, subjects: readonly Subject[]) => {
    const isDue = createLogLimit();
    const state = {
      problem: undefined as string | undefined,
      lastSentAt: undefined as number | undefined,
      sentRecords: 0,
      droppedRecords: 0,
      lastDrop: undefined as ExporterHealth['lastDrop'],
    };
    let warned = false;
    // A series that starts at zero lets `increase()` see its first step.
    failed.inc({ exporter }, 0);
    for (const signal of subjects) {
      sent.inc({ exporter, signal }, 0);
      for (const reason of DROP_REASONS) dropped.inc({ exporter, signal, reason }, 0);
    }

    return {
      state: state as Readonly<typeof state>,
      sent(signal: Subject, records: number): void {
        sent.inc({ exporter, signal }, records);
        state.sentRecords += records;
        state.lastSentAt = now();
        state.problem = undefined;
        if (warned) log.info({ exporter }, 'Exporting works again');
        warned = false;
      },
      failed(problem: string): void {
        failed.inc({ exporter });
        state.problem = problem;
        if (!isDue('failed')) return;
        log.warn({ exporter }, `Cannot export: ${problem}. The data stays on disk and will be sent again`);
        warned = true;
      },
      dropped(signal: Signal, records: number, reason: DropReason, problem: string): void {
        dropped.inc({ exporter, signal, reason }, records);
        state.droppedRecords += records;
        if (reason !== 'rejected') {
          state.problem = problem;
          state.lastDrop = { at: now(), problem };
        }
        if (isDue(signal + reason)) log.error({ exporter, signal, records, reason }, `Dropped data: ${problem}`);
      },
      truncated(count: number, limitBytes: number): void {
        if (count === 0) return;
        truncated.inc({ exporter }, count);
        if (isDue('truncated')) log.warn({ exporter, limitBytes }, 'Cut values of a record that exceeds one request');
      },
    };
  };
}
