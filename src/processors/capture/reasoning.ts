// Reasoning that only a record's other attributes or its dialect give away. The scrubber finds the marked kind.
import { type Attribute, decode, makeAttribute, structureOf, textOf } from '../attribute.js';
import type { Message } from '../message.js';
import { dialectsIn } from '../recognise/catalogue.js';
import type { TelemetryRecord } from '../recognise/record.js';

const REASONING_PARTS: ReadonlySet<string | undefined> = new Set(['reasoning', 'thinking', 'redacted_thinking']);

/** Where messages are flattened into keys, `….3.type = reasoning` marks its siblings. Gives each such prefix. */
export function reasoningPrefixes({ attributes }: Message): ReadonlySet<string> | undefined {
  let prefixes: Set<string> | undefined;
  for (const attribute of attributes) {
    const { partPrefix } = attribute.key;
    if (partPrefix === undefined || !REASONING_PARTS.has(textOf(attribute)?.toLowerCase())) continue;
    prefixes ??= new Set();
    prefixes.add(partPrefix);
  }
  return prefixes;
}

/** Whether one of `prefixes`, which all end in a dot, starts the key. */
export function isUnder(key: string, prefixes: ReadonlySet<string>): boolean {
  for (let dot = key.indexOf('.'); dot >= 0; dot = key.indexOf('.', dot + 1)) {
    if (prefixes.has(key.slice(0, dot + 1))) return true;
  }
  return false;
}

/**
 * Takes unmarked reasoning out of the attributes where the record's dialect expects it, and says whether there was any.
 * JSON that was cut off cannot be sorted into reasoning and answer, so all of it goes.
 */
export function removeUnmarkedReasoning(record: TelemetryRecord): boolean {
  const { attributes } = record.message;
  let found = false;
  for (const { unmarkedReasoning } of dialectsIn(record.dialects)) {
    for (const key of unmarkedReasoning?.keysIn(record) ?? []) {
      attributes.forEach((attribute: Attribute, index) => {
        if (attribute.key.name !== key) return;
        const sent = decode(attribute);
        const messages = structureOf(sent);
        const isCutOff = typeof messages === 'string' && messages.startsWith('[{');
        const kept = isCutOff ? [] : (unmarkedReasoning?.remove(messages) ?? messages);
        if (kept === messages) return;
        attributes[index] = makeAttribute(
          attribute.key,
          typeof sent === 'string' ? JSON.stringify(kept) : kept,
          'sent',
        );
        found = true;
      });
    }
  }
  return found;
}
