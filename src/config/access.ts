import { isIP } from 'node:net';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { callerOf, ROLES, type Role } from './roles.js';

const MIN_TOKEN_LENGTH = 16;

const role = z.preprocess((value) => String(value).toLowerCase().replace(/[ -]/, '_'), z.enum(ROLES));

const grant = {
  roles: z.array(role).min(1).describe('What the holder may do.'),
  services: z
    .array(z.string().min(1))
    .min(1, 'name a service, or leave the key out for all')
    .optional()
    .describe('The only services for which the roles hold. Without it, all.'),
};

const token = z.strictObject({
  name: z.string().min(1).describe('Who holds the token, as the log names them.'),
  token: z
    .string({ error: 'give the token, best from a variable' })
    .trim()
    .min(MIN_TOKEN_LENGTH, `write at least ${MIN_TOKEN_LENGTH} characters, such as from \`openssl rand -hex 24\``)
    .regex(/^[\x21-\x7e]*$/, 'write ASCII without spaces, since the token travels in a header')
    .describe('The secret, sent as `Authorization: Bearer …` or `x-api-key`.'),
  ...grant,
});

/** As a group's name. */
export const EVERY_USER = '*';
const ADDRESS_BITS: Readonly<Record<number, number>> = { 4: 32, 6: 128 };

const addressRange = z.string().transform((text, context) => {
  const [, address = '', given] = /^([^/]+)(?:\/(\d+))?$/.exec(text) ?? [];
  const bits = ADDRESS_BITS[isIP(address)] ?? Number.NaN;
  const prefix = Number(given ?? bits);
  if (!(prefix > 0 && prefix <= bits)) context.addIssue('write an IP address, or a range such as 10.1.0.0/16');
  return { address, prefix };
});

const proxy = z.strictObject({
  addresses: z.array(addressRange).min(1).describe('The IP addresses or ranges from which the proxy connects.'),
  user_header: z.string().toLowerCase().default('x-forwarded-email').describe('The header that names the user.'),
  groups_header: z
    .string()
    .toLowerCase()
    .default('x-forwarded-groups')
    .describe("The header with the user's groups, with commas between them."),
  groups: z.record(z.string(), z.strictObject(grant)).describe('What each group may do. `*` is every user.'),
});

export const accessSchema = z
  .strictObject({
    tokens: z
      .array(token)
      .refine((all) => new Set(all.map((each) => each.token)).size === all.length, 'give each entry a token of its own')
      .default([])
      .describe('Senders need a token once one has the role `ingest`; scrapers, `metrics`; readers, any other.'),
    proxy: proxy.optional().describe('Single sign-on for the page and the API, through a proxy such as oauth2-proxy.'),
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
export type ProxySettings = z.output<typeof proxy>;
export type TokenSettings = z.output<typeof token>;

/** Who connects: to the ingest ports, to `/metrics`, or to the page and the API. */
export type Side = 'senders' | 'scrapers' | 'readers';
const SIDES: Partial<Record<Role, Side>> = { ingest: 'senders', metrics: 'scrapers' };

/** A side needs a token as soon as any token has one of its roles. */
export const needsToken = (tokens: readonly TokenSettings[], side: Side): boolean =>
  tokens.some(({ roles }) => roles.some((role) => (SIDES[role] ?? 'readers') === side));

/** The services that teams send for, with tokens that hold for no others. */
export const teamServices = ({ tokens }: AccessSettings): string[] => [
  ...new Set(tokens.flatMap((token) => callerOf(token.name, [token]).services?.ingest ?? [])),
];

/** The names of the tokens that were added, removed or changed. */
export function changedTokens(before: AccessSettings, after: AccessSettings): string[] {
  const only = (one: AccessSettings, other: AccessSettings) =>
    one.tokens.filter((entry) => !other.tokens.some((each) => isDeepStrictEqual(entry, each)));
  return [...new Set([...only(before, after), ...only(after, before)].map(({ name }) => name))];
}
