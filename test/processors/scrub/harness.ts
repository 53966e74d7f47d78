import { redactionSchema } from '../../../src/config/redaction.js';
import { LIST } from '../../../src/otlp/fields.js';
import { readValue, type Value, writeValue } from '../../../src/otlp/values.js';
import { Fields, Writer } from '../../../src/otlp/wire.js';
import { createScrubber, type Use } from '../../../src/processors/scrub/scrubber.js';

export function encodeValue(value: Value): Buffer {
  const out = new Writer();
  writeValue(out, LIST.values, value);
  const fields = new Fields(out.finish());
  fields.next();
  return fields.bytes.subarray(fields.start, fields.end);
}

/** Between bytes that would change the result if the scrubber looked outside its range. */
const framed = (bytes: Buffer): Buffer =>
  Buffer.concat([Buffer.from('password='), bytes, Buffer.from('7@example.com"')]);
const FRAME_START = 'password='.length;

export function harness(settings = {}, options = {}) {
  const scrubber = createScrubber(redactionSchema.parse(settings), {
    hashKey: Buffer.from('a key for tests'),
    keepReasoning: false,
    maxValueBytes: 1 << 20,
    ...options,
  });
  const found: string[] = [];
  const note = (what: string) => void found.push(what);
  const bytes = (value: Buffer, key = 'input.value', use: Use = 'content') => {
    found.length = 0;
    const result = scrubber.value(framed(value), FRAME_START, FRAME_START + value.length, scrubber.key(key), use, note);
    return result && Buffer.from(result);
  };
  return {
    scrubber,
    /** The findings of the latest call. */
    found,
    bytes,
    text(text: string | Buffer, use: Use = 'content'): string {
      found.length = 0;
      const input = Buffer.from(text);
      return (scrubber.text(framed(input), FRAME_START, FRAME_START + input.length, use, note) ?? input).toString();
    },
    value(value: Value, key?: string, use?: Use) {
      const result = bytes(encodeValue(value), key, use);
      return result === undefined ? value : readValue(result, 0, result.length);
    },
  };
}

const ALPHABET = 'aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL';
export const filler = (length: number, alphabet = ALPHABET): string => alphabet.repeat(length).slice(0, length);
const base64Url = (value: object): string => Buffer.from(JSON.stringify(value)).toString('base64url');
const armour = (edge: string): string => `-----${edge} RSA ${'PRIVATE'} KEY-----`;

export const JWT = [base64Url({ alg: 'HS256' }), base64Url({ sub: 'ann' }), filler(43)].join('.');
export const PEM = [armour('BEGIN'), filler(64), `${filler(30)}+/==`, armour('END')].join('\n');
export const VENDOR_KEYS = [
  ['sk-', filler(48)],
  ['sk-proj-', `${filler(40)}_${filler(40)}`],
  ['sk-ant-api03-', `${filler(90)}-AA`],
  ['sk-', 'a'.repeat(32)],
  ['AK', `IA${filler(16, 'ABCD2345')}`],
  ['AI', `za${filler(35)}`],
  ['ya29.', filler(60)],
  ['ghp_', filler(36)],
  ['github_pat_', `${filler(22)}_${filler(59)}`],
  ['glpat-', filler(20)],
  ['xoxb-', `1234567890-1234567890123-${filler(24)}`],
  ['sk_live_', filler(24)],
  ['whsec_', filler(32)],
  ['hf_', filler(34)],
  ['gsk_', filler(52)],
  ['npm_', filler(36)],
  ['hvs.', filler(40)],
  ['SG.', `${filler(22)}.${filler(43)}`],
  ['123456789:', `AA${filler(33)}`],
  ['M', `${filler(23)}.${filler(6)}.${filler(27)}`],
].map((parts) => parts.join(''));
