import type { RecordKind } from '../conventions.js';
import { type Dialect, pick, type RecordView, wordOf } from './dialect.js';
import { KEY, keysNamed } from './keys.js';
import { completeUsage } from './usage/response.js';

const OWN = keysNamed({
  agent: 'agent_name',
  request: 'request_data',
  response: 'response_data',
  agentsResponse: 'response',
  spanType: 'logfire.span_type',
  name: 'name',
});

/** The templates that Logfire names the OpenAI Agents SDK's spans by. */
const AGENT_SPAN = 'Agent run: {name!r}';
const TOOL_SPAN = 'Function: {name}';
const TRACE_SPAN = 'OpenAI Agents trace: {name}';

/** Logfire's own instrumentation of model SDKs keeps model and usage inside its request and response data. */
function readLogfireCall(record: RecordView): RecordKind {
  if (!record.has(KEY.requestModel)) record.add(KEY.requestModel, wordOf(pick(record.json(OWN.request), 'model')));
  completeUsage(record, OWN.response);
  return 'model_call';
}

function read(record: RecordView): RecordKind | undefined {
  // Logfire announces a span that has begun with a copy of it.
  if (record.text(OWN.spanType) === 'pending_span') return 'step';
  if (record.name === TRACE_SPAN) return 'run';
  if (record.name === TOOL_SPAN) {
    record.add(KEY.tool, wordOf(record.text(OWN.name)));
    return 'tool_call';
  }
  if (record.name === 'agent run' || record.name === AGENT_SPAN) {
    record.add(KEY.agent, record.text(record.name === AGENT_SPAN ? OWN.name : OWN.agent));
    return 'agent';
  }
  if (record.name === 'running tool') return 'tool_call';
  if (record.name.startsWith('Responses API')) completeUsage(record, OWN.agentsResponse);
  if (!record.has(OWN.request)) return undefined;
  const kind = readLogfireCall(record);
  return record.has(KEY.operation) ? undefined : kind;
}

/** Pydantic AI, in its formats 2 to 5, and Logfire. */
export const pydantic: Dialect = {
  name: 'Pydantic AI, Logfire',
  scopes: ['pydantic-ai', 'pydantic_ai*', 'logfire.openai*', 'logfire.anthropic*'],
  markers: ['pydantic_ai.*', 'all_messages_events', 'model_request_parameters'],
  fixedNames: ['agent run', 'running tool', 'running tools', 'running output function', TRACE_SPAN],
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
  content: {
    input: ['pydantic_ai.all_messages', 'all_messages_events', 'request_data'],
    output: ['final_result', 'response_data'],
    arguments: ['tool_arguments'],
    result: ['tool_response'],
  },
  conversation: { roles: { events: 'input' } },
  read,
};
