// What outgoing HTTP and gRPC requests share. It is apart from http-client.ts so that gRPC does not load undici.

export const USER_AGENT = 'agentcol';

const LOOPBACK = /^(?:localhost|127\.[\d.]+|\[::1\])$/i;

/** As in the OpenTelemetry Collector, HTTP_PROXY and its kin do not apply to this machine. */
export const mayUseProxy = (url: URL): boolean => !LOOPBACK.test(url.hostname);

/** Configured headers in lower case, without those whose environment variable is unset. */
export const headerEntries = (headers: Record<string, string | undefined>): [string, string][] =>
  Object.entries(headers).flatMap(([name, value]) => (value ? [[name.toLowerCase(), value]] : []));
