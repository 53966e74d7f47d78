import { Counter, Gauge } from 'prom-client';
import { createLogLimit, type Observability } from '../observability.js';
import type { QueueHealth } from './types.js';

export type QueueTelemetry = ReturnType<typeof createTelemetry>;

/** The queue's metrics and log lines. */
export function createTelemetry({ log, registry }: Observability) {
  const registers = [registry];
  const isDue = createLogLimit();
  const damagedBytes = new Counter({
    name: 'agentcol_queue_damaged_bytes_total',
    help: 'Bytes of the queue that failed their checksum or went missing, and were skipped.',
    registers,
  });
  const droppedRecords = new Counter({
    name: 'agentcol_queue_dropped_records_total',
    help: 'Records that the queue gave up: for one consumer (queue_full, set_aside), or for all (expiry_failed).',
    labelNames: ['consumer', 'reason'],
    registers,
  });

  return {
    watch(health: () => QueueHealth, droppers: readonly string[], countSetAside: () => Promise<number>): void {
      const gauge = (name: string, help: string, value: () => number | Promise<number>): Gauge =>
        new Gauge({
          name,
          help,
          registers,
          async collect() {
            this.set(await value());
          },
        });
      gauge('agentcol_queue_size_bytes', "The size of the queue's files.", () => health().bytes);
      gauge('agentcol_queue_capacity_bytes', 'The size at which the queue is full.', () => health().maxBytes);
      gauge('agentcol_queue_refusing', '1 while the queue refuses data.', () => (health().problem ? 1 : 0));
      gauge(
        'agentcol_queue_set_aside_batches',
        'Batches kept in files because they killed the process.',
        countSetAside,
      );
      // A series that starts at zero lets `increase()` see its first drop.
      for (const consumer of droppers) droppedRecords.inc({ consumer, reason: 'queue_full' }, 0);
      droppedRecords.inc({ consumer: '', reason: 'expiry_failed' }, 0);
    },
    damaged(path: string, bytes: number): void {
      damagedBytes.inc(bytes);
      log.warn({ path, bytes }, 'Skipped a torn or corrupt part of the queue; all around it is intact');
    },
    dropped(consumer: string, records: number): void {
      droppedRecords.inc({ consumer, reason: 'queue_full' }, records);
      if (isDue(consumer)) log.warn({ consumer }, 'The queue is full, so the oldest backlog is dropped');
    },
    setAside(consumer: string, records: number, path: string): void {
      droppedRecords.inc({ consumer, reason: 'set_aside' }, records);
      log.error(
        { consumer, records, path },
        'Set aside a batch that killed the collector at each start. The file can be sent again',
      );
    },
    expiryFailed(records: number, err: unknown): void {
      droppedRecords.inc({ consumer: '', reason: 'expiry_failed' }, records);
      log.error({ err, records }, 'Dropped a batch whose expired content could not be taken out');
    },
    problem(problem: string | undefined): void {
      if (problem === undefined) {
        if (isDue('recovered')) log.info('The queue takes data again');
      } else if (isDue(problem)) log.error(`Refusing data: ${problem}`);
    },
    failed(task: string, err: unknown): void {
      if (isDue(task)) log.error({ err }, `The queue could not ${task}, and will try again`);
    },
  };
}
