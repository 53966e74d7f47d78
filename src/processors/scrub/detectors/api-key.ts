import { anyOf, BASE64_URL, groupsAt, matchEnd, matches, skip } from '../chars.js';
import { PREFIXED_KEYS, UNPREFIXED_KEYS, WEBHOOKS } from './key-formats.js';
import type { Passage } from './passage.js';
import { isWords } from './random-value.js';

/** A key is recognised within this many bytes, and then followed to its end. */
const MAX_SHAPE_BYTES = 256;
const MIN_UNPREFIXED_BYTES = 36;
const UNPREFIXED = new RegExp(`^${anyOf(UNPREFIXED_KEYS)}`);
/** Hashes and most ids, which no key without a prefix looks like. */
const PLAIN_ID = /[a-z\d_]{1,256}(?![\w+/.~:-])/y;
const WEBHOOK = new RegExp(`(://${anyOf(WEBHOOKS)})[\\w/@:-]{12,}`, 'y');
const REST_OF_LONG_KEY = /[\w+/=.%-]*[\w=]/y;
const SEVERAL_WORDS = /[a-z][A-Z]|[_.-]/;

const pairAt = (text: string, at: number): number => (text.charCodeAt(at) << 8) | text.charCodeAt(at + 1);

/** The formats by their first two bytes, so that most words are compared with none. */
const FORMATS = new Map<number, { prefix: string; body: RegExp }[]>();
for (const [prefixes, body] of Object.values(PREFIXED_KEYS)) {
  for (const prefix of prefixes.split(' ')) {
    const others = FORMATS.get(pairAt(prefix, 0)) ?? [];
    FORMATS.set(pairAt(prefix, 0), [...others, { prefix, body: new RegExp(`^${body}`) }]);
  }
}

const NO_FORMATS: [] = [];

function redactKey(passage: Passage, start: number, bodyStart: number, body: RegExp): number {
  const { text } = passage;
  const found = body.exec(text.slice(bodyStart, bodyStart + MAX_SHAPE_BYTES))?.[0];
  if (found === undefined || (SEVERAL_WORDS.test(found) && isWords(found))) return 0;
  const end = bodyStart + found.length;
  const isCut = found.length >= MAX_SHAPE_BYTES - 1;
  return passage.redact('api_key', start, isCut ? matchEnd(REST_OF_LONG_KEY, text, end) : skip(BASE64_URL, text, end));
}

/** At the start of a run of letters and digits, within a word that ends at `wordEnd`. */
export function findApiKey(passage: Passage, start: number, wordEnd: number): number {
  const { text } = passage;
  if (start + 2 > text.length) return 0;
  for (const { prefix, body } of FORMATS.get(pairAt(text, start)) ?? NO_FORMATS) {
    const end = text.startsWith(prefix, start) ? redactKey(passage, start, start + prefix.length, body) : 0;
    if (end > 0) return end;
  }
  const mayBeUnprefixed = wordEnd - start >= MIN_UNPREFIXED_BYTES || text.startsWith(':AA', wordEnd);
  return mayBeUnprefixed && !matches(PLAIN_ID, text, start) ? redactKey(passage, start, start, UNPREFIXED) : 0;
}

/** At the colon of `://`. */
export function findWebhook(passage: Passage, colon: number): number {
  const [url, open] = groupsAt(WEBHOOK, passage.text, colon);
  return url && open ? passage.redact('api_key', colon + open.length, colon + url.length) : 0;
}
