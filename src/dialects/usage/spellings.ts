// The keys under which any sender may state a call's usage, cost, tier and finish reason.
import { ATTR } from '../../conventions.js';
import type { Dialect } from '../dialect.js';
import { keyNamed } from '../keys.js';

const NAMESPACES = ['gen_ai.usage', 'gen_ai.response', 'gen_ai.aggregated_usage', 'llm.usage'];

function spelt(canonical: string, names: string): Record<string, string[]> {
  const keys = NAMESPACES.flatMap((namespace) => names.split(/\s+/).map((name) => `${namespace}.${name}`));
  return { [canonical]: keys.filter((key) => key !== canonical) };
}

export const USAGE_ALIASES: NonNullable<Dialect['aliases']> = {
  ...spelt(ATTR.inputTokens, 'input_tokens prompt_tokens inputTokens promptTokens'),
  ...spelt(ATTR.outputTokens, 'output_tokens completion_tokens outputTokens completionTokens'),
  ...spelt(
    ATTR.cacheReadTokens,
    `cache_read.input_tokens cache_read_input_tokens cache_read_tokens cached_tokens cached_input_tokens
    input_cached_tokens input_tokens.cached input_tokens.cache_read prompt_tokens_details.cached_tokens
    input_tokens_details.cached_tokens prompt_tokens_details.cache_read details.cache_read_tokens
    details.cache_read_input_tokens details.cached_tokens details.cached_content_tokens`,
  ),
  ...spelt(
    ATTR.cacheWriteTokens,
    `cache_write.input_tokens cache_creation.input_tokens cache_creation_input_tokens cache_write_input_tokens
    cache_write_tokens cache_creation_tokens input_tokens.cache_write input_tokens.cache_creation
    prompt_tokens_details.cache_write details.cache_write_tokens details.cache_creation_input_tokens`,
  ),
  ...spelt(
    ATTR.reasoningTokens,
    `reasoning.output_tokens reasoning_tokens reasoning_output_tokens thoughts_tokens output_tokens.reasoning
    completion_tokens_details.reasoning_tokens output_tokens_details.reasoning_tokens
    completion_tokens_details.reasoning details.reasoning_tokens details.thoughts_tokens`,
  ),
  ...spelt(ATTR.cacheWrite1hTokens, 'cache_creation.ephemeral_1h_input_tokens cache_creation_1h_tokens'),
  ...spelt(ATTR.audioInputTokens, 'audio.input_tokens input_audio_tokens details.input_audio_tokens'),
  ...spelt(ATTR.audioOutputTokens, 'audio.output_tokens output_audio_tokens details.output_audio_tokens'),
  ...spelt(ATTR.imageInputTokens, 'image.input_tokens input_image_tokens'),
  ...spelt(ATTR.imageOutputTokens, 'image.output_tokens output_image_tokens'),
  ...spelt(ATTR.webSearches, 'server_tool_use.web_search_requests web_search_requests details.web_search_requests'),
};

// In these lists the earlier key wins.

export const TOTAL_KEYS = [
  'gen_ai.usage.total_tokens',
  'llm.token_count.total',
  'llm.usage.total_tokens',
  'ai.usage.totalTokens',
].map(keyNamed);

export const COST_KEYS = [
  'gen_ai.usage.cost',
  'gen_ai.usage.cost_usd',
  'gen_ai.usage.total_cost',
  'gen_ai.cost.total_cost',
  'llm.cost.total',
  'operation.cost',
].map(keyNamed);

/** The tier that served a call may be another than the one that was asked for. */
export const SERVICE_TIER_KEYS = ['response', 'request']
  .flatMap((side) => ['openai', 'gen_ai.openai', 'gen_ai'].map((prefix) => `${prefix}.${side}.service_tier`))
  .map(keyNamed);

export const FINISH_REASON_KEYS = [
  'gen_ai.response.finish_reason',
  'gen_ai.response.stop_reason',
  'gen_ai.completion.0.finish_reason',
  'llm.finish_reason',
  'llm.response.finish_reason',
  'llm.response.stop_reason',
  'ai.response.finishReason',
  'anthropic.message.stop_reason',
  'finish_reason',
  'stop_reason',
].map(keyNamed);
