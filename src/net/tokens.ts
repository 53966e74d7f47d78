import { hash } from 'node:crypto';
import { needsToken, type Side, type TokenSettings } from '../config/access.js';
import { type Caller, callerOf, ROLES, type Role } from '../config/roles.js';
import { Refusal } from '../otlp/refusal.js';

const ANONYMOUS: Caller = { name: 'anonymous', roles: ROLES };
const BEARER = /^bearer(?: +|%20)(\S+)$/i;

export interface Credentials {
  readonly authorization?: string | undefined;
  readonly 'x-api-key'?: string | string[] | undefined;
}

/** Gives the caller, who holds the role, or throws a `Refusal`. */
export type Authorize = (headers: Credentials, role: Role) => Caller;

export interface Authorizer {
  /** Whether anyone may connect. */
  readonly isOpen: boolean;
  /** `otherwise` is whom the request comes from if it shows no known token. */
  authorize(headers: Credentials, role: Role, otherwise?: Caller): Caller;
  byDigest(digest: string): Caller | undefined;
}

/** Tokens are looked up by digest, so that the time taken says nothing about them. */
export const digestOf = (secret: string): string => hash('sha256', secret);

/** `wasOpen` is false if the side needed a token before a reload. It then still does, so removing one grants nothing. */
export function createAuthorizer(tokens: readonly TokenSettings[], side: Side, wasOpen = true): Authorizer {
  const isOpen = wasOpen && !needsToken(tokens, side);
  const callers = new Map(tokens.map((entry) => [digestOf(entry.token), callerOf(entry.name, [entry])]));
  const find = (token: unknown): Caller | undefined =>
    typeof token === 'string' ? callers.get(digestOf(token)) : undefined;

  return {
    isOpen,
    byDigest: (digest) => callers.get(digest),
    authorize({ authorization, 'x-api-key': apiKey }, role, otherwise) {
      if (isOpen) return ANONYMOUS;
      const bearer = authorization && BEARER.exec(authorization)?.[1];
      const caller = find(bearer) ?? find(apiKey) ?? otherwise;
      if (caller === undefined) {
        const missing = 'a token is needed: send it as "Authorization: Bearer TOKEN" or "x-api-key: TOKEN"';
        throw new Refusal('unauthenticated', bearer || apiKey ? 'the token is not known' : missing);
      }
      if (caller.roles.includes(role)) return caller;
      throw new Refusal(
        'forbidden',
        `${caller.via_proxy ? `the groups of ${caller.name} lack` : 'the token lacks'} the role ${role}`,
      );
    },
  };
}
