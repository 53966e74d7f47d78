import { context } from '@opentelemetry/api';
import { ATTR } from '../../conventions.js';
import type { EventsAnswer } from '../../net/budget-protocol.js';
import { MAX_CONTENT_LENGTH, serialize } from '../content/serialize.js';
import { environmentMode } from '../mode.js';
import { scopeIn } from '../scope.js';
import { post } from './post.js';

export interface AgentEvent {
  readonly agent_id: string;
  readonly event_type: 'llm_call' | 'tool_call' | 'agent_start' | 'agent_end';
  readonly model?: string;
  readonly input_tokens?: number;
  readonly output_tokens?: number;
  readonly tool_name?: string;
  /** Values of the labels that the collector declares, by name. Sent in every mode. */
  readonly labels?: Readonly<Record<string, string>>;
  /** `run_id`, `session_id`, `user_id`, `event_id` and `error` have a meaning. All else is content. */
  readonly metadata?: Readonly<Record<string, unknown>>;
}

/** `ok: false` when the collector refused the event or could not be reached. */
export type EventAnswer = EventsAnswer | { readonly ok: false; readonly paused: false; readonly error: string };

const ID_KEYS = ['run_id', 'session_id', 'user_id', 'event_id'];

function bodyOf({ metadata = {}, ...event }: AgentEvent): string {
  const run = scopeIn(context.active())?.run;
  const mode = run?.mode ?? environmentMode();
  const options = { maxLength: MAX_CONTENT_LENGTH, tempTexts: run?.tempTexts };
  const content: object = mode === 'NO_CONTENT' ? {} : JSON.parse(serialize(metadata, options));
  const ids = Object.fromEntries(ID_KEYS.map((key) => [key, metadata[key] == null ? undefined : `${metadata[key]}`]));
  const { agent_id, event_type, model, input_tokens, output_tokens, tool_name, labels } = event;
  return JSON.stringify({
    ...{ agent_id, event_type, model, input_tokens, output_tokens, tool_name, labels },
    metadata: { ...(metadata.error ? { error: true } : {}), ...content, ...ids, [ATTR.captureMode]: mode },
  });
}

/** Reports one event without an SDK. It never rejects. */
export async function sendEvent(event: AgentEvent): Promise<EventAnswer> {
  const answer = await post<EventsAnswer>('/events', () => bodyOf(event));
  return answer.ok ? answer : { ...answer, paused: false };
}
