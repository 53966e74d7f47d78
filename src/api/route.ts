import type { FastifyReply, FastifyRequest } from 'fastify';
import type { z } from 'zod';
import type { Caller, Role, Services } from '../config/roles.js';

export const PATH_PARAMETER = /:(\w+)/g;

/** The names and ids in `query`, `body` and `params` are as the ledger has them. */
export interface Call<Query, Body> {
  readonly query: Query;
  readonly body: Body;
  readonly params: Readonly<Record<string, string>>;
  readonly caller: Caller;
  /** Those in which the caller has the route's role. */
  readonly services: Services;
  readonly request: FastifyRequest;
  readonly reply: FastifyReply;
}

/** One endpoint. The server checks the role and the inputs, and the OpenAPI description is made from the same entry. */
export interface Route<Query = unknown, Body = unknown> {
  readonly method: 'GET' | 'POST';
  /** Such as `/api/runs/:id`. */
  readonly path: string;
  readonly role: Role | 'anyone';
  readonly summary: string;
  readonly query?: z.ZodType<Query>;
  readonly body?: z.ZodType<Body>;
  /** True where the answer goes on into the future, so that an age in `since` sets no end. */
  readonly isEndless?: true;
  /** 64 kB unless given. */
  readonly maxBodyBytes?: number;
  /** The answer's shape, or its media types where it is no JSON. Only the description reads it. */
  readonly answer?: z.ZodType | readonly string[];
  /** Whether it heeds `services`. If not, it is refused to a caller whose role holds in only some. */
  readonly heedsServices?: boolean;
  /** What it returns is the answer. Undefined means 404, and a `BadQuery` 400. */
  handle(call: Call<Query, Body>): unknown;
}

/** Infers the types of `query` and `body` for `handle`. */
export const route = <Query, Body>(definition: Route<Query, Body>): Route => definition;
