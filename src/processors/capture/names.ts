import { ATTR } from '../../conventions.js';
import { isWord } from '../../dialects/dialect.js';
import { textOf } from '../attribute.js';
import type { Message } from '../message.js';
import type { TelemetryRecord } from '../recognise/record.js';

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
