// What every outgoing HTTP request needs.
import { unescape as percentDecode } from 'node:querystring';
import { Agent, type Dispatcher, ProxyAgent } from 'undici';
import type { ClientTls } from '../config/scalars.js';
import { headerEntries, USER_AGENT } from './outgoing.js';
import { proxyFor } from './proxy.js';
import { clientTlsOptions } from './tls.js';

/** It has no timeouts: the caller's signal covers the whole exchange. */
export function createDispatcher(url: URL, tls: ClientTls | undefined): Dispatcher {
  const connect = tls && clientTlsOptions(tls);
  const options = { headersTimeout: 0, bodyTimeout: 0 };
  const proxy = proxyFor(url);
  if (proxy === undefined) return new Agent({ ...options, connect });
  // Only TLS is tunnelled: proxies such as Squid deny CONNECT to other ports.
  return new ProxyAgent({ ...options, uri: proxy.href, requestTls: connect, proxyTunnel: false });
}

/** A POST to `url`, whose user and password become a header. */
export function postTo(url: URL, configured: Record<string, string | undefined>) {
  const login = (url.username || url.password) && percentDecode(`${url.username}:${url.password}`);
  const headers: Record<string, string> = {
    'user-agent': USER_AGENT,
    ...(login && { authorization: `Basic ${Buffer.from(login).toString('base64')}` }),
    ...Object.fromEntries(headerEntries(configured)),
  };
  return { origin: url.origin, path: url.pathname + url.search, method: 'POST', headers };
}

/** Retry-After holds seconds or a date. */
export function retryAfterMs({ headers }: Dispatcher.ResponseData): number | undefined {
  const text = String(headers['retry-after']);
  const ms = /^\d+(?:\.\d+)?$/.test(text) ? Number(text) * 1000 : Date.parse(text) - Date.now();
  return ms > 0 ? ms : undefined;
}
