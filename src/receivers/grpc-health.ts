// grpc.health.v1, which Kubernetes, load balancers and gRPC's own clients ask. Like /readyz, it needs no token.
import type { ServerHttp2Stream } from 'node:http2';
import { failure, failureOf } from '../net/statuses.js';
import { SIGNALS } from '../otlp/batch.js';
import { PROTOCOL } from '../otlp/schema.js';
import { DELIMITED, Fields, tagOf, VARINT } from '../otlp/wire.js';
import { Body } from './body.js';
import { framed, readMessage, sendFailure, sendMessage, startAnswer } from './grpc-messages.js';
import { Claim, InFlightLimit } from './in-flight.js';

export const HEALTH_PATHS = { check: '/grpc.health.v1.Health/Check', watch: '/grpc.health.v1.Health/Watch' } as const;
const SERVICE_TAG = tagOf(1, DELIMITED);
const STATUS_TAG = tagOf(1, VARINT);
const STATUS = { serving: 1, notServing: 2, serviceUnknown: 3 } as const;
/** The empty name stands for the whole server. */
const SERVICES = ['', ...SIGNALS.map((signal) => PROTOCOL[signal].grpcPath.split('/')[1])];
const MAX_REQUEST_BYTES = 1024;
const WATCH_INTERVAL_MS = 500;

export function createHealth(isReady: () => boolean, readTimeoutMs: number) {
  /** The function that ends each watch. */
  const watches = new Set<() => void>();

  function statusOf(service: string): number {
    if (!SERVICES.includes(service)) return STATUS.serviceUnknown;
    return isReady() ? STATUS.serving : STATUS.notServing;
  }

  function watch(stream: ServerHttp2Stream, service: string): void {
    let told: number | undefined;
    function tell(status = statusOf(service)): void {
      if (status !== told && stream.writable) stream.write(framed(Buffer.of(STATUS_TAG, status)));
      told = status;
    }
    function end(): void {
      tell(STATUS.notServing);
      stream.end();
    }
    if (!startAnswer(stream)) return;
    const timer = setInterval(tell, WATCH_INTERVAL_MS).unref();
    watches.add(end);
    stream.on('close', () => {
      clearInterval(timer);
      watches.delete(end);
    });
    tell();
  }

  return {
    async answer(stream: ServerHttp2Stream, path: string, encoding: string | undefined): Promise<void> {
      // A limit of its own, so that a probe never waits behind exports.
      const body = new Body(new Claim(new InFlightLimit(MAX_REQUEST_BYTES), MAX_REQUEST_BYTES));
      try {
        const request = await readMessage(stream, encoding, body, readTimeoutMs);
        let service = '';
        for (const field = new Fields(request); field.next(); ) if (field.tag === SERVICE_TAG) service = field.text();
        if (path === HEALTH_PATHS.watch) return watch(stream, service);
        const status = statusOf(service);
        if (status === STATUS.serviceUnknown) sendFailure(stream, failure('not_found', 'no such service'));
        else sendMessage(stream, Buffer.of(STATUS_TAG, status));
      } catch (error) {
        sendFailure(stream, failureOf(error));
      } finally {
        body.release();
      }
    },
    endWatches(): void {
      for (const end of watches) end();
    },
  };
}
