// One client connection, over which requests go one at a time.
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { constants, gzip } from 'node:zlib';
import { credentials, Client as GrpcClient, status } from '@grpc/grpc-js';
import { Client as HttpClient } from 'undici';
import { PROTOCOL } from '../../src/otlp/schema.js';
import type { Traffic } from '../traffic.js';
import type { Cell } from './cells.js';
import type { ReceiverAddresses } from './subject.js';

const RETRY_AFTER_MS = 50;
const GIVE_UP_MS = 30_000;
const RETRYABLE_STATUSES = [429, 503];

type Route = Pick<Cell, 'transport' | 'gzip' | 'signal'>;

export interface Sender {
  /** Resolves to the milliseconds that the acknowledgement took, retries included. */
  send(body: Buffer): Promise<number>;
  close(): void;
}

interface Connection {
  /** False if the collector asks for the request again later. */
  offer(body: Buffer): Promise<boolean>;
  close(): void;
}

function httpConnection(address: string, route: Route, traffic: Traffic): Connection {
  const client = new HttpClient(`http://${address}`);
  const headers = { 'content-type': traffic.contentType, ...(route.gzip && { 'content-encoding': 'gzip' }) };
  return {
    async offer(body) {
      const response = await client.request({ method: 'POST', path: traffic.httpPath, headers, body });
      const answer = await response.body.text();
      if (RETRYABLE_STATUSES.includes(response.statusCode)) return false;
      if (response.statusCode !== 200) throw new Error(`HTTP ${response.statusCode}: ${answer}`);
      return true;
    },
    close: () => void client.destroy(),
  };
}

function grpcConnection(address: string, route: Route): Connection {
  // Without a pool of its own, every client would share one connection.
  const options = { 'grpc.use_local_subchannel_pool': 1, 'grpc.enable_http_proxy': 0, 'grpc.enable_retries': 0 };
  const client = new GrpcClient(address, credentials.createInsecure(), options);
  const asIs = (bytes: Buffer) => bytes;
  return {
    offer: (body) =>
      new Promise((resolve, reject) => {
        client.makeUnaryRequest(PROTOCOL[route.signal ?? 'traces'].grpcPath, asIs, asIs, body, (error) => {
          if (error && error.code !== status.UNAVAILABLE) reject(error);
          else resolve(!error);
        });
      }),
    close: () => client.close(),
  };
}

export function connect(addresses: ReceiverAddresses, route: Route, traffic: Traffic): Sender {
  const connection =
    route.transport === 'grpc' ? grpcConnection(addresses.grpc, route) : httpConnection(addresses.http, route, traffic);
  return {
    async send(plain) {
      const body = route.gzip ? await promisify(gzip)(plain, { level: constants.Z_BEST_SPEED }) : plain;
      const startedAt = performance.now();
      while (!(await connection.offer(body))) {
        if (performance.now() - startedAt > GIVE_UP_MS) throw new Error('the collector keeps refusing a request');
        await sleep(RETRY_AFTER_MS);
      }
      return performance.now() - startedAt;
    },
    close: connection.close,
  };
}
