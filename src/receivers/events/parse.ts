import { isUtf8 } from 'node:buffer';
import { ATTR, type CaptureMode, parseCaptureMode } from '../../conventions.js';
import { isJsonObject, type JsonObject, parseJson } from '../../otlp/json/parse.js';
import { looseName } from '../../otlp/json/plan.js';
import { Refusal } from '../../otlp/refusal.js';
import type { Value } from '../../otlp/values.js';

const EVENT_TYPES = ['llm_call', 'tool_call', 'agent_start', 'agent_end'] as const;
export type EventType = (typeof EVENT_TYPES)[number];

const MAX_EVENTS = 10_000;
const MAX_NAME_LENGTH = 256;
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

const invalid = (message: string): Refusal => new Refusal('malformed', message);

/** An object's fields, found in any letter case. An empty text counts as absent. */
function fieldsOf(object: JsonObject, prefix = '') {
  const values = new Map(Object.keys(object).map((key) => [looseName(key), object[key]]));
  const get = (field: string): unknown => {
    const value = object[field] ?? values.get(looseName(field));
    return (typeof value === 'string' ? value.trim() || undefined : value) ?? undefined;
  };
  return {
    get,
    name(field: string): string | undefined {
      const value = get(field);
      if (value === undefined) return undefined;
      // A larger number has been rounded, and could be taken for another id.
      if (Number.isSafeInteger(value) || (typeof value === 'string' && value.length <= MAX_NAME_LENGTH))
        return String(value);
      throw invalid(`${prefix}${field} must be a string of at most ${MAX_NAME_LENGTH} characters`);
    },
    tokens(field: string): number {
      const value = get(field) ?? 0;
      const count = typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value;
      if (typeof count === 'number' && Number.isInteger(count) && count >= 0 && count <= MAX_TOKENS) return count;
      throw invalid(`${field} must be a whole number from 0 to ${MAX_TOKENS}`);
    },
  };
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
    inputTokens: event.tokens('input_tokens'),
    outputTokens: event.tokens('output_tokens'),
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

/** Runs `read`, and says where a fault lies. */
function at<Result>(stamp: string, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(error.kind, `${stamp}: ${error.message}`) : error;
  }
}

const tooMany = (): Refusal => new Refusal('too_large', `a request may hold at most ${MAX_EVENTS} events`);

/** The first line is in braces, and the next does not carry on a value, as it would with a comma or a bracket. */
const JSON_LINES = /^\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*[^\s,\]}]/;
const LINE = /[^\r\n]*(?:\r\n?|\n|$)/g;

function readLines(text: string): AgentEvent[] {
  const events: AgentEvent[] = [];
  let number = 0;
  for (const [line] of text.matchAll(LINE)) {
    number++;
    if (line.trim() === '') continue;
    if (events.length === MAX_EVENTS) throw tooMany();
    events.push(at(`line ${number}`, () => readEvent(parseJson(line.trim()))));
  }
  return events;
}

/** Replacing what cannot be read would give an agent a second name. */
function decode(body: Buffer): string {
  if (!isUtf8(body)) throw invalid('the body is not in UTF-8; send it as UTF-8');
  return new TextDecoder().decode(body);
}

/** One event, an array or JSON lines. One invalid event refuses them all, so that the sender can mend and resend. */
export function parseEvents(body: Buffer): AgentEvent[] {
  const text = decode(body);
  if (text.trim() === '') throw invalid('the body is empty: send an event with agent_id and event_type');
  if (JSON_LINES.test(text)) return readLines(text);
  const value = parseJson(text);
  if (!Array.isArray(value)) return [readEvent(value)];
  if (value.length > MAX_EVENTS) throw tooMany();
  return value.map((item, index) => at(`event ${index + 1}`, () => readEvent(item)));
}
