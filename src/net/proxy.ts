// Which proxy the environment names for a URL. The HTTP and gRPC libraries each read it in a way of their own.
import { BlockList, isIP } from 'node:net';

const LOOPBACK = /^(?:localhost|127\.[\d.]+|::1)$/;
const ADDRESS_RANGE = /^([^/]+)(?:\/(\d{1,3}))?$/;
const HOST_AND_PORT = /^(\[.*\]|[^:]*):(\d+)$/;
const MAX_PREFIX = { ipv4: 32, ipv6: 128 } as const;

const variable = (name: string): string | undefined =>
  process.env[name.toLowerCase()]?.trim() || process.env[name]?.trim() || undefined;
const bare = (host: string): string => host.replace(/[[\]]|\.$/g, '');
const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

function isInRange(host: string, range: string): boolean {
  const [, address = '', prefix] = ADDRESS_RANGE.exec(range) ?? [];
  const family = familyOf(address);
  const bits = Number(prefix ?? MAX_PREFIX[family]);
  if (!isIP(address) || bits > MAX_PREFIX[family]) return false;
  const list = new BlockList();
  list.addSubnet(address, bits, family);
  return list.check(host, familyOf(host));
}

/** An entry of NO_PROXY is `*`, a domain with all below it, an address or a range, and may end in a port. */
function isExempt(host: string, port: string, entry: string): boolean {
  const [, name = entry, onlyPort = port] = HOST_AND_PORT.exec(entry) ?? [];
  if (onlyPort !== port) return false;
  if (name === '*') return true;
  return isIP(host) ? isInRange(host, bare(name)) : `.${host}`.endsWith(`.${bare(name).replace(/^\*?\./, '')}`);
}

/** Undefined for a direct connection. As in the OpenTelemetry Collector, this machine is always reached directly. */
export function proxyFor(url: URL): URL | undefined {
  const isSecure = url.protocol === 'https:';
  const name = isSecure && variable('HTTPS_PROXY') ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = variable(name);
  const host = bare(url.hostname);
  if (proxy === undefined || LOOPBACK.test(host)) return undefined;
  const port = url.port || (isSecure ? '443' : '80');
  const exemptions =
    variable('NO_PROXY')
      ?.toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  if (exemptions.some((entry) => isExempt(host, port, entry))) return undefined;
  const withScheme = proxy.includes('://') ? proxy : `http://${proxy}`;
  // The value may hold a password.
  if (!URL.canParse(withScheme)) throw new Error(`${name} is not a URL such as http://proxy.example.com:3128`);
  return new URL(withScheme);
}
