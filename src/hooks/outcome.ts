import { SpanStatusCode } from '@opentelemetry/api';
import {
  ATTR_EXCEPTION_MESSAGE,
  ATTR_EXCEPTION_STACKTRACE,
  ATTR_EXCEPTION_TYPE,
  ERROR_TYPE_VALUE_OTHER,
} from '@opentelemetry/semantic-conventions';
import { ATTR, CONTENT, capturesInEvents, capturesInSpans, isLabel } from '../conventions.js';
import { capture, contentText } from './content/capture.js';
import { isRecord } from './content/serialize.js';
import { framesOf } from './content/withhold.js';
import type { Scope, Verdict } from './scope.js';

export type Wait = 'long_running' | 'authentication' | 'confirmation';

function typeOfError(error: unknown): string {
  if (!isRecord(error)) return ERROR_TYPE_VALUE_OTHER;
  // Many libraries subclass Error without naming the instances.
  const name = error.name === 'Error' ? (error.code ?? error.constructor?.name) : error.name;
  return typeof name === 'string' && isLabel(name) ? name : ERROR_TYPE_VALUE_OTHER;
}

/** The type and the stack frames are metadata. The message is content, since providers echo the prompt in it. */
export function markFailed(scope: Scope, error: unknown): void {
  const { run, span } = scope;
  span.setAttribute(ATTR.outcome, 'error');
  const type = typeOfError(error);
  const { message, stack } = isRecord(error) ? error : { message: error, stack: undefined };
  const text = run.mode === 'NO_CONTENT' || message === undefined ? undefined : contentText(run, message);
  if (run.mode === 'NO_CONTENT') capture(scope, ATTR_EXCEPTION_MESSAGE, message);
  span.setAttribute(ATTR.errorType, type);
  span.setStatus({ code: SpanStatusCode.ERROR, message: capturesInSpans(run.mode) ? text : undefined });
  span.addEvent('exception', {
    [ATTR_EXCEPTION_TYPE]: type,
    ...(text !== undefined && capturesInEvents(run.mode) && { [ATTR_EXCEPTION_MESSAGE]: text }),
    ...(typeof stack === 'string' && { [ATTR_EXCEPTION_STACKTRACE]: framesOf(stack, String(message)) }),
  });
}

/** The error that a tool reports in its result rather than by throwing, as ADK and MCP tools do. */
export function errorInResult(result: unknown): object | undefined {
  if (!isRecord(result) || !(result.error || result.isError === true || result.status === 'error')) return undefined;
  return { name: 'TOOL_ERROR', message: result.error ?? result.error_message };
}

export function noteReason(scope: Scope, reason: unknown): void {
  if (typeof reason === 'string' && isLabel(reason)) scope.span.setAttribute(ATTR.reasonCode, reason);
  else capture(scope, CONTENT.reason, reason);
}

export function noteVerdict(scope: Scope, { policy, reason }: Verdict): void {
  if (policy) scope.span.setAttribute(ATTR.policy, policy);
  noteReason(scope, reason);
}

export function markBlocked(scope: Scope, verdict: Verdict): void {
  if (verdict.error !== undefined) markFailed(scope, verdict.error);
  scope.span.setAttribute(ATTR.outcome, 'blocked');
  noteVerdict(scope, { policy: verdict.policy, reason: verdict.reason ?? 'overridden' });
  scope.run.held?.release('blocked');
}

export function markPending({ span }: Scope, waitsFor: Wait): void {
  span.setAttribute(ATTR.outcome, 'pending');
  span.setAttribute(ATTR.waitsFor, waitsFor);
}
