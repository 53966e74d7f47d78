// Calls that record what the running agent did. They work inside the wrappers and inside ADK's tools and callbacks.
import { context, INVALID_SPAN_CONTEXT, trace } from '@opentelemetry/api';
import { ATTR } from '../conventions.js';
import * as actions from './actions.js';
import { noteActivity, recordEvaluation } from './evaluations.js';
import { safely } from './safely.js';
import { newRun, type Scope, scopeIn } from './scope.js';

function outsideAnyRun(): Scope {
  const span = trace.getActiveSpan() ?? trace.wrapSpanContext(INVALID_SPAN_CONTEXT);
  return { run: newRun({}), agent: undefined, span };
}

function record(write: (scope: Scope) => void): void {
  safely(() => {
    const scope = scopeIn(context.active()) ?? outsideAnyRun();
    noteActivity(scope.run);
    write(scope);
  });
}

export function userMessage(content: unknown): void {
  record((scope) => actions.emitMessage(scope, 'user', content));
}

export function agentMessage(content: unknown): void {
  record((scope) => actions.emitMessage(scope, 'agent', content));
}

/** Keys are always recorded, values as content or when `trackState` lists them, and `temp:` entries never. */
export function stateDelta(delta: actions.StateDelta): void {
  record((scope) => actions.emitStateChange(scope, delta));
}

/** The version of each artifact that was saved, by name. */
export function artifactDelta(versions: Readonly<Record<string, number>>): void {
  record((scope) => actions.emitArtifacts(scope, versions));
}

export function handoff(to: string, reason?: string): void {
  record((scope) => actions.emitHandoff(scope, { to, reason }));
}

/** A label such as `high_value_refund` is always recorded. Prose is content. */
export function escalation(reason?: string): void {
  record((scope) => actions.emitEscalation(scope, reason));
}

/** Says that the running tool's result goes to the user as it is. */
export function skipSummarization(): void {
  record(({ span }) => span.setAttribute(ATTR.skipSummarization, true));
}

/** The late answer to a long-running tool call, in any later run of the same session. */
export function toolResult(result: actions.ToolResult): void {
  record((scope) => actions.emitToolResult(scope, result));
}

/** Scores the running agent. `sendFeedback` scores a run from outside it. */
export function evaluation(result: actions.Evaluation): void {
  safely(() => recordEvaluation(result));
}
