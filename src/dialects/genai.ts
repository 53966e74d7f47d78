import { ATTR, CONTENT, CONTENT_EVENT, EVALUATION_EVENT, type RecordKind } from '../conventions.js';
import type { Value } from '../otlp/values.js';
import { type Dialect, pickCount, type RecordView, wordOf } from './dialect.js';
import { KEY, keyNamed } from './keys.js';
import { hasUsage } from './usage/response.js';
import { USAGE_ALIASES } from './usage/spellings.js';

const KINDS = new Map<string, RecordKind>([
  ['chat', 'model_call'],
  ['generate_content', 'model_call'],
  ['text_completion', 'model_call'],
  ['embeddings', 'model_call'],
  ['realtime_inference', 'model_call'],
  ['execute_tool', 'tool_call'],
  ['invoke_agent', 'agent'],
  ['retrieval', 'retrieval'],
  ...['create', 'update', 'upsert', 'search', 'delete'].map((verb) => [`${verb}_memory`, 'memory'] as const),
  ['create_memory_store', 'memory'],
  ['delete_memory_store', 'memory'],
]);

/** What Semantic Kernel, LiteLLM, OpenLIT and others call these operations instead. */
const OTHER_OPERATIONS: readonly (readonly [RegExp, RecordKind])[] = [
  [/^(?:(?:chat|text)[._])?(?:streaming_)?a?(?:completions?|embedding|responses)$|^llm(?:_call)?$/, 'model_call'],
  [/^(?:tool(?:_call)?|call_tool)$/, 'tool_call'],
  [/^(?:(?:run|execute)_)?agent$|^agent_invocation$/, 'agent'],
  [/^invoke_(?!model)|^workflow$/, 'run'],
  [/^retrieve$/, 'retrieval'],
  [/^memory(?:[._](?:add|get|search|update|delete))?$/, 'memory'],
];
/** Operations that may repeat the usage of calls which other spans report. */
const NO_INFERENCE = /fetch|agent|tool|step|chain|task|turn|session|loop|cycle|plan|framework|flow|eval|^model_|batch/;
const EXCEPTION_EVENT = /^gen_ai\.(?:client\.)?(\w+)\.exception$/;
const EXCEPTION_TYPE = keyNamed('exception.type');
const DATABASE_OPERATION = keyNamed('db.operation.name');

function kindOfOperation(record: RecordView, operation: string): RecordKind {
  const kind = KINDS.get(operation) ?? OTHER_OPERATIONS.find(([pattern]) => pattern.test(operation))?.[1];
  if (kind !== undefined) return kind;
  if (operation === 'vectordb')
    return /query|search/i.test(record.text(DATABASE_OPERATION) ?? '') ? 'retrieval' : 'step';
  return hasUsage(record) && record.has(KEY.requestModel) && !NO_INFERENCE.test(operation) ? 'model_call' : 'step';
}

/** Instrumentations from before the operation name was required show it in the span's name, or not at all. */
function kindWithoutOperation(record: RecordView): RecordKind {
  const { name } = record;
  const space = name.indexOf(' ');
  const operation = space < 0 ? name : name.slice(0, space);
  if (KINDS.has(operation)) return kindOfOperation(record, operation);
  if (record.has(KEY.tool)) return 'tool_call';
  return hasUsage(record) || record.has(KEY.requestModel) ? 'model_call' : 'step';
}

function readSpan(record: RecordView): RecordKind {
  const operation = record.text(KEY.operation);
  const kind = operation === undefined ? kindWithoutOperation(record) : kindOfOperation(record, operation);
  if (kind === 'tool_call' && !record.has(KEY.tool)) record.add(KEY.tool, targetOf(record.name, 'execute_tool'));
  if (kind === 'agent' && !record.has(KEY.agent) && !record.has(KEY.requestModel))
    record.add(KEY.agent, targetOf(record.name, 'invoke_agent'));
  return kind;
}

/** The second word of a span name such as `execute_tool check_inventory`. */
export function targetOf(name: string, operation: string): string | undefined {
  return name.startsWith(`${operation} `) ? wordOf(name.slice(operation.length + 1)) : undefined;
}

/** The event of a call that failed. It is merged with the call's span, if there is one. */
function readException(record: RecordView, failed: string): RecordKind {
  const operation = failed === 'operation' || failed === 'inference' ? (record.text(KEY.operation) ?? 'chat') : failed;
  const kind = kindOfOperation(record, operation);
  if (kind !== 'model_call' && kind !== 'tool_call') return 'step';
  record.add(KEY.outcome, 'error');
  record.add(KEY.errorType, wordOf(record.text(EXCEPTION_TYPE)));
  return kind;
}

/** A log record with usage or a failure is a report of a call, which may be the only one. */
function readLog(record: RecordView): RecordKind {
  if (record.name === EVALUATION_EVENT) return 'evaluation';
  const failed = EXCEPTION_EVENT.exec(record.name)?.[1];
  if (failed !== undefined) return readException(record, failed);
  const isReport = hasUsage(record) || (record.name === CONTENT_EVENT && record.has(KEY.errorType));
  return isReport && kindOfOperation(record, record.text(KEY.operation) ?? 'chat') === 'model_call'
    ? 'model_call'
    : 'step';
}

/** The OpenTelemetry GenAI conventions, current and deprecated. It has the last word on every record. */
export const genai: Dialect = {
  name: 'GenAI conventions',
  scopes: [
    '*gen_ai*',
    '*genai*',
    '*generativeai*',
    '*openai*',
    '*vertexai*',
    '*bedrock*',
    '*langchain*',
    '*langgraph*',
    '*ollama*',
    '*mistralai*',
    '*autogen_*',
    '*semantic_kernel*',
    '*semantickernel*',
    '*microsoft.extensions.ai*',
    'agent_framework*',
    'openlit*',
    '*smolagents*',
    'dspy*',
  ],
  markers: ['gen_ai.*'],
  markerNames: ['gen_ai.*'],
  spreads: [
    ATTR.session,
    ATTR.agent,
    'gen_ai.agent.id',
    'gen_ai.workflow.name',
    'gen_ai.main_agent.*',
    'gen_ai.user.*',
    'gen_ai.session.*',
  ],
  operations: [...KINDS.keys(), 'invoke_workflow', 'create_agent', 'plan', 'fetch_response'],
  ids: [
    ATTR.provider,
    ATTR.requestModel,
    ATTR.responseModel,
    ATTR.responseId,
    ATTR.toolCallId,
    ATTR.session,
    ATTR.user,
    'gen_ai.agent.version',
    'gen_ai.main_agent.version',
    'gen_ai.data_source.id',
    'gen_ai.prompt.version',
    'gen_ai.request.encoding_formats',
    'gen_ai.request.stop_sequences',
    'gen_ai.response.finish_reasons',
  ],
  names: [
    ATTR.agent,
    ATTR.tool,
    ATTR.handoffTarget,
    ATTR.evaluationName,
    'gen_ai.agent.id',
    'gen_ai.main_agent.id',
    'gen_ai.main_agent.name',
    'gen_ai.workflow.name',
    'gen_ai.prompt.name',
    'gen_ai.skill.name',
  ],
  words: [
    ATTR.operation,
    ATTR.evaluationLabel,
    'event.name',
    'finish_reason',
    'gen_ai.tool.type',
    'gen_ai.output.type',
    'gen_ai.token.type',
    'gen_ai.token.modality',
    'gen_ai.transfer.mode',
    'gen_ai.realtime_session.id',
    'gen_ai.skill.id',
    'gen_ai.skill.version',
    'gen_ai.request.reasoning.level',
    'gen_ai.request.reasoning_effort',
    'gen_ai.*.service_tier',
    'gen_ai.response.*_reason',
    'gen_ai.request.previous_response.id',
    'gen_ai.request.stream_cursor',
    'gen_ai.response.status',
    'gen_ai.openai.*',
    'openai.api.type',
    'openai.*.service_tier',
    'openai.response.system_fingerprint',
    'aws.bedrock.*.id',
  ],
  numbers: [
    'gen_ai.usage.*',
    'gen_ai.cost.*',
    'gen_ai.request.*',
    'gen_ai.response.time_to_first_chunk',
    'gen_ai.conversation.compacted',
    'gen_ai.embeddings.dimension.count',
    'gen_ai.retrieval.top_k',
    ATTR.evaluationScore,
  ],
  aliases: {
    [ATTR.provider]: ['gen_ai.system'],
    [ATTR.session]: ['gen_ai.session.id'],
    [ATTR.user]: ['gen_ai.user.id'],
    [ATTR.toolCallId]: ['gen_ai.tool.call_id'],
    [ATTR.dataSource]: ['gen_ai.memory.store.id'],
    ...USAGE_ALIASES,
  },
  content: {
    system: [CONTENT.system],
    input: [CONTENT.input, 'gen_ai.prompt', 'gen_ai.prompt.*', 'gen_ai.*.query.text'],
    output: [CONTENT.output, 'gen_ai.completion', 'gen_ai.completion.*', 'gen_ai.retrieval.documents'],
    arguments: [CONTENT.arguments],
    result: [CONTENT.result],
  },
  events: {
    'gen_ai.system.message': 'system',
    'gen_ai.user.message': 'input',
    'gen_ai.assistant.message': 'input',
    'gen_ai.tool.message': 'request',
    'gen_ai.choice': 'response',
    [CONTENT_EVENT]: 'other',
  },
  conversation: {
    roles: { 'gen_ai.event.content': 'message' },
    speakers: {
      'gen_ai.system.message': 'system',
      'gen_ai.user.message': 'user',
      'gen_ai.assistant.message': 'model',
      'gen_ai.tool.message': 'tool',
      'gen_ai.choice': 'model',
    },
  },
  read(record, known) {
    if (record.isSpan) return known === 'step' || known === 'run' ? known : readSpan(record);
    return known ?? readLog(record);
  },
};

const SETTINGS = ['temperature', 'top_p', 'top_k', 'max_tokens', 'frequency_penalty', 'presence_penalty', 'seed'].map(
  (name) => ({ name, key: keyNamed(`gen_ai.request.${name}`) }),
);
const MAX_TOKENS = keyNamed('gen_ai.request.max_tokens');

/** Takes the numeric request settings out of a provider's parameters, which may hold instructions and tools too. */
export function addSettings(record: RecordView, parameters: Value | undefined): void {
  for (const { name, key } of SETTINGS) record.add(key, pickCount(parameters, name));
  record.add(MAX_TOKENS, pickCount(parameters, 'max_completion_tokens') ?? pickCount(parameters, 'max_output_tokens'));
}
