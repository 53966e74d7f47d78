// Where the collector is, and who is speaking to it: from `startTelemetry`'s options, else the standard variables.
import { basename } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import { ATTR_SERVICE_NAME } from '@opentelemetry/semantic-conventions';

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

export const variable = (name: string): string | undefined => process.env[name]?.trim() || undefined;

export const traceProtocol = (): string =>
  variable('OTEL_EXPORTER_OTLP_TRACES_PROTOCOL') ?? variable('OTEL_EXPORTER_OTLP_PROTOCOL') ?? 'http/protobuf';

/** The `key=value,key=value` form of the OTEL variables, whose values are percent-encoded. */
function pairsIn(name: string): Record<string, string> {
  const pairs = (variable(name) ?? '').split(',').map((pair) => /^([^=]+)=(.*)$/.exec(pair));
  return Object.fromEntries(
    pairs.flatMap((pair) => (pair ? [pair.slice(1).map((text) => percentDecode(text.trim()))] : [])),
  );
}

export function serviceName(): string {
  return (
    given.serviceName ??
    variable('OTEL_SERVICE_NAME') ??
    pairsIn('OTEL_RESOURCE_ATTRIBUTES')[ATTR_SERVICE_NAME] ??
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

export function callCollector({ path, timeoutMs, body, headers }: Call): Promise<Response> {
  return fetch(joinUrl(httpEndpoint(), path), {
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
