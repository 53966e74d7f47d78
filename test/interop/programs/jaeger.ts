import { goProgram } from './go.js';
import { freeAddresses, getJson, type Server, shippedConfig, startServer } from './server.js';

/** Jaeger 2.12.0 is published as version 1.75.0 of its Go module. */
export const jaegerProgram = (): Promise<string> =>
  goProgram('jaeger', 'github.com/jaegertracing/jaeger/cmd/jaeger', 'v1.75.0');

interface Tag {
  key: string;
  value: unknown;
}

export interface JaegerSpan {
  spanID: string;
  operationName: string;
  references: { refType: string; spanID: string }[];
  tags: Tag[];
  logs: { fields: Tag[] }[];
}

export interface JaegerTrace {
  traceID: string;
  spans: JaegerSpan[];
}

export interface Jaeger extends Server {
  /** The query API. */
  url: string;
  otlpHttpUrl: string;
  /** `host:port`, without TLS. */
  otlpGrpcAddress: string;
  /** A service's traces of the last day. */
  traces(service: string): Promise<JaegerTrace[]>;
}

/** Jaeger on config/jaeger.yaml. */
export async function startJaeger(): Promise<Jaeger> {
  const program = await jaegerProgram();
  const at = await freeAddresses('grpc', 'http', 'query', 'queryGrpc');
  const config = await shippedConfig('jaeger.yaml', {
    '0.0.0.0:4317': at.grpc,
    '0.0.0.0:4318': at.http,
    '0.0.0.0:16686': at.query,
    '127.0.0.1:16685': at.queryGrpc,
  });
  const url = `http://${at.query}`;
  const otlpHttpUrl = `http://${at.http}`;
  // Receivers start last, so the query API is up once they answer.
  const files = { 'jaeger.yaml': config };
  const server = await startServer({ program, args: ['--config=jaeger.yaml'], files, readyUrl: otlpHttpUrl });
  async function traces(service: string): Promise<JaegerTrace[]> {
    const query = new URLSearchParams({ service, limit: '1000' });
    return (await getJson<{ data: JaegerTrace[] | null }>(`${url}/api/traces?${query}`)).data ?? [];
  }
  return { ...server, url, otlpHttpUrl, otlpGrpcAddress: at.grpc, traces };
}
