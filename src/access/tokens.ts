import { hash } from 'node:crypto';
import type { TokenSettings } from '../config/access.js';
import { Refusal } from '../otlp/refusal.js';
import { type Caller, GRANTS, ROLES, type Role } from './roles.js';

const ANONYMOUS: Caller = { name: 'anonymous', roles: ROLES };
const BEARER = /^bearer(?: +|%20)(\S+)$/i;

export interface Credentials {
  readonly authorization?: string | undefined;
  readonly 'x-api-key'?: string | string[] | undefined;
}

/** Gives the caller, who holds the role, or throws a `Refusal`. */
export type Authorize = (headers: Credentials, role: Role) => Caller;

/** Tokens are looked up by digest, so that the time taken says nothing about them. */
const digest = (token: string): string => hash('sha256', token);

/** Senders need a token once one is meant for sending, and readers once one is meant for anything else. */
export const needsToken = (tokens: readonly TokenSettings[], side: 'senders' | 'readers'): boolean =>
  tokens.some(({ roles }) => roles.some((role) => (role === 'ingest') === (side === 'senders')));

export function createAuthorizer(tokens: readonly TokenSettings[], side: 'senders' | 'readers'): Authorize {
  if (!needsToken(tokens, side)) return () => ANONYMOUS;
  const callers = new Map<string, Caller>(
    tokens.map(({ name, token, roles }) => [
      digest(token),
      { name, roles: [...new Set(roles.flatMap((role) => GRANTS[role]))] },
    ]),
  );
  const find = (token: unknown): Caller | undefined =>
    typeof token === 'string' ? callers.get(digest(token)) : undefined;

  return ({ authorization, 'x-api-key': apiKey }, role) => {
    const bearer = authorization && BEARER.exec(authorization)?.[1];
    const caller = find(bearer) ?? find(apiKey);
    if (caller === undefined) {
      const missing = 'a token is needed: send it as "Authorization: Bearer TOKEN" or "x-api-key: TOKEN"';
      throw new Refusal('unauthenticated', bearer || apiKey ? 'the token is not known' : missing);
    }
    if (!caller.roles.includes(role)) throw new Refusal('forbidden', `the token lacks the role ${role}`);
    return caller;
  };
}
