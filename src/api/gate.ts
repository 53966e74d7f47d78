// Who may ask the API, and from where.
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Caller, Role } from '../config/roles.js';
import { isLoopback } from '../config/scalars.js';
import type { Config } from '../config/schema.js';
import { allTokens } from '../net/admin-token.js';
import { createHostCheck } from '../net/host-check.js';
import { createAuthorizer } from '../net/tokens.js';
import { Refusal } from '../otlp/refusal.js';
import { createProxyIdentity } from './proxy.js';
import { type Route, route } from './route.js';
import { SHAPES } from './shapes.js';
import { SIGN_IN_MS, type SignIns } from './sign-ins.js';

export interface Gate {
  /** Throws a `Refusal` for a request that another site's page had a browser send. */
  checkSite(request: FastifyRequest): void;
  authorize(request: FastifyRequest, role: Role): Promise<Caller>;
  /** Gives the Set-Cookie header that signs a browser in with this token, or without one, out. */
  signIn(request: FastifyRequest, token?: string): Promise<string>;
  /** Whether anyone may ask. */
  readonly isOpen: boolean;
}

/** A browser shares cookies between the ports of a host, and so between its collectors. */
const cookieName = ({ port }: FastifyRequest): string => `agentcol_${port ?? ''}`;

function secretIn(request: FastifyRequest): string | undefined {
  const prefix = `${cookieName(request)}=`;
  return request.headers.cookie
    ?.split(/; */)
    .find((each) => each.startsWith(prefix))
    ?.slice(prefix.length);
}

export function createGate({ ui, access, storage }: Config, signIns: SignIns, wasOpen = true): Gate {
  const tokens = allTokens(access, storage.directory);
  const { isOpen, authorize, byDigest } = createAuthorizer(tokens, 'readers', wasOpen && !access.proxy);
  const proxyUserOf = createProxyIdentity(access.proxy);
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
    isOpen,
    async authorize(request, role) {
      const secret = secretIn(request);
      const signedIn = async () => (secret && !isOpen ? byDigest((await signIns.find(secret)) ?? '') : undefined);
      return authorize(request.headers, role, proxyUserOf(request) ?? (await signedIn()));
    },
    async signIn(request, token) {
      if (token !== undefined) authorize({ 'x-api-key': token }, 'view');
      const earlier = secretIn(request);
      if (earlier) await signIns.end(earlier);
      const value =
        token === undefined || isOpen ? '; Max-Age=0' : `${await signIns.begin(token)}; Max-Age=${SIGN_IN_MS / 1000}`;
      const isSecure = ui.tls !== undefined || request.headers.origin?.startsWith('https:');
      return `${cookieName(request)}=${value}; Path=/api; HttpOnly; SameSite=Strict${isSecure ? '; Secure' : ''}`;
    },
  };
}

/** EventSource cannot send a header, so the page trades its token for a cookie. */
export function loginRoutes(gate: () => Gate, endStreams: () => void): Route[] {
  const post = { method: 'POST', role: 'anyone', answer: SHAPES.ok } as const;
  return [
    route({
      ...post,
      path: '/api/login',
      summary: 'Trade a token for a cookie, for the page.',
      body: z.strictObject({ token: z.string().trim() }),
      handle: async ({ body, request, reply }) =>
        reply.header('set-cookie', await gate().signIn(request, body.token)).send({ ok: true }),
    }),
    route({
      ...post,
      path: '/api/logout',
      summary: 'End what that cookie stands for.',
      async handle({ request, reply }) {
        const wasSignedIn = await gate()
          .authorize(request, 'view')
          .then(
            () => true,
            () => false,
          );
        reply.header('set-cookie', await gate().signIn(request));
        if (wasSignedIn) endStreams();
        return { ok: true };
      },
    }),
  ];
}
