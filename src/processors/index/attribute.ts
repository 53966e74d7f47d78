// Reading an attribute's value.
import { createByteMemo } from '../../otlp/byte-memo.js';
import { ANY_VALUE } from '../../otlp/fields.js';
import { readValue, type Value } from '../../otlp/values.js';
import type { Part } from './part.js';

const MAX_REMEMBERED_VALUE_BYTES = 96;
/** Bytes are read as text: in base64 a whole sentence would pass for one word. */
const read = (bytes: Buffer, start: number, end: number): Value => readValue(bytes, start, end, 'utf8');
const rememberedValue = createByteMemo(read, 1024, MAX_REMEMBERED_VALUE_BYTES);

/** The decoded value, which may be shared and must not be changed. */
export function decode({ bytes, start, end }: Part): Value {
  // Counts hardly repeat, and would only crowd the memo.
  return bytes[start] === ANY_VALUE.int ? read(bytes, start, end) : rememberedValue(bytes, start, end);
}

export function textOf(attribute: Part | undefined): string | undefined {
  if (attribute === undefined) return undefined;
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
export const isPlaceholder = (attribute: Part): boolean =>
  attribute.end - attribute.start <= MAX_PLACEHOLDER_BYTES && PLACEHOLDERS.has(decode(attribute));

export function stringsOf(attribute: Part): string[] {
  const value = decode(attribute);
  return (Array.isArray(value) ? value : [value]).filter((item) => typeof item === 'string');
}
