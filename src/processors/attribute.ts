import { createByteMemo } from '../otlp/byte-memo.js';
import { ANY_VALUE, KEY_VALUE } from '../otlp/fields.js';
import { readValue, type Value, writeValue } from '../otlp/values.js';
import { Fields, Writer } from '../otlp/wire.js';
import type { KeyRule, KeyRules } from './key-rules.js';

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

/** Reads a KeyValue. Of a repeated key or value the last counts, as in any protobuf reader. */
export function readAttribute(bytes: Buffer, from: number, to: number, rules: KeyRules): Attribute {
  let keyStart = 0;
  let keyEnd = 0;
  let start = 0;
  let end = 0;
  let parts = 0;
  for (const pair = new Fields(bytes, from, to); pair.next(); parts++) {
    if (pair.tag === KEY_VALUE.key) {
      keyStart = pair.start;
      keyEnd = pair.end;
    } else if (pair.tag === KEY_VALUE.value) {
      start = pair.start;
      end = pair.end;
    }
  }
  const key = rules.ruleAt(bytes, keyStart, keyEnd);
  const isVerbatim = parts === 2 && keyEnd > 0 && end > 0 && key.isClean;
  return { key, bytes, start, end, origin: isVerbatim ? 'verbatim' : 'sent' };
}

const SLAB_BYTES = 16 * 1024;
let slab = new Writer(2 * SLAB_BYTES);

export function makeAttribute(key: KeyRule, value: Value, origin: Attribute['origin']): Attribute {
  // Values share a slab, since a buffer apiece would cost more than the writing. One that is full is left to its values.
  if (slab.length > SLAB_BYTES) slab = new Writer(2 * SLAB_BYTES);
  const from = slab.length;
  writeValue(slab, KEY_VALUE.value, value);
  const field = new Fields(slab.bytes, from, slab.length);
  field.next();
  return { key, bytes: field.bytes, start: field.start, end: field.end, origin };
}

/** A copy to keep for long: it pins no slab, and is copied whole. */
export function detached({ key, bytes, start, end, origin }: Attribute): Attribute {
  const value = Buffer.alloc(end - start);
  return { key, bytes: value, start: 0, end: bytes.copy(value, 0, start, end), origin };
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
  if (typeof value === 'string') return value === '' ? undefined : value;
  return typeof value === 'object' ? undefined : String(value);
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
  '<REDACTED>',
]);
const MAX_PLACEHOLDER_BYTES = 20;

/** Whether the sender put this where it left content out. */
export const isPlaceholder = (attribute: Attribute): boolean =>
  attribute.end - attribute.start <= MAX_PLACEHOLDER_BYTES && PLACEHOLDERS.has(decode(attribute));

export function stringsOf(attribute: Attribute): string[] {
  const value = decode(attribute);
  return (Array.isArray(value) ? value : [value]).filter((item) => typeof item === 'string');
}
