import type * as Sdk from '@opentelemetry/sdk-node';
import { ATTR } from '../../conventions.js';
import { type ConnectionOptions, useConnection } from '../collector/connection.js';
import { environmentMode } from '../mode.js';
import { warnOnce } from '../safely.js';
import { variable } from '../variables.js';
import { connectLoggers, registry } from './api-copies.js';
import { exporterRecipe, loadSdk } from './exporter.js';
import { joinSdk, loggerProviders, tracerProvider } from './join.js';
import { Outbox } from './outbox.js';
import { AgentcolSpanProcessor } from './processors.js';
import { useResource } from './resource.js';
import { flushOnSigterm } from './sigterm.js';

export interface TelemetryOptions extends ConnectionOptions {
  /** More settings for `NodeSDK`, such as `instrumentations` or a cloud's `resourceDetectors`. */
  readonly sdk?: object | undefined;
}

type SdkSettings = Partial<Sdk.NodeSDKConfiguration>;

export interface Telemetry {
  /** Sends what is waiting. It never rejects. */
  flush(): Promise<void>;
  /** Flushes, and stops the SDK if `startTelemetry` started it. It never rejects, and is safe twice. */
  shutdown(): Promise<void>;
}

/** An export keeps the process alive, so this is also how long a dead collector can delay the end of a script. */
const EXPORT_TIMEOUT_MS = 2400;

let started: Telemetry | undefined;

async function flushProviders(): Promise<void> {
  await Promise.allSettled([tracerProvider(), ...loggerProviders()].map((provider) => provider?.forceFlush?.()));
}

/** `NodeSDK` takes its exporters' settings only from the environment. */
function withVariables<T>(variables: Record<string, string | undefined>, work: () => T): T {
  const before = Object.keys(variables).map((name) => [name, process.env[name]] as const);
  for (const [name, value] of Object.entries(variables)) if (value) process.env[name] = value;
  try {
    return work();
  } finally {
    for (const [name, value] of before) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
  }
}

function variablesOf({ endpoint, headers = {} }: TelemetryOptions): Record<string, string | undefined> {
  const pairs = Object.entries(headers).map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
  return {
    OTEL_EXPORTER_OTLP_ENDPOINT: endpoint,
    OTEL_EXPORTER_OTLP_HEADERS: [variable('OTEL_EXPORTER_OTLP_HEADERS') ?? [], pairs].flat().join(','),
    OTEL_EXPORTER_OTLP_TIMEOUT: variable('OTEL_EXPORTER_OTLP_TIMEOUT') ?? String(EXPORT_TIMEOUT_MS),
  };
}

function startSdk(options: TelemetryOptions): Sdk.NodeSDK {
  const { NodeSDK, resources } = loadSdk();
  const settings: SdkSettings = options.sdk ?? {};
  const own = resources.resourceFromAttributes({ [ATTR.captureMode]: environmentMode() });
  const given = settings.spanProcessors;
  const sdk = new NodeSDK({
    serviceName: options.serviceName,
    resource: resources.defaultResource().merge(own),
    // The SDK's default detectors would add the command line, which is often the prompt.
    resourceDetectors: variable('OTEL_NODE_RESOURCE_DETECTORS') ? undefined : [resources.envDetector],
    metricReaders: variable('OTEL_METRICS_EXPORTER') ? undefined : [],
    ...settings,
    spanProcessors:
      (variable('OTEL_TRACES_EXPORTER') ?? 'otlp') === 'otlp'
        ? [new AgentcolSpanProcessor(), new Outbox(exporterRecipe(options)), ...(given ?? [])]
        : given,
  });
  sdk.start();
  if (!tracerProvider() && variable('OTEL_TRACES_EXPORTER') !== 'none') {
    const other = `@opentelemetry/api ${registry()?.version}`;
    warnOnce(`Nothing is recorded: another copy, ${other}, was set up first. Call startTelemetry() before that.`);
  }
  for (const provider of loggerProviders()) connectLoggers(provider);
  joinSdk();
  // The hooks' own resource only repeats what the environment said at the start.
  useResource(settings.resource);
  return sdk;
}

function start(options: TelemetryOptions): Telemetry {
  const sdk = withVariables(variablesOf(options), () => startSdk(options));
  let stopped: Promise<void> | undefined;
  return {
    flush: flushProviders,
    shutdown() {
      stopped ??= sdk.shutdown().catch(() => {});
      return stopped;
    },
  };
}

/**
 * Starts OpenTelemetry for traces and logs from the standard variables, or joins the SDK that the application already
 * runs. Later calls give the first one's result.
 */
export function startTelemetry(options: TelemetryOptions = {}): Telemetry {
  if (started) return started;
  useConnection(options);
  started = { flush: flushProviders, shutdown: flushProviders };
  try {
    if (!tracerProvider() && variable('OTEL_SDK_DISABLED')?.toLowerCase() !== 'true') started = start(options);
  } catch (error) {
    warnOnce(`Telemetry is off: ${(error as Error).message}`);
  }
  joinSdk();
  process.once('beforeExit', started.flush);
  if (tracerProvider()) flushOnSigterm(started.flush);
  return started;
}
