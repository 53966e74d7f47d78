// What LangChain's metadata says of a span, whichever instrumentation carries it.
import { RESUME_REASON } from '../conventions.js';
import type { Value } from '../otlp/values.js';
import { pick, type RecordView, stringOf, wordOf } from './dialect.js';
import { KEY, type Key, keyNamed } from './keys.js';

const NODE_NAME = keyNamed('graph.node.name');

export const METADATA_NAMES = ['lc_agent_name', 'langgraph_node', 'ls_integration', 'thread_id', 'user_id'] as const;
export type Metadata = (name: (typeof METADATA_NAMES)[number]) => Value | undefined;

export function addGraphContext(record: RecordView, metadata: Metadata): void {
  record.add(KEY.agent, stringOf(metadata('lc_agent_name')));
  record.add(KEY.session, wordOf(metadata('thread_id')));
  record.add(KEY.user, wordOf(metadata('user_id')));
}

const RESUME_WORDS = [Buffer.from('resume')];
const RESUME_REPR = /^Command\((?:\w+=None, )*resume=(?!None)/;

/** An interrupted tool is run anew and sends no late result, so only the graph's input shows that the wait is over. */
function readResume(record: RecordView, key: Key): void {
  if (!record.mentions(key, RESUME_WORDS)) return;
  const input = record.json(key);
  const command = pick(input, 'input') ?? input;
  const isCommand = pick(command, 'goto') !== undefined || pick(command, 'lg_name') === 'Command';
  const resumes =
    typeof command === 'string' ? RESUME_REPR.test(command) : isCommand && pick(command, 'resume') !== undefined;
  if (resumes) record.add(KEY.reasonCode, RESUME_REASON);
}

/** The agent is the chain around the graph's nodes, also below a request's span or another graph's node. */
export function readChain(record: RecordView, metadata: Metadata, input: Key): 'agent' | 'step' {
  const node = stringOf(metadata('langgraph_node'));
  const agent = metadata('lc_agent_name');
  const isGraph = agent !== undefined || metadata('ls_integration') === 'langgraph' || record.name === 'LangGraph';
  if (record.isRoot || (node === undefined ? isGraph : agent === record.name && node !== record.name)) {
    readResume(record, input);
    return 'agent';
  }
  // A span keeps a name that one of its attributes states.
  if (node === record.name) record.add(NODE_NAME, node);
  return 'step';
}
