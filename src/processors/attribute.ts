import { createByteMemo } from '../otlp/byte-memo.js';
import { ANY_VALUE, KEY_VALUE } from '../otlp/fields.js';
import { readValue, type Value, writeValue } from '../otlp/values.js';
import { Fields, Writer } from '../otlp/wire.js';
import type { KeyRule, Policy } from './policy.js';

/** Where one attribute's value lies. Nothing is decoded until someone asks. */
export interface Attribute {
  readonly key: KeyRule;
  readonly bytes: Buffer;
  /** The bounds of its AnyValue. */
  readonly start: number;
  readonly end: number;
  /**
   * - `verbatim`: the sender's field holds one clean key and one value, so it can be copied whole.
   * - `sent`: the sender's, but it must be written anew.
   * - `derived`: added by a dialect, from what the sender wrote.
   * - `own`: added in our own words, so there is nothing to scrub.
   */
  readonly origin: 'verbatim' | 'sent' | 'derived' | 'own';
}

/** Reads the KeyValue that `field` stands on. Of a repeated key or value the last counts, as in any protobuf reader. */
export function readAttribute(field: Fields, policy: Policy): Attribute {
  const { bytes } = field;
  let keyStart = 0;
  let keyEnd = 0;
  let start = 0;
  let end = 0;
  let parts = 0;
  for (const pair = new Fields(bytes, field.start, field.end); pair.next(); parts++) {
    if (pair.tag === KEY_VALUE.key) {
      keyStart = pair.start;
      keyEnd = pair.end;
    } else if (pair.tag === KEY_VALUE.value) {
      start = pair.start;
      end = pair.end;
    }
  }
  const key = policy.ruleAt(bytes, keyStart, keyEnd);
  const isVerbatim = parts === 2 && keyEnd > 0 && end > 0 && key.isClean;
  return { key, bytes, start, end, origin: isVerbatim ? 'verbatim' : 'sent' };
}

export function makeAttribute(key: KeyRule, value: Value, origin: Attribute['origin']): Attribute {
  const out = new Writer(64);
  writeValue(out, KEY_VALUE.value, value);
  const field = new Fields(out.finish());
  field.next();
  return { key, bytes: field.bytes, start: field.start, end: field.end, origin };
}

const MAX_REMEMBERED_VALUE_BYTES = 96;
const rememberedValue = createByteMemo(readValue, 2048, MAX_REMEMBERED_VALUE_BYTES);

/** The decoded value, which may be shared and must not be changed. */
export function decode({ bytes, start, end }: Attribute): Value {
  // Counts hardly repeat, and would only crowd the memo.
  return bytes[start] === ANY_VALUE.int ? readValue(bytes, start, end) : rememberedValue(bytes, start, end);
}

export function textOf(attribute: Attribute): string | undefined {
  const value = decode(attribute);
  return typeof value === 'object' || value === '' ? undefined : String(value);
}

const JSON_START = /^\s*[[{"]/;

/** The value as a structure, parsing it if it is JSON text. Other text, cut-off JSON too, stays text. */
export function structureOf(value: Value): Value {
  if (typeof value !== 'string' || !JSON_START.test(value)) return value;
  try {
    return JSON.parse(value) as Value;
  } catch {
    return value;
  }
}

const PLACEHOLDERS: ReadonlySet<Value> = new Set([
  null,
  '',
  '{}',
  '[]',
  'null',
  'N/A',
  '<elided>',
  '<not specified>',
  '__REDACTED__',
  '[REDACTED]',
]);
const MAX_PLACEHOLDER_BYTES = 20;

/** Whether the sender put this where it left content out. */
export const isPlaceholder = (attribute: Attribute): boolean =>
  attribute.end - attribute.start <= MAX_PLACEHOLDER_BYTES && PLACEHOLDERS.has(decode(attribute));
