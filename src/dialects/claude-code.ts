import { ATTR, type RecordKind } from '../conventions.js';
import { type Dialect, type RecordView, secondsOf, wordOf } from './dialect.js';

const PREFIX = 'claude_code.';

function readModelCall(record: RecordView): RecordKind {
  record.add(ATTR.requestModel, wordOf(record.text('model')));
  record.add(ATTR.responseId, wordOf(record.text('request_id')));
  record.add(ATTR.inputTokens, record.count('input_tokens'));
  record.add(ATTR.outputTokens, record.count('output_tokens'));
  record.add(ATTR.cacheReadTokens, record.count('cache_read_tokens'));
  record.add(ATTR.cacheWriteTokens, record.count('cache_creation_tokens'));
  record.add(ATTR.timeToFirstChunk, secondsOf(record.count('ttft_ms')));
  return 'model_call';
}

function readToolCall(record: RecordView): RecordKind {
  record.add(ATTR.tool, wordOf(record.text('tool_name')));
  record.add(ATTR.toolCallId, wordOf(record.text('tool_use_id')));
  return 'tool_call';
}

const isRefused = (record: RecordView): boolean =>
  (record.text('decision') ?? record.text('decision_type')) === 'reject';

function kindOf(record: RecordView, event: string): RecordKind | undefined {
  switch (event) {
    case 'interaction':
      return 'agent';
    case 'api_error':
      record.add(ATTR.outcome, 'error');
      return readModelCall(record);
    case 'llm_request':
    case 'api_request':
      return readModelCall(record);
    // A failure shows only on the `execution` child, which the ledger merges with its parent.
    case 'tool':
    case 'tool.execution':
      return readToolCall(record);
    // A refused call has been counted by its decision.
    case 'tool_result':
      return isRefused(record) ? 'step' : readToolCall(record);
    case 'tool.blocked_on_user':
    case 'tool_decision':
      if (!isRefused(record)) return 'step';
      record.add(ATTR.outcome, 'blocked');
      return readToolCall(record);
    case 'user_prompt':
    case 'assistant_response':
      record.add(ATTR.messageRole, event === 'user_prompt' ? 'user' : 'agent');
      return 'message';
    default:
      return undefined;
  }
}

function read(record: RecordView): RecordKind | undefined {
  const kind = kindOf(record, record.name.startsWith(PREFIX) ? record.name.slice(PREFIX.length) : record.name);
  if (kind === undefined) return undefined;
  record.add(ATTR.agent, 'claude-code');
  record.add(ATTR.invocationId, wordOf(record.text('prompt.id')));
  if (record.text('success') === 'false') record.add(ATTR.outcome, 'error');
  record.add(ATTR.errorType, wordOf(record.text('error_type')));
  if (!record.isSpan) record.add(ATTR.duration, secondsOf(record.count('duration_ms')));
  return kind;
}

/** Claude Code and the Claude Agent SDK, which report one call as a span, a log record, or both. */
export const claudeCode: Dialect = {
  name: 'Claude Code',
  scopes: ['com.anthropic.claude_code*'],
  markerNames: [`${PREFIX}*`],
  bareLabels: [
    'span.type',
    'event.timestamp',
    'event.sequence',
    'prompt.id',
    'organization.id',
    'user.account_uuid',
    'terminal.type',
    'app.version',
    'model',
    'request_id',
    'stop_reason',
    'status_code',
    'attempt',
    'success',
    'decision',
    'decision_type',
    'decision_source',
    'source',
    'tool_name',
    'tool_use_id',
    'cost_usd',
    'error_type',
    'interaction.sequence',
    'agent_id',
    'parent_agent_id',
    'subagent_type',
    'query_source',
    'hook_event',
    '*_tokens',
    '*_ms',
    '*_length',
    '*_size_bytes',
  ],
  content: {
    system: ['system_prompt_preview', 'user_system_prompt'],
    input: ['new_context'],
    output: ['response', 'response.model_output'],
    arguments: ['tool_input', 'tool_parameters'],
    reasoning: ['response.thinking_output'],
  },
  events: { 'tool.output': 'result' },
  read,
  // The bare count is the API's own. One under the conventions' key that differs from it has the cache already.
  countsCacheApart: (record) => record.count(ATTR.inputTokens) === record.count('input_tokens'),
};
