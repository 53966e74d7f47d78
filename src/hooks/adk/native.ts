// What ADK puts on its spans by itself.
import type { Attributes, Span } from '@opentelemetry/api';
import { ATTR } from '../../conventions.js';
import { describeArguments } from '../content/arguments.js';
import { isRecord } from '../content/serialize.js';
import type { Scope } from '../scope.js';
import { readUsage } from '../usage.js';

export const ADK_SCOPE = 'gcp.vertex.agent';

const REQUEST = `${ADK_SCOPE}.llm_request`;
const RESPONSE = `${ADK_SCOPE}.llm_response`;
const ARGUMENTS = `${ADK_SCOPE}.tool_call_args`;
const NATIVE_CONTENT = [REQUEST, RESPONSE, ARGUMENTS, `${ADK_SCOPE}.tool_response`, `${ADK_SCOPE}.data`];

/** The live attributes of an SDK's span. A span that is not sampled has none. */
export const attributesOf = (span: Span): Attributes => (span as { attributes?: Attributes }).attributes ?? {};

export function removeNativeContent(span: Span): void {
  const attributes = attributesOf(span);
  for (const key of NATIVE_CONTENT) delete attributes[key];
}

/** ADK counts neither the cache nor thoughts. Its own figures stay, and the full ones go beside them. */
export function completeUsage(span: Span, usageMetadata: Readonly<Record<string, unknown>>): void {
  const usage = readUsage(usageMetadata);
  const own = attributesOf(span);
  for (const [key, corrected, count] of [
    [ATTR.inputTokens, ATTR.correctedInputTokens, usage.inputTokens],
    [ATTR.outputTokens, ATTR.correctedOutputTokens, usage.outputTokens],
  ] as const) {
    if (count !== undefined && own[key] !== count) span.setAttribute(own[key] === undefined ? key : corrected, count);
  }
  span.setAttributes({ [ATTR.cacheReadTokens]: usage.cacheReadTokens, [ATTR.reasoningTokens]: usage.reasoningTokens });
}

function nativeJson(span: Span, key: string): Record<string, unknown> | undefined {
  const text = attributesOf(span)[key];
  // ADK writes `{}` for content that it left out.
  if (typeof text !== 'string' || text === '{}') return undefined;
  try {
    return JSON.parse(text) as Record<string, unknown>;
  } catch {
    return undefined;
  }
}

/** For a Runner without the plugin: saves the facts that the collector would have read from the withheld content. */
export function keepFactsOfContent(scope: Scope): void {
  const usage = nativeJson(scope.span, RESPONSE)?.usageMetadata;
  if (isRecord(usage)) completeUsage(scope.span, usage);
  describeArguments(scope, nativeJson(scope.span, ARGUMENTS));
  // Under a run's own mode, the request would replay the messages of runs with other modes.
  if (scope.run.id !== undefined) delete attributesOf(scope.span)[REQUEST];
}
