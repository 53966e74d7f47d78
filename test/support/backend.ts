// A recording OTLP backend, over HTTP and gRPC on free loopback ports.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { Metadata, Server, ServerCredentials } from '@grpc/grpc-js';
import { SIGNALS, type Signal } from '../../src/otlp/batch.js';
import { fromJson, toJson } from '../../src/otlp/json.js';
import {
  PROTOCOL,
  RETRY_INFO_URL,
  responseType,
  retryInfoType,
  STATUS_DETAILS_KEY,
  statusType,
} from '../../src/otlp/schema.js';

export interface Received {
  signal: Signal;
  transport: 'http' | 'grpc';
  headers: Record<string, unknown>;
  /** Protobuf, uncompressed. */
  bytes: Buffer;
  /** By `performance.now()`. */
  at: number;
}

/** How to answer one request. Nothing means that all of it is accepted. */
export interface Reply {
  /** Fails with this HTTP status, or with this gRPC code. */
  status?: number;
  code?: number;
  /** Sent as Retry-After or as RetryInfo. */
  retryAfterSeconds?: number;
  /** Succeeds in part. */
  rejected?: number;
  /** Over HTTP, breaks the connection. */
  reset?: boolean;
}

export interface BackendOptions {
  /** A promise that never settles makes a backend that hangs. */
  reply?: (request: Received) => Reply | undefined | Promise<Reply | undefined>;
  /** Takes each accepted request in place of `accepted`, for long runs. */
  onAccepted?: (request: Received) => void;
  /** With `ca`, clients need a certificate. */
  tls?: { cert: Buffer; key: Buffer; ca?: Buffer };
  /** Larger requests get 413 or RESOURCE_EXHAUSTED. */
  maxBytes?: number;
}

export type Backend = Awaited<ReturnType<typeof startBackend>>;

const asIs = (bytes: Buffer) => bytes;

function success(signal: Signal, { rejected }: Reply): Buffer {
  const response = rejected ? { partialSuccess: { [PROTOCOL[signal].rejected]: rejected } } : {};
  return Buffer.from(responseType(signal).encode(response).finish());
}

function retryInfo(code: number, seconds: number): Metadata {
  const value = retryInfoType().encode({ retryDelay: { seconds } }).finish();
  const status = statusType().encode({ code, details: [{ typeUrl: RETRY_INFO_URL, value }] });
  const metadata = new Metadata();
  metadata.set(STATUS_DETAILS_KEY, Buffer.from(status.finish()));
  return metadata;
}

export async function startBackend(options: BackendOptions = {}) {
  const { tls, maxBytes = 4 * 1024 * 1024 } = options;
  const accepted: Received[] = [];
  const { onAccepted = (request) => accepted.push(request) } = options;
  const ports = { http: 0, grpc: 0 };
  let stop = async () => {};

  async function decide(request: Received): Promise<Reply> {
    backend.attempts++;
    const reply = (await backend.reply?.(request)) ?? {};
    if (!(request.transport === 'http' ? reply.status || reply.reset : reply.code)) onAccepted(request);
    return reply;
  }

  async function serveHttp(request: IncomingMessage, response: ServerResponse) {
    const { headers } = request;
    const signal = SIGNALS.find((each) => request.url?.endsWith(PROTOCOL[each].httpPath));
    const body = await buffer(request).catch(() => undefined);
    if (body === undefined) return;
    if (signal === undefined) return response.writeHead(404).end();
    const plain = headers['content-encoding'] === 'gzip' ? gunzipSync(body) : body;
    if (plain.length > maxBytes) return response.writeHead(413).end();
    const bytes = headers['content-type'] === 'application/json' ? fromJson(signal, plain) : plain;
    const reply = await decide({ signal, transport: 'http', headers, bytes, at: performance.now() });
    if (reply.reset) return request.socket.destroy();
    if (reply.retryAfterSeconds) response.setHeader('retry-after', reply.retryAfterSeconds);
    response.writeHead(reply.status ?? 200, { 'content-type': 'application/x-protobuf' });
    response.end(success(signal, reply));
  }

  function createGrpcServer() {
    const server = new Server({ 'grpc.max_receive_message_length': maxBytes });
    for (const signal of SIGNALS) {
      const handle = async ({ request: bytes, metadata }, callback) => {
        const headers = metadata.getMap();
        const reply = await decide({ signal, transport: 'grpc', headers, bytes, at: performance.now() });
        const { code, retryAfterSeconds } = reply;
        if (!code) return callback(null, success(signal, reply));
        callback({ code, details: 'scripted', metadata: retryAfterSeconds && retryInfo(code, retryAfterSeconds) });
      };
      server.register(PROTOCOL[signal].grpcPath, handle, asIs, asIs, 'unary');
    }
    return server;
  }

  /** Listens, on the same ports as before. */
  async function start() {
    const mutual = Boolean(tls?.ca);
    const http = tls ? createTlsServer({ ...tls, requestCert: mutual }, serveHttp) : createServer(serveHttp);
    await once(http.listen(ports.http, '127.0.0.1'), 'listening');
    ports.http = (http.address() as AddressInfo).port;
    const grpc = createGrpcServer();
    const credentials = tls
      ? ServerCredentials.createSsl(tls.ca ?? null, [{ cert_chain: tls.cert, private_key: tls.key }], mutual)
      : ServerCredentials.createInsecure();
    ports.grpc = await promisify(grpc.bindAsync.bind(grpc))(`127.0.0.1:${ports.grpc}`, credentials);
    stop = async () => {
      stop = async () => {};
      grpc.forceShutdown();
      http.close().closeAllConnections();
      await once(http, 'close');
    };
  }

  /** The accepted requests of one signal, as parsed OTLP JSON. */
  const requests = (signal: Signal) =>
    accepted.filter((request) => request.signal === signal).map(({ bytes }) => JSON.parse(toJson(signal, bytes)));

  function records(signal: Signal) {
    const names = PROTOCOL[signal];
    const groups = requests(signal).flatMap((request) => request[names.groups] ?? []);
    return groups.flatMap((group) => group[names.scopes] ?? []).flatMap((scope) => scope[names.records] ?? []);
  }

  await start();
  const scheme = tls ? 'https' : 'http';
  const backend = {
    /** The `endpoint` of an otlp_http exporter, and that of an otlp_grpc one. */
    httpUrl: `${scheme}://127.0.0.1:${ports.http}`,
    grpcUrl: `${scheme}://127.0.0.1:${ports.grpc}`,
    /** May be replaced at any time. */
    reply: options.reply,
    /** How many requests were answered in any way, but for those over `maxBytes`. */
    attempts: 0,
    accepted,
    requests,
    /** In OTLP JSON, in order of arrival, repeats included. */
    spans: () => records('traces'),
    logs: () => records('logs'),
    metrics: () => records('metrics'),
    /** All that was accepted, to search for planted strings. */
    text: () => accepted.map(({ bytes }) => bytes.toString()).join('\n'),
    start,
    /** Takes the backend down, until `start`. */
    close: () => stop(),
  };
  return backend;
}
