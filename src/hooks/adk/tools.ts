import { ROOT_CONTEXT, type Span, trace } from '@opentelemetry/api';
import { ATTR, CONTENT, type Outcome } from '../../conventions.js';
import { targetOf } from '../actions.js';
import { type Ending, infoOf, type ToolInfo, takeVerdict } from '../callbacks.js';
import { now, toHrTime } from '../clock.js';
import { describeArguments } from '../content/arguments.js';
import { capture } from '../content/capture.js';
import { errorInResult, markPending, noteVerdict, type Wait } from '../outcome.js';
import { guessPolicy } from './plugins.js';
import { type AdkSpan, ModelSpan, ToolSpan } from './spans.js';
import type { ToolParams } from './types.js';

/** A tool call between ADK's callbacks. */
export interface ToolCall {
  /** The span that is active in tool callbacks, which is never the tool's. */
  readonly caller: AdkSpan;
  readonly startedAt: number;
  overridden: boolean;
  error?: unknown;
}

export const toolInfo = ({ caller }: ToolCall, { tool, toolArgs, toolContext }: ToolParams): ToolInfo => ({
  ...infoOf(caller),
  name: tool.name,
  args: toolArgs,
  callId: toolContext.functionCallId,
});

/** ADK makes no span for a call that a callback overrode. */
function startMissingSpan({ caller, startedAt }: ToolCall, name: string): Span {
  const parent = trace.setSpan(ROOT_CONTEXT, caller.span);
  return caller.run.tracer.startSpan(`execute_tool ${name}`, { startTime: toHrTime(startedAt) }, parent);
}

function requestOf({ toolContext: { actions, functionCallId = '' } }: ToolParams): Wait | undefined {
  if (actions.requestedAuthConfigs?.[functionCallId]) return 'authentication';
  return actions.requestedToolConfirmations?.[functionCallId] ? 'confirmation' : undefined;
}

function describe(span: ToolSpan, { tool, toolArgs, toolContext }: ToolParams, result: unknown): void {
  const { actions, functionCallId } = toolContext;
  const { transferToAgent: target } = actions;
  span.span.setAttributes({
    [ATTR.operation]: 'execute_tool',
    [ATTR.tool]: tool.name,
    [ATTR.toolCallId]: functionCallId,
    [ATTR.skipSummarization]: actions.skipSummarization || undefined,
    ...(target && { [ATTR.handsOff]: true, [ATTR.handoffTarget]: targetOf(target) }),
  });
  if (target) span.run.handoffCalls.set(target, functionCallId);
  span.run.tempTexts.note(actions.stateDelta ?? {});
  describeArguments(span, toolArgs);
  capture(span, CONTENT.arguments, toolArgs);
  // A tool that asks for credentials may return the request, with the client's secret in it.
  if (requestOf({ tool, toolArgs, toolContext }) !== 'authentication')
    capture(span, CONTENT.result, result ?? undefined);
}

function judge(span: ToolSpan, call: ToolCall, params: ToolParams, result: unknown): Outcome {
  const { invocationContext, toolConfirmation } = params.toolContext;
  const verdict = takeVerdict(call.caller);
  const request = requestOf(params);
  if (!request && toolConfirmation?.confirmed === false)
    span.blockedBy = { policy: 'confirmation', reason: 'rejected' };
  else if (!request && call.overridden) span.blockedBy = { policy: guessPolicy(invocationContext, 'Tool'), ...verdict };
  if (span.blockedBy) return 'blocked';
  if (verdict) noteVerdict(span, verdict);
  span.failure = call.error ?? (request ? undefined : errorInResult(result));
  if (span.failure !== undefined) return 'error';
  const waitsFor = request ?? (params.tool.isLongRunning ? 'long_running' : undefined);
  if (waitsFor) markPending(span, waitsFor);
  return waitsFor ? 'pending' : 'ok';
}

/** Completes and ends the call's span. */
export function endToolCall(call: ToolCall, params: ToolParams, result: unknown): Ending {
  const { caller } = call;
  const ran = caller.lastTool;
  caller.lastTool = undefined;
  if (caller instanceof ModelSpan) caller.addToolTime(now() - call.startedAt);
  call.overridden ||= !ran && caller.isSampled;
  const span =
    ran ?? new ToolSpan(caller.run, caller.agent, startMissingSpan(call, params.tool.name), caller, 'tool_call');
  try {
    describe(span, params, result);
    return { outcome: judge(span, call, params, result), result, error: span.failure };
  } finally {
    span.close();
  }
}
