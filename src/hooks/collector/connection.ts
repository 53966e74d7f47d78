// Where the collector is, and who is speaking to it: from `startTelemetry`'s options, else the standard variables.
import { basename } from 'node:path';
import { context, createContextKey, ROOT_CONTEXT } from '@opentelemetry/api';
import { ATTR } from '../../conventions.js';
import { resourceValue } from '../sdk/resource.js';
import { pairsIn, variable } from '../variables.js';

export interface ConnectionOptions {
  /** The collector's base URL. Default: `OTEL_EXPORTER_OTLP_ENDPOINT`, else the local collector. */
  readonly endpoint?: string | undefined;
  /** Added to those of `OTEL_EXPORTER_OTLP_HEADERS`. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** Default: `OTEL_SERVICE_NAME`. */
  readonly serviceName?: string | undefined;
}

const LOCAL_COLLECTOR = 'http://127.0.0.1:4318';

let given: ConnectionOptions = {};

export function useConnection(options: ConnectionOptions): void {
  given = options;
}

export const traceProtocol = (): string =>
  variable('OTEL_EXPORTER_OTLP_TRACES_PROTOCOL') ?? variable('OTEL_EXPORTER_OTLP_PROTOCOL') ?? 'http/protobuf';

export function serviceName(): string {
  return (
    given.serviceName ??
    variable('OTEL_SERVICE_NAME') ??
    resourceValue(ATTR.service) ??
    `unknown_service:${basename(process.argv0)}`
  );
}

/** The OTLP/HTTP port. An agent that exports by gRPC names it in `AGENTCOL_HTTP_ENDPOINT`. */
function httpEndpoint(): string {
  const otlp =
    given.endpoint ??
    variable('OTEL_EXPORTER_OTLP_TRACES_ENDPOINT')?.replace(/\/v1\/traces\/?$/, '') ??
    variable('OTEL_EXPORTER_OTLP_ENDPOINT') ??
    LOCAL_COLLECTOR;
  return variable('AGENTCOL_HTTP_ENDPOINT') ?? (traceProtocol() === 'grpc' ? otlp.replace(/:4317\b/, ':4318') : otlp);
}

export const joinUrl = (base: string, path: string): string => base.replace(/\/+$/, '') + path;

export interface Call {
  readonly path: string;
  readonly timeoutMs: number;
  readonly body?: string;
  readonly headers?: Readonly<Record<string, string>>;
}

/** For the hooks' own requests, which an application's HTTP instrumentation would trace. Every SDK knows this key. */
export const UNTRACED = ROOT_CONTEXT.setValue(createContextKey('OpenTelemetry SDK Context Key SUPPRESS_TRACING'), true);

export function callCollector({ path, timeoutMs, body, headers }: Call): Promise<Response> {
  return context.with(UNTRACED, fetch, undefined, joinUrl(httpEndpoint(), path), {
    method: body === undefined ? 'GET' : 'POST',
    body,
    headers: {
      ...pairsIn('OTEL_EXPORTER_OTLP_HEADERS'),
      ...pairsIn('OTEL_EXPORTER_OTLP_TRACES_HEADERS'),
      ...given.headers,
      ...headers,
    },
    signal: AbortSignal.timeout(timeoutMs),
  });
}
