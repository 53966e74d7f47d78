import { ATTR, type RecordKind } from '../conventions.js';
import { type Dialect, ownName, pick, pickCount, type RecordView, wordOf } from './dialect.js';
import { addSettings } from './genai.js';
import { KEY, keysNamed } from './keys.js';

const AGENTS_SDK = /openai[_-]agents/;

const OWN = keysNamed({
  kind: 'openinference.span.kind',
  metadata: 'metadata',
  output: 'output.value',
  parameters: 'llm.invocation_parameters',
  nodeId: 'graph.node.id',
  nodeName: 'graph.node.name',
});

/** The response id and LangChain's cache writes are only inside the output. */
function readModelCall(record: RecordView): RecordKind {
  const output = record.json(OWN.output);
  const reply = pick(output, 'generations', 0, 0, 'message', 'kwargs');
  const usage = pick(reply, 'usage_metadata');
  const id =
    pick(reply, 'response_metadata', 'id') ?? pick(output, 'llmOutput', 'id') ?? pick(output, 'llm_output', 'id');
  record.add(KEY.responseId, wordOf(id ?? pick(reply, 'id') ?? pick(output, 'id')));
  record.add(KEY.cacheReadTokens, pickCount(usage, 'input_token_details', 'cache_read'));
  record.add(KEY.cacheWriteTokens, pickCount(usage, 'input_token_details', 'cache_creation'));
  record.add(KEY.reasoningTokens, pickCount(usage, 'output_token_details', 'reasoning'));
  addSettings(record, record.json(OWN.parameters));
  return 'model_call';
}

/** One without a name only wraps the run, as does the OpenAI Agents SDK's trace, which is no node of its graph. */
function readAgent(record: RecordView): RecordKind {
  const node = record.text(OWN.nodeId);
  record.add(KEY.agent, node === record.name ? node : record.text(OWN.nodeName));
  if (node !== undefined || !AGENTS_SDK.test(record.scope)) record.add(KEY.agent, ownName(record));
  return record.has(KEY.agent) ? 'agent' : 'run';
}

function read(record: RecordView): RecordKind | undefined {
  const kind = record.text(OWN.kind)?.toUpperCase();
  if (kind === undefined) return undefined;
  const metadata = record.json(OWN.metadata);
  const agentName = pick(metadata, 'lc_agent_name');
  const graphAgent = typeof agentName === 'string' ? agentName : undefined;
  record.add(KEY.agent, graphAgent);
  record.add(KEY.user, wordOf(pick(metadata, 'user_id')));
  switch (kind) {
    case 'LLM':
      return readModelCall(record);
    case 'EMBEDDING':
      record.add(KEY.operation, 'embeddings');
      return 'model_call';
    case 'TOOL':
      record.add(KEY.tool, ownName(record));
      return 'tool_call';
    case 'AGENT':
      return readAgent(record);
    case 'CHAIN': {
      // LangGraph's agent is the chain around the graph's nodes, also when a request's span lies above it.
      const isGraph = graphAgent !== undefined && pick(metadata, 'langgraph_node') === undefined;
      return record.isRoot || isGraph ? readAgent(record) : 'step';
    }
    default:
      return 'step';
  }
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
    [ATTR.requestModel]: ['llm.model_name', 'embedding.model_name'],
    [ATTR.agent]: ['agent.name'],
    [ATTR.tool]: ['tool.name'],
    [ATTR.toolCallId]: ['tool.id', 'tool_call.id'],
    [ATTR.inputTokens]: ['llm.token_count.prompt'],
    [ATTR.outputTokens]: ['llm.token_count.completion'],
    [ATTR.cacheReadTokens]: ['llm.token_count.prompt_details.cache_read'],
    [ATTR.cacheWriteTokens]: ['llm.token_count.prompt_details.cache_write'],
    [ATTR.reasoningTokens]: ['llm.token_count.completion_details.reasoning'],
  },
  content: {
    request: ['input.value'],
    response: ['output.value'],
    input: ['llm.input_messages.*', 'llm.prompts*', 'input.*', 'reranker.query'],
    output: ['llm.output_messages.*', 'llm.function_call', 'output.*', 'retrieval.documents.*'],
  },
  read,
};
