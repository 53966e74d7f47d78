// The values that every section shares. Give one a default in the user's words: `duration.prefault('30s')`.
import { isIPv6 } from 'node:net';
import { z } from 'zod';

const MS_PER_UNIT = {
  ns: 1e-6,
  us: 1e-3,
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
  w: 604_800_000,
} as const;
const DURATION_PART = /(\d+(?:\.\d+)?) ?(ns|us|ms|s|m|h|d|w) ?/gy;

/** Milliseconds in a text such as `250ms`, `1h30m` or `90d`. Undefined when it is no duration. */
export function parseDuration(text: string): number | undefined {
  if (text === '0') return 0;
  const parts = [...text.toLowerCase().matchAll(DURATION_PART)];
  if (text === '' || parts.reduce((length, [part]) => length + part.length, 0) !== text.length) return undefined;
  return parts.reduce((sum, [, count, unit]) => sum + Number(count) * MS_PER_UNIT[unit as keyof typeof MS_PER_UNIT], 0);
}

const BYTE_SIZE = /^(\d+(?:\.\d+)?) ?(?:([kmgt])(i?)b|b?)$/;

function parseByteSize(text: string): number | undefined {
  const match = BYTE_SIZE.exec(text.toLowerCase());
  if (!match) return undefined;
  const [, count, prefix, binary] = match;
  return Math.floor(Number(count) * (binary ? 1024 : 1000) ** (prefix ? 'kmgt'.indexOf(prefix) + 1 : 0));
}

/** An address to listen on. */
export interface Endpoint {
  readonly host: string;
  /** 0 asks for any free port. */
  readonly port: number;
}

const HOST_AND_PORT = /^(?:\[([^\]]+)\]|([\w.-]*)):(\d{1,5})$/;
const MAX_PORT = 65_535;

function parseEndpoint(text: string): Endpoint | undefined {
  const [, bracketed, plain, port] = HOST_AND_PORT.exec(text) ?? [];
  if (port === undefined || Number(port) > MAX_PORT || (bracketed && !isIPv6(bracketed))) return undefined;
  return { host: bracketed ?? (plain?.toLowerCase() || '0.0.0.0'), port: Number(port) };
}

export const formatEndpoint = ({ host, port }: Endpoint): string => `${isIPv6(host) ? `[${host}]` : host}:${port}`;

const LOOPBACK = /^(?:(?:.+\.)?localhost|(?:::ffff:)?127(?:\.\d+){3}|::1)$/;

export const isLoopback = (host: string): boolean => LOOPBACK.test(host);

/** Text, or a bare number, that `parse` understands. `kind` names the type in the generated reference. */
function scalar<Value>(kind: string, remedy: string, parse: (text: string) => Value | undefined) {
  return z
    .union([z.string(), z.number()], { error: remedy })
    .meta({ title: kind })
    .transform((input, context) => {
      const value = parse(String(input).trim());
      if (value !== undefined) return value;
      context.addIssue(remedy);
      return z.NEVER;
    });
}

/** Gives milliseconds. */
export const duration = scalar(
  'duration',
  'write a duration with its unit, such as 30s, 5m, 24h or 90d',
  parseDuration,
);
export const positiveDuration = duration.refine((ms) => ms > 0, 'write a duration above zero, such as 30s');

/** Gives bytes. */
export const byteSize = scalar('size', 'write a size such as 4194304, 512KiB, 64MiB or 10GB', parseByteSize);
export const positiveByteSize = byteSize.refine((bytes) => bytes > 0, 'write a size above zero, such as 64MiB');

export const endpoint = scalar('host:port', 'write host:port without a scheme, such as 127.0.0.1:4318', parseEndpoint);

export const httpUrl = z.url({ protocol: /^https?$/, error: 'write a URL that starts with http:// or https://' });

const minVersion = z
  .preprocess(String, z.enum(['1.2', '1.3']))
  .prefault('1.2')
  .describe('The oldest TLS version allowed.');

/** src/net/tls.ts turns these two into Node's options. */
export const serverTls = z
  .strictObject({
    cert_file: z.string().describe("The server's certificate chain (PEM)."),
    key_file: z.string().describe('Its private key (PEM).'),
    client_ca_file: z.string().optional().describe('Turns on mutual TLS: clients need a certificate from this CA.'),
    min_version: minVersion,
  })
  .describe('Serve over TLS.');
export type ServerTls = z.output<typeof serverTls>;

export const clientTls = z
  .strictObject({
    insecure: z.boolean().default(false).describe('Use no TLS for a gRPC endpoint that has no scheme.'),
    insecure_skip_verify: z.boolean().default(false).describe("Do not check the server's certificate."),
    ca_file: z.string().optional().describe("The CA to trust (PEM), in place of the system's."),
    cert_file: z.string().optional().describe('A client certificate (PEM), for mutual TLS.'),
    key_file: z.string().optional().describe('Its private key (PEM).'),
    server_name_override: z.string().optional().describe("The name to expect in the server's certificate."),
    min_version: minVersion,
  })
  .refine((tls) => (tls.cert_file === undefined) === (tls.key_file === undefined), 'give both cert_file and key_file')
  .describe('How to connect over TLS.');
export type ClientTls = z.output<typeof clientTls>;
