import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { listen } from '../access/listen.js';
import { createHostCheck } from '../access/site.js';
import { serverTlsOptions } from '../access/tls.js';
import type { PrometheusSettings } from '../config/metrics.js';
import type { Endpoint } from '../config/scalars.js';
import { Refusal } from '../otlp/refusal.js';
import { CONTENT_TYPES } from './exposition.js';
import { createMetrics, type MetricsDependencies } from './metrics.js';

/** Prometheus sends this header, and so do the scrapers that imitate it. A person with curl does not. */
const SCRAPER_HEADER = 'x-prometheus-scrape-timeout-seconds';

export interface MetricsServer {
  readonly address: Endpoint;
  close(): Promise<void>;
}

const scraperOf = ({ headers, socket }: IncomingMessage): string | undefined =>
  headers[SCRAPER_HEADER] === undefined ? undefined : `${socket.remoteAddress} ${headers['user-agent']}`;

function refuse(response: ServerResponse, status: number, message: string): void {
  response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(`${message}\n`);
}

/** Serves `GET /metrics`. Start it before the ledger follows the queue, so that it sees every commit. */
export async function startMetrics(
  settings: PrometheusSettings,
  dependencies: MetricsDependencies & { readonly allowedHosts?: readonly string[] },
): Promise<MetricsServer> {
  const metrics = createMetrics(settings, dependencies);
  const checkHost = createHostCheck(settings.endpoint.host, dependencies.allowedHosts ?? []);

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    checkHost(request.headers.host);
    if (request.url?.split('?')[0] !== '/metrics') return refuse(response, 404, 'The metrics are at /metrics.');
    if (request.method !== 'GET' && request.method !== 'HEAD') {
      return refuse(response.setHeader('allow', 'GET, HEAD'), 405, 'Use GET.');
    }
    const format = request.headers.accept?.includes('application/openmetrics-text') ? 'openmetrics' : 'text';
    const pieces = await metrics.scrape(format, scraperOf(request));
    response.writeHead(200, { 'content-type': CONTENT_TYPES[format], 'x-content-type-options': 'nosniff' });
    for (const piece of pieces) response.write(piece);
    response.end();
  }

  const server = settings.tls ? createTlsServer(serverTlsOptions(settings.tls)) : createServer();
  server.on('request', (request, response) =>
    answer(request, response).catch((error: unknown) => {
      if (error instanceof Refusal) return refuse(response, 403, error.message);
      dependencies.log.error({ err: error }, 'Could not gather the metrics');
      refuse(response, 500, "Could not gather the metrics; see the collector's log.");
    }),
  );

  return {
    address: await listen(server, settings.endpoint, 'exporters.prometheus.endpoint'),
    close() {
      metrics.close();
      return new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      });
    },
  };
}
