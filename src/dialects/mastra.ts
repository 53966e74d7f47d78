import { ATTR, CONTENT } from '../conventions.js';
import type { Value } from '../otlp/values.js';
import { type Dialect, pick } from './dialect.js';

const TOOL_MARKER = /\[tool: [\w.-]{1,128}\]/g;

/** In a step's history Mastra runs an assistant's reasoning, answer and `[tool: NAME]` markers together into one text. */
function keepToolMarkers(part: Value): Value {
  const content = pick(part, 'content');
  if (typeof content !== 'string') return part;
  return { ...(part as Record<string, Value>), content: content.match(TOOL_MARKER)?.join('') ?? '' };
}

/** Mastra. Its agent, model and tool spans follow the GenAI conventions; its error logs can dump a whole span. */
export const mastra: Dialect = {
  name: 'Mastra',
  scopes: ['@mastra/*', 'mastra*'],
  markers: ['mastra.*'],
  operations: ['model_generation', 'agent_step', 'model_chunk', 'processor_run', 'generic'],
  words: [
    'mastra.span.type',
    'mastra.traceId',
    'mastra.spanId',
    'mastra.completion_start_time',
    'mastra.metadata.runId',
    'mastra.metadata.toolCallId',
    'mastra.metadata.toolName',
    'mastra.log.errorId',
    'mastra.log.domain',
    'mastra.log.category',
    'mastra.log.runId',
    'mastra.log.agentId',
    'mastra.log.tool',
  ],
  numbers: ['mastra.model_step.step_index', 'mastra.model_step.is_continued'],
  aliases: {
    [ATTR.session]: ['mastra.metadata.threadId'],
    [ATTR.user]: ['mastra.metadata.userId', 'mastra.metadata.resourceId'],
  },
  content: {
    // A chunk does not say whether it is reasoning or answer, and the answer is on its step's span as well.
    reasoning: ['mastra.model_chunk.output'],
    request: ['mastra.*.input'],
    response: ['mastra.*.output'],
    error: ['mastra.log.details', 'mastra.log.cause'],
  },
  unmarkedReasoning: {
    keysIn: () => [CONTENT.input, 'mastra.model_step.input'],
    removeFrom(message) {
      const { parts } = message;
      return Array.isArray(parts) ? { ...message, parts: parts.map(keepToolMarkers) } : keepToolMarkers(message);
    },
  },
};
