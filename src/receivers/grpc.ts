// OTLP's three unary calls, on Node's HTTP/2. A gRPC library shows a message only once it is whole and decompressed,
// so it could not bound many large ones together, and it costs several times as much for each call.
import {
  createSecureServer,
  createServer,
  type IncomingHttpHeaders,
  type ServerHttp2Session,
  type ServerHttp2Stream,
} from 'node:http2';
import type { Socket } from 'node:net';
import type { GrpcSettings } from '../config/receivers.js';
import { listen, urlOf } from '../net/listen.js';
import { failure, failureOf } from '../net/statuses.js';
import { serverTlsOptions } from '../net/tls.js';
import { SIGNALS, type Signal } from '../otlp/batch.js';
import { PROTOCOL } from '../otlp/schema.js';
import { PROTOBUF } from './answers.js';
import { Body } from './body.js';
import { type Listener, MAX_CONNECTIONS, type ReceiverContext } from './context.js';
import { createHealth, HEALTH_PATHS } from './grpc-health.js';
import { CONTENT_TYPE, readMessage, STREAM_WINDOW_BYTES, sendFailure, sendMessage } from './grpc-messages.js';
import { Claim } from './in-flight.js';

const MIB = 2 ** 20;
const IDLE_CONNECTION_MS = 600_000;
const CONNECTION_WINDOW_BYTES = 16 * MIB;
const HTTP2_OPTIONS = {
  settings: { maxConcurrentStreams: 256, initialWindowSize: STREAM_WINDOW_BYTES, maxFrameSize: STREAM_WINDOW_BYTES },
  // The in-flight limit bounds the memory. Node's own bound would reset calls, which senders do not retry.
  maxSessionMemory: Number.MAX_SAFE_INTEGER,
};

const signalAt = new Map<string | undefined, Signal>(SIGNALS.map((signal) => [PROTOCOL[signal].grpcPath, signal]));
const ignore = (): void => {};

export async function startGrpc(
  settings: GrpcSettings,
  { authorize, ingest, inFlight, telemetry, isReady }: ReceiverContext,
): Promise<Listener> {
  const health = createHealth(isReady, settings.read_timeout);

  async function handle(stream: ServerHttp2Stream, headers: IncomingHttpHeaders): Promise<void> {
    stream.on('error', ignore);
    if (!headers['content-type']?.startsWith(CONTENT_TYPE)) {
      const failed = failure('unsupported', 'this port takes gRPC only');
      return sendFailure(stream, failed, failed.http);
    }
    const path = headers[':path'];
    const encoding = headers['grpc-encoding']?.toString();
    if (path === HEALTH_PATHS.check || path === HEALTH_PATHS.watch) return health.answer(stream, path, encoding);
    const signal = signalAt.get(path);
    if (signal === undefined) return sendFailure(stream, failure('wrong_method', "this port serves OTLP's exports"));
    const body = new Body(new Claim(inFlight, settings.max_recv_msg_size_mib * MIB));
    try {
      const services = authorize(headers, 'ingest').services?.ingest;
      const bytes = await readMessage(stream, encoding, body, settings.read_timeout);
      const size = bytes.length;
      const receipt = await ingest({ stage: 'raw', signal, bytes, services, mayMove: true });
      telemetry.accepted('grpc', signal, size);
      sendMessage(stream, PROTOBUF.accepted(signal, receipt));
    } catch (error) {
      const failed = failureOf(error);
      telemetry.refused('grpc', signal, failed, error);
      sendFailure(stream, failed);
    } finally {
      body.release();
    }
  }

  const server = settings.tls
    ? createSecureServer({
        ...HTTP2_OPTIONS,
        ...serverTlsOptions(settings.tls),
        handshakeTimeout: settings.read_timeout,
      })
    : createServer(HTTP2_OPTIONS);
  const sockets = new Set<Socket>();
  const sessions = new Set<ServerHttp2Session>();
  server.maxConnections = MAX_CONNECTIONS;
  server.on('tlsClientError', (_: Error, socket: Socket) => socket.destroy());
  server.on('connection', (socket: Socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  server.on('session', (session: ServerHttp2Session) => {
    // The session's own timeout would be restarted for every frame.
    const idle = setTimeout(() => session.close(), IDLE_CONNECTION_MS).unref();
    sessions.add(session);
    session.setLocalWindowSize(CONNECTION_WINDOW_BYTES);
    session.on('stream', handle).on('stream', () => idle.refresh());
    session.on('close', () => {
      clearTimeout(idle);
      sessions.delete(session);
    });
  });
  const address = await listen(server, settings.endpoint, 'receivers.otlp.protocols.grpc.endpoint');

  return {
    url: urlOf(address, settings.tls !== undefined),
    async close(graceMs) {
      const cutOff = setTimeout(() => {
        for (const session of sessions) session.destroy();
        for (const socket of sockets) socket.destroy();
      }, graceMs);
      health.endWatches();
      for (const session of sessions) session.close();
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(cutOff);
    },
  };
}
