import { ATTR, type CaptureMode, parseCaptureMode } from '../../conventions.js';
import { isJsonObject } from '../../otlp/json/parse.js';
import { looseName } from '../../otlp/json/plan.js';
import type { Value } from '../../otlp/values.js';
import { fieldsOf, invalid, type JsonFields, MAX_NAME_LENGTH, parseItems } from '../json-items.js';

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
  /** By the label's name, declared or not. */
  readonly labels: ReadonlyMap<string, string>;
  readonly id: string | undefined;
  readonly failed: boolean;
  /** The mode that the sender asks for. */
  readonly mode: CaptureMode | undefined;
  /** As sent, but for the mode. */
  readonly metadata: Record<string, Value>;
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
function readLabels(labels: unknown): Map<string, string> {
  const isName = (value: unknown): boolean =>
    Number.isSafeInteger(value) || (typeof value === 'string' && value !== '' && value.length <= MAX_NAME_LENGTH);
  const given = Object.entries(isJsonObject(labels) ? labels : {}).filter(([, value]) => isName(value));
  return new Map(given.map(([name, value]) => [name, String(value)]));
}

function readEvent(value: unknown): AgentEvent {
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
  const { [ATTR.captureMode]: mode, ...rest } = metadata;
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
    labels: readLabels(event.get('labels')),
    id: known.name('event_id'),
    failed: Boolean(known.get('error')),
    mode:
      mode === undefined ? undefined : (parseCaptureMode(typeof mode === 'object' ? '' : String(mode)) ?? 'NO_CONTENT'),
    metadata: rest as Record<string, Value>,
  };
}

export const parseEvents = (body: Buffer): AgentEvent[] =>
  parseItems(body, { noun: 'event', whenEmpty: 'send an event with agent_id and event_type', read: readEvent });
