import { createRequire } from 'node:module';
import type { tracing } from '@opentelemetry/sdk-node';
import { type ConnectionOptions, joinUrl, traceProtocol } from '../collector/connection.js';

const PACKAGES: Readonly<Record<string, string>> = {
  'http/protobuf': '@opentelemetry/exporter-trace-otlp-proto',
  'http/json': '@opentelemetry/exporter-trace-otlp-http',
  grpc: '@opentelemetry/exporter-trace-otlp-grpc',
};

/** The SDK takes half a second to load, which an application that runs its own should not pay. */
export const load = createRequire(import.meta.url);

/** Plain data, from which another process can make the same exporter. */
export interface ExporterRecipe {
  readonly path: string;
  /** The exporter reads the rest of its settings here. */
  readonly env: NodeJS.ProcessEnv;
  readonly config: {
    readonly url: string | undefined;
    readonly headers: ConnectionOptions['headers'];
  };
}

export function exporterRecipe({ endpoint, headers }: ConnectionOptions): ExporterRecipe {
  const protocol = traceProtocol();
  const name = PACKAGES[protocol];
  if (!name) throw new Error(`The OTLP protocol "${protocol}" is none of ${Object.keys(PACKAGES).join(', ')}.`);
  const url = endpoint && protocol !== 'grpc' ? joinUrl(endpoint, '/v1/traces') : endpoint;
  return {
    path: load.resolve(name),
    env: { ...process.env },
    config: { url, headers },
  };
}

export function createExporter({ path, config }: ExporterRecipe): tracing.SpanExporter {
  const { OTLPTraceExporter } = load(path) as { OTLPTraceExporter: new (config: object) => tracing.SpanExporter };
  return new OTLPTraceExporter(config);
}
