// The client waits for ever for a broker that has stopped answering. Its releases with a timeout need Node 22.

import type { EventEmitter } from 'node:events';
import { type Connection, type CreationEvent, instancesChannel } from '@platformatic/kafka';
import { briefly } from './client.js';

const LOGIN_MS = 10_000;

// A client tells of a connection only once it has logged in.
instancesChannel.subscribe((event) => {
  const { type, instance: connection } = event as CreationEvent<Connection>;
  if (type !== 'connection') return;
  const timer = setTimeout(() => connection.socket?.destroy(), LOGIN_MS).unref();
  connection.once('connect', () => clearTimeout(timer));
  // The client listens for the first error only. A reset during the login gives two, and one unheard ends the process.
  connection.on('error', () => {});
});

export function withDeadlines(client: EventEmitter & { close(): Promise<void> }) {
  const connections = new Set<Connection>();
  let isClosed = false;
  /** The requests that wait on them fail, so that they hold up no later one. */
  function disconnect(): void {
    for (const { socket } of connections) socket.destroy();
  }
  client.on('client:broker:connect', ({ connection }) => {
    connections.add(connection);
    if (isClosed) disconnect();
  });
  client.on('client:broker:disconnect', ({ connection }) => connections.delete(connection));

  return {
    within: <Result>(ms: number, work: Promise<Result>): Promise<Result> =>
      new Promise((resolve, reject) => {
        const timer = setTimeout(() => {
          reject(Object.assign(new Error(`no answer within ${ms} ms`), { code: 'ETIMEDOUT' }));
          disconnect();
        }, ms).unref();
        work.then(resolve, reject).finally(() => clearTimeout(timer));
      }),

    async close(): Promise<void> {
      await briefly(client.close());
      isClosed = true;
      disconnect();
    },
  };
}
