import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Writable } from 'node:stream';
import type { ExporterSettings, ExportersSettings, ExporterType } from '../config/exporters.js';
import { SettingError } from '../config/setting-error.js';
import type { Observability } from '../observability.js';
import type { ConsumerSettings, Narrow, Queue } from '../queue/types.js';
import { type ActionSource, cursorFileName, startActionLog } from './action-log.js';
import type { Destination, Exporter, ExporterHealth } from './destination.js';
import { forward } from './forward.js';
import { withNotFoundDiagnosis } from './not-found.js';
import type { Source } from './source.js';
import { createTelemetry } from './telemetry.js';

const DEFAULT_DRAIN_MS = 5000;

type Forwarding = ExporterSettings<Exclude<ExporterType, 'action_log'>>;

export interface ExportersDependencies extends Observability {
  /** Opened with `exporterConsumers`. */
  readonly queue: Queue;
  readonly narrow: Narrow;
  /** The ledger. A collector without one can have no action log. */
  readonly actions?: ActionSource | undefined;
  /** The sampler of an exporter that has one. */
  readonly sourceOf?: ((exporter: string) => Source | undefined) | undefined;
  /** The data directory. */
  readonly directory: string;
  /** Where the debug exporter prints. */
  readonly output?: Writable;
  readonly now?: () => number;
}

export interface Exporters {
  health(): ExporterHealth[];
  /** Goes on delivering for at most `drainMs`, and not to a destination that fails. The rest stays queued. */
  close(drainMs?: number): Promise<void>;
}

/** The exporters that need a cursor on the queue. */
export function exporterConsumers({ targets }: ExportersSettings): ConsumerSettings[] {
  return targets.flatMap((target) =>
    target.type === 'action_log' ? [] : [{ name: target.name, onFull: target.on_full }],
  );
}

/** Each client library loads only if it is used. */
async function openDestination(target: Forwarding, output: Writable): Promise<Destination> {
  switch (target.type) {
    case 'otlp_http':
      return (await import('./otlp-http.js')).otlpHttpDestination(target);
    case 'otlp_grpc':
      return (await import('./otlp-grpc.js')).otlpGrpcDestination(target);
    case 'kafka':
      return (await import('./kafka.js')).kafkaDestination(target);
    case 'file':
      return (await import('./file.js')).fileDestination(target);
    case 'debug':
      return (await import('./debug.js')).debugDestination(target, output);
  }
}

/** An action log that is removed and later added again starts afresh, like any exporter. */
async function forgetRemoved(directory: string, targets: readonly ExporterSettings[]): Promise<void> {
  const inUse = targets.map(({ name }) => cursorFileName(name));
  for (const file of await readdir(directory).catch(() => [])) {
    if (!inUse.includes(file)) await rm(join(directory, file));
  }
}

export async function startExporters(
  settings: ExportersSettings,
  dependencies: ExportersDependencies,
): Promise<Exporters> {
  const { queue, narrow, actions, output = process.stdout, now = Date.now } = dependencies;
  const directory = join(dependencies.directory, 'action-logs');
  const running: Exporter[] = [];
  const health = (): ExporterHealth[] => running.map((exporter) => exporter.health());
  const telemetryFor = createTelemetry(dependencies, health, now);

  async function start(target: ExporterSettings): Promise<Exporter> {
    if (target.type !== 'action_log') {
      const opened = await openDestination(target, output);
      const destination = withNotFoundDiagnosis(opened, target.name, dependencies.directory, now);
      return forward(target, {
        queue,
        source: dependencies.sourceOf?.(target.name),
        narrow,
        destination,
        telemetry: telemetryFor(target.name, target.signals),
      });
    }
    if (actions === undefined) throw new Error('this collector keeps no ledger; put the action log on a core');
    const telemetry = telemetryFor(target.name, ['actions']);
    return startActionLog(target, { actions, directory, settleMs: settings.prometheus.settle, telemetry });
  }

  let closed: Promise<unknown> | undefined;
  async function close(drainMs = DEFAULT_DRAIN_MS): Promise<void> {
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), drainMs);
    closed ??= Promise.all(running.map((exporter) => exporter.close(deadline.signal)));
    await closed.finally(() => clearTimeout(timer));
  }

  await forgetRemoved(directory, settings.targets);
  for (const target of settings.targets) {
    try {
      running.push(await start(target));
    } catch (cause) {
      await close(0);
      throw new SettingError(`exporters.${target.name}`, (cause as Error).message, { cause });
    }
  }
  return { health, close };
}
