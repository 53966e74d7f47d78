// What outgoing HTTP and gRPC requests share. It is apart from http-client.ts so that gRPC does not load undici.

export const USER_AGENT = 'agentcol';

/** Configured headers in lower case, without those whose environment variable is unset. */
export const headerEntries = (headers: Record<string, string | undefined>): [string, string][] =>
  Object.entries(headers).flatMap(([name, value]) => (value ? [[name.toLowerCase(), value]] : []));
