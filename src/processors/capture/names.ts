import { isWord } from '../../dialects/dialect.js';
import { KEY, keyNamed } from '../../dialects/keys.js';
import { textOf } from '../attribute.js';
import type { Message } from '../message.js';
import { SHAPE } from '../recognise/catalogue.js';
import type { TelemetryRecord } from '../recognise/record.js';

/** A name is prose unless it is plain, or a word followed by one of the record's names: `invoke_agent Travel Planner`. */
export function isProse(message: Message): boolean {
  if (message.name.isPlain) return false;
  const { text } = message.name;
  const space = text.indexOf(' ');
  const target = text.slice(space + 1);
  if (space > 0 && !isWord(text.slice(0, space))) return true;
  for (let part = message.first; part !== undefined; part = part.next) {
    if (part.key.shape !== SHAPE.any || part.key.treatment === 'dropped') continue;
    const value = textOf(part);
    if (value === target || value === text) return false;
  }
  return true;
}

const OPERATIONS = [KEY.operation, ...['mcp.method.name', 'http.request.method', 'db.operation.name'].map(keyNamed)];
const TARGETS = new Map([
  ['model_call', KEY.requestModel],
  ['tool_call', KEY.tool],
  ['agent', KEY.agent],
]);

/** The name that replaces one that was prose. */
export function rebuildName(record: TelemetryRecord, message: Message): string {
  if (message !== record.message || !record.isSpan) return 'event';
  const operation = OPERATIONS.map((key) => record.text(key)).find((text) => text !== undefined && isWord(text));
  const targetKey = TARGETS.get(record.kind);
  const isShown = targetKey !== undefined && record.indexer.policy.rules.of(targetKey).treatment !== 'dropped';
  const target = isShown ? record.text(targetKey) : undefined;
  return target === undefined ? (operation ?? 'span') : `${operation ?? 'span'} ${target}`;
}
