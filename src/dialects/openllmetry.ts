import { ATTR, type RecordKind } from '../conventions.js';
import { type Dialect, ownName, type RecordView } from './dialect.js';
import { KEY, keysNamed } from './keys.js';

const OWN = keysNamed({
  kind: 'traceloop.span.kind',
  entity: 'traceloop.entity.name',
  requestType: 'llm.request.type',
});

function read(record: RecordView): RecordKind | undefined {
  if (record.has(OWN.requestType)) {
    if (record.text(OWN.requestType) === 'embedding') record.add(KEY.operation, 'embeddings');
    return record.has(KEY.operation) ? undefined : 'model_call';
  }
  const entity = record.text(OWN.entity) ?? ownName(record);
  switch (record.text(OWN.kind)) {
    case 'workflow':
      return 'run';
    case 'agent':
      record.add(KEY.agent, entity);
      return 'agent';
    case 'tool':
      record.add(KEY.tool, entity);
      return 'tool_call';
    // CrewAI's tasks claim to invoke an agent, whose own span follows below.
    case 'task':
      return record.text(KEY.operation) === 'invoke_agent' ? 'step' : undefined;
    default:
      return undefined;
  }
}

/** Traceloop's OpenLLMetry. Its model spans follow the GenAI conventions. */
export const openLlmetry: Dialect = {
  name: 'OpenLLMetry',
  scopes: ['@traceloop/*', 'traceloop*'],
  markers: ['traceloop.*', 'llm.request.type', 'mcp.response.value'],
  spreads: ['traceloop.association.*', 'traceloop.workflow.name', 'traceloop.entity.path'],
  names: [
    'traceloop.workflow.name',
    'traceloop.entity.name',
    'traceloop.entity.path',
    'traceloop.entity.version',
    'traceloop.association.properties.langgraph_node',
  ],
  words: [
    'traceloop.span.kind',
    'llm.request.type',
    'llm.request.reasoning_effort',
    'llm.response.*_reason',
    'gen_ai.completion.*.finish_reason',
  ],
  numbers: ['llm.usage.*', 'llm.is_streaming', 'llm.top_k', 'llm.*_penalty'],
  aliases: {
    [ATTR.session]: ['traceloop.association.properties.session_id', 'traceloop.association.properties.thread_id'],
    [ATTR.user]: ['traceloop.association.properties.user_id'],
  },
  content: {
    request: ['traceloop.entity.input'],
    response: ['traceloop.entity.output', 'mcp.response.value'],
  },
  read,
  countsCacheApart: (record) => record.scope === '@traceloop/instrumentation-anthropic',
};
