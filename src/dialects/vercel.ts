import { ATTR, type RecordKind } from '../conventions.js';
import { type Dialect, type RecordView, secondsOf } from './dialect.js';
import { KEY, keysNamed } from './keys.js';

const AGENT_OPERATION = /^ai\.(generate|stream)[A-Za-z]+$/;
const MODEL_OPERATION = /\.do(Generate|Stream|Embed)$/;

const OWN = keysNamed({
  operation: 'ai.operationId',
  functionId: 'ai.telemetry.functionId',
  firstChunkMs: 'ai.response.msToFirstChunk',
});

function read(record: RecordView): RecordKind | undefined {
  const operation = record.text(OWN.operation);
  if (operation === undefined) return undefined;
  record.add(KEY.agent, record.text(OWN.functionId));
  if (operation === 'ai.toolCall') return 'tool_call';
  if (AGENT_OPERATION.test(operation)) return 'agent';
  if (!MODEL_OPERATION.test(operation)) return 'step';
  if (operation.endsWith('Embed')) record.add(KEY.operation, 'embeddings');
  record.add(KEY.timeToFirstChunk, secondsOf(record.count(OWN.firstChunkMs)));
  return 'model_call';
}

/** Keys that the application chooses, in the two places where the SDK puts them. */
const ownKeys = (...names: string[]): string[] =>
  names.flatMap((name) => [`ai.telemetry.metadata.${name}`, `ai.settings.context.${name}`]);

/** The Vercel AI SDK: its `ai.*` form, and the extras of the form that follows the GenAI conventions. */
export const vercel: Dialect = {
  name: 'Vercel AI SDK',
  scopes: ['ai', '@ai-sdk/*'],
  markers: ['ai.operationId', 'ai.prompt*', 'ai.response.*', 'ai.model.*', 'ai.toolCall.*', 'ai.usage.*'],
  operations: ['step'],
  names: ['ai.telemetry.functionId'],
  bareWords: ['resource.name', 'operation.name'],
  words: ['ai.operationId', 'ai.response.finishReason', 'ai.response.timestamp', 'ai.settings.output'],
  numbers: [
    'ai.usage.*',
    'ai.response.ms*',
    'ai.response.avg*',
    'ai.settings.max*',
    'ai.settings.temperature',
    'ai.settings.top*',
    'ai.settings.seed',
    'ai.settings.*Penalty',
    'gen_ai.client.operation.*',
    'gen_ai.execute_tool.duration',
  ],
  aliases: {
    [ATTR.provider]: ['ai.model.provider'],
    [ATTR.requestModel]: ['ai.model.id'],
    [ATTR.responseModel]: ['ai.response.model'],
    [ATTR.responseId]: ['ai.response.id'],
    [ATTR.tool]: ['ai.toolCall.name'],
    [ATTR.toolCallId]: ['ai.toolCall.id'],
    [ATTR.session]: ownKeys('sessionId', 'session_id', 'conversationId', 'threadId'),
    [ATTR.user]: ownKeys('userId', 'user_id'),
    [ATTR.timeToFirstChunk]: ['gen_ai.client.operation.time_to_first_chunk'],
    [ATTR.inputTokens]: ['ai.usage.inputTokens', 'ai.usage.promptTokens', 'ai.usage.tokens'],
    [ATTR.outputTokens]: ['ai.usage.outputTokens', 'ai.usage.completionTokens'],
    [ATTR.cacheReadTokens]: ['ai.usage.inputTokenDetails.cacheReadTokens', 'ai.usage.cachedInputTokens'],
    [ATTR.cacheWriteTokens]: ['ai.usage.inputTokenDetails.cacheWriteTokens'],
    [ATTR.reasoningTokens]: ['ai.usage.outputTokenDetails.reasoningTokens', 'ai.usage.reasoningTokens'],
  },
  content: {
    input: ['ai.prompt', 'ai.prompt.messages', 'ai.value', 'ai.values', 'ai.documents'],
    output: ['ai.response.text', 'ai.response.toolCalls', 'ai.response.object', 'ai.response.files'],
    arguments: ['ai.toolCall.args', 'ai.toolCall.input'],
    result: ['ai.toolCall.result', 'ai.toolCall.output'],
  },
  read,
};
