import type { Dialect } from './dialect.js';
import { targetOf } from './genai.js';
import { KEY, keysNamed } from './keys.js';

const TOOL_USE = 'anthropic.custom_tool_use';
/** Requests that name a model but do not run it. */
const NO_INFERENCE = /^anthropic\.(?:messages\.(?:count_tokens|batches)|models)\b/;

const OWN = keysNamed({ isError: 'anthropic.tool_result.is_error' });

/** The spans that Anthropic's SDKs and API make themselves. They follow the GenAI conventions. */
export const anthropic: Dialect = {
  name: 'Anthropic SDK',
  scopes: ['*anthropic*'],
  markers: ['anthropic.*'],
  operations: [TOOL_USE],
  words: ['anthropic.message.stop_reason', 'anthropic.*.id', 'anthropic.request_id', 'anthropic.mcp.server.name'],
  numbers: ['anthropic.content.truncated', 'anthropic.usage.*', 'anthropic.tool_result.is_error'],
  content: { result: ['anthropic.tool_result.content'] },
  read(record) {
    record.add(KEY.tool, targetOf(record.name, TOOL_USE));
    if (record.text(OWN.isError) === 'true') record.add(KEY.outcome, 'error');
    return NO_INFERENCE.test(record.name) ? 'step' : undefined;
  },
};
