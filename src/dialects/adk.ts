import { ATTR, CONTENT, type RecordKind } from '../conventions.js';
import type { Value } from '../otlp/values.js';
import { type Dialect, pick, type RecordView, wordOf } from './dialect.js';
import { targetOf } from './genai.js';
import { KEY, keysNamed } from './keys.js';
import { completeUsage } from './usage/response.js';

const G = 'gcp.vertex.agent';
const TRANSFER_TOOL = 'transfer_to_agent';

const OWN = keysNamed({
  response: `${G}.llm_response`,
  arguments: `${G}.tool_call_args`,
  standardArguments: CONTENT.arguments,
});

function readTool(record: RecordView): RecordKind {
  if (record.name.endsWith('(merged)') || record.text(KEY.tool)?.startsWith('(merged')) return 'step';
  // ADK JS describes a tool on its span only after the tool has returned.
  if (!record.has(KEY.operation) && !record.has(KEY.kind)) record.add(KEY.outcome, 'error');
  record.add(KEY.tool, targetOf(record.name, 'execute_tool'));
  if (record.text(KEY.tool) === TRANSFER_TOOL) {
    const args = record.json(OWN.arguments) ?? record.json(OWN.standardArguments);
    record.add(KEY.handsOff, true);
    record.add(KEY.handoffTarget, wordOf(pick(args, 'agentName') ?? pick(args, 'agent_name')));
  }
  return 'tool_call';
}

/** Thoughts come before the answer, so of an assistant's text parts only one that ends the message is surely none. */
function keepFinalText(message: Record<string, Value>): Value {
  const { parts } = message;
  if (!Array.isArray(parts)) return message;
  return {
    ...message,
    parts: parts.filter((part, index) => index === parts.length - 1 || pick(part, 'type') !== 'text'),
  };
}

/** Google's Agent Development Kit, for JavaScript and for Python. */
export const adk: Dialect = {
  name: 'Google ADK',
  scopes: [`${G}*`, 'google_adk*', 'google.adk*', '@google/adk*'],
  markers: [`${G}.*`],
  fixedNames: ['execute_tool (merged)', 'execute_tool (merged tools)'],
  words: [`${G}.event_id`],
  aliases: { [ATTR.invocationId]: [`${G}.invocation_id`], [ATTR.session]: [`${G}.session_id`] },
  content: {
    input: [`${G}.llm_request`, `${G}.data`],
    output: [`${G}.llm_response`],
    arguments: [`${G}.tool_call_args`],
    result: [`${G}.tool_response`],
  },
  read(record) {
    if (!record.isSpan) return undefined;
    if (record.name === 'invocation') return 'run';
    if (record.name.startsWith('execute_tool')) return readTool(record);
    if (record.name !== 'call_llm') return undefined;
    // ADK JS describes a call only once the model has answered. One that a callback refused looks like one that failed.
    if (!record.has(KEY.requestModel) && !record.has(KEY.inputTokens) && !record.has(KEY.kind))
      record.add(KEY.outcome, 'error');
    // ADK JS has cached and thought tokens only inside the response, and leaves thoughts out of its output count.
    completeUsage(record, OWN.response);
    record.add(KEY.operation, 'generate_content');
    return 'model_call';
  },
  // ADK Python sends a thought as a plain text part. Our plugins, which set the invocation id, have it marked or removed.
  conversation: { placeholders: ['<elided>'] },
  unmarkedReasoning: {
    keysIn: (record) => (record.sent(KEY.invocationId) ? [] : [CONTENT.input, CONTENT.output]),
    removeFrom: keepFinalText,
  },
};
