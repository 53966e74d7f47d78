// What stays of the name of a span, an event or a log record where content is not allowed.
import * as semconv from '@opentelemetry/semantic-conventions/incubating';
import { isWord } from '../../dialects/dialect.js';
import { KEY, type Key, keyNamed } from '../../dialects/keys.js';
import { textOf } from '../index/attribute.js';
import type { Message } from '../index/message.js';
import type { Part } from '../index/part.js';
import { SHAPE } from '../recognise/catalogue.js';
import type { TelemetryRecord } from '../recognise/record.js';
import { sanitiseMessage } from './sanitise/message.js';
import { sanitiseName } from './sanitise/name.js';
import { databaseOf, routeOf, sanitise } from './sanitise/sanitise.js';
import { isFilledTemplate } from './sanitise/template.js';
import { hasShape } from './shapes.js';

const OPERATIONS = [
  KEY.operation,
  ...[
    semconv.ATTR_MCP_METHOD_NAME,
    semconv.ATTR_HTTP_REQUEST_METHOD,
    semconv.ATTR_HTTP_METHOD,
    semconv.ATTR_DB_OPERATION_NAME,
    semconv.ATTR_MESSAGING_OPERATION_NAME,
  ].map(keyNamed),
];
const TARGETS = new Map([
  ['model_call', KEY.requestModel],
  ['tool_call', KEY.tool],
  ['agent', KEY.agent],
]);
/** Some of their clients name a span after the command and its key. */
const KEY_VALUE_STORE = /redis|valkey|memcached/;

/** The attribute's text, if that stays in every mode. */
function metadataOf(part: Part | undefined): string | undefined {
  const stays = part !== undefined && part.key.treatment !== 'dropped' && hasShape(part, part.key.shape);
  return stays ? textOf(part) : undefined;
}

function isStated(message: Message, text: string): boolean {
  for (let part = message.first; part !== undefined; part = part.next) {
    if (part.key.shape !== SHAPE.none && metadataOf(part) === text) return true;
  }
  return false;
}

function rebuildName(record: TelemetryRecord, target: string | undefined): string {
  const isShown = (key: Key): boolean => isWord(metadataOf(record.find(key)) ?? '');
  const key = OPERATIONS.find(isShown);
  const operation = key === undefined ? 'span' : (record.text(key) as string);
  return target === undefined ? operation : `${operation} ${target}`;
}

const isSpan = (record: TelemetryRecord, message: Message): boolean => record.isSpan && message === record.message;

/** A name stays if it is plain, or a word followed by one of the record's names: `invoke_agent Travel Planner`. */
export function nameOnAgentTelemetry(record: TelemetryRecord, message: Message): string {
  const { text, isPlain } = message.name;
  if (isPlain || isStated(message, text)) return text;
  const space = text.indexOf(' ');
  if (space > 0 && isWord(text.slice(0, space)) && isStated(message, text.slice(space + 1))) return text;
  if (!isSpan(record, message)) return 'event';
  const targetKey = TARGETS.get(record.kind);
  const isShown = targetKey !== undefined && record.indexer.rules.keys.of(targetKey).treatment !== 'dropped';
  return rebuildName(record, isShown ? metadataOf(record.find(targetKey)) : undefined);
}

/** A name stays unless it is prose. Then it becomes the shape of its SQL, its route, or its constant part. */
export function nameOnOtherTelemetry(record: TelemetryRecord, message: Message): string {
  const { text } = message.name;
  if (text === '' || isFilledTemplate(text, message)) return text;
  const hasKey =
    isSpan(record, message) && KEY_VALUE_STORE.test(record.derived(databaseOf) ?? '') && / \S*[a-z]/.test(text);
  const command = hasKey ? sanitise('statement', text, record) : '';
  if (command !== '') return command;
  const route = record.derived(routeOf);
  const name = sanitiseName(text, (token) => token === route || isStated(message, token), route);
  if (name !== undefined) return name;
  if (!isSpan(record, message)) return sanitiseMessage(text) || 'event';
  if (route !== undefined) return rebuildName(record, route);
  const statement = databaseOf(record) === undefined ? '' : sanitise('statement', text, record);
  return statement || sanitiseMessage(text) || rebuildName(record, undefined);
}
