// The actions that ADK reports only in its events.
import * as emit from '../actions.js';
import { AgentPausedError } from '../collector/budget.js';
import { capturesContent } from '../content/capture.js';
import type { Scope, Verdict } from '../scope.js';
import { CONFIRMATION_REQUEST, CREDENTIAL_REQUEST, INPUT_REQUEST, spokenParts } from './messages.js';
import type { AdkRun, AdkSpan } from './spans.js';
import type { Event, EventActions, FunctionCall, FunctionResponse, LlmResponse } from './types.js';

/** The `errorCode` of the event with which the plugin itself stops a paused agent. */
const AGENT_PAUSED = 'AGENT_PAUSED';

export function pausedResponse(pause: Verdict): LlmResponse {
  const { message } = new AgentPausedError(pause);
  return { content: { role: 'model', parts: [{ text: message }] }, errorCode: AGENT_PAUSED, errorMessage: message };
}

/** By delta, since the events of one streamed model call all share one. */
const recorded = new WeakMap<object, Map<string, unknown>>();

/** The entries that no event has reported before. An AgentTool's call repeats the changes of its sub-run. */
function freshEntries<T>(invocation: AdkSpan, actions: EventActions, field: 'stateDelta' | 'artifactDelta') {
  const { echoes } = invocation.run;
  const fresh: Record<string, T> = Object.create(null);
  const delta = actions[field] ?? {};
  for (const [name, value] of Object.entries<unknown>(delta)) {
    const key = `${field} ${name}`;
    const own = recorded.get(delta) ?? new Map<string, unknown>();
    const isRepeat = [own, echoes].some((known) => known.has(key) && Object.is(known.get(key), value));
    recorded.set(delta, own.set(key, value));
    if (invocation.parent) echoes.set(key, value);
    else echoes.delete(key);
    if (!isRepeat) fresh[name] = value as T;
  }
  return fresh as Readonly<Record<string, T>>;
}

function takeReason({ reasons }: AdkRun, key: string): unknown {
  const reason = reasons.get(key);
  reasons.delete(key);
  return reason ?? undefined;
}

function recordChanges(invocation: AdkSpan, author: Scope, { actions }: Event): void {
  const delta = freshEntries<unknown>(invocation, actions, 'stateDelta');
  for (const key of emit.REASON_KEYS) if (key in delta) invocation.run.reasons.set(key, delta[key]);
  emit.emitStateChange(author, delta);
  emit.emitArtifacts(author, freshEntries<number>(invocation, actions, 'artifactDelta'));
}

function recordMessage(author: Scope, role: 'user' | 'agent', { content }: Event): void {
  const parts = spokenParts(content);
  if (parts.length > 0) emit.emitMessage(author, role, capturesContent(author) ? parts : undefined);
}

function recordFailure(invocation: AdkSpan, agent: AdkSpan | undefined, author: Scope, event: Event): void {
  const failure = event.errorCode ? { name: event.errorCode, message: event.errorMessage } : undefined;
  // A failed model call is an action already.
  if (failure && agent?.openModel?.failure === undefined) emit.emitError(author, failure);
  // An agent that goes on after an error has recovered.
  if (!failure && !event.content) return;
  invocation.failure = failure;
  if (agent) agent.failure = failure;
}

/** `invocation` is the span of the Runner that the event passes through. */
export function recordEvent(invocation: AdkSpan, event: Event): void {
  const { run } = invocation;
  const agent = invocation.findAgent(event.author);
  const model = agent?.openModel;
  if (model) model.yielded = true;
  if (event.partial || event.errorCode === AGENT_PAUSED) return;

  const author = agent ?? { run, agent: event.author, span: invocation.span };
  const parts = event.content?.parts ?? [];
  // With an `outputKey`, the message is itself the value.
  run.tempTexts.note(event.actions.stateDelta ?? {});
  recordMessage(author, event.author === 'user' ? 'user' : 'agent', event);
  recordChanges(invocation, author, event);
  recordFailure(invocation, agent, author, event);
  for (const { functionCall: call } of model ? [] : parts) {
    if (call?.name === INPUT_REQUEST)
      emit.emitPendingCall(author, { name: call.name, callId: call.id }, 'confirmation');
  }
  const { transferToAgent: to, escalate } = event.actions;
  if (to)
    emit.emitHandoff(author, { to, reason: takeReason(run, 'transfer_reason'), callId: run.handoffCalls.get(to) });
  // `exit_loop` uses the same flag to end a LoopAgent, which asks for nobody's attention.
  if (escalate && !parts.some((part) => part.functionResponse?.name === 'exit_loop')) {
    emit.emitEscalation(author, takeReason(run, 'escalation_reason'));
  }
}

function findCall(events: readonly Event[], id: unknown): FunctionCall | undefined {
  const hasId = ({ functionCall }: { functionCall?: FunctionCall }): boolean =>
    !!functionCall && functionCall.id === id;
  return events.findLast((event) => event.content?.parts?.some(hasId))?.content?.parts?.find(hasId)?.functionCall;
}

/** An answer to ADK's request for credentials or confirmation closes the tool call that asked for it. */
function lateResult({ id, name = '', response }: FunctionResponse, events: readonly Event[]): emit.ToolResult {
  if (name !== CREDENTIAL_REQUEST && name !== CONFIRMATION_REQUEST) return { name, callId: id, result: response };
  const request = findCall(events, id)?.args ?? {};
  const original =
    (request.originalFunctionCall as FunctionCall | undefined) ??
    findCall(events, request.function_call_id ?? request.functionCallId);
  const result = name === CONFIRMATION_REQUEST ? response : undefined;
  return { name: original?.name ?? name, callId: original?.id ?? id, result };
}

/** Plugins are never shown the user's event, which holds a webhook's `stateDelta` and late tool results. */
export function recordUserEvent(invocation: AdkSpan, events: readonly Event[]): void {
  const event = events.at(-1);
  if (event?.author !== 'user' || event.invocationId !== invocation.run.id) return;
  recordMessage(invocation, 'user', event);
  for (const { functionResponse } of event.content?.parts ?? []) {
    if (functionResponse) emit.emitToolResult(invocation, lateResult(functionResponse, events));
  }
  recordChanges(invocation, invocation, event);
}
