import { z } from 'zod';
import { ROLES, type Role } from './roles.js';

const MIN_TOKEN_LENGTH = 16;

const role = z.preprocess((value) => String(value).toLowerCase().replace(/[ -]/, '_'), z.enum(ROLES));

const token = z.strictObject({
  name: z.string().min(1).describe('Who holds the token, as the log names them.'),
  token: z
    .string({ error: 'give the token, best from a variable' })
    .trim()
    .min(MIN_TOKEN_LENGTH, `write at least ${MIN_TOKEN_LENGTH} characters, such as from \`openssl rand -hex 24\``)
    .regex(/^[\x21-\x7e]*$/, 'write ASCII without spaces, since the token travels in a header')
    .describe('The secret, sent as `Authorization: Bearer …` or `x-api-key`.'),
  roles: z.array(role).min(1).describe('What the holder may do.'),
});

export const accessSchema = z
  .strictObject({
    tokens: z
      .array(token)
      .refine((all) => new Set(all.map((each) => each.token)).size === all.length, 'give each entry a token of its own')
      .default([])
      .describe('Senders need a token once one has the role `ingest`; scrapers, `metrics`; readers, any other.'),
    generate_admin_token: z
      .boolean()
      .default(false)
      .describe('Make an admin token at first start and keep it in `admin.token` in the data directory.'),
    mcp_content: z
      .boolean()
      .default(false)
      .describe('Let `/mcp` return captured content to callers who have the role `view_content`.'),
    allowed_hosts: z
      .array(z.string().toLowerCase())
      .default([])
      .describe('Host names to answer to besides `localhost` and IP addresses. Beyond loopback, empty allows all.'),
  })
  .prefault({});

export type AccessSettings = z.output<typeof accessSchema>;
export type TokenSettings = z.output<typeof token>;

/** Who connects: to the ingest ports, to `/metrics`, or to the page and the API. */
export type Side = 'senders' | 'scrapers' | 'readers';
const SIDES: Partial<Record<Role, Side>> = { ingest: 'senders', metrics: 'scrapers' };

/** A side needs a token as soon as any token has one of its roles. */
export const needsToken = (tokens: readonly TokenSettings[], side: Side): boolean =>
  tokens.some(({ roles }) => roles.some((role) => (SIDES[role] ?? 'readers') === side));
