// Reads what Python's repr() and str() make of dicts, dataclasses and Pydantic models, and JSON that was cut off.
import type { Value } from '../../otlp/values.js';

const MAX_DEPTH = 32;
const CLOSERS: Readonly<Record<string, string>> = { '{': '}', '[': ']', '(': ')' };
const CONSTANTS = new Map<string, Value>([
  ['True', true],
  ['true', true],
  ['False', false],
  ['false', false],
]);
const SEPARATORS = /[\s,]*/y;
const ATOM = /[\w.+-]+/y;
const NUMBER = /^-?\d/;

/** What becomes of a string between its quotes, and of a number's digits. */
interface Literals {
  string(written: string): string;
  number(digits: string): unknown;
}

/** Escapes stay as they are written, which will do where only names and counts are taken from the result. */
const AS_WRITTEN: Literals = { string: (written) => written, number: Number };

interface Cursor {
  readonly literals: Literals;
  readonly text: string;
  at: number;
}

function take(cursor: Cursor, pattern: RegExp): string {
  pattern.lastIndex = cursor.at;
  const found = pattern.exec(cursor.text)?.[0] ?? '';
  cursor.at += found.length;
  return found;
}

function readString(cursor: Cursor): Value {
  const { text } = cursor;
  const quote = text[cursor.at];
  const start = ++cursor.at;
  while (cursor.at < text.length && text[cursor.at] !== quote) cursor.at += text[cursor.at] === '\\' ? 2 : 1;
  return cursor.at < text.length ? cursor.literals.string(text.slice(start, cursor.at++)) : null;
}

/** An enum's value, as in `<Reason.STOP: 'stop'>`, or null for `<object at 0x7f>`. */
function readAngled(cursor: Cursor): Value {
  const { text } = cursor;
  let value: Value = null;
  let open = 0;
  do {
    const char = text[cursor.at];
    if (char === "'" || char === '"') value = readString(cursor);
    else {
      cursor.at++;
      open += Number(char === '<') - Number(char === '>');
    }
  } while (open > 0 && cursor.at < text.length);
  return value;
}

/** A map if any item has a key, as in a dict or a call, and else a list. */
function readItems(cursor: Cursor, closer: string | undefined, depth: number): Value {
  const { text } = cursor;
  const items: Value[] = [];
  let members: Record<string, Value> | undefined;
  for (take(cursor, SEPARATORS); cursor.at < text.length && text[cursor.at] !== closer; take(cursor, SEPARATORS)) {
    const start = cursor.at;
    const item = readItem(cursor, depth);
    const mark = text[cursor.at];
    if (mark !== ':' && mark !== '=') {
      items.push(item);
      continue;
    }
    const key = typeof item === 'string' ? item : text.slice(start, cursor.at);
    cursor.at++;
    while (text[cursor.at] === ' ') cursor.at++;
    members ??= Object.create(null) as Record<string, Value>;
    members[key] = readItem(cursor, depth);
  }
  cursor.at++;
  return members ?? (closer === '}' && items.length === 0 ? {} : items);
}

function readItem(cursor: Cursor, depth: number): Value {
  const { text } = cursor;
  const atom = take(cursor, ATOM);
  const char = text[cursor.at];
  // A number at the very end may have lost digits.
  if (char === undefined) return null;
  if (char === "'" || char === '"') return readString(cursor);
  const closer = CLOSERS[char];
  if (closer !== undefined) {
    cursor.at = depth < MAX_DEPTH ? cursor.at + 1 : text.length;
    return readItems(cursor, closer, depth + 1);
  }
  if (atom !== '') return NUMBER.test(atom) ? (cursor.literals.number(atom) as Value) : (CONSTANTS.get(atom) ?? null);
  if (char === '<') return readAngled(cursor);
  cursor.at++;
  return null;
}

/** Never throws, and takes linear time. What it cannot read is null, and a call becomes the map of its keywords. */
export function parsePythonRepr(text: string, literals = AS_WRITTEN): Value {
  const items = readItems({ literals, text, at: 0 }, undefined, 0);
  return Array.isArray(items) ? (items[0] ?? null) : items;
}
