// What counts as metadata on agent telemetry. All else is content.
import { ATTR } from '../../conventions.js';
import { isWord } from '../../dialects/dialect.js';
import { createByteMemo } from '../../otlp/byte-memo.js';
import { ANY_VALUE } from '../../otlp/fields.js';
import { readValue, type Value } from '../../otlp/values.js';
import { type Attribute, decode, structureOf, textOf } from '../attribute.js';
import type { Message } from '../message.js';
import type { TelemetryRecord } from '../recognise/record.js';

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
  if (tag !== ANY_VALUE.int && tag !== ANY_VALUE.bool) return false;
  let last = start + 1;
  while (last < end && (bytes[last] as number) >= 0x80) last++;
  return last === end - 1;
}

export function isMetadata(attribute: Attribute, ownDialects: number): boolean {
  const { key, bytes, start, end } = attribute;
  const shape = key.shape ?? (key.bareIn & ownDialects ? 'word' : undefined);
  if (shape === undefined) return false;
  if (shape === 'any' || isLoneNumber(attribute)) return true;
  if (end - start > MAX_SHAPED_BYTES) return false;
  return shape === 'word' ? holdsWord(bytes, start, end) : isNumbers(structureOf(decode(attribute)), 0);
}

/** A name is prose unless it is plain, or a word followed by one of the record's names: `invoke_agent Travel Planner`. */
export function isProse(part: Message): boolean {
  if (part.name.isPlain) return false;
  const { text } = part.name;
  const space = text.indexOf(' ');
  const target = text.slice(space + 1);
  if (space > 0 && !isWord(text.slice(0, space))) return true;
  return !part.attributes.some(
    (attribute) =>
      attribute.key.shape === 'any' &&
      attribute.key.treatment !== 'dropped' &&
      (textOf(attribute) === target || textOf(attribute) === text),
  );
}

const TARGETS = new Map([
  ['model_call', ATTR.requestModel],
  ['tool_call', ATTR.tool],
  ['agent', ATTR.agent],
]);

/** The name that replaces one that was prose. */
export function rebuildName(record: TelemetryRecord, part: Message): string {
  if (part !== record.message || !record.isSpan) return 'event';
  const operation = [ATTR.operation, 'mcp.method.name', 'http.request.method', 'db.operation.name']
    .map((key) => record.text(key))
    .find((text) => text !== undefined && isWord(text));
  const targetKey = TARGETS.get(record.kind);
  const isShown = targetKey !== undefined && record.policy.ruleNamed(targetKey).treatment !== 'dropped';
  const target = isShown ? record.text(targetKey) : undefined;
  return target === undefined ? (operation ?? 'span') : `${operation ?? 'span'} ${target}`;
}
