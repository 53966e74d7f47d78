import type { RecordKind } from '../conventions.js';
import { type Dialect, type RecordView, secondsOf, wordOf } from './dialect.js';
import { KEY, keyNamed, keysNamed } from './keys.js';
import { addFailure, addInvocation, addOutcomeAndDuration, BARE, COMMON_WORDS, countsOf } from './log-events.js';
import { addUsage } from './usage/response.js';
import { usageOf } from './usage/shapes.js';

const OWN = keysNamed({
  kind: 'event.kind',
  conversation: 'conversation.id',
  account: 'user.account_id',
  status: 'http.response.status_code',
  error: 'error.message',
  firstTokenMs: 'ttft_ms',
  tier: 'service_tier',
  tool: 'tool_name',
  call: 'call_id',
  output: 'output',
});
const COUNTS = ['input', 'output', 'cached', 'cache_write', 'reasoning'].map((name) => keyNamed(`${name}_token_count`));

/** A command that failed is reported as a success, with its exit code in the lines before its output. */
const FAILED_COMMAND = /^(?:(?!Output:).{0,80}\n){0,3}(?:Process exited with code|Exit code:) -?[1-9]/;
const REFUSAL = /^[\w ]{0,24}rejected by user/;

/** Each stream ends in two such events, of which one has the counts or the error. */
function readCompletion(record: RecordView): RecordKind {
  const usage = usageOf(countsOf(record, COUNTS));
  if (record.has(OWN.error)) addFailure(record, OWN.status);
  else if (usage === undefined) return 'step';
  addUsage(record, usage);
  record.add(KEY.timeToFirstChunk, secondsOf(record.count(OWN.firstTokenMs) || undefined));
  record.add(KEY.serviceTier, wordOf(record.text(OWN.tier)));
  return 'model_call';
}

function readToolResult(record: RecordView): RecordKind {
  const output = record.text(OWN.output) ?? '';
  // A refused call has been counted by its decision.
  if (REFUSAL.test(output)) return 'step';
  if (FAILED_COMMAND.test(output)) record.add(KEY.outcome, 'error');
  addOutcomeAndDuration(record);
  return 'tool_call';
}

function kindOf(record: RecordView): RecordKind {
  switch (record.text(BARE.event)) {
    case 'codex.user_prompt':
      record.add(KEY.messageRole, 'user');
      return 'message';
    case 'codex.sse_event':
      return record.text(OWN.kind) === 'response.completed' ? readCompletion(record) : 'step';
    case 'codex.api_request':
      if (!record.has(OWN.error) && (record.count(OWN.status) ?? 0) < 400) return 'step';
      addFailure(record, OWN.status);
      addOutcomeAndDuration(record);
      return 'model_call';
    case 'codex.tool_decision':
      if (!/^(?:denied|abort)/.test(record.text(BARE.decision) ?? '')) return 'step';
      record.add(KEY.outcome, 'blocked');
      return 'tool_call';
    case 'codex.tool_result':
      return readToolResult(record);
    default:
      return 'step';
  }
}

function read(record: RecordView): RecordKind {
  const kind = record.isSpan ? 'step' : kindOf(record);
  if (kind === 'step') return kind;
  // Only some of its records name their turn, so a whole conversation is one run.
  addInvocation(record, 'codex', OWN.conversation);
  record.add(KEY.session, wordOf(record.text(OWN.conversation)));
  record.add(KEY.user, wordOf(record.text(OWN.account)));
  if (kind === 'model_call') record.add(KEY.requestModel, wordOf(record.text(BARE.model)));
  if (kind === 'tool_call') {
    record.add(KEY.tool, wordOf(record.text(OWN.tool)));
    record.add(KEY.toolCallId, wordOf(record.text(OWN.call)));
  }
  return kind;
}

/** Codex. Its log records tell all, so its spans are not counted. */
export const codex: Dialect = {
  name: 'Codex',
  scopes: ['codex_otel*'],
  markers: ['codex.usage.*'],
  bareWords: [
    ...COMMON_WORDS,
    '*_count',
    'event.kind',
    'conversation.id',
    'turn_id',
    'call_id',
    'provider_name',
    'originator',
    'approval_policy',
    'sandbox_policy',
  ],
  content: { arguments: ['arguments'] },
  conversation: { roles: { output: 'output' } },
  read,
};
