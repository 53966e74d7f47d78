import { TEMP_PREFIX } from '../../conventions.js';
import { isTempKey, type TempTexts } from './temp-texts.js';

/** Characters of one piece of content. A batch of spans has to fit a collector's request limit. */
export const MAX_CONTENT_LENGTH = 64 * 1024;
const MAX_DEPTH = 32;
/** What a value costs besides its text, so that a million empty ones also run out of room. */
const VALUE_COST = 4;
const CUT = '[cut]';

export interface SerializeOptions {
  readonly maxLength: number;
  readonly tempTexts?: TempTexts | undefined;
  readonly sortKeys?: boolean;
}

interface Walk {
  readonly options: SerializeOptions;
  readonly ancestors: object[];
  room: number;
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;

/** Valid JSON of bounded size for any value, without its `temp:` keys. It changes nothing and never throws. */
export function serialize(value: unknown, options: SerializeOptions): string {
  return JSON.stringify(copy(value, { options, ancestors: [], room: options.maxLength })) ?? 'null';
}

/** The same for text that is to stay text. */
export function cleanText(text: string, options: SerializeOptions): string {
  return copyText(text, { options, ancestors: [], room: options.maxLength });
}

function copy(value: unknown, walk: Walk): unknown {
  walk.room -= VALUE_COST;
  if (typeof value === 'string') return copyText(value, walk);
  if (typeof value === 'bigint') return String(value);
  if (!isRecord(value)) return typeof value === 'function' ? undefined : value;
  if (walk.ancestors.includes(value)) return '[circular]';
  if (walk.ancestors.length >= MAX_DEPTH) return CUT;
  walk.ancestors.push(value);
  try {
    return copyObject(value, walk);
  } catch {
    return '[unreadable]';
  } finally {
    walk.ancestors.pop();
  }
}

function copyText(original: string, walk: Walk): string {
  let text = original.includes(TEMP_PREFIX) ? withoutTempEntries(original, walk) : original;
  // One long text leaves room for what follows it.
  const share = Math.max(0, Math.ceil(walk.room * 0.75));
  text = walk.options.tempTexts?.mask(text, share) ?? text;
  if (text.length > share) text = text.slice(0, share) + CUT;
  walk.room -= text.length;
  return text;
}

const TEMP_ENTRY = /"temp:[^"]{0,200}"\s*:|'temp:[^']{0,200}'\s*:/;

function withoutTempEntries(text: string, walk: Walk): string {
  const start = text.search(TEMP_ENTRY);
  if (start < 0) return text;
  try {
    return JSON.stringify(copy(JSON.parse(text), { ...walk }));
  } catch {
    // In broken JSON there is no telling where the value ends.
    return text.slice(0, start) + CUT;
  }
}

function copyObject(value: Record<string, unknown>, walk: Walk): unknown {
  if (Array.isArray(value) || value instanceof Set) return copyList(value, walk);
  if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return `[${value.byteLength} bytes]`;
  if (value instanceof Map) return copyFields(Object.fromEntries(value), walk);
  if (value instanceof Error) return copyFields({ name: value.name, message: value.message }, walk);
  if (typeof value.toJSON !== 'function') return copyFields(value, walk);
  const plain: unknown = value.toJSON();
  return plain === value ? copyFields(value, walk) : copy(plain, walk);
}

function copyList(items: Iterable<unknown>, walk: Walk): unknown[] {
  const list = [];
  for (const item of items) {
    if (walk.room <= 0) return [...list, CUT];
    list.push(copy(item, walk));
  }
  return list;
}

function copyFields(value: Record<string, unknown>, walk: Walk): Record<string, unknown> {
  const fields: Record<string, unknown> = {};
  const keys = Object.keys(value);
  if (walk.options.sortKeys) keys.sort();
  for (const key of keys) {
    if (isTempKey(key)) continue;
    walk.room -= key.length;
    if (walk.room <= 0) return { ...fields, [CUT]: true };
    fields[walk.options.tempTexts?.mask(key, key.length) ?? key] = copy(value[key], walk);
  }
  return fields;
}
