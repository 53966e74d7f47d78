// What counts as metadata on agent telemetry. All else is content.
import { isWord } from '../../dialects/dialect.js';
import { ANY_VALUE } from '../../otlp/fields.js';
import { readValue, type Value } from '../../otlp/values.js';
import { isOneVarint } from '../../otlp/wire.js';
import { structureOf } from '../attribute.js';
import type { KeyRule } from '../key-rules.js';
import type { Part } from '../part.js';
import { SHAPE, type Shape } from '../recognise/catalogue.js';

const NUMBER_TEXT = /^(?:-?\d{1,20}(?:\.\d{1,20})?|true|false)$/i;
const MAX_COUNTS_DEPTH = 4;
const MAX_SHAPED_BYTES = 2048;

const isWordValue = (value: Value): boolean =>
  typeof value === 'string' ? value === '' || isWord(value) : value === null || typeof value !== 'object';

function isNumbers(value: Value, depth: number): boolean {
  if (typeof value === 'string') return NUMBER_TEXT.test(value);
  if (typeof value !== 'object' || value === null) return true;
  return (
    depth < MAX_COUNTS_DEPTH && Object.entries(value).every(([key, item]) => isWord(key) && isNumbers(item, depth + 1))
  );
}

/** A lone number or boolean: a tag, then nothing that could be a second field. */
function isLoneNumber({ bytes, start, end }: Part): boolean {
  const tag = bytes[start];
  if (tag === ANY_VALUE.double) return end - start === 9;
  return (tag === ANY_VALUE.int || tag === ANY_VALUE.bool) && isOneVarint(bytes, start + 1, end);
}

/** What a value under this key must be, on a record whose scope or name shows these dialects. */
export const shapeUnder = (key: KeyRule, ownDialects: number): Shape =>
  key.shape === SHAPE.none && key.bareIn & ownDialects ? SHAPE.word : key.shape;

export function hasShape(attribute: Part, shape: Shape): boolean {
  const { bytes, start, end } = attribute;
  if (shape === SHAPE.none) return false;
  if (shape === SHAPE.any || isLoneNumber(attribute)) return true;
  if (end - start > MAX_SHAPED_BYTES) return false;
  const value = readValue(bytes, start, end);
  return shape === SHAPE.word ? isWordValue(value) : isNumbers(structureOf(value), 0);
}
