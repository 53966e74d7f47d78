import { ATTR, type CaptureMode, parseCaptureMode } from '../../conventions.js';
import { isJsonObject } from '../../exact-json.js';
import { looseName } from '../../otlp/json/plan.js';
import { MessageWriter } from '../../otlp/message-writer.js';
import type { Value } from '../../otlp/values.js';
import { fieldsOf, invalid, type JsonFields, MAX_NAME_LENGTH, parseItems } from '../json-items.js';
import { writeMetadata } from './spans.js';

const EVENT_TYPES = ['llm_call', 'tool_call', 'agent_start', 'agent_end'] as const;
export type EventType = (typeof EVENT_TYPES)[number];

const MAX_METADATA_DEPTH = 32;
/** Far above any model's context, and far enough below 2^53 for sums to stay exact. */
const MAX_TOKENS = 1e10;

export interface AgentEvent {
  readonly agent: string;
  readonly type: EventType;
  readonly model: string | undefined;
  readonly inputTokens: number;
  readonly outputTokens: number;
  readonly tool: string | undefined;
  readonly run: string | undefined;
  readonly session: string | undefined;
  readonly user: string | undefined;
  /** By the name of a declared label. */
  readonly labels: ReadonlyMap<string, string>;
  readonly id: string | undefined;
  readonly failed: boolean;
  /** The mode that the sender asks for. */
  readonly mode: CaptureMode | undefined;
  /** Where its metadata lies in that of all events. */
  readonly metadata: { readonly start: number; readonly end: number };
}

export interface ParsedEvents {
  readonly events: readonly AgentEvent[];
  /** As protobuf. It is the bulk of a large request, and in this form passes between threads without a copy. */
  readonly metadata: Buffer;
}

function readTokens(event: JsonFields, field: string): number {
  const value = event.get(field) ?? 0;
  const count = typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value;
  if (typeof count === 'number' && Number.isInteger(count) && count >= 0 && count <= MAX_TOKENS) return count;
  throw invalid(`${field} must be a whole number from 0 to ${MAX_TOKENS}`);
}

function nestsDeeperThan(value: unknown, levels: number): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((item) => nestsDeeperThan(item, levels - 1));
}

/** Anything but a name is passed over, as an unknown field is. */
function readLabels(labels: unknown, declared: readonly string[]): Map<string, string> {
  const isName = (value: unknown): boolean =>
    Number.isSafeInteger(value) || (typeof value === 'string' && value !== '' && value.length <= MAX_NAME_LENGTH);
  const given = Object.entries(isJsonObject(labels) ? labels : {}).filter(
    ([name, value]) => declared.includes(name) && isName(value),
  );
  return new Map(given.map(([name, value]) => [name, String(value)]));
}

function readEvent(value: unknown, labels: readonly string[], out: MessageWriter): AgentEvent {
  if (!isJsonObject(value)) throw invalid('an event must be an object with agent_id and event_type');
  const event = fieldsOf(value);
  const agent = event.name('agent_id');
  if (agent === undefined) throw invalid('agent_id is required');
  const typeName = event.name('event_type');
  const type = EVENT_TYPES.find((each) => looseName(each) === looseName(typeName ?? ''));
  if (type === undefined) {
    throw invalid(`event_type ${typeName ? 'must be' : 'is required:'} one of ${EVENT_TYPES.join(', ')}`);
  }
  const metadata = event.get('metadata') ?? {};
  if (!isJsonObject(metadata)) throw invalid('metadata must be an object');
  if (nestsDeeperThan(metadata, MAX_METADATA_DEPTH))
    throw invalid(`metadata nests deeper than ${MAX_METADATA_DEPTH} levels`);
  const known = fieldsOf(metadata, 'metadata.');
  const { [ATTR.captureMode]: asked, ...rest } = metadata;
  const mode =
    asked === undefined
      ? undefined
      : (parseCaptureMode(typeof asked === 'object' ? '' : String(asked)) ?? 'NO_CONTENT');
  const start = out.length;
  writeMetadata(out, rest as Record<string, Value>, mode);
  return {
    agent,
    type,
    model: event.name('model'),
    inputTokens: readTokens(event, 'input_tokens'),
    outputTokens: readTokens(event, 'output_tokens'),
    tool: event.name('tool_name'),
    run: known.name('run_id'),
    session: known.name('session_id'),
    user: known.name('user_id'),
    labels: readLabels(event.get('labels'), labels),
    id: known.name('event_id'),
    failed: Boolean(known.get('error')),
    mode,
    metadata: { start, end: out.length },
  };
}

/** `labels` has the names of those that are declared. */
export function parseEvents(body: Buffer, labels: readonly string[]): ParsedEvents {
  // Growing would copy it, and memory that is never written costs nothing.
  const out = new MessageWriter(2 * body.length);
  const events = parseItems(body, {
    noun: 'event',
    whenEmpty: 'send an event with agent_id and event_type',
    read: (value) => readEvent(value, labels, out),
  });
  return { events, metadata: out.finish() };
}
