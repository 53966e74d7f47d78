// The collector's receivers on one free port of this machine, for a command under test.
import { mkdtemp, rm } from 'node:fs/promises';
import { connect, createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { createPricer } from '../../actions/price.js';
import { roundUsd } from '../../actions/summarise.js';
import { priceEvents } from '../../budgets/event-costs.js';
import { type Config, configSchema } from '../../config/schema.js';
import { listen, urlOf } from '../../net/listen.js';
import type { Observability } from '../../observability.js';
import type { Ingest } from '../../otlp/batch.js';
import { fromJson } from '../../otlp/json.js';
import { type Receivers, startReceivers } from '../../receivers/receivers.js';

const HOST = '127.0.0.1';
const ANY_PORT = { endpoint: `${HOST}:0` };
/** How HTTP/2's connection preface begins, and no HTTP/1 request that a sender makes. */
const HTTP2_START = 'PR';
/** These would send telemetry elsewhere, or only some of it. */
const OVERRIDDEN = /^OTEL_(?:EXPORTER_OTLP_\w+_ENDPOINT|SDK_DISABLED|TRACES_SAMPLER_ARG)$/;

export interface PrivateReceiver {
  /** This process's variables, changed so that an SDK sends all its traces here. */
  readonly environment: NodeJS.ProcessEnv;
  close(): Promise<void>;
}

/** A program's code may choose gRPC or HTTP, and it reads one variable for both, so one port must serve both. */
async function sharePort({ http, grpc }: Receivers['addresses']): Promise<{ url: string; close(): void }> {
  const sockets = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
    sockets.add(socket);
    socket.on('error', () => {}).on('close', () => sockets.delete(socket));
    socket.once('data', (first: Buffer) => {
      const { port } = new URL(
        (first.toString('latin1', 0, HTTP2_START.length) === HTTP2_START ? grpc : http) as string,
      );
      socket.pause().unshift(first);
      pipeline(socket, connect({ host: HOST, port: Number(port), noDelay: true }), socket, () => {});
    });
  });
  const address = await listen(server, { host: HOST, port: 0 }, 'the private receiver');
  return {
    url: urlOf(address, false),
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

/** It asks for no token and pauses nobody, whatever the configuration says. */
export async function startPrivateReceiver(
  config: Config,
  ingest: Ingest,
  observability: Observability,
): Promise<PrivateReceiver> {
  const directory = await mkdtemp(join(tmpdir(), 'agentcol-check-'));
  const settings = configSchema.parse({
    receivers: { otlp: { protocols: { http: ANY_PORT, grpc: ANY_PORT } } },
    storage: { directory },
    labels: config.labels,
  });
  const price = createPricer(config.prices, config.price_table);
  let spent = 0;
  const receivers = await startReceivers(settings, {
    ...observability,
    ingest: ({ isJson, ...raw }) => ingest(isJson ? { ...raw, bytes: fromJson(raw.signal, raw.bytes) } : raw),
    isReady: () => true,
    budgetState: async () => ({ paused: false, pauses: [] }),
    async answerEvents(events) {
      const { own, cost } = priceEvents(events, price, Date.now());
      spent = roundUsd(spent + cost);
      return { ...own, paused: false, total_cost_24h: spent };
    },
  });
  const { url, close } = await sharePort(receivers.addresses);
  return {
    environment: {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !OVERRIDDEN.test(name))),
      OTEL_EXPORTER_OTLP_ENDPOINT: url,
      OTEL_TRACES_SAMPLER: 'always_on',
      AGENTCOL_HTTP_ENDPOINT: url,
    },
    async close() {
      await receivers.close();
      close();
      await rm(directory, { recursive: true, force: true });
    },
  };
}
