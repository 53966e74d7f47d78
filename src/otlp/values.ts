import { ANY_VALUE, KEY_VALUE, LIST } from './fields.js';
import { Refusal } from './refusal.js';
import { childOf, Fields, type Writer } from './wire.js';

export type Value = string | number | boolean | null | Value[] | { [key: string]: Value };

/** How deep arrays and maps may nest in one attribute or body. */
export const MAX_VALUE_DEPTH = 64;

/** How a value of bytes becomes text: to be shown, or to be judged by what it says. */
type BytesAs = 'base64' | 'utf8';

/** To be shown, an integer that a number would round becomes text. */
function readInteger(field: Fields, bytesAs: BytesAs): number | string {
  const value = field.number();
  return bytesAs === 'utf8' || Number.isSafeInteger(value) ? value : String(field.int64());
}

/** Decodes an AnyValue. For the few values that are read, not for those that are only copied. */
export function readValue(bytes: Buffer, start: number, end: number, bytesAs: BytesAs = 'base64', depth = 0): Value {
  if (depth > MAX_VALUE_DEPTH) throw new Refusal('malformed', `a value nests deeper than ${MAX_VALUE_DEPTH} levels`);
  let value: Value = null;
  for (const fields = new Fields(bytes, start, end); fields.next(); ) {
    if (fields.tag === ANY_VALUE.string) value = fields.text();
    else if (fields.tag === ANY_VALUE.int) value = readInteger(fields, bytesAs);
    else if (fields.tag === ANY_VALUE.double) value = fields.double();
    else if (fields.tag === ANY_VALUE.bool) value = fields.number() !== 0;
    else if (fields.tag === ANY_VALUE.array) value = readArray(fields.inner(), bytesAs, depth + 1);
    else if (fields.tag === ANY_VALUE.map) value = readMap(fields.inner(), LIST.values, bytesAs, depth + 1);
    else if (fields.tag === ANY_VALUE.bytes) value = bytes.toString(bytesAs, fields.start, fields.end);
  }
  return value;
}

function readArray(list: Fields, bytesAs: BytesAs, depth: number): Value[] {
  const items: Value[] = [];
  while (list.next())
    if (list.tag === LIST.values) items.push(readValue(list.bytes, list.start, list.end, bytesAs, depth));
  return items;
}

/** Decodes the KeyValues that a message holds under `tag`. */
export function readMap(message: Fields, tag: number, bytesAs: BytesAs = 'base64', depth = 0): Record<string, Value> {
  const entries: [string, Value][] = [];
  while (message.next()) {
    if (message.tag !== tag) continue;
    const entry: [string, Value] = ['', null];
    for (const pair = message.inner(); pair.next(); ) {
      if (pair.tag === KEY_VALUE.key) entry[0] = pair.text();
      else if (pair.tag === KEY_VALUE.value) entry[1] = readValue(pair.bytes, pair.start, pair.end, bytesAs, depth);
    }
    entries.push(entry);
  }
  return Object.fromEntries(entries);
}

/** An AnyValue that `readValue` has accepted, as JSON text in which a 64-bit integer keeps all its digits. */
export function exactJsonOf(value: Pick<Fields, 'bytes' | 'start' | 'end'>): string {
  const field = new Fields(value.bytes, value.start, value.end);
  field.next();
  if (field.tag === ANY_VALUE.int) return String(field.int64());
  const isMap = field.tag === ANY_VALUE.map;
  if (!isMap && field.tag !== ANY_VALUE.array) return JSON.stringify(readValue(value.bytes, value.start, value.end));
  const items: string[] = [];
  for (const item = field.inner(); item.next(); ) {
    if (item.tag !== LIST.values) continue;
    const held = isMap ? childOf(item, KEY_VALUE.value) : item;
    const name = isMap ? `${JSON.stringify(childOf(item, KEY_VALUE.key)?.text() ?? '')}:` : '';
    items.push(name + (held ? exactJsonOf(held) : 'null'));
  }
  return isMap ? `{${items.join()}}` : `[${items.join()}]`;
}

/** Writes `value` as an AnyValue under `tag`. */
export function writeValue(out: Writer, tag: number, value: Value): void {
  const mark = out.open(tag);
  writeAnyValue(out, value);
  out.close(mark);
}

/** Writes the one field that an AnyValue holds. */
export function writeAnyValue(out: Writer, value: Value | bigint): void {
  if (typeof value === 'string') out.text(ANY_VALUE.string, value);
  else if (typeof value === 'boolean') out.number(ANY_VALUE.bool, Number(value));
  else if (typeof value === 'number') {
    if (Number.isSafeInteger(value) && value >= 0) out.number(ANY_VALUE.int, value);
    else out.double(ANY_VALUE.double, value);
  } else if (typeof value === 'bigint') out.int64(ANY_VALUE.int, value);
  else if (Array.isArray(value)) {
    const list = out.open(ANY_VALUE.array);
    for (const item of value) writeValue(out, LIST.values, item);
    out.close(list);
  } else if (value !== null) {
    const list = out.open(ANY_VALUE.map);
    for (const [key, item] of Object.entries(value)) writeAttribute(out, LIST.values, key, item);
    out.close(list);
  }
}

/** Writes a KeyValue under `tag`. */
export function writeAttribute(out: Writer, tag: number, key: string, value: Value): void {
  const mark = out.open(tag);
  out.text(KEY_VALUE.key, key);
  writeValue(out, KEY_VALUE.value, value);
  out.close(mark);
}
