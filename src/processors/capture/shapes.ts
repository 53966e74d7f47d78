// What a value must look like to stay as metadata under a listed key.
import { isWord } from '../../dialects/dialect.js';
import { ANY_VALUE } from '../../otlp/fields.js';
import { readValue, type Value } from '../../otlp/values.js';
import { isOneVarint } from '../../otlp/wire.js';
import { structureOf } from '../index/attribute.js';
import type { Part } from '../index/part.js';
import { SHAPE, type Shape } from '../recognise/catalogue.js';
import { hasSlug, isId, isName } from './prose.js';

const NUMBER_TEXT = /^(?:-?\d{1,20}(?:\.\d{1,20})?|true|false)$/i;
const MAX_COUNTS_DEPTH = 4;
const MAX_SHAPED_BYTES = 8192;
const ONE_BYTE_SIZES = 0x80;
const BYTE = { other: 0, letter: 1, digit: 2, dash: 4 } as const;
const KIND_OF_BYTE = Uint8Array.from({ length: 256 }, (_, byte) => {
  const char = String.fromCharCode(byte);
  return char === '-' ? BYTE.dash : /\d/.test(char) ? BYTE.digit : /[\w.]/.test(char) ? BYTE.letter : BYTE.other;
});

/** A title made into an id. Words joined by underscores may be a function's name. */
const isSlug = (value: Value): boolean => typeof value === 'string' && value.includes('-') && hasSlug(value);

const isScalar = (value: Value, fits: (text: string) => boolean): boolean =>
  typeof value === 'string' ? value === '' || fits(value) : value === null || typeof value !== 'object';

function isNumbers(value: Value, depth: number): boolean {
  if (typeof value === 'string') return NUMBER_TEXT.test(value);
  if (typeof value !== 'object' || value === null) return true;
  return (
    depth < MAX_COUNTS_DEPTH && Object.entries(value).every(([key, item]) => isWord(key) && isNumbers(item, depth + 1))
  );
}

/** A lone number or boolean: a tag, then nothing that could be a second field. */
export function isLoneNumber({ bytes, start, end }: Part): boolean {
  const tag = bytes[start];
  if (tag === ANY_VALUE.double) return end - start === 9;
  return (tag === ANY_VALUE.int || tag === ANY_VALUE.bool) && isOneVarint(bytes, start + 1, end);
}

/** A lone short string of letters, digits, dots and dashes, as nearly every id and name is, that cannot be a slug. */
function isLoneIdentifier({ bytes, start, end }: Part): boolean {
  if (bytes[start] !== ANY_VALUE.string || end - start > ONE_BYTE_SIZES || bytes[start + 1] !== end - start - 2)
    return false;
  let seen = 0;
  for (let at = start + 2; at < end; at++) {
    const kind = KIND_OF_BYTE[bytes[at] as number] as number;
    if (kind === BYTE.other) return false;
    seen |= kind;
  }
  return (seen & (BYTE.dash | BYTE.digit)) !== BYTE.dash;
}

/** V8 matches `\w` by a table, which on random text is four times as quick as `[a-z\d]`. */
const ISSUED_ID =
  /^(?:(?:resp|call|msg|toolu|chatcmpl|gen|fc)[_-](?=[^_]{16,64}$)\w+|(?:e-|adk-)?[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})$/i;

/** A UUID, or an id as model providers issue them. These are random, and never a credential or personal data. */
export function isIssuedId({ bytes, start, end }: Part): boolean {
  const isLoneString = bytes[start] === ANY_VALUE.string && bytes[start + 1] === end - start - 2;
  return isLoneString && ISSUED_ID.test(bytes.toString('latin1', start + 2, end));
}

export function textHasShape(text: string, shape: 'name' | 'word' | 'id'): boolean {
  if (shape === 'name') return isName(text);
  return !isSlug(text) && (shape === 'id' ? isId(text) : isWord(text));
}

export function hasShape(attribute: Part, shape: Shape): boolean {
  const { bytes, start, end } = attribute;
  if (shape === SHAPE.none) return false;
  if (shape === SHAPE.any || isLoneNumber(attribute)) return true;
  if (shape !== SHAPE.numbers && isLoneIdentifier(attribute)) return true;
  if (end - start > MAX_SHAPED_BYTES) return false;
  const value = readValue(bytes, start, end, 'utf8');
  if (shape === SHAPE.numbers) return isNumbers(structureOf(value), 0);
  if (shape !== SHAPE.name && isSlug(value)) return false;
  if (shape === SHAPE.word) return isScalar(value, isWord);
  return (Array.isArray(value) ? value : [value]).every((item) => isScalar(item, shape === SHAPE.id ? isId : isName));
}
