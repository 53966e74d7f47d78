// What the Kafka exporter and receiver share.
import { isIP } from 'node:net';
import type { BaseOptions } from '@platformatic/kafka';
import type { KafkaClientSettings } from '../config/kafka.js';
import { formatEndpoint } from '../config/scalars.js';
import { clientTlsOptions } from '../net/tls.js';
import { pause } from '../queue/pause.js';

const FAREWELL_MS = 2000;

export function clientOptions(settings: KafkaClientSettings): BaseOptions {
  const { tls, auth } = settings;
  // Managed clusters route by the name in the handshake, which an address may not stand in.
  const byName = settings.brokers.every(({ host }) => isIP(host) === 0);
  return {
    clientId: settings.client_id,
    bootstrapBrokers: settings.brokers.map(({ host, port }) => ({ host, port })),
    autocreateTopics: settings.allow_auto_topic_creation,
    // Both callers retry for ever, and report while they do.
    retries: 2,
    retryDelay: 200,
    ...(tls && !tls.insecure && { tls: clientTlsOptions(tls), tlsServerName: tls.server_name_override ?? byName }),
    ...(auth?.sasl && { sasl: auth.sasl }),
  };
}

export const clusterAddress = ({ brokers }: KafkaClientSettings): string =>
  `Kafka at ${brokers.map(formatEndpoint).join(', ')}`;

interface NestedError {
  readonly apiId?: string;
  readonly code?: unknown;
  readonly errors?: unknown[];
  readonly cause?: unknown;
}

/** The innermost reasons of one of the client's nested errors, such as ECONNREFUSED or MESSAGE_TOO_LARGE. */
export function reasonsOf(error: unknown): string[] {
  if (!(error instanceof Error)) return [];
  const { apiId, code, errors = [], cause } = error as NestedError;
  const inner = [...errors, cause].flatMap(reasonsOf);
  return inner.length > 0 ? [...new Set(inner)] : [String(apiId ?? code ?? error.name)];
}

/** Waits for `work`, but not for long: brokers that are gone must not hold up a shutdown. */
export async function briefly(work: Promise<unknown>): Promise<void> {
  const ended = new AbortController();
  await Promise.race([work.catch(() => {}), pause(FAREWELL_MS, ended.signal)]);
  ended.abort();
}
