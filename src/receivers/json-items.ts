// The bodies that people write by hand, for /events and /feedback: one JSON object or many.
import { isUtf8 } from 'node:buffer';
import { parse } from 'lossless-json';
import type { JsonObject } from '../exact-json.js';
import { free } from '../otlp/free.js';
import { parseJson } from '../otlp/json/parse.js';
import { looseName } from '../otlp/json/plan.js';
import { Refusal } from '../otlp/refusal.js';

const MAX_ITEMS = 10_000;
export const MAX_NAME_LENGTH = 256;

export interface ItemReader<Item> {
  /** What an error calls one item. */
  readonly noun: string;
  /** What to tell a sender whose body is empty. */
  readonly whenEmpty: string;
  readonly read: (value: unknown) => Item;
}

export type JsonFields = ReturnType<typeof fieldsOf>;

export const invalid = (message: string): Refusal => new Refusal('malformed', message);

/** An object's fields, found in any letter case. An empty text counts as absent. */
export function fieldsOf(object: JsonObject, prefix = '') {
  const values = new Map(Object.keys(object).map((key) => [looseName(key), object[key]]));
  const get = (field: string): unknown => {
    const value = object[field] ?? values.get(looseName(field));
    return (typeof value === 'string' ? value.trim() || undefined : value) ?? undefined;
  };
  return {
    get,
    name(field: string): string | undefined {
      const value = get(field);
      if (value === undefined) return undefined;
      if (Number.isSafeInteger(value) || (typeof value === 'string' && value.length <= MAX_NAME_LENGTH))
        return String(value);
      throw invalid(`${prefix}${field} must be a string of at most ${MAX_NAME_LENGTH} characters`);
    },
  };
}

/** Runs `read`, and says where a fault lies. */
function at<Result>(stamp: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(error.kind, `${stamp}: ${error.message}`) : error;
  }
}

const tooMany = (noun: string): Refusal => new Refusal('too_large', `a request may hold at most ${MAX_ITEMS} ${noun}s`);

/** A bare number with so many digits that JSON.parse may round it. */
const LONG_NUMBER = /[:,[]\s*-?(?:\d{17}|9\d{15})/;
const toNumberOrDigits = (literal: string): number | string =>
  /^-?\d+$/.test(literal) && !Number.isSafeInteger(Number(literal)) ? literal : Number(literal);

/** A whole number that would be rounded, such as an id, is kept as text. */
function parseValue(text: string): unknown {
  const value = parseJson(text);
  if (!LONG_NUMBER.test(text)) return value;
  try {
    return parse(text, null, { parseNumber: toNumberOrDigits, onDuplicateKey: ({ newValue }) => newValue });
  } catch {
    throw invalid('the JSON nests too deep');
  }
}

/** The first line is in braces, and the next does not carry on a value, as it would with a comma or a bracket. */
const JSON_LINES = /^\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*[^\s,\]}]/;
const LINE = /[^\r\n]*(?:\r\n?|\n|$)/g;

function readLines<Item>(text: string, { noun, read }: ItemReader<Item>): Item[] {
  const items: Item[] = [];
  let number = 0;
  for (const [line] of text.matchAll(LINE)) {
    number++;
    if (line.trim() === '') continue;
    if (items.length === MAX_ITEMS) throw tooMany(noun);
    items.push(at(`line ${number}`, () => read(parseValue(line.trim()))));
  }
  return items;
}

/** Replacing what cannot be read would give an agent a second name. */
function decode(body: Buffer): string {
  if (!isUtf8(body)) throw invalid('the body is not in UTF-8; send it as UTF-8');
  return new TextDecoder().decode(body);
}

/**
 * One item, an array or JSON lines. One invalid item refuses them all, so that the sender can mend and resend. Takes
 * over the body's memory.
 */
export function parseItems<Item>(body: Buffer, reader: ItemReader<Item>): Item[] {
  const { noun, whenEmpty, read } = reader;
  const text = decode(body);
  free(body);
  if (text.trim() === '') throw invalid(`the body is empty: ${whenEmpty}`);
  if (JSON_LINES.test(text)) return readLines(text, reader);
  const value = parseValue(text);
  if (!Array.isArray(value)) return [read(value)];
  if (value.length > MAX_ITEMS) throw tooMany(noun);
  return value.map((item, index) => at(`${noun} ${index + 1}`, () => read(item)));
}
