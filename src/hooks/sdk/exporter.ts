import { createRequire } from 'node:module';
import type { tracing } from '@opentelemetry/sdk-node';
import { type ConnectionOptions, joinUrl, traceProtocol } from '../collector/connection.js';
import type NodeSdk from './node-sdk.cjs';

const load = createRequire(import.meta.url);

/** package.json says which file this is. */
const NODE_SDK = '#node-sdk';

/** An application that runs its own SDK should not pay for loading this one. */
export const loadSdk = (): typeof NodeSdk => load(NODE_SDK);

/** Plain data, from which another process can make the same exporter. */
export interface ExporterRecipe {
  readonly path: string;
  readonly protocol: keyof typeof NodeSdk.exporters;
  /** The exporter reads the rest of its settings here. */
  readonly env: NodeJS.ProcessEnv;
  readonly config: {
    readonly url: string | undefined;
    readonly headers: ConnectionOptions['headers'];
  };
}

export function exporterRecipe({ endpoint, headers }: ConnectionOptions): ExporterRecipe {
  const protocol = traceProtocol() as ExporterRecipe['protocol'];
  const known = Object.keys(loadSdk().exporters);
  if (!known.includes(protocol)) throw new Error(`The OTLP protocol "${protocol}" is none of ${known.join(', ')}.`);
  const url = endpoint && protocol !== 'grpc' ? joinUrl(endpoint, '/v1/traces') : endpoint;
  return { path: load.resolve(NODE_SDK), protocol, env: { ...process.env }, config: { url, headers } };
}

export function createExporter({ protocol, config }: ExporterRecipe): tracing.SpanExporter {
  return new (loadSdk().exporters[protocol])(config);
}
