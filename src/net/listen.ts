import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { type Endpoint, formatEndpoint } from '../config/scalars.js';
import { SettingError } from '../config/setting-error.js';

const REMEDIES: Record<string, string> = {
  EADDRINUSE: 'the port is taken; stop the program that holds it, or choose another port',
  EACCES: 'this user may not open the port; choose one above 1023',
  EADDRNOTAVAIL: 'the address is not one of this machine; use 127.0.0.1, or 0.0.0.0 for all',
  ENOTFOUND: 'the host name is unknown; use 127.0.0.1, or 0.0.0.0 for all',
};

/** Resolves to the address really taken. `key` is the setting to blame when that fails. */
export async function listen(server: Server, endpoint: Endpoint, key: string): Promise<Endpoint> {
  try {
    await once(server.listen(endpoint), 'listening');
  } catch (cause) {
    const { code = '', message } = cause as NodeJS.ErrnoException;
    throw new SettingError(key, `cannot listen on ${formatEndpoint(endpoint)}: ${REMEDIES[code] ?? message}`, {
      cause,
    });
  }
  // Failing to accept one connection, as when descriptors run out, must not end the process.
  server.on('error', () => {});
  return { host: endpoint.host, port: (server.address() as AddressInfo).port };
}

/** Where a program on this machine reaches a server, also one that listens on all addresses. */
export function urlOf({ host, port }: Endpoint, secure: boolean): string {
  const reachable = host === '0.0.0.0' || host === '::' ? '127.0.0.1' : host;
  return `${secure ? 'https' : 'http'}://${formatEndpoint({ host: reachable, port })}`;
}
