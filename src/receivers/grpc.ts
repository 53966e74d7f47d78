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
import { type Failure, failure, failureOf, Unfinished } from '../net/statuses.js';
import { serverTlsOptions } from '../net/tls.js';
import { SIGNALS, type Signal } from '../otlp/batch.js';
import { Refusal } from '../otlp/refusal.js';
import { PROTOCOL, STATUS_DETAILS_KEY } from '../otlp/schema.js';
import { PROTOBUF } from './answers.js';
import { Body, readChunks } from './body.js';
import { type Listener, MAX_CONNECTIONS, type ReceiverContext } from './context.js';
import { Claim } from './in-flight.js';
import { compressionOf } from './inflate.js';

const MIB = 2 ** 20;
/** Before each message: a byte that says whether it is compressed, and four for its length. */
const PREFIX_BYTES = 5;
const IDLE_CONNECTION_MS = 600_000;
/** What a call may send ahead of its being read. Each time half of it is read, a WINDOW_UPDATE goes back. */
const STREAM_WINDOW_BYTES = 256 * 1024;
const CONNECTION_WINDOW_BYTES = 16 * MIB;
const HTTP2_OPTIONS = {
  settings: { maxConcurrentStreams: 256, initialWindowSize: STREAM_WINDOW_BYTES, maxFrameSize: STREAM_WINDOW_BYTES },
  // The in-flight limit bounds the memory. Node's own bound would reset calls, which senders do not retry.
  maxSessionMemory: Number.MAX_SAFE_INTEGER,
};

const CONTENT_TYPE = 'application/grpc';
const HEADERS = { ':status': 200, 'content-type': CONTENT_TYPE, 'grpc-accept-encoding': 'identity,deflate,gzip' };
const OK = { 'grpc-status': 0 };

const signalAt = new Map<string | undefined, Signal>(SIGNALS.map((signal) => [PROTOCOL[signal].grpcPath, signal]));
const ignore = (): void => {};

/** The call's one message, decompressed. */
async function read(stream: ServerHttp2Stream, encoding: string | undefined, body: Body, timeoutMs: number) {
  const compression = compressionOf(encoding);
  const prefix = Buffer.allocUnsafe(PREFIX_BYTES);
  let prefixLength = 0;

  function take(frame: Buffer): void {
    let rest = frame;
    if (prefixLength < PREFIX_BYTES) {
      const copied = frame.copy(prefix, prefixLength);
      prefixLength += copied;
      if (prefixLength === PREFIX_BYTES) body.declare(prefix.readUInt32BE(1));
      rest = frame.subarray(copied);
    }
    if (body.length + rest.length > body.declared) throw new Refusal('malformed', 'an export is one message');
    body.add(rest);
  }

  await body.claim.enter(STREAM_WINDOW_BYTES);
  await readChunks(stream, take, timeoutMs);
  // Node also ends a stream that its sender has cancelled.
  if (stream.closed) throw new Unfinished();
  if (prefixLength < PREFIX_BYTES || body.length < body.declared) {
    throw new Refusal('malformed', 'the message is missing or cut off');
  }
  return body.finish(prefix[0] === 0 ? 'identity' : compression);
}

const isGone = (stream: ServerHttp2Stream): boolean => stream.closed || stream.destroyed;

function sendMessage(stream: ServerHttp2Stream, message: Buffer): void {
  if (isGone(stream)) return;
  const framed = Buffer.allocUnsafe(PREFIX_BYTES + message.length);
  framed[0] = 0;
  framed.set(message, framed.writeUInt32BE(message.length, 1));
  stream.respond(HEADERS, { waitForTrailers: true });
  stream.on('wantTrailers', () => stream.sendTrailers(OK)).end(framed);
}

function sendFailure(stream: ServerHttp2Stream, failed: Failure, httpStatus = 200): void {
  // A stream is let go only when all that it has buffered is read.
  stream.resume();
  if (isGone(stream)) return;
  const status = {
    ':status': httpStatus,
    'grpc-status': failed.grpc,
    'grpc-message': encodeURI(failed.message),
    [STATUS_DETAILS_KEY]: PROTOBUF.failed(failed).toString('base64'),
  };
  stream.respond({ ...HEADERS, ...status }, { endStream: true });
  // Tells a sender that is still writing to stop.
  stream.close();
}

export async function startGrpc(
  settings: GrpcSettings,
  { authorize, ingest, inFlight, telemetry }: ReceiverContext,
): Promise<Listener> {
  async function handle(stream: ServerHttp2Stream, headers: IncomingHttpHeaders): Promise<void> {
    stream.on('error', ignore);
    if (!headers['content-type']?.startsWith(CONTENT_TYPE)) {
      const failed = failure('unsupported', 'this port takes gRPC only');
      return sendFailure(stream, failed, failed.http);
    }
    const signal = signalAt.get(headers[':path']);
    if (signal === undefined) return sendFailure(stream, failure('wrong_method', "this port serves OTLP's exports"));
    const body = new Body(new Claim(inFlight, settings.max_recv_msg_size_mib * MIB));
    try {
      authorize(headers, 'ingest');
      const bytes = await read(stream, headers['grpc-encoding']?.toString(), body, settings.read_timeout);
      const size = bytes.length;
      const receipt = await ingest({ stage: 'raw', signal, bytes, mayMove: true });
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
      for (const session of sessions) session.close();
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(cutOff);
    },
  };
}
