import { createRequire } from 'node:module';
import type { RE2JS } from 're2js';
import { z } from 'zod';

/** The detectors that find credentials. The others find personal data, or what the user has listed. */
export const CREDENTIAL_DETECTORS = [
  'credential',
  'api_key',
  'jwt',
  'auth_header',
  'private_key',
  'url_password',
] as const;
export const PERSONAL_DETECTORS = ['email', 'card', 'iban', 'ssn', 'phone', 'ip'] as const;
export const DETECTORS = [...CREDENTIAL_DETECTORS, ...PERSONAL_DETECTORS, 'custom'] as const;
export type Detector = (typeof DETECTORS)[number];

const ACTIONS = ['mask', 'hash', 'off'] as const;
export type RedactionAction = (typeof ACTIONS)[number];

// YAML 1.1 tools write `off` back as `false`.
const action = (finds: string) =>
  z
    .preprocess(
      (value) => (value === false ? 'off' : typeof value === 'string' ? value.toLowerCase() : value),
      z.enum(ACTIONS),
    )
    .default('mask')
    .describe(`${finds}: \`mask\`, \`hash\` or \`off\`.`);

const entries = (description: string) => z.array(z.string().trim().min(1)).default([]).describe(description);

/** Loads the engine on first use, since most configurations have no pattern. */
export function compilePattern(source: string): RE2JS {
  const engine: { RE2JS: typeof RE2JS } = createRequire(import.meta.url)('re2js');
  return engine.RE2JS.compile(source);
}

const pattern = z.string().superRefine((source, context) => {
  try {
    if (compilePattern(source).matches(''))
      context.addIssue('the pattern matches empty text; make it need a character');
  } catch (error) {
    context.addIssue(`not RE2 syntax, which has no look-around or back-references (${(error as Error).message})`);
  }
});

export const redactionSchema = z
  .strictObject({
    detectors: z
      .strictObject({
        credential: action('Values that a key, a label or a file format shows to be credentials'),
        api_key: action("Vendors' keys and tokens, known by their shape"),
        jwt: action('JSON Web Tokens'),
        auth_header: action('What follows `Bearer` or `Basic`'),
        private_key: action('PEM private keys, also in base64'),
        url_password: action('Passwords in URLs'),
        email: action('E-mail addresses'),
        card: action('Payment card numbers'),
        iban: action('International bank account numbers'),
        ssn: action('US Social Security numbers, and national ids after their label'),
        phone: action('Phone numbers'),
        ip: action('IPv4 and IPv6 addresses in content'),
        custom: action('What `keys`, `words` and `patterns` name'),
      })
      .prefault({})
      .describe('What to do with each kind of finding. A hash is keyed, and equal for equal values.'),
    keys: entries('More key names whose values are secret. Letter case and separators do not matter.'),
    words: entries('Words and phrases to redact wherever they stand as whole words, in any letter case.'),
    patterns: z.array(pattern).default([]).describe('Regular expressions, in RE2 syntax, whose matches are redacted.'),
  })
  .prefault({});

export type RedactionSettings = z.output<typeof redactionSchema>;
