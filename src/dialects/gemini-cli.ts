import type { RecordKind } from '../conventions.js';
import { type Dialect, type RecordView, wordOf } from './dialect.js';
import { KEY, keyNamed, keysNamed } from './keys.js';
import { addFailure, addInvocation, addOutcomeAndDuration, BARE, COMMON_WORDS, countsOf } from './log-events.js';
import { addFinishReason, addUsage } from './usage/response.js';
import { usageOf } from './usage/shapes.js';

const OWN = keysNamed({
  prompt: 'prompt_id',
  tool: 'function_name',
  responseId: 'response_id',
  finishReasons: 'finish_reasons',
  toolPromptTokens: 'tool_token_count',
});
const COUNTS = ['input', 'output', 'cached_content', 'thoughts', 'total'].map((name) =>
  keyNamed(`${name}_token_count`),
);

function readResponse(record: RecordView): void {
  const reasons = record.json(OWN.finishReasons);
  const toolUsePromptTokenCount = record.count(OWN.toolPromptTokens) ?? null;
  addUsage(record, usageOf({ ...countsOf(record, COUNTS), toolUsePromptTokenCount }));
  addFinishReason(record, wordOf(Array.isArray(reasons) ? reasons[0] : reasons));
  record.add(KEY.responseId, wordOf(record.text(OWN.responseId)));
}

function kindOf(record: RecordView, event: string | undefined): RecordKind {
  switch (event) {
    case 'user_prompt':
      record.add(KEY.messageRole, 'user');
      return 'message';
    case 'api_response':
      readResponse(record);
      return 'model_call';
    case 'api_error':
      addFailure(record, BARE.status);
      return 'model_call';
    case 'tool_call':
      if (record.text(BARE.decision) === 'reject') record.add(KEY.outcome, 'blocked');
      record.add(KEY.tool, wordOf(record.text(OWN.tool)));
      return 'tool_call';
    default:
      return 'step';
  }
}

function read(record: RecordView): RecordKind {
  const [sender, event] = record.name.split('.', 2);
  const kind = record.isSpan ? 'step' : kindOf(record, event);
  // A request is no action, but it alone tells sampling which run its model call's trace belongs to.
  if (kind !== 'step' || event === 'api_request')
    addInvocation(record, sender === 'qwen-code' ? sender : 'gemini-cli', OWN.prompt);
  if (kind === 'step') return kind;
  addOutcomeAndDuration(record);
  if (kind === 'model_call') record.add(KEY.requestModel, wordOf(record.text(BARE.model)));
  return kind;
}

/**
 * Gemini CLI, and Qwen Code, which is built on it. Its spans and GenAI events repeat its own log records, with fewer
 * counts and without the prompt's id, so they are not counted.
 */
export const geminiCli: Dialect = {
  name: 'Gemini CLI, Qwen Code',
  scopes: ['gemini-cli', 'qwen-code'],
  markerNames: ['gemini_cli.*', 'qwen-code.*'],
  bareWords: [...COMMON_WORDS, '*_count', 'prompt_id', 'function_name', 'tool_type', 'approval_mode', 'auth_type'],
  content: { input: ['request_text'], output: ['response_text'], arguments: ['function_args'] },
  read,
};
