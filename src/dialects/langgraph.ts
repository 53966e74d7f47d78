// What LangChain's metadata says of a span, whichever instrumentation carries it.
import type { Value } from '../otlp/values.js';
import { type RecordView, stringOf, wordOf } from './dialect.js';
import { KEY, keyNamed } from './keys.js';

const NODE_NAME = keyNamed('graph.node.name');

export const METADATA_NAMES = ['lc_agent_name', 'langgraph_node', 'ls_integration', 'thread_id', 'user_id'] as const;
export type Metadata = (name: (typeof METADATA_NAMES)[number]) => Value | undefined;

export function addGraphContext(record: RecordView, metadata: Metadata): void {
  record.add(KEY.agent, stringOf(metadata('lc_agent_name')));
  record.add(KEY.session, wordOf(metadata('thread_id')));
  record.add(KEY.user, wordOf(metadata('user_id')));
}

/** The agent is the chain around the graph's nodes, also below a request's span or another graph's node. */
export function readChain(record: RecordView, metadata: Metadata): 'agent' | 'step' {
  const node = stringOf(metadata('langgraph_node'));
  const agent = metadata('lc_agent_name');
  const isGraph = agent !== undefined || metadata('ls_integration') === 'langgraph' || record.name === 'LangGraph';
  if (record.isRoot || (node === undefined ? isGraph : agent === record.name && node !== record.name)) return 'agent';
  // A span keeps a name that one of its attributes states.
  if (node === record.name) record.add(NODE_NAME, node);
  return 'step';
}
