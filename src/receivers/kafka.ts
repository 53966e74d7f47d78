import { Counter, Gauge } from 'prom-client';
import type { KafkaReceiverSettings } from '../config/kafka.js';
import { Checkpoints } from '../kafka/checkpoints.js';
import { briefly, clientOptions, clusterAddress, reasonsOf } from '../kafka/client.js';
import { createIntake } from '../kafka/intake.js';
import { createMember, type Fetched, type Member, type Place, placeKey } from '../kafka/member.js';
import type { Observability } from '../observability.js';
import { createLogLimit } from '../observability.js';
import type { Ingest, Signal } from '../otlp/batch.js';
import { pause } from '../queue/pause.js';

const COMMIT_INTERVAL_MS = 1000;
const REJOIN_MS = 1000;
/** For a member that holds no partition. */
const IDLE_MS = 200;

export interface KafkaReceiverDependencies extends Observability {
  readonly ingest: Ingest;
  /** The queue position up to which the ledger and all exporters are done. */
  readonly released: () => number;
}

export interface KafkaReceiver {
  /** Reads no more, but stays in the group, so that what is under way can still be committed. */
  stopReading(): Promise<void>;
  /** Commits what is safe and leaves the group. */
  close(): Promise<void>;
}

function createTelemetry({ log, registry }: Observability) {
  const registers = [registry];
  const isDue = createLogLimit();
  const skipped = new Counter({
    name: 'agentcol_kafka_skipped_messages_total',
    help: 'Messages that were not OTLP (refused), or that Kafka deleted before they were read (expired).',
    labelNames: ['topic', 'reason'],
    registers,
  });
  const lag = new Gauge({
    name: 'agentcol_kafka_lag_messages',
    help: 'Messages in the partitions of this collector that it has not read yet.',
    registers,
  });
  const up = new Gauge({ name: 'agentcol_kafka_up', help: '1 while this collector reads from Kafka.', registers });
  return {
    fetched(fetched: readonly Fetched[]): void {
      up.set(1);
      lag.set(fetched.reduce((sum, each) => sum + each.lag, 0));
    },
    skipped(topic: string, reason: 'refused' | 'expired', messages: number, why: string): void {
      skipped.inc({ topic, reason }, messages);
      if (isDue(reason)) log.error({ topic, messages }, `Skipped Kafka messages: ${why}`);
    },
    failed(problem: string): void {
      up.set(0);
      if (isDue('failed')) log.warn(`Cannot read: ${problem}. Trying again`);
    },
  };
}

/**
 * Reads the topics as one of a consumer group. An offset is committed only once the ledger and every exporter are done
 * with what lies before it, so a collector that never comes back takes nothing with it.
 */
export function startKafkaReceiver(
  settings: KafkaReceiverSettings,
  dependencies: KafkaReceiverDependencies,
): KafkaReceiver {
  // A certificate that cannot be read stops the start.
  clientOptions(settings);
  const telemetry = createTelemetry(dependencies);
  const stop = new AbortController();
  const onRefused = (signal: Signal, why: string): void => telemetry.skipped(settings[signal].topic, 'refused', 1, why);
  const onExpired = (topic: string, messages: number): void =>
    telemetry.skipped(topic, 'expired', messages, 'the topic deleted them before they were read');
  const intake = createIntake(dependencies.ingest, onRefused, stop.signal);
  const readUpTo = new Map<string, Place>();
  const checkpoints = new Checkpoints();
  let position = 0;
  let member: Member | undefined;

  async function take(fetched: readonly Fetched[]): Promise<void> {
    for (const signal of settings.signals) {
      const values = fetched.flatMap((each) => (each.topic === settings[signal].topic ? each.values : []));
      position = Math.max(position, await intake(signal, values));
    }
    for (const { topic, partition, offset } of fetched) {
      readUpTo.set(placeKey({ topic, partition }), { topic, partition, offset });
    }
  }

  async function commit(): Promise<void> {
    checkpoints.add(position, readUpTo.values());
    await member?.commit(checkpoints.safeAt(dependencies.released()));
  }

  async function readAs(current: Member): Promise<void> {
    await current.join();
    let commitAt = 0;
    while (!stop.signal.aborted) {
      const fetched = await current.fetch();
      if (stop.signal.aborted) return;
      telemetry.fetched(fetched);
      await (fetched.length > 0 ? take(fetched) : pause(IDLE_MS, stop.signal));
      if (performance.now() < commitAt) continue;
      commitAt = performance.now() + COMMIT_INTERVAL_MS;
      await commit();
    }
  }

  async function read(): Promise<void> {
    while (!stop.signal.aborted) {
      try {
        member = createMember(settings, { readUpTo, onExpired });
        await readAs(member);
      } catch (error) {
        if (stop.signal.aborted) return;
        telemetry.failed(`${clusterAddress(settings)} failed with ${reasonsOf(error).join(', ')}`);
        await member?.close();
        await pause(REJOIN_MS, stop.signal);
      }
    }
  }
  const reading = read();

  let stopped: Promise<void> | undefined;
  function stopReading(): Promise<void> {
    stop.abort();
    stopped ??= briefly(reading);
    return stopped;
  }

  return {
    stopReading,
    async close() {
      await stopReading();
      await briefly(commit());
      await member?.close();
      member = undefined;
    },
  };
}
