import { z } from 'zod';
import { ROLES } from '../access/roles.js';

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
    allowed_hosts: z
      .array(z.string().toLowerCase())
      .default([])
      .describe('Host names to answer to besides `localhost` and IP addresses. Beyond loopback, empty allows all.'),
  })
  .prefault({});

export type AccessSettings = z.output<typeof accessSchema>;
export type TokenSettings = z.output<typeof token>;
