// The backend: counts the records that arrive and looks for texts that should not.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { DELIMITED, Fields, tagOf } from '../../src/otlp/wire.js';
import { RUN_ERROR_TYPE } from '../traffic/runs.js';
import type { Traffic } from '../traffic.js';

/** From a request down to its records. Traces and logs use the same field numbers. */
const PATH_TO_RECORDS = [1, 2, 2].map((field) => tagOf(field, DELIMITED));

function countRecords(message: Fields, depth = 0): number {
  let count = 0;
  while (message.next()) {
    if (message.tag !== PATH_TO_RECORDS[depth]) continue;
    count += depth === PATH_TO_RECORDS.length - 1 ? 1 : countRecords(message.inner(), depth + 1);
  }
  return count;
}

export function countFailedRuns(body: Buffer): number {
  let count = 0;
  for (let at = body.indexOf(RUN_ERROR_TYPE); at >= 0; at = body.indexOf(RUN_ERROR_TYPE, at + 1)) count++;
  return count;
}

export interface Sink {
  url: string;
  records: number;
  failedRuns: number;
  /** The forbidden texts that arrived. */
  leaked: Set<string>;
  sawRequired: boolean;
  close(): void;
}

export async function startSink({ forbidden, required }: Pick<Traffic, 'forbidden' | 'required'>): Promise<Sink> {
  const server = createServer((request, response) => {
    const chunks: Buffer[] = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', () => {
      response.writeHead(200, { 'content-type': 'application/x-protobuf' }).end();
      const body = Buffer.concat(chunks);
      sink.records += countRecords(new Fields(body));
      sink.failedRuns += countFailedRuns(body);
      for (const text of forbidden) if (body.includes(text)) sink.leaked.add(text);
      sink.sawRequired ||= body.includes(required ?? '');
    });
  });
  // A connection closed under a sender would make it send a batch twice.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const sink: Sink = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    records: 0,
    failedRuns: 0,
    leaked: new Set(),
    sawRequired: false,
    close: () => server.close().closeAllConnections(),
  };
  return sink;
}
