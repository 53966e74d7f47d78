import type { RecordKind } from '../conventions.js';
import { type Dialect, pick, type RecordView, stringOf } from './dialect.js';
import { KEY, keysNamed } from './keys.js';
import { parsePythonRepr } from './usage/python-repr.js';
import { hasUsage } from './usage/response.js';

const OWN = keysNamed({ kind: 'openinference.span.kind', input: 'input.value' });

const AGENT_CLASS = /^(?:(?:BaseWorkflow|Function|ReAct|CodeAct)Agent|AgentWorkflow)$/;
const ASKS_THE_MODEL = /^_?a?(?:stream_)?(?:structured_)?(?:chat|complete|predict)/;

/** The agent's name is only in the event that starts each of its steps. */
function readAgentStep(record: RecordView): void {
  const event = stringOf(pick(record.json(OWN.input), 'ev')) ?? '';
  record.add(KEY.agent, stringOf(pick(parsePythonRepr(event), 'current_agent_name')));
}

function read(record: RecordView): RecordKind | undefined {
  const kind = record.text(OWN.kind);
  const [owner = '', method] = record.name.split('.', 2);
  if (kind === undefined || method === undefined) return undefined;
  // Every method of a model's class is marked as a model call, and a retriever's inner method repeats the outer.
  if (kind === 'LLM') return hasUsage(record) || ASKS_THE_MODEL.test(method) ? undefined : 'step';
  if (kind === 'RETRIEVER') return method.startsWith('_') ? 'step' : undefined;
  if (!AGENT_CLASS.test(owner)) return undefined;
  if (method === 'run_agent_step') readAgentStep(record);
  return method === 'run' ? 'run' : 'step';
}

/** LlamaIndex, as OpenInference instruments it: a span named `CLASS.METHOD` for each call. */
export const llamaIndex: Dialect = {
  name: 'LlamaIndex',
  scopes: ['*llama_index*', '*llamaindex*'],
  fixedNames: ['First Token Stream Event'],
  read,
};
