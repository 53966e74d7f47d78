// Single sign-on: a proxy in front of the page has identified the user, and says so in headers.
import { BlockList, isIPv6 } from 'node:net';
import type { FastifyRequest } from 'fastify';
import { EVERY_USER, type ProxySettings } from '../config/access.js';
import { type Caller, callerOf } from '../config/roles.js';
import { Refusal } from '../otlp/refusal.js';

const familyOf = (address: string) => (isIPv6(address) ? 'ipv6' : 'ipv4');

/** Node reads a header as Latin-1, and proxies write UTF-8. */
const textOf = (header: string | string[] | undefined): string =>
  Buffer.from(String(header ?? ''), 'latin1').toString();

/** A list is searched and not split, since proxies do not escape the commas in a name such as `CN=Sales,OU=Groups`. */
const delimited = (list: string): string => `,${list.split(',').map((part) => part.trim())},`;

/** Gives the user whom the proxy names, if it names one. Throws a `Refusal` if anyone else names one. */
export function createProxyIdentity(
  settings: ProxySettings | undefined,
): (request: FastifyRequest) => Caller | undefined {
  if (!settings) return () => undefined;
  const trusted = new BlockList();
  for (const { address, prefix } of settings.addresses) trusted.addSubnet(address, prefix, familyOf(address));

  return ({ headers, socket: { remoteAddress = '' } }) => {
    const name = textOf(headers[settings.user_header]);
    if (name === '') return undefined;
    if (!trusted.check(remoteAddress, familyOf(remoteAddress)))
      throw new Refusal('forbidden', `${remoteAddress} may not name a user, since it is not in access.proxy.addresses`);
    const own = delimited(`${EVERY_USER},${textOf(headers[settings.groups_header])}`);
    const grants = Object.entries(settings.groups).flatMap(([group, grant]) =>
      own.includes(delimited(group)) ? grant : [],
    );
    return { ...callerOf(name, grants), via_proxy: true };
  };
}
