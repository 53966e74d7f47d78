import type { Server } from 'node:http';
import fastify, { type FastifyError, type FastifyInstance, type FastifyReply, type FastifyRequest } from 'fastify';
import type { Logger } from 'pino';
import type { z } from 'zod';
import type { Caller } from '../config/roles.js';
import type { UiSettings } from '../config/ui.js';
import { BadQuery } from '../ledger/ledger.js';
import { type Failure, failureOf, httpHeadersOf } from '../net/statuses.js';
import { serverTlsOptions } from '../net/tls.js';
import { traceOf } from '../observability.js';
import { Refusal } from '../otlp/refusal.js';
import type { AsRecorded } from '../processors/recorded-names.js';
import type { Gate } from './gate.js';
import { isForPage, SECURITY_HEADERS, sendPage, servePage } from './page.js';
import { endingNow } from './queries.js';
import type { Call, Route } from './route.js';

const MAX_BODY_BYTES = 64 * 1024;
/** Behind a sign-on proxy, a user with many groups has a cookie and a list of them that outgrow Node's 16 kB. */
const HEADER_LIMIT = { maxHeaderSize: 128 * 1024 };
const MAX_ID_LENGTH = 4096;
const MAX_LISTED_FAULTS = 10;
const REQUEST_TIMEOUT_MS = 30_000;
const INGEST_PATH = /^\/(?:v1\/|events|budget)/;
export const NOT_RECORDED = 'nothing is recorded under this id';
const NOBODY: Caller = { name: 'anonymous', roles: [] };

export interface ServerDependencies {
  readonly log: Logger;
  readonly asRecorded: AsRecorded;
  /** Lets the ledger record what was just acknowledged. */
  readonly catchUp?: () => Promise<void>;
}

function parse<Value>(shape: z.ZodType<Value> | undefined, input: unknown): Value {
  const result = shape?.safeParse(input);
  if (!result?.error) return result?.data as Value;
  const messages = result.error.issues
    .slice(0, MAX_LISTED_FAULTS)
    .map(({ path, message }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message));
  throw new Refusal('malformed', messages.join('; '));
}

/** A form sends its empty fields too. */
const givenIn = (query: unknown): Record<string, unknown> =>
  Object.fromEntries(Object.entries(query as object).filter(([, value]) => value !== ''));

/** Checks the inputs of a caller who has the route's role, and gives the route's answer. */
export async function callRoute(
  route: Route,
  given: Omit<Call<unknown, unknown>, 'services'>,
  { asRecorded, catchUp }: ServerDependencies,
): Promise<unknown> {
  const services = route.role === 'anyone' ? undefined : given.caller.services?.[route.role];
  if (services && !route.heedsServices)
    throw new Refusal('forbidden', `this concerns all services, and the role ${route.role} is held only in some`);
  const parameters = givenIn(given.query);
  const query = asRecorded(parse(route.query, route.isEndless ? parameters : endingNow(parameters)));
  const body = asRecorded(parse(route.body, given.body));
  const params = asRecorded(given.params);
  if (route.role !== 'anyone') await catchUp?.();
  return route.handle({ ...given, query, body, params, services });
}

/** What the caller may be told of an error. A fault of our own is logged. */
export function reportFailure(error: unknown, log: Logger): Failure {
  const failed = failureOf(error instanceof BadQuery ? new Refusal('malformed', error.message) : error);
  if (failed.cause === 'internal') log.error({ error: traceOf(error) }, 'the API failed on a request');
  return failed;
}

function addRoute(app: FastifyInstance, route: Route, gate: () => Gate, dependencies: ServerDependencies): void {
  const callerOf = async (request: FastifyRequest): Promise<Caller> =>
    route.role === 'anyone' ? NOBODY : gate().authorize(request, route.role);
  app.route({
    method: route.method,
    url: route.path,
    // A HEAD request for the stream would never end.
    exposeHeadRoute: route.role === 'anyone',
    bodyLimit: route.maxBodyBytes,
    // Only a caller with the role gets a larger body read.
    onRequest: route.maxBodyBytes === undefined ? [] : async (request) => void (await callerOf(request)),
    async handler(request, reply) {
      const caller = await callerOf(request);
      const { query, body } = request;
      const params = request.params as Record<string, string>;
      const answer = await callRoute(route, { query, body, params, caller, request, reply }, dependencies);
      if (reply.sent) return reply;
      return answer ?? reply.code(404).send({ error: NOT_RECORDED });
    },
  });
}

/** The server, ready but not yet listening. */
export async function createServer(
  ui: UiSettings,
  routes: readonly Route[],
  gate: () => Gate,
  dependencies: ServerDependencies,
): Promise<Server> {
  const { log } = dependencies;
  function answerError(error: FastifyError, request: FastifyRequest, reply: FastifyReply): void {
    if (error.code === 'FST_ERR_BAD_URL' && isForPage(request)) return void sendPage(reply.code(404));
    if (error.code === 'FST_ERR_CTP_BODY_TOO_LARGE') {
      error.message = `the body is over ${request.routeOptions.bodyLimit / 1024} kB; send less in one request`;
    }
    if (error.code?.startsWith('FST_') && error.statusCode !== undefined && error.statusCode < 500) {
      reply.code(error.statusCode).send({ error: error.message });
      return;
    }
    const failed = reportFailure(error, log);
    reply.code(failed.http).headers(httpHeadersOf(failed)).send({ error: failed.message });
  }

  const noSchemas = () => () => {
    throw new Error('routes are checked with zod');
  };
  const app: FastifyInstance = fastify({
    ...(ui.tls ? { https: { ...serverTlsOptions(ui.tls), ...HEADER_LIMIT } } : { http: HEADER_LIMIT }),
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: REQUEST_TIMEOUT_MS,
    routerOptions: { maxParamLength: MAX_ID_LENGTH, ignoreTrailingSlash: true },
    frameworkErrors: answerError,
    // Spares loading two compilers at start-up.
    schemaController: { compilersFactory: { buildValidator: noSchemas, buildSerializer: noSchemas } },
  });
  app.removeContentTypeParser('text/plain');
  app.setErrorHandler(answerError);
  app.setNotFoundHandler((request, reply) => {
    if (isForPage(request)) return sendPage(reply.code(404));
    const remedy = INGEST_PATH.test(request.url)
      ? 'send this to the OTLP/HTTP port, by default 4318'
      : '/api/openapi.json lists them';
    return reply.code(404).send({ error: `no such path: ${remedy}` });
  });
  app.addHook('onRequest', async (request, reply) => {
    reply.raw.setHeaders(SECURITY_HEADERS);
    gate().checkSite(request);
  });
  for (const route of routes) addRoute(app, route, gate, dependencies);
  servePage(app);
  await app.ready();
  return app.server;
}
