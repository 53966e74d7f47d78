import { BASE64_URL, excerpt, skip } from '../ascii.js';
import type { Passage } from './passage.js';

/** The prefixes of each vendor's keys, and what must follow them. */
const SHAPES: Record<string, readonly [prefixes: string, rest: string]> = {
  'OpenAI, Anthropic, OpenRouter, DeepSeek, Langfuse': [
    'sk-',
    '(?:(?:proj|ant|svcacct|admin|or|lf|live|test)-[\\w-]{16}|(?:[\\w]{1,12}-){0,2}\\w{20}|(?=[\\w-]*[A-Z])[\\w-]{20})',
  ],
  'AWS access key': ['AKIA ASIA ABIA ACCA', '[A-Z\\d]{16}(?![A-Za-z\\d])'],
  'AWS Bedrock': ['ABSK bedrock-api-key-', '[A-Za-z\\d+/]{40,}=*'],
  'Google API key': ['AIza', '[\\w-]{30}'],
  'Google OAuth': ['ya29. GOCSPX-', '[\\w.-]{19,}[\\w-]'],
  GitHub: ['ghp_ gho_ ghu_ ghs_ ghr_ github_pat_', '\\w{20}'],
  GitLab: ['glpat- gldt- glrt- glptt- glcbt- gloas-', '[\\w-]{20}(?:[\\w-]*\\.\\w\\w\\.\\w+)?'],
  'Atlassian, Bitbucket': ['ATATT ATCTT ATBB', '[\\w=-]{24,}'],
  Slack: ['xoxa- xoxb- xoxc- xoxd- xoxe- xoxp- xoxr- xoxs- xapp-', '[\\w-]{10}'],
  'Stripe, Clerk': ['sk_live_ sk_test_ rk_live_ rk_test_ whsec_', '[A-Za-z\\d+/]{10,}=*'],
  ElevenLabs: ['sk_', '[\\da-f]{40}'],
  Square: ['sq0atp- sq0csp-', '[\\w-]{22}'],
  Braintree: ['access_token$', '(?:production|sandbox)\\$\\w{16}\\$\\w{32}'],
  Razorpay: ['rzp_live_ rzp_test_', '\\w{14}'],
  Shopify: ['shpat_ shpca_ shppa_ shpss_', '\\w{32}'],
  'Hugging Face, Groq, Replicate, npm': ['hf_ gsk_ r8_ npm_', '[A-Za-z\\d]{30}'],
  'xAI, Perplexity, Cerebras': ['xai- pplx- csk-', '[A-Za-z\\d]{32}'],
  'NVIDIA, Tavily, Pinecone, LangSmith': ['nvapi- tvly- pcsk_ lsv2_', '(?=[\\w-]*\\d)[\\w-]{30}'],
  PyPI: ['pypi-AgE', '[\\w-]{30}'],
  'Docker Hub': ['dckr_pat_ dckr_oat_', '[\\w-]{20}'],
  DigitalOcean: ['dop_v1_ doo_v1_ dor_v1_', '\\w{40}'],
  Databricks: ['dapi', '[\\da-f]{32}'],
  Vault: ['hvs. hvb.', '[\\w-]{24}'],
  SendGrid: ['SG.', '[\\w-]{16,}\\.[\\w-]{16}'],
  Twilio: ['SK', '[\\da-f]{32}(?![A-Za-z\\d])'],
  'Grafana, Sentry': ['glsa_ glc_ sntrys_ sntryu_', '[\\w+/=]{30,}'],
  'Linear, Notion, Supabase': ['lin_api_ ntn_ sbp_ sb_secret_', '[\\w-]{30}'],
  age: ['AGE-SECRET-KEY-1', '[A-Z\\d]{50}'],
};

/** Chat services whose URL is the credential. */
const WEBHOOK =
  /^(:\/\/(?:hooks\.slack\.com\/(?:services|workflows|triggers)\/|(?:\w+\.)?discord(?:app)?\.com\/api\/webhooks\/|[\w-]+\.webhook\.office\.com\/webhookb2\/|api\.telegram\.org\/bot(?=\d)))[\w/@:-]{16,}/;
/** Keys that are known by their middle: Telegram's and Discord's bot tokens, and Azure's client secrets. */
const UNPREFIXED = /^(?:\d{8,10}:AA[\w-]{30}|[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27}|[\w.~-]{3}\dQ~[\w.~-]{30,}[\w~-])/;

export const MIN_KEY_BYTES = 15;
/** A key is recognised within this many bytes, and then followed to its end. */
const MAX_SHAPE_BYTES = 256;

const prefixesOf = (prefixes: string): string[] => prefixes.split(' ');
const SHAPE = new RegExp(
  `^(?:${Object.values(SHAPES)
    .map(([prefixes, rest]) => `(?:${prefixesOf(prefixes.replace(/[.$]/g, '\\$&')).join('|')})${rest}`)
    .join('|')})`,
);

const pairOf = (first: number, second: number): number => (first << 8) | second;
const PREFIXES_BY_START = new Map<number, string[]>();
const STARTS = new Uint8Array(1 << 16);
for (const prefix of Object.values(SHAPES).flatMap(([prefixes]) => prefixesOf(prefixes))) {
  const pair = pairOf(prefix.charCodeAt(0), prefix.charCodeAt(1));
  STARTS[pair] = 1;
  PREFIXES_BY_START.set(pair, [...(PREFIXES_BY_START.get(pair) ?? []), prefix]);
}

function hasPrefix(bytes: Buffer, start: number): boolean {
  const pair = pairOf(bytes[start] as number, bytes[start + 1] as number);
  if (STARTS[pair] === 0) return false;
  for (const prefix of PREFIXES_BY_START.get(pair) as string[]) {
    let matched = 2;
    while (matched < prefix.length && bytes[start + matched] === prefix.charCodeAt(matched)) matched++;
    if (matched === prefix.length) return true;
  }
  return false;
}

function redactShape(passage: Passage, start: number, shape: RegExp): number {
  const key = shape.exec(excerpt(passage, start, start + MAX_SHAPE_BYTES))?.[0];
  if (key === undefined) return 0;
  return passage.redact('api_key', start, skip(BASE64_URL, passage.bytes, start + key.length, passage.end));
}

/** At the start of a word. */
export const findApiKey = (passage: Passage, start: number): number =>
  passage.end - start >= MIN_KEY_BYTES && hasPrefix(passage.bytes, start) ? redactShape(passage, start, SHAPE) : 0;

export const findUnprefixedKey = (passage: Passage, start: number): number => redactShape(passage, start, UNPREFIXED);

/** At the colon of `://`. */
export function findWebhook(passage: Passage, colon: number): number {
  const [url, open] = WEBHOOK.exec(excerpt(passage, colon, colon + MAX_SHAPE_BYTES)) ?? [];
  return url === undefined || open === undefined
    ? 0
    : passage.redact('api_key', colon + open.length, colon + url.length);
}
