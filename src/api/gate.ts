// Who may ask the API, and from where.
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { needsToken } from '../config/access.js';
import type { Caller, Role } from '../config/roles.js';
import { isLoopback } from '../config/scalars.js';
import type { Config } from '../config/schema.js';
import { SettingError } from '../config/setting-error.js';
import { allTokens } from '../net/admin-token.js';
import { createHostCheck } from '../net/host-check.js';
import { createAuthorizer, passOf } from '../net/tokens.js';
import { Refusal } from '../otlp/refusal.js';
import { type Route, route } from './route.js';
import { SHAPES } from './shapes.js';

const COOKIE_SECONDS = 12 * 3600;

export interface Gate {
  /** Throws a `Refusal` for a request that another site's page had a browser send. */
  checkSite(request: FastifyRequest): void;
  authorize(request: FastifyRequest, role: Role): Caller;
  /** The Set-Cookie header that signs a browser in with this token, or without one, out. */
  cookieFor(request: FastifyRequest, token?: string): string;
}

/** A browser shares cookies between the ports of a host, and so between its collectors. */
const cookieName = ({ port }: FastifyRequest): string => `agentcol_${port ?? ''}`;

export function createGate({ ui, access, storage }: Config): Gate {
  const tokens = allTokens(access, storage.directory);
  if (!isLoopback(ui.endpoint.host) && !needsToken(tokens, 'readers')) {
    throw new SettingError('access.tokens', 'the page is being served beyond loopback, so it must keep a token');
  }
  const authorize = createAuthorizer(tokens, 'readers');
  const publicUrl = ui.public_url === undefined ? undefined : new URL(ui.public_url);
  const checksHost = isLoopback(ui.endpoint.host) || access.allowed_hosts.length > 0;
  const checkHost = createHostCheck(ui.endpoint.host, [
    ...access.allowed_hosts,
    ...(checksHost && publicUrl ? [publicUrl.hostname] : []),
  ]);

  return {
    checkSite({ headers: { host, origin, 'sec-fetch-site': site }, routeOptions }) {
      checkHost(host);
      const isOwn = origin === undefined || origin === publicUrl?.origin || origin.replace(/^https?:\/\//, '') === host;
      // An image or a script is fetched without an Origin. Links from elsewhere lead to the page, never to the API.
      const isEmbedded = routeOptions.url?.startsWith('/api/') && (site === 'cross-site' || site === 'same-site');
      if (!isOwn || isEmbedded) throw new Refusal('forbidden', 'other web pages may not ask this collector');
    },
    authorize(request, role) {
      const prefix = `${cookieName(request)}=`;
      const cookie = request.headers.cookie?.split(/; */).find((each) => each.startsWith(prefix));
      return authorize(request.headers, role, cookie?.slice(prefix.length));
    },
    cookieFor(request, token) {
      if (token !== undefined) authorize({ 'x-api-key': token }, 'view');
      const value = token === undefined ? '; Max-Age=0' : `${passOf(token)}; Max-Age=${COOKIE_SECONDS}`;
      const isSecure = ui.tls !== undefined || request.headers.origin?.startsWith('https:');
      return `${cookieName(request)}=${value}; Path=/api; HttpOnly; SameSite=Strict${isSecure ? '; Secure' : ''}`;
    },
  };
}

/** EventSource cannot send a header, so the page trades its token for a cookie. */
export function loginRoutes(gate: () => Gate): Route[] {
  const post = { method: 'POST', role: 'anyone', answer: SHAPES.ok } as const;
  return [
    route({
      ...post,
      path: '/api/login',
      summary: 'Trade a token for a cookie, for the page.',
      body: z.strictObject({ token: z.string().trim() }),
      handle: ({ body, request, reply }) =>
        reply.header('set-cookie', gate().cookieFor(request, body.token)).send({ ok: true }),
    }),
    route({
      ...post,
      path: '/api/logout',
      summary: 'Clear that cookie.',
      handle: ({ request, reply }) => reply.header('set-cookie', gate().cookieFor(request)).send({ ok: true }),
    }),
  ];
}
