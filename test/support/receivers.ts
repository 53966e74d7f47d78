// The receivers alone, in front of an ingest that the test controls, and plain clients for them.
import { request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { Client, credentials, Metadata } from '@grpc/grpc-js';
import { pino } from 'pino';
import { Registry } from 'prom-client';
import { onTestFinished } from 'vitest';
import { configSchema } from '../../src/config/schema.js';
import { PROTOCOL } from '../../src/otlp/schema.js';
import { startReceivers } from '../../src/receivers/receivers.js';
import { temporaryDirectory } from './collector.js';

export const RECEIPT = { rejected: 0, reason: '', position: 1 };

export async function startTestReceivers({ http = {}, grpc = {}, otlp = {}, access = {} } = {}) {
  const endpoint = '127.0.0.1:0';
  const config = configSchema.parse({
    receivers: { otlp: { ...otlp, protocols: { http: { endpoint, ...http }, grpc: { endpoint, ...grpc } } } },
    storage: { directory: temporaryDirectory() },
    access,
  });
  const registry = new Registry();
  const stand = { taken: [], logged: [], isReady: true, answer: async () => RECEIPT };
  const receivers = await startReceivers(config, {
    log: pino({}, { write: (line) => stand.logged.push(line) }),
    registry,
    ingest(batch) {
      stand.taken.push({ ...batch, bytes: Buffer.from(batch.bytes), lent: batch.bytes });
      return stand.answer();
    },
    isReady: () => stand.isReady,
    answerEvents: async () => ({ ok: true, cost_usd: 0, paused: false, total_cost_24h: 0 }),
    budgetState: async (query) => ({ paused: false, pauses: [], query }),
  });
  onTestFinished(receivers.close);
  const inFlight = async () =>
    (await registry.getSingleMetric('agentcol_receiver_in_flight_bytes').get()).values[0].value;
  return Object.assign(stand, receivers.addresses, { close: receivers.close, registry, inFlight });
}

/** Unlike fetch, it sends any Host and Origin. The caller writes the body. */
export function beginRequest(url: string, options = {}) {
  const request = (url.startsWith('https') ? httpsRequest : httpRequest)(url, {
    method: 'POST',
    agent: false,
    ...options,
  });
  const answer = new Promise((resolve, reject) => request.on('response', resolve).on('error', reject)).then(
    async (response) => {
      const body = await buffer(response);
      return { status: response.statusCode, headers: response.headers, body, text: body.toString() };
    },
  );
  answer.catch(() => {});
  onTestFinished(() => void request.destroy());
  return { request, answer };
}

export function post(url: string, body, headers = {}, options = {}) {
  const { request, answer } = beginRequest(url, {
    headers: { 'content-type': 'application/x-protobuf', ...headers },
    ...options,
  });
  request.end(body);
  return answer;
}

export function get(url: string, headers = {}, options = {}) {
  return post(url, undefined, {}, { method: 'GET', headers, ...options });
}

/** Resolves to `{ code: 0, body }`, or to the error. */
export function exportGrpc(
  url: string,
  body,
  { signal = 'traces', headers = {}, gzip = false, tls = credentials.createInsecure() } = {},
) {
  const client = new Client(`ipv4:${new URL(url).host}`, tls, {
    'grpc.ssl_target_name_override': 'localhost',
    'grpc.default_compression_algorithm': gzip ? 2 : 0,
    'grpc.enable_http_proxy': 0,
  });
  const same = (bytes) => bytes;
  return new Promise((resolve) => {
    client.makeUnaryRequest(
      PROTOCOL[signal].grpcPath,
      same,
      same,
      body,
      Metadata.fromHttp2Headers(headers),
      (error, answer) => resolve(error ?? { code: 0, body: answer }),
    );
  }).finally(() => client.close());
}
