// What counts as metadata on agent telemetry. All else is content.
import { isWord } from '../../dialects/dialect.js';
import { createByteMemo } from '../../otlp/byte-memo.js';
import { ANY_VALUE } from '../../otlp/fields.js';
import { readValue, type Value } from '../../otlp/values.js';
import { isOneVarint } from '../../otlp/wire.js';
import { type Attribute, decode, structureOf } from '../attribute.js';

const NUMBER_TEXT = /^(?:-?\d{1,20}(?:\.\d{1,20})?|true|false)$/i;
const MAX_COUNTS_DEPTH = 4;
const MAX_SHAPED_BYTES = 2048;

const isWordValue = (value: Value): boolean =>
  typeof value === 'string' ? value === '' || isWord(value) : value === null || typeof value !== 'object';

const holdsWord = createByteMemo((bytes, start, end) => isWordValue(readValue(bytes, start, end)), 1024);

function isNumbers(value: Value, depth: number): boolean {
  if (typeof value === 'string') return NUMBER_TEXT.test(value);
  if (typeof value !== 'object' || value === null) return true;
  return (
    depth < MAX_COUNTS_DEPTH && Object.entries(value).every(([key, item]) => isWord(key) && isNumbers(item, depth + 1))
  );
}

/** A lone number or boolean: a tag, then nothing that could be a second field. */
function isLoneNumber({ bytes, start, end }: Attribute): boolean {
  const tag = bytes[start];
  if (tag === ANY_VALUE.double) return end - start === 9;
  return (tag === ANY_VALUE.int || tag === ANY_VALUE.bool) && isOneVarint(bytes, start + 1, end);
}

export function isMetadata(attribute: Attribute, ownDialects: number): boolean {
  const { key, bytes, start, end } = attribute;
  const shape = key.shape ?? (key.bareIn & ownDialects ? 'word' : undefined);
  if (shape === undefined) return false;
  if (shape === 'any' || isLoneNumber(attribute)) return true;
  if (end - start > MAX_SHAPED_BYTES) return false;
  return shape === 'word' ? holdsWord(bytes, start, end) : isNumbers(structureOf(decode(attribute)), 0);
}
