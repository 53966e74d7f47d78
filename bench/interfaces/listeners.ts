// The two ways in which news of a span leaves the collector. Each tells when a given text came through.
import { EventEmitter, on, once } from 'node:events';
import { createServer, get } from 'node:http';
import type { AddressInfo } from 'node:net';

const WAIT_MS = 30_000;

export interface Listener {
  /** Resolves to `performance.now()` when the text next arrives. */
  arrivalOf(text: string): Promise<number>;
  close(): void;
}

function listener(chunks: EventEmitter, close: () => void): Listener {
  async function arrivalOf(text: string): Promise<number> {
    let seen = '';
    try {
      for await (const [chunk] of on(chunks, 'data', { signal: AbortSignal.timeout(WAIT_MS) })) {
        seen = seen.slice(-text.length) + chunk;
        if (seen.includes(text)) break;
      }
    } catch (cause) {
      throw new Error(`${text} did not arrive within ${WAIT_MS} ms`, { cause });
    }
    return performance.now();
  }
  return { arrivalOf, close };
}

export async function startWebhook(): Promise<Listener & { url: string }> {
  const chunks = new EventEmitter();
  const server = createServer((request, response) => {
    request.on('data', (chunk) => chunks.emit('data', chunk)).on('end', () => response.end());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { ...listener(chunks, () => server.close().closeAllConnections()), url };
}

export async function openStream(url: string): Promise<Listener> {
  const [response] = await once(get(url), 'response');
  if (response.statusCode !== 200) throw new Error(`${url} answered ${response.statusCode}`);
  return listener(response.resume(), () => response.destroy());
}
