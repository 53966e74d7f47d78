import type { Span } from '@opentelemetry/api';
import { ATTR } from '../conventions.js';
import { isRecord } from './content/serialize.js';

/** Input includes cache reads and writes; output includes reasoning. */
export interface Usage {
  readonly inputTokens?: number | undefined;
  readonly outputTokens?: number | undefined;
  readonly cacheReadTokens?: number | undefined;
  readonly cacheWriteTokens?: number | undefined;
  readonly reasoningTokens?: number | undefined;
}

type Fields = Readonly<Record<string, unknown>>;

const count = (value: unknown): number | undefined =>
  typeof value === 'number' && Number.isFinite(value) && value >= 0 ? value : undefined;

const inner = (value: unknown, key: string): number | undefined => (isRecord(value) ? count(value[key]) : undefined);

const plus = (base: unknown, ...extras: unknown[]): number | undefined =>
  extras.reduce<number | undefined>((sum, extra) => (count(extra) ? (sum ?? 0) + Number(extra) : sum), count(base));

function geminiUsage(usage: Fields): Usage {
  // The Live API has its own name for the answer's tokens.
  const answer = usage.candidatesTokenCount ?? usage.responseTokenCount;
  // Other models behind Gemini's format count thoughts as part of the answer, which their total shows.
  const includesThoughts = usage.totalTokenCount === plus(usage.promptTokenCount, answer);
  return {
    inputTokens: plus(usage.promptTokenCount, usage.toolUsePromptTokenCount),
    outputTokens: plus(answer, includesThoughts ? 0 : usage.thoughtsTokenCount),
    cacheReadTokens: count(usage.cachedContentTokenCount),
    reasoningTokens: count(usage.thoughtsTokenCount),
  };
}

/** OpenAI's two APIs count the cache as input. Anthropic counts it apart. */
function snakeCaseUsage(usage: Fields): Usage {
  const { cache_read_input_tokens: read, cache_creation_input_tokens: written } = usage;
  const inputDetails = usage.prompt_tokens_details ?? usage.input_tokens_details;
  return {
    inputTokens: count(usage.prompt_tokens) ?? plus(usage.input_tokens, read, written),
    outputTokens: count(usage.completion_tokens ?? usage.output_tokens),
    cacheReadTokens: count(read) ?? inner(inputDetails, 'cached_tokens'),
    cacheWriteTokens: count(written),
    reasoningTokens: inner(usage.completion_tokens_details ?? usage.output_tokens_details, 'reasoning_tokens'),
  };
}

/** `Usage` itself, the Vercel AI SDK, and Bedrock, which counts the cache apart. */
function camelCaseUsage(usage: Fields): Usage {
  const { cacheReadInputTokens: read, cacheWriteInputTokens: written, inputTokenDetails: details } = usage;
  return {
    inputTokens: plus(usage.inputTokens, read, written),
    outputTokens: count(usage.outputTokens),
    cacheReadTokens: count(usage.cacheReadTokens ?? read) ?? inner(details, 'cacheReadTokens'),
    cacheWriteTokens: count(usage.cacheWriteTokens ?? written) ?? inner(details, 'cacheWriteTokens'),
    reasoningTokens: count(usage.reasoningTokens) ?? inner(usage.outputTokenDetails, 'reasoningTokens'),
  };
}

export function readUsage(usage: Fields): Usage {
  if ('promptTokenCount' in usage || 'candidatesTokenCount' in usage || 'responseTokenCount' in usage)
    return geminiUsage(usage);
  return 'inputTokens' in usage || 'outputTokens' in usage ? camelCaseUsage(usage) : snakeCaseUsage(usage);
}

/** Streams report running totals, so the last value of each count is the call's. */
export function mergeUsage(known: Fields | undefined, reported: unknown): Fields | undefined {
  if (!isRecord(reported)) return known;
  if (!known) return reported;
  return { ...known, ...Object.fromEntries(Object.entries(reported).filter(([, value]) => value != null)) };
}

export function noteUsage(span: Span, usage: Usage): void {
  span.setAttributes({
    [ATTR.inputTokens]: usage.inputTokens,
    [ATTR.outputTokens]: usage.outputTokens,
    [ATTR.cacheReadTokens]: usage.cacheReadTokens,
    [ATTR.cacheWriteTokens]: usage.cacheWriteTokens,
    [ATTR.reasoningTokens]: usage.reasoningTokens,
  });
}
