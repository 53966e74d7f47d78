// Keeps web pages away from a local collector. A page can make its browser send anywhere, which the Origin header
// gives away, and can point its own name at 127.0.0.1 to read the answers, which the Host header gives away.
import { isIP } from 'node:net';
import { hostname } from 'node:os';
import { isLoopback } from '../config/scalars.js';
import { Refusal } from '../otlp/refusal.js';

/** The names under which containers reach their host. */
const CONTAINER_HOSTS = ['host.docker.internal', 'host.containers.internal'];
/** The names of containers and of Kubernetes services, which no public name server answers for. */
const PRIVATE_NAME = /^[^.]+$|\.(?:svc|cluster\.local|internal)$/;
const PORT = /:\d*$/;

/** Throws a `Refusal` for a Host header that a stranger's name server could have pointed here. */
export type CheckHost = (header: string | undefined) => void;

/** Beyond loopback a server goes by names that it cannot know, unless it is told them. */
export function createHostCheck(listeningOn: string, allowedHosts: readonly string[]): CheckHost {
  const isExposed = !isLoopback(listeningOn);
  if (isExposed && allowedHosts.length === 0) return () => {};
  const names = new Set(
    [...allowedHosts, ...CONTAINER_HOSTS, hostname().toLowerCase()].map((name) => name.replace(PORT, '')),
  );
  let lastAccepted: string | undefined;
  return (header) => {
    if (header === undefined || header === lastAccepted) return;
    const name = header
      .toLowerCase()
      .replace(PORT, '')
      .replace(/^\[|[\].]$/g, '');
    if (!isIP(name) && !isLoopback(name) && !names.has(name) && !(isExposed && PRIVATE_NAME.test(name))) {
      throw new Refusal('forbidden', 'this host name is not allowed: use localhost, or add it to access.allowed_hosts');
    }
    lastAccepted = header;
  };
}

/** In a pattern, one `*` stands for any text. */
export function matchesOrigin(patterns: readonly string[], origin: string): boolean {
  return patterns.some((pattern) => {
    const [before = '', after] = pattern.toLowerCase().replace(/\/$/, '').split('*');
    return after === undefined
      ? origin === before
      : origin.startsWith(before) && origin.slice(before.length).endsWith(after);
  });
}
