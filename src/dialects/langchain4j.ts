import type { RecordKind } from '../conventions.js';
import { type Dialect, type RecordView, wordOf } from './dialect.js';
import { KEY } from './keys.js';

function read(record: RecordView): RecordKind | undefined {
  const [, group, name] = record.name.split('.', 3);
  if (group === 'aiservices') {
    record.add(KEY.agent, wordOf(name));
    return 'agent';
  }
  if (group !== 'tools' && group !== 'mcp-tools') return undefined;
  record.add(KEY.tool, wordOf(name));
  return 'tool_call';
}

/** LangChain4j on Quarkus. Its model spans follow the GenAI conventions, and an AI service is the agent. */
export const langchain4j: Dialect = {
  name: 'LangChain4j',
  markerNames: ['langchain4j.aiservices.*', 'langchain4j.tools.*', 'langchain4j.mcp-tools.*'],
  operations: ['completion'],
  read,
};
