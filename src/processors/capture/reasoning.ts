// Reasoning that only a record's other attributes or its dialect give away. The scrubber finds the marked kind.
import { isDeepStrictEqual } from 'node:util';
import { isInteger, parse } from 'lossless-json';
import { type Dialect, pick } from '../../dialects/dialect.js';
import { exactText, parseExact } from '../../exact-json.js';
import { exactJsonOf, type Value } from '../../otlp/values.js';
import type { Counts } from '../counts.js';
import { decode, structureOf, textOf } from '../index/attribute.js';
import { MAX_SHOWN_KEY_LENGTH } from '../index/key-rules.js';
import type { Message } from '../index/message.js';
import type { Part } from '../index/part.js';
import { behaviourOf } from '../recognise/catalogue.js';
import type { TelemetryRecord } from '../recognise/record.js';

const REASONING_PARTS: ReadonlySet<string | undefined> = new Set(['reasoning', 'thinking', 'redacted_thinking']);

/** Where messages are flattened into keys, `….3.type = reasoning` marks its siblings. Gives each such prefix. */
export function reasoningPrefixes(message: Message): ReadonlySet<string> | undefined {
  let prefixes: Set<string> | undefined;
  for (let attribute = message.first; attribute !== undefined; attribute = attribute.next) {
    const { partPrefix } = attribute.key;
    if (partPrefix === undefined || !REASONING_PARTS.has(textOf(attribute)?.toLowerCase())) continue;
    prefixes ??= new Set();
    prefixes.add(partPrefix);
  }
  return prefixes;
}

/** Whether one of `prefixes`, which all end in a dot, starts the key. */
export function isUnder(key: string, prefixes: ReadonlySet<string>): boolean {
  for (let dot = key.indexOf('.'); dot >= 0 && dot < MAX_SHOWN_KEY_LENGTH; dot = key.indexOf('.', dot + 1)) {
    if (prefixes.has(key.slice(0, dot + 1))) return true;
  }
  return false;
}

type Remover = NonNullable<Dialect['unmarkedReasoning']>['removeFrom'];

/** JSON that was cut off cannot be sorted into reasoning and answer, so it goes if an assistant speaks in it. */
function withoutReasoning(messages: Value, removeFrom: Remover): Value {
  if (typeof messages === 'string') return messages.startsWith('[') && messages.includes('"assistant"') ? [] : messages;
  if (!Array.isArray(messages)) return messages;
  return messages.map((message) =>
    pick(message, 'role') === 'assistant' ? removeFrom(message as Record<string, Value>) : message,
  );
}

/** What JSON.stringify makes of a number that had more digits than a double holds. */
const ROUNDED_NUMBER = /[:,[]-?(?:[\d.]{16}|[\d.]+e\+)/;

/** A whole number of this size can only have been sent as a double. */
const MAX_INT64 = 2 ** 63;

const parseNumber = (digits: string): number | bigint =>
  isInteger(digits) && !Number.isSafeInteger(Number(digits)) && Math.abs(Number(digits)) < MAX_INT64
    ? BigInt(digits)
    : Number(digits);

/** The attribute without reasoning, and with all the digits of its numbers. This is slower, and seldom needed. */
function exactly(attribute: Part, removeFrom: Remover): Value | undefined {
  const sent = decode(attribute);
  if (typeof sent === 'string') {
    const messages = parseExact(sent);
    return Array.isArray(messages) ? exactText(withoutReasoning(messages, removeFrom)) : undefined;
  }
  const messages = parse(exactJsonOf(attribute), null, { parseNumber, onDuplicateKey: ({ newValue }) => newValue });
  return withoutReasoning(messages as Value, removeFrom);
}

/** Takes unmarked reasoning out of the attributes where the record's dialect expects it. */
export function removeUnmarkedReasoning(record: TelemetryRecord, counts: Counts): void {
  for (const unmarkedReasoning of behaviourOf(record.dialects).unmarkedReasoning) {
    const keys = unmarkedReasoning.keysIn(record);
    for (let attribute = record.message.first; attribute !== undefined; attribute = attribute.next) {
      if (!keys.includes(attribute.key.name)) continue;
      const sent = decode(attribute);
      const messages = structureOf(sent);
      const kept = withoutReasoning(messages, unmarkedReasoning.removeFrom);
      if (isDeepStrictEqual(kept, messages)) continue;
      const json = JSON.stringify(kept);
      const exact = ROUNDED_NUMBER.test(json) ? exactly(attribute, unmarkedReasoning.removeFrom) : undefined;
      record.indexer.setValue(attribute, exact ?? (typeof sent === 'string' ? json : kept));
      counts.add('reasoning', attribute.key.name);
    }
  }
}
