import { ATTR, type RecordKind } from '../conventions.js';
import { type Dialect, nameAfterSpan, pick, type RecordView, wordOf } from './dialect.js';
import { addSettings } from './genai.js';
import { KEY, keysNamed } from './keys.js';
import { addGraphContext, type Metadata, readChain } from './langgraph.js';
import { addResponse } from './usage/response.js';

const AGENTS_SDK = /openai[_-]agents/;

const OWN = keysNamed({
  kind: 'openinference.span.kind',
  metadata: 'metadata',
  input: 'input.value',
  output: 'output.value',
  outputType: 'output.mime_type',
  parameters: 'llm.invocation_parameters',
  model: 'llm.model_name',
  nodeId: 'graph.node.id',
  nodeName: 'graph.node.name',
});

/** The response id, and often the usage or its parts, are only inside the output. */
function readModelCall(record: RecordView): RecordKind {
  const output = record.json(OWN.output);
  const parameters = record.json(OWN.parameters);
  const model = record.text(OWN.model);
  // Its one key for the model has the response's with some providers, and nothing when the call failed.
  record.add(KEY.requestModel, wordOf(pick(parameters, 'model')) ?? model);
  record.add(KEY.responseId, wordOf(pick(output, 'generations', 0, 0, 'message', 'kwargs', 'response_metadata', 'id')));
  // JSON that is declared to be plain text is the model's own answer.
  if (typeof output === 'string' || record.text(OWN.outputType) !== 'text/plain') addResponse(record, output);
  if (model !== record.text(KEY.requestModel)) record.add(KEY.responseModel, model);
  addSettings(record, parameters);
  return 'model_call';
}

/** The OpenAI Agents SDK's trace is no node of its graph, and only wraps the run. */
function readAgent(record: RecordView): RecordKind {
  const node = record.text(OWN.nodeId);
  record.add(KEY.agent, node === record.name ? node : record.text(OWN.nodeName));
  if (node === undefined && AGENTS_SDK.test(record.scope) && !record.has(KEY.agent)) return 'run';
  return nameAfterSpan(record, 'agent');
}

function kindOf(record: RecordView, kind: string, metadata: Metadata): RecordKind {
  switch (kind) {
    case 'LLM':
      return readModelCall(record);
    case 'EMBEDDING':
      record.add(KEY.operation, 'embeddings');
      return 'model_call';
    case 'TOOL':
      return nameAfterSpan(record, 'tool_call');
    case 'RETRIEVER':
      return 'retrieval';
    case 'AGENT':
      return readAgent(record);
    case 'CHAIN':
      return readChain(record, metadata, OWN.input) === 'agent' ? readAgent(record) : 'step';
    default:
      return 'step';
  }
}

function read(record: RecordView, known: RecordKind | undefined): RecordKind | undefined {
  if (known === 'step' || known === 'run') return known;
  const sent = record.text(OWN.kind)?.toUpperCase();
  const context = record.json(OWN.metadata);
  const metadata: Metadata = (name) => pick(context, name);
  if (sent !== undefined) addGraphContext(record, metadata);
  const kind = sent === undefined ? undefined : kindOf(record, sent, metadata);
  record.add(KEY.requestModel, record.text(OWN.model));
  return kind;
}

/** Arize's OpenInference, which instruments LangChain, LangGraph, LlamaIndex, the OpenAI Agents SDK and others. */
export const openInference: Dialect = {
  name: 'OpenInference',
  scopes: ['*openinference*'],
  markers: [
    'openinference.span.kind',
    'llm.*',
    'input.value',
    'output.value',
    'embedding.embeddings.*',
    'reranker.*',
    'retrieval.documents.*',
  ],
  fixedNames: ['Agent workflow'],
  names: ['graph.node.id', 'graph.node.parent_id', 'graph.node.name', 'reranker.model_name'],
  ids: ['llm.model_name'],
  words: [
    'openinference.span.kind',
    'input.mime_type',
    'output.mime_type',
    'llm.finish_reason',
    'llm.prompt_template.version',
  ],
  numbers: ['llm.token_count.*', 'llm.cost.*', 'reranker.top_k'],
  aliases: {
    [ATTR.provider]: ['llm.provider', 'llm.system'],
    [ATTR.requestModel]: ['embedding.model_name'],
    [ATTR.agent]: ['agent.name'],
    [ATTR.tool]: ['tool.name'],
    [ATTR.toolCallId]: ['tool.id', 'tool_call.id'],
    [ATTR.inputTokens]: ['llm.token_count.prompt'],
    [ATTR.outputTokens]: ['llm.token_count.completion'],
    [ATTR.cacheReadTokens]: ['llm.token_count.prompt_details.cache_read'],
    [ATTR.cacheWriteTokens]: ['llm.token_count.prompt_details.cache_write'],
    [ATTR.reasoningTokens]: ['llm.token_count.completion_details.reasoning'],
    [ATTR.audioInputTokens]: ['llm.token_count.prompt_details.audio'],
    [ATTR.audioOutputTokens]: ['llm.token_count.completion_details.audio'],
    [ATTR.imageInputTokens]: ['llm.token_count.prompt_details.image'],
    [ATTR.imageOutputTokens]: ['llm.token_count.completion_details.image'],
  },
  content: {
    request: ['input.value'],
    response: ['output.value'],
    input: ['llm.input_messages.*', 'llm.prompts*', 'input.*', 'reranker.query'],
    output: ['llm.output_messages.*', 'llm.function_call', 'output.*', 'retrieval.documents.*'],
  },
  read,
};
