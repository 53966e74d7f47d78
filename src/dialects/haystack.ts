import { ATTR, type RecordKind } from '../conventions.js';
import { type Dialect, pick, type RecordView, wordOf } from './dialect.js';
import { KEY, type Key, keysNamed } from './keys.js';
import { completeUsage, hasUsage } from './usage/response.js';

const OWN = keysNamed({
  type: 'haystack.component.type',
  name: 'haystack.component.name',
  output: 'haystack.component.output',
  stepOutput: 'haystack.agent.step.llm.output',
  toolError: 'haystack.tool.error',
});

function readModelCall(record: RecordView, output: Key): RecordKind {
  completeUsage(record, output);
  record.add(KEY.requestModel, record.text(KEY.responseModel));
  return 'model_call';
}

/** Haystack 2 runs all tools of a step in one span. That is the tool call if there was one, and else lists them. */
function readToolInvoker(record: RecordView): RecordKind {
  const messages = pick(record.json(OWN.output), 'tool_messages');
  const calls = (Array.isArray(messages) ? messages : []).map((message) => {
    const result = pick(message, 'content', 0, 'tool_call_result');
    const [tool, id] = ['tool_name', 'id'].map((key) => wordOf(pick(result, 'origin', key)));
    return { tool, id, outcome: pick(result, 'error') === true ? 'error' : 'ok' };
  });
  const [call] = calls;
  if (calls.length > 1)
    record.add(
      KEY.toolCalls,
      calls.map(({ outcome, tool = '' }) => `${outcome}:${tool}`),
    );
  if (!call || calls.length > 1) return 'step';
  record.add(KEY.tool, call.tool);
  record.add(KEY.toolCallId, call.id);
  if (call.outcome === 'error') record.add(KEY.outcome, 'error');
  return 'tool_call';
}

function readComponent(record: RecordView, type: string): RecordKind {
  if (type.endsWith('Generator')) return readModelCall(record, OWN.output);
  if (type.endsWith('Retriever')) return 'retrieval';
  if (type === 'ToolInvoker') return readToolInvoker(record);
  // An agent has no name of its own, but in a pipeline its component does.
  if (type === 'Agent') record.add(KEY.agent, record.text(OWN.name));
  if (!type.endsWith('Embedder')) return 'step';
  readModelCall(record, OWN.output);
  if (!hasUsage(record)) return 'step';
  record.add(KEY.operation, 'embeddings');
  return 'model_call';
}

function read(record: RecordView): RecordKind | undefined {
  switch (record.name) {
    case 'haystack.pipeline.run':
    case 'haystack.async_pipeline.run':
      return 'run';
    case 'haystack.agent.run':
      return 'agent';
    case 'haystack.agent.step.llm':
      return readModelCall(record, OWN.stepOutput);
    case 'haystack.chat_generator.run':
      return readModelCall(record, OWN.output);
    case 'haystack.agent.step.tool':
      if (record.text(OWN.toolError)?.toLowerCase() === 'true') record.add(KEY.outcome, 'error');
      return 'tool_call';
    case 'haystack.component.run':
      return readComponent(record, record.text(OWN.type) ?? '');
    default:
      return undefined;
  }
}

/** Haystack's own tracing. Model and usage are only in content tags. */
export const haystack: Dialect = {
  name: 'Haystack',
  scopes: ['haystack*'],
  markers: ['haystack.*'],
  markerNames: ['haystack.*'],
  names: ['haystack.component.name'],
  words: ['haystack.component.type', 'haystack.component.fully_qualified_type'],
  numbers: [
    'haystack.agent.step',
    'haystack.agent.steps_taken',
    'haystack.agent.max_steps',
    'haystack.component.visits',
    'haystack.tool.error',
  ],
  aliases: { [ATTR.tool]: ['haystack.tool.name'] },
  content: {
    request: ['haystack.*.input', 'haystack.pipeline.input_data'],
    response: ['haystack.*.output', 'haystack.pipeline.output_data'],
  },
  read,
};
