import { createServer, type Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { createServer as createTlsServer } from 'node:tls';
import {
  Metadata,
  Server,
  ServerCredentials,
  ServerInterceptingCall,
  type ServerInterceptingCallInterface,
  type ServerUnaryCall,
  type StatusObject,
  type sendUnaryData,
} from '@grpc/grpc-js';
import { listen, urlOf } from '../access/listen.js';
import { serverTlsOptions } from '../access/tls.js';
import type { GrpcSettings } from '../config/receivers.js';
import { SIGNALS, type Signal } from '../otlp/batch.js';
import { PROTOCOL, STATUS_DETAILS_KEY } from '../otlp/schema.js';
import { PROTOBUF } from './answers.js';
import type { Door, Listener } from './door.js';
import { type Compression, compressionOf, inflate } from './inflate.js';
import { Claim } from './room.js';
import { type Failure, failure, failureOf, TOO_SLOW } from './statuses.js';

const MIB = 2 ** 20;
/** A byte that says whether the message is compressed, and four for its length. */
const PREFIX_BYTES = 5;
const MAX_STREAMS_PER_CONNECTION = 256;
const MAX_CONNECTIONS = 10_000;
const IDLE_CONNECTION_MS = 600_000;

/**
 * grpc-js shows a message only once it is whole and decompressed, so nothing bounds many large ones together. These
 * two fields of its call let us count the bytes as they arrive, and decompress within the same bound as over HTTP.
 */
interface CallInternals {
  readonly stream: Readable;
  incomingEncoding: string;
}

/** What the handler gets in place of the message. It releases the claim. */
interface Arrival {
  readonly message: Buffer;
  readonly compression: Compression;
  readonly claim: Claim;
}

function statusOf(failed: Failure): StatusObject {
  const metadata = new Metadata();
  metadata.set(STATUS_DETAILS_KEY, PROTOBUF.failed(failed));
  return { code: failed.grpc, details: failed.message, metadata };
}

/** Checks the token before the message is read, and its size and pace while it is. */
function admit(call: ServerInterceptingCallInterface, signal: Signal, settings: GrpcSettings, door: Door) {
  const internals = call as unknown as CallInternals;
  const claim = new Claim(door.room, settings.max_recv_msg_size_mib * MIB);
  let timer: NodeJS.Timeout | undefined;
  let reading = true;
  let compression: Compression = 'identity';
  let prefix = Buffer.alloc(0);
  let receivedBytes = -PREFIX_BYTES;
  let message: Buffer | undefined;

  function stopReading(): void {
    reading = false;
    clearTimeout(timer);
    internals.stream.off('data', onFrame);
  }

  function refuse(failed: Failure): void {
    if (!reading) return;
    stopReading();
    claim.release();
    door.reports.refused('grpc', signal, failed);
    call.sendStatus(statusOf(failed));
  }

  function onFrame(frame: Buffer): void {
    try {
      if (prefix.length < PREFIX_BYTES) {
        prefix = Buffer.concat([prefix, frame.subarray(0, PREFIX_BYTES)]);
        if (prefix.length >= PREFIX_BYTES) claim.checkSize(prefix.readUInt32BE(1));
      }
      receivedBytes += frame.length;
      claim.hold(Math.max(receivedBytes, 0));
    } catch (error) {
      refuse(failureOf(error));
    }
  }

  return new ServerInterceptingCall(call, {
    start: (begin) =>
      begin({
        async onReceiveMetadata(metadata, next) {
          try {
            const header = (name: string): string | undefined => metadata.get(name)[0]?.toString();
            door.authorize({ authorization: header('authorization'), 'x-api-key': header('x-api-key') }, 'ingest');
            compression = compressionOf(internals.incomingEncoding);
            internals.incomingEncoding = 'identity';
            await claim.enter();
            if (!reading) return;
            timer = setTimeout(refuse, settings.read_timeout, TOO_SLOW);
            internals.stream.prependListener('data', onFrame);
            next(metadata);
          } catch (error) {
            refuse(failureOf(error));
          }
        },
        onReceiveMessage(received: Buffer, next) {
          if (message !== undefined) return refuse(failure('malformed', 'an export is one message'));
          message = received;
          next({ message, compression: prefix[0] === 0 ? 'identity' : compression, claim } satisfies Arrival);
        },
        onReceiveHalfClose(next) {
          if (message === undefined) refuse(failure('malformed', 'the message is missing or cut off'));
          if (!reading) return;
          stopReading();
          next();
        },
        onCancel: () => refuse(TOO_SLOW),
      }),
  });
}

function exportHandler(signal: Signal, { ingest, reports }: Door) {
  return async ({ request }: ServerUnaryCall<Arrival, Buffer>, answer: sendUnaryData<Buffer>): Promise<void> => {
    try {
      const bytes = inflate(request.message, request.compression, request.claim);
      const size = bytes.length;
      const receipt = await ingest({ stage: 'raw', signal, bytes });
      reports.accepted('grpc', signal, size);
      answer(null, PROTOBUF.accepted(signal, receipt));
    } catch (error) {
      const failed = failureOf(error);
      reports.refused('grpc', signal, failed, error);
      answer(statusOf(failed));
    } finally {
      request.claim.release();
    }
  };
}

const signalAt = new Map<string, Signal>(SIGNALS.map((signal) => [PROTOCOL[signal].grpcPath, signal]));
const unchanged = <Value>(value: Value): Value => value;

export async function startGrpc(settings: GrpcSettings, door: Door): Promise<Listener> {
  const grpc = new Server({
    'grpc.enable_channelz': 0,
    'grpc.max_receive_message_length': settings.max_recv_msg_size_mib * MIB,
    'grpc.max_concurrent_streams': MAX_STREAMS_PER_CONNECTION,
    'grpc.max_connection_idle_ms': IDLE_CONNECTION_MS,
    interceptors: [({ path }, call) => admit(call, signalAt.get(path) as Signal, settings, door)],
  });
  for (const [path, signal] of signalAt) {
    // What passes through here as a Buffer, `admit` turns into an Arrival.
    grpc.register<Arrival, Buffer>(path, exportHandler(signal, door), unchanged, unchanged as () => never, 'unary');
  }

  // The port and TLS are our own, so that they are set up and fail in the same way as the other servers'.
  const injector = grpc.createConnectionInjector(ServerCredentials.createInsecure());
  const sockets = new Set<Socket>();
  const inject = (socket: Socket): void => injector.injectConnection(socket);
  const server = settings.tls
    ? createTlsServer(
        { ...serverTlsOptions(settings.tls), ALPNProtocols: ['h2'], handshakeTimeout: settings.read_timeout },
        inject,
      )
    : createServer(inject);
  server.maxConnections = MAX_CONNECTIONS;
  server.on('tlsClientError', (_: Error, socket: Socket) => socket.destroy());
  server.on('connection', (socket: Socket) => sockets.add(socket.once('close', () => sockets.delete(socket))));
  const address = await listen(server, settings.endpoint, 'receivers.otlp.protocols.grpc.endpoint');

  return {
    url: urlOf(address, settings.tls !== undefined),
    async close(graceMs) {
      const cutOff = setTimeout(() => {
        grpc.forceShutdown();
        for (const socket of sockets) socket.destroy();
      }, graceMs);
      grpc.tryShutdown(() => {});
      await new Promise((resolve) => server.close(resolve));
      clearTimeout(cutOff);
    },
  };
}
