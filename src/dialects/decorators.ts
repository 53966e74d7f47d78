// SDKs whose model spans follow the GenAI conventions, and whose decorators state a span's kind under one key.
import { ATTR, type RecordKind } from '../conventions.js';
import { type Dialect, nameAfterSpan } from './dialect.js';
import { keyNamed } from './keys.js';

const KINDS = new Map<string | undefined, RecordKind>([
  ['llm', 'model_call'],
  ['tool', 'tool_call'],
  ['agent', 'agent'],
  ['workflow', 'run'],
]);

function readKindUnder(name: string): NonNullable<Dialect['read']> {
  const key = keyNamed(name);
  return (record) => {
    const kind = KINDS.get(record.text(key)?.toLowerCase());
    return kind && nameAfterSpan(record, kind);
  };
}

export const laminar: Dialect = {
  name: 'Laminar',
  markers: ['lmnr.span.type', 'lmnr.span.input', 'lmnr.span.output'],
  words: ['lmnr.span.type'],
  aliases: {
    [ATTR.session]: ['lmnr.association.properties.session_id'],
    [ATTR.user]: ['lmnr.association.properties.user_id'],
  },
  content: { request: ['lmnr.span.input'], response: ['lmnr.span.output'] },
  read: readKindUnder('lmnr.span.type'),
};

export const agentOps: Dialect = {
  name: 'AgentOps',
  markers: ['agentops.span.kind'],
  words: ['agentops.span.kind'],
  content: { request: ['agentops.*.input'], response: ['agentops.*.output'] },
  read: readKindUnder('agentops.span.kind'),
};
