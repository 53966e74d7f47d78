import type { RecordKind } from '../conventions.js';
import { type Dialect, type RecordView, secondsOf, wordOf } from './dialect.js';
import { KEY, keysNamed } from './keys.js';
import { addFailure, addOutcomeAndDuration, BARE, COMMON_WORDS } from './log-events.js';

const PREFIX = 'claude_code.';

const OWN = keysNamed({
  requestId: 'request_id',
  inputTokens: 'input_tokens',
  outputTokens: 'output_tokens',
  cacheReadTokens: 'cache_read_tokens',
  cacheWriteTokens: 'cache_creation_tokens',
  firstTokenMs: 'ttft_ms',
  cacheWrite1hTokens: 'cache_creation_1h_tokens',
  cost: 'cost_usd',
  tool: 'tool_name',
  toolCallId: 'tool_use_id',
  decisionType: 'decision_type',
  promptId: 'prompt.id',
});

function readModelCall(record: RecordView): RecordKind {
  record.add(KEY.requestModel, wordOf(record.text(BARE.model)));
  // The span has the response's id too, but the log record of the same call has only the request's.
  const request = wordOf(record.text(OWN.requestId));
  record.add(KEY.responseId, request);
  if (request !== record.text(KEY.responseId)) record.add(KEY.requestId, request);
  record.add(KEY.inputTokens, record.count(OWN.inputTokens));
  record.add(KEY.outputTokens, record.count(OWN.outputTokens));
  record.add(KEY.cacheReadTokens, record.count(OWN.cacheReadTokens));
  record.add(KEY.cacheWriteTokens, record.count(OWN.cacheWriteTokens));
  record.add(KEY.cacheWrite1hTokens, record.count(OWN.cacheWrite1hTokens) || undefined);
  record.add(KEY.statedCost, record.count(OWN.cost) || undefined);
  record.add(KEY.timeToFirstChunk, secondsOf(record.count(OWN.firstTokenMs)));
  return 'model_call';
}

function readToolCall(record: RecordView): RecordKind {
  record.add(KEY.tool, wordOf(record.text(OWN.tool)));
  record.add(KEY.toolCallId, wordOf(record.text(OWN.toolCallId)));
  return 'tool_call';
}

const isRefused = (record: RecordView): boolean =>
  (record.text(BARE.decision) ?? record.text(OWN.decisionType)) === 'reject';

function kindOf(record: RecordView, event: string): RecordKind | undefined {
  switch (event) {
    case 'interaction':
      return 'agent';
    case 'api_error':
      addFailure(record, BARE.status);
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
      record.add(KEY.outcome, 'blocked');
      return readToolCall(record);
    case 'user_prompt':
    case 'assistant_response':
      record.add(KEY.messageRole, event === 'user_prompt' ? 'user' : 'agent');
      return 'message';
    default:
      return undefined;
  }
}

function read(record: RecordView): RecordKind | undefined {
  const kind = kindOf(record, record.name.startsWith(PREFIX) ? record.name.slice(PREFIX.length) : record.name);
  if (kind === undefined) return undefined;
  record.add(KEY.agent, 'claude-code');
  record.add(KEY.invocationId, wordOf(record.text(OWN.promptId)));
  addOutcomeAndDuration(record);
  return kind;
}

/** Claude Code and the Claude Agent SDK, which report one call as a span, a log record, or both. */
export const claudeCode: Dialect = {
  name: 'Claude Code',
  scopes: ['com.anthropic.claude_code*'],
  markerNames: [`${PREFIX}*`],
  bareWords: [
    ...COMMON_WORDS,
    'span.type',
    'event.sequence',
    'prompt.id',
    'organization.id',
    'user.account_uuid',
    'request_id',
    'stop_reason',
    'decision_type',
    'decision_source',
    'source',
    'tool_use_id',
    'cost_usd',
    'interaction.sequence',
    'agent_id',
    'parent_agent_id',
    'subagent_type',
    'query_source',
    'hook_event',
    '*_tokens',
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
  countsCacheApart: (record) => record.count(KEY.inputTokens) === record.count(OWN.inputTokens),
};
