import { ATTR, type RecordKind } from '../conventions.js';
import { type Dialect, pick, pickCount, type RecordView, wordOf } from './dialect.js';
import { KEY, keysNamed } from './keys.js';

const OWN = keysNamed({ agent: 'agent_name', request: 'request_data', response: 'response_data' });

/** Logfire's own instrumentation of model SDKs keeps model and usage inside its request and response data. */
function readLogfireCall(record: RecordView): RecordKind {
  const usage = pick(record.json(OWN.response), 'usage');
  record.add(KEY.requestModel, wordOf(pick(record.json(OWN.request), 'model')));
  record.add(KEY.inputTokens, pickCount(usage, 'prompt_tokens') ?? pickCount(usage, 'input_tokens'));
  record.add(KEY.outputTokens, pickCount(usage, 'completion_tokens') ?? pickCount(usage, 'output_tokens'));
  return 'model_call';
}

function read(record: RecordView): RecordKind | undefined {
  if (record.name === 'agent run') {
    record.add(KEY.agent, record.text(OWN.agent));
    return 'agent';
  }
  if (record.name === 'running tool') return 'tool_call';
  return record.has(OWN.request) && !record.has(KEY.operation) ? readLogfireCall(record) : undefined;
}

/** Pydantic AI, in its formats 2 to 5, and Logfire. */
export const pydantic: Dialect = {
  name: 'Pydantic AI, Logfire',
  scopes: ['pydantic-ai', 'pydantic_ai*', 'logfire.openai*', 'logfire.anthropic*'],
  markers: ['pydantic_ai.*', 'all_messages_events', 'model_request_parameters'],
  fixedNames: ['agent run', 'running tool', 'running tools', 'running output function'],
  names: ['pydantic_ai.active_capabilities'],
  words: ['gen_ai.agent.call.id', 'logfire.span_type', 'pydantic_ai.tool.retry.cause'],
  bareWords: ['agent_name', 'model_name'],
  numbers: [
    'gen_ai.aggregated_usage.*',
    'operation.cost',
    'logfire.level_num',
    'pydantic_ai.cache.*',
    'pydantic_ai.tool.retry.*',
    'pydantic_ai.new_message_index',
  ],
  aliases: {
    [ATTR.cacheReadTokens]: ['gen_ai.usage.details.cache_read_tokens'],
    [ATTR.cacheWriteTokens]: ['gen_ai.usage.details.cache_write_tokens'],
    [ATTR.reasoningTokens]: ['gen_ai.usage.details.reasoning_tokens', 'gen_ai.usage.details.thoughts_tokens'],
  },
  content: {
    input: ['pydantic_ai.all_messages', 'all_messages_events', 'request_data'],
    output: ['final_result', 'response_data'],
    arguments: ['tool_arguments'],
    result: ['tool_response'],
  },
  read,
};
