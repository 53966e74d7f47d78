import { ATTR, type RecordKind } from '../conventions.js';
import type { Dialect, RecordView } from './dialect.js';
import { keysNamed } from './keys.js';

const OWN = keysNamed({ kind: 'spring.ai.kind', databaseOperation: 'db.operation.name' });

function read(record: RecordView): RecordKind | undefined {
  switch (record.text(OWN.kind)) {
    case 'chat_client':
      return 'run';
    case 'tool_call':
      return 'tool_call';
    case 'vector_store':
      return record.text(OWN.databaseOperation) === 'query' ? 'retrieval' : 'step';
    default:
      return undefined;
  }
}

/** Spring AI. Its model spans follow the GenAI conventions, and all others have the operation `framework`. */
export const spring: Dialect = {
  name: 'Spring AI',
  markers: ['spring.ai.*'],
  operations: ['spring_ai', 'tool_call'],
  names: ['spring.ai.advisor.name'],
  words: ['spring.ai.kind'],
  numbers: ['spring.ai.chat.client.stream', 'spring.ai.advisor.order'],
  aliases: {
    [ATTR.tool]: ['spring.ai.tool.definition.name'],
    [ATTR.toolCallId]: ['spring.ai.tool.call.id'],
    [ATTR.session]: ['spring.ai.chat.client.conversation.id'],
  },
  content: { arguments: ['spring.ai.tool.call.arguments'], result: ['spring.ai.tool.call.result'] },
  read,
};
