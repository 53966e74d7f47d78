import { trace } from '@opentelemetry/api';
import { logs } from '@opentelemetry/api-logs';
import type * as Sdk from '@opentelemetry/sdk-node';
import { ATTR } from '../../conventions.js';
import { type ConnectionOptions, joinUrl, useConnection, variable } from '../collector/connection.js';
import { environmentMode } from '../mode.js';
import { warnOnce } from '../safely.js';
import { load } from './exporter.js';
import { hasSdk, joinSdk } from './join.js';
import { type Outbox, openOutbox } from './outbox.js';
import { AgentcolSpanProcessor } from './processors.js';

export interface TelemetryOptions extends ConnectionOptions {
  /** More settings for `NodeSDK`, such as `instrumentations` or a cloud's `resourceDetectors`. */
  readonly sdk?: Partial<Sdk.NodeSDKConfiguration>;
}

export interface Telemetry {
  /** Sends what is waiting. It never rejects. */
  flush(): Promise<void>;
  /** Flushes, and stops the SDK if `startTelemetry` started it. It never rejects, and is safe twice. */
  shutdown(): Promise<void>;
}

interface Flushable {
  getDelegate?(): Flushable;
  forceFlush?(): Promise<unknown>;
}

let started: Telemetry | undefined;

async function flushProviders(): Promise<void> {
  const providers = [trace.getTracerProvider(), logs.getLoggerProvider()] as Flushable[];
  await Promise.allSettled(providers.map((provider) => (provider.getDelegate?.() ?? provider).forceFlush?.()));
}

/** `NodeSDK` takes its log exporter's settings only from the environment. */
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

function startSdk(options: TelemetryOptions): { sdk: Sdk.NodeSDK; outbox: Outbox | undefined } {
  const { NodeSDK, resources, tracing } = load('@opentelemetry/sdk-node') as typeof Sdk;
  const exportsByOtlp = (variable('OTEL_TRACES_EXPORTER') ?? 'otlp') === 'otlp';
  const outbox = exportsByOtlp ? openOutbox(tracing, options) : undefined;
  const sdk = new NodeSDK({
    serviceName: options.serviceName,
    resource: resources
      .defaultResource()
      .merge(resources.resourceFromAttributes({ [ATTR.captureMode]: environmentMode() })),
    // The SDK's default detectors would add the command line, which is often the prompt.
    resourceDetectors: variable('OTEL_NODE_RESOURCE_DETECTORS') ? undefined : [resources.envDetector],
    metricReaders: variable('OTEL_METRICS_EXPORTER') ? undefined : [],
    ...options.sdk,
    spanProcessors: outbox
      ? [new AgentcolSpanProcessor(), outbox.processor, ...(options.sdk?.spanProcessors ?? [])]
      : options.sdk?.spanProcessors,
  });
  sdk.start();
  return { sdk, outbox };
}

function start(options: TelemetryOptions): Telemetry {
  const { sdk, outbox } = withVariables(variablesOf(options), () => startSdk(options));
  const flush = async (): Promise<void> => {
    await flushProviders();
    await outbox?.settled();
  };
  // Flushing is work, after which Node would ask again.
  let isFlushing = false;
  const flushAtEnd = (): void => {
    isFlushing = !isFlushing;
    if (isFlushing && !outbox?.isFailing()) void flush();
  };
  process.on('beforeExit', flushAtEnd);
  let stopped: Promise<void> | undefined;
  const stop = async (): Promise<void> => {
    process.off('beforeExit', flushAtEnd);
    await flush();
    await sdk.shutdown().catch(() => {});
    outbox?.close();
  };
  return { flush, shutdown: () => (stopped ??= stop()) };
}

function variablesOf({ endpoint, headers = {} }: TelemetryOptions): Record<string, string | undefined> {
  const pairs = Object.entries(headers).map(([name, value]) => `${name}=${encodeURIComponent(value)}`);
  return {
    OTEL_EXPORTER_OTLP_ENDPOINT: endpoint && joinUrl(endpoint, ''),
    OTEL_EXPORTER_OTLP_HEADERS: [variable('OTEL_EXPORTER_OTLP_HEADERS') ?? [], pairs].flat().join(','),
    OTEL_EXPORTER_OTLP_LOGS_TIMEOUT:
      variable('OTEL_EXPORTER_OTLP_LOGS_TIMEOUT') ?? variable('OTEL_EXPORTER_OTLP_TIMEOUT') ?? '3000',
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
    if (!hasSdk() && variable('OTEL_SDK_DISABLED')?.toLowerCase() !== 'true') started = start(options);
  } catch (error) {
    warnOnce(`Telemetry is off: ${(error as Error).message}`);
  }
  joinSdk();
  return started;
}
