import { createHmac, hash } from 'node:crypto';
import { needsToken, type Side, type TokenSettings } from '../config/access.js';
import { type Caller, GRANTS, ROLES, type Role } from '../config/roles.js';
import { Refusal } from '../otlp/refusal.js';

const ANONYMOUS: Caller = { name: 'anonymous', roles: ROLES };
const BEARER = /^bearer(?: +|%20)(\S+)$/i;

export interface Credentials {
  readonly authorization?: string | undefined;
  readonly 'x-api-key'?: string | string[] | undefined;
}

/** Gives the caller, who holds the role, or throws a `Refusal`. `pass` is what a browser holds in place of a token. */
export type Authorize = (headers: Credentials, role: Role, pass?: string) => Caller;

/** Tokens are looked up by digest, so that the time taken says nothing about them. */
const digest = (token: string): string => hash('sha256', token);

/** Stands for the token in a cookie. It does not give the token away, and dies with it. */
export const passOf = (token: string): string => createHmac('sha256', token).update('agentcol page').digest('hex');

function callerOf({ name, roles }: TokenSettings): Caller {
  return { name, roles: [...new Set(roles.flatMap((role) => GRANTS[role]))] };
}

const find = (callers: Map<string, Caller>, secret: unknown): Caller | undefined =>
  typeof secret === 'string' ? callers.get(digest(secret)) : undefined;

export function createAuthorizer(tokens: readonly TokenSettings[], side: Side): Authorize {
  if (!needsToken(tokens, side)) return () => ANONYMOUS;
  const byToken = new Map(tokens.map((entry) => [digest(entry.token), callerOf(entry)]));
  const byPass = new Map(tokens.map((entry) => [digest(passOf(entry.token)), callerOf(entry)]));

  return ({ authorization, 'x-api-key': apiKey }, role, pass) => {
    const bearer = authorization && BEARER.exec(authorization)?.[1];
    const caller = find(byToken, bearer) ?? find(byToken, apiKey) ?? find(byPass, pass);
    if (caller === undefined) {
      const missing = 'a token is needed: send it as "Authorization: Bearer TOKEN" or "x-api-key: TOKEN"';
      throw new Refusal('unauthenticated', bearer || apiKey ? 'the token is not known' : missing);
    }
    if (!caller.roles.includes(role)) throw new Refusal('forbidden', `the token lacks the role ${role}`);
    return caller;
  };
}
