import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { HttpSettings } from '../config/receivers.js';
import { covers, type Services } from '../config/roles.js';
import { isLoopback } from '../config/scalars.js';
import { type BudgetQuery, type BudgetState, subjectsOf } from '../net/budget-protocol.js';
import { matchesOrigin } from '../net/host-check.js';
import { listen, urlOf } from '../net/listen.js';
import { type Failure, failure, failureOf, httpHeadersOf } from '../net/statuses.js';
import { serverTlsOptions } from '../net/tls.js';
import { LARGE_REQUEST_BYTES, SIGNALS, type Signal } from '../otlp/batch.js';
import { fromJson } from '../otlp/json.js';
import { Refusal } from '../otlp/refusal.js';
import { PROTOCOL } from '../otlp/schema.js';
import { type Encoding, JSON_ENCODING, PROTOBUF } from './answers.js';
import { Body } from './body.js';
import { type HttpReceiverContext, type Listener, MAX_CONNECTIONS } from './context.js';
import type { TakeEvents } from './events/events.js';
import type { TakeFeedback } from './feedback.js';
import { Claim } from './in-flight.js';
import { compressionOf } from './inflate.js';
import type { SignalLabel } from './telemetry.js';

/** Longer than clients and load balancers keep an idle connection, so that they close it and never race with us. */
const KEEP_ALIVE_MS = 120_000;
const TIMEOUT_CHECK_MS = 1000;
/** Node stops reading a socket after one read that nobody takes. */
const READ_BYTES = 64 * 1024;
const GZIP_MAGIC = 0x1f8b;

const ENCODINGS = new Map([
  [PROTOBUF.contentType, PROTOBUF],
  ['application/protobuf', PROTOBUF],
  [JSON_ENCODING.contentType, JSON_ENCODING],
]);

interface Route {
  readonly method: 'GET' | 'POST';
  readonly signal: SignalLabel;
  /** Resolves to the body of a successful answer. */
  answer(request: IncomingMessage, body: Body, services: Services, encoding: Encoding | undefined): Promise<Buffer>;
}

export interface HttpDependencies extends HttpReceiverContext {
  readonly takeEvents: TakeEvents;
  readonly takeFeedback: TakeFeedback;
  readonly budgetState: BudgetState;
}

function encodingOf({ headers }: IncomingMessage): Encoding | undefined {
  const type = headers['content-type'] ?? '';
  return ENCODINGS.get(type) ?? ENCODINGS.get(type.replace(/\s*;.*/, '').toLowerCase());
}

/** The whole body, decompressed. */
async function read(request: IncomingMessage, body: Body): Promise<Buffer> {
  const compression = compressionOf(request.headers['content-encoding']);
  body.declare(Number(request.headers['content-length'] ?? 0));
  await body.claim.enter(READ_BYTES, (compression === 'identity' && body.declared) || undefined);
  // Node's parser makes a buffer for each chunk, which is then ours alone.
  await body.read(request, (chunk) =>
    chunk.length === chunk.buffer.byteLength ? body.absorb(chunk) : body.add(chunk),
  );
  return body.finish(compression);
}

/** The query as a sender of only these services may ask it. An AgentEvent's agent is its own service. */
function within(services: Services, query: BudgetQuery): BudgetQuery {
  if (!services) return query;
  const service = query.service ?? (services.length === 1 ? services[0] : query.agent);
  if (covers(services, service)) return { ...query, service, spend: 'service' };
  throw new Refusal('forbidden', `the token is only for the services ${services.join(', ')}: give one as service`);
}

function createRoutes({
  ingest,
  telemetry,
  takeEvents,
  takeFeedback,
  budgetState,
}: HttpDependencies): Map<string, Route> {
  const otlp = (signal: Signal): Route => ({
    method: 'POST',
    signal,
    async answer(request, body, services, encoding) {
      if (encoding === undefined) {
        throw new Refusal('unsupported', 'set Content-Type to application/x-protobuf or application/json');
      }
      const sent = await read(request, body);
      const size = sent.length;
      if (size > 1 && sent.readUInt16BE(0) === GZIP_MAGIC) {
        throw new Refusal('malformed', 'the body is gzipped: set Content-Encoding to gzip');
      }
      const isJson = encoding === JSON_ENCODING && size > LARGE_REQUEST_BYTES;
      const bytes = encoding === PROTOBUF || isJson ? sent : body.replace(fromJson(signal, sent));
      const receipt = await ingest({ stage: 'raw', signal, bytes, isJson, services, mayMove: true });
      telemetry.accepted('http', signal, size);
      return encoding.accepted(signal, receipt);
    },
  });

  const json = (signal: SignalLabel, take: TakeEvents | TakeFeedback): Route => ({
    method: 'POST',
    signal,
    async answer(request, body, services) {
      const sent = await read(request, body);
      const size = sent.length;
      const answer = await take(sent, services, request.headers['idempotency-key']?.toString());
      telemetry.accepted('http', signal, size);
      return Buffer.from(JSON.stringify(answer));
    },
  });

  const budget: Route = {
    method: 'GET',
    signal: 'other',
    async answer({ url = '' }, _body, services) {
      const query = Object.fromEntries(new URLSearchParams(url.replace(/^[^?]*/, '')));
      const { service, agent = query.agent_id, list, spend } = query;
      const subjects = Object.fromEntries(subjectsOf(query));
      return Buffer.from(
        JSON.stringify(await budgetState(within(services, { ...subjects, service, agent, list, spend }))),
      );
    },
  };

  return new Map([
    ...SIGNALS.map((signal): [string, Route] => [PROTOCOL[signal].httpPath, otlp(signal)]),
    ['/events', json('events', takeEvents)],
    ['/feedback', json('feedback', takeFeedback)],
    ['/budget', budget],
  ]);
}

/** Throws for a web page that is not allowed. True when the request was a preflight, which is now answered. */
function handleOrigin({ cors }: HttpSettings, { headers, method }: IncomingMessage, response: ServerResponse): boolean {
  if (headers.origin === undefined) return false;
  if (!matchesOrigin(cors.allowed_origins, headers.origin)) {
    throw new Refusal(
      'forbidden',
      "web pages may not send here, unless the receiver's cors.allowed_origins lists them",
    );
  }
  response.setHeader('access-control-allow-origin', headers.origin);
  // sendBeacon always sends with credentials. The collector has no cookies that this could expose.
  response.setHeader('access-control-allow-credentials', 'true');
  response.setHeader('access-control-expose-headers', 'retry-after');
  if (method !== 'OPTIONS') return false;
  response.writeHead(204, {
    'access-control-allow-headers': headers['access-control-request-headers'] ?? '',
    'access-control-max-age': String(cors.max_age),
    vary: 'origin',
  });
  response.end();
  return true;
}

function sendFailure(request: IncomingMessage, response: ServerResponse, failed: Failure, encoding: Encoding): void {
  const body = encoding.failed(failed);
  response.writeHead(failed.http, {
    'content-type': encoding.contentType,
    'content-length': body.length,
    ...httpHeadersOf(failed),
  });
  if (request.complete) {
    response.end(body);
    return;
  }
  // Closing on a sender that is still writing would reset the connection, and it would never read why.
  response.write(body);
  request.once('end', () => response.end()).resume();
}

export async function startHttp(settings: HttpSettings, dependencies: HttpDependencies): Promise<Listener> {
  const { authorize, checkHost, inFlight, telemetry } = dependencies;
  const routes = createRoutes(dependencies);
  const served = `this port serves ${[...routes.keys()].join(', ')}`;
  const isLocal = isLoopback(settings.endpoint.host);
  let closing = false;

  async function handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { url = '', headers } = request;
    // An endpoint that ends in a slash makes some exporters send a double one.
    const route =
      routes.get(url) ?? routes.get(url.replace(/\?.*/, '').replace(/^\/\/|\/$/g, (slashes) => slashes.slice(1)));
    const encoding = encodingOf(request);
    const answerIn = (route?.signal !== 'events' && route?.signal !== 'feedback' && encoding) || JSON_ENCODING;
    const body = new Body(new Claim(inFlight, settings.max_request_body_size));
    const fail = (failed: Failure, error?: unknown): void => {
      telemetry.refused('http', route?.signal ?? 'other', failed, error);
      sendFailure(request, response, failed, answerIn);
    };
    try {
      // A browser names its page in every POST, so beyond loopback the Origin check alone guards sending.
      if (isLocal || request.method !== 'POST') checkHost(headers.host);
      if (handleOrigin(settings, request, response)) return;
      const services = authorize(headers, 'ingest').services?.ingest;
      if (route === undefined) return fail(failure('not_found', `no such path: ${served}`));
      if (request.method !== route.method) {
        response.setHeader('allow', route.method);
        return fail(failure('wrong_method', `use ${route.method}`));
      }
      const answer = await route.answer(request, body, services, encoding);
      if (closing) response.setHeader('connection', 'close');
      if (route.method === 'GET') response.setHeader('cache-control', 'no-store');
      response.writeHead(200, { 'content-type': answerIn.contentType, 'content-length': answer.length });
      response.end(answer.length > 0 ? answer : undefined);
    } catch (error) {
      fail(failureOf(error), error);
    } finally {
      body.release();
    }
  }

  const timeouts = {
    requestTimeout: Math.ceil(settings.read_timeout),
    headersTimeout: Math.ceil(settings.read_timeout),
    keepAliveTimeout: KEEP_ALIVE_MS,
    connectionsCheckingInterval: TIMEOUT_CHECK_MS,
  };
  const server = settings.tls
    ? (await import('node:https')).createServer({ ...timeouts, ...serverTlsOptions(settings.tls) }, handle)
    : createServer(timeouts, handle);
  server.maxConnections = MAX_CONNECTIONS;
  const address = await listen(server, settings.endpoint, 'receivers.otlp.protocols.http.endpoint');

  return {
    url: urlOf(address, settings.tls !== undefined),
    async close(graceMs) {
      closing = true;
      const cutOff = setTimeout(() => server.closeAllConnections(), graceMs);
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(cutOff);
    },
  };
}
