import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { Endpoint } from '../config/scalars.js';
import type { Config } from '../config/schema.js';
import { allTokens } from '../net/admin-token.js';
import { createHostCheck } from '../net/host-check.js';
import { listen } from '../net/listen.js';
import { failureOf, httpHeadersOf } from '../net/statuses.js';
import { serverTlsOptions } from '../net/tls.js';
import { createAuthorizer } from '../net/tokens.js';
import { Refusal } from '../otlp/refusal.js';
import { CONTENT_TYPES } from './exposition.js';
import { createMetrics, type MetricsDependencies } from './metrics.js';
import { takeSaved, writeSaved } from './saved.js';

/** Prometheus sends this header, and so do the scrapers that imitate it. A person with curl does not. */
const SCRAPER_HEADER = 'x-prometheus-scrape-timeout-seconds';

export interface ServerDependencies extends MetricsDependencies {
  readonly catchUp?: () => Promise<void>;
  /** Where the actions that wait for a parent are kept over a restart. */
  readonly directory?: string;
}

export interface MetricsServer {
  readonly address: Endpoint;
  /** Takes new tokens and allowed hosts. */
  reload(config: Pick<Config, 'access'>): void;
  close(): Promise<void>;
}

const scraperOf = ({ headers, socket }: IncomingMessage): string | undefined =>
  headers[SCRAPER_HEADER] === undefined ? undefined : `${socket.remoteAddress} ${headers['user-agent']}`;

function refuse(response: ServerResponse, status: number, message: string, headers = {}): void {
  response.writeHead(status, { ...headers, 'content-type': 'text/plain; charset=utf-8' }).end(`${message}\n`);
}

/** Serves `GET /metrics`. Start it before the ledger follows the queue, so that it sees every commit. */
export async function startMetrics(
  { exporters: { prometheus: settings }, access, storage }: Pick<Config, 'exporters' | 'access' | 'storage'>,
  dependencies: ServerDependencies,
): Promise<MetricsServer> {
  const { directory, log } = dependencies;
  const missed = (error: unknown) =>
    void log.warn({ err: error }, 'The metrics may miss actions that wait for a parent');
  const metrics = createMetrics(
    settings,
    dependencies,
    directory ? await takeSaved(directory).catch(missed) : undefined,
  );
  const guardsOf = (current: Config['access'], wasOpen = true) => ({
    checkHost: createHostCheck(settings.endpoint.host, current.allowed_hosts),
    authorizer: createAuthorizer(allTokens(current, storage.directory), 'scrapers', wasOpen),
  });
  let guards = guardsOf(access);

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    guards.checkHost(request.headers.host);
    if (request.headers.origin !== undefined) throw new Refusal('forbidden', 'web pages may not ask this collector');
    if (guards.authorizer.authorize(request.headers, 'metrics').services?.metrics)
      throw new Refusal('forbidden', 'the metrics are of all services, and the token is only for some');
    if (request.url?.split('?')[0] !== '/metrics') return refuse(response, 404, 'The metrics are at /metrics.');
    if (request.method !== 'GET' && request.method !== 'HEAD') {
      return refuse(response.setHeader('allow', 'GET, HEAD'), 405, 'Use GET.');
    }
    const format = request.headers.accept?.includes('application/openmetrics-text') ? 'openmetrics' : 'text';
    await dependencies.catchUp?.();
    const pieces = await metrics.scrape(format, scraperOf(request));
    response.writeHead(200, { 'content-type': CONTENT_TYPES[format], 'x-content-type-options': 'nosniff' });
    for (const piece of pieces) response.write(piece);
    response.end();
  }

  const server = settings.tls ? createTlsServer(serverTlsOptions(settings.tls)) : createServer();
  server.on('request', (request, response) =>
    answer(request, response).catch((error: unknown) => {
      const failed = failureOf(error);
      if (error instanceof Refusal) return refuse(response, failed.http, failed.message, httpHeadersOf(failed));
      log.error({ err: error }, 'Could not gather the metrics');
      refuse(response, 500, "Could not gather the metrics; see the collector's log.");
    }),
  );

  async function close(): Promise<void> {
    await new Promise((resolve) => server.close(resolve).closeAllConnections());
    const saved = metrics.close();
    if (directory) await writeSaved(directory, saved).catch(missed);
  }

  return {
    address: await listen(server, settings.endpoint, 'exporters.prometheus.endpoint').catch(async (error: unknown) => {
      await close();
      throw error;
    }),
    reload(next) {
      guards = guardsOf(next.access, guards.authorizer.isOpen);
    },
    close,
  };
}
