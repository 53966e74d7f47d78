import { hash } from 'node:crypto';
import type { RecordKind } from '../conventions.js';
import type { Value } from '../otlp/values.js';
import { type Dialect, pick, pickCount, type RecordView, stringOf, wordOf } from './dialect.js';
import { KEY, keysNamed } from './keys.js';
import { parsePythonRepr } from './usage/python-repr.js';
import { addUsage } from './usage/response.js';
import { usageOf } from './usage/shapes.js';

const OWN = keysNamed({
  node: 'graph.node.id',
  input: 'input.value',
  usage: 'crewai.crew.usage_metrics',
  agents: 'crewai.crew.agents',
  outputs: 'crewai.crew.tasks_output',
});

const ID_DIGITS = 16;
const KICKOFF = /^(?!Agent\.).*\.a?kickoff(?:_async)?$/;

const listOf = (value: Value | undefined): Value[] => (Array.isArray(value) ? value : []);

/**
 * A crew's totals run on over the life of its agents. They are this run's alone if they count no more requests than its
 * tasks show answers. Else the ledger looks for the total of the same agents that has just so many requests fewer.
 */
function readCrewUsage(record: RecordView): void {
  if (!record.has(OWN.usage)) return;
  const totals = parsePythonRepr(record.text(OWN.usage) ?? '');
  const tasks = listOf(parsePythonRepr(record.text(OWN.outputs) ?? ''));
  const messages = tasks.flatMap((task) => listOf(pick(task, 'messages')));
  const answers = messages.filter((message) => pick(message, 'role') === 'assistant').length;
  const [requests, usage] = [pickCount(totals, 'successful_requests'), usageOf(totals)];
  const agents = listOf(record.json(OWN.agents));
  // The ledger takes a corrected count of zero for calls whose usage is not known, and says so beside its totals.
  if (requests === undefined || requests > answers) record.add(KEY.correctedInputTokens, 0);
  else addUsage(record, usage);
  const models = new Set(agents.map((agent) => wordOf(pick(agent, 'llm'))));
  if (models.size === 1) record.add(KEY.requestModel, [...models][0]);
  const ids = agents.flatMap((agent) => wordOf(pick(agent, 'id')) ?? []);
  if (!requests || !usage || answers === 0 || ids.length === 0) return;
  const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0, reasoning = 0 } = usage;
  record.add(KEY.runningTotal, [requests - answers, requests, input, output, cacheRead, cacheWrite, reasoning]);
  record.add(KEY.runningTotalOf, hash('sha256', ids.sort().join(), 'hex').slice(0, ID_DIGITS));
}

function read(record: RecordView): RecordKind | undefined {
  if (!record.isSpan) return undefined;
  const { name } = record;
  if (name === 'crewai.workflow') {
    readCrewUsage(record);
    return 'run';
  }
  // A crew without a name is called `Crew_UUID`, and is no agent in any case.
  if (KICKOFF.test(name) && !record.has(KEY.agent) && !record.has(OWN.node)) return 'run';
  if (!name.endsWith('._execute_core')) return undefined;
  const role = record.text(OWN.node) ?? stringOf(pick(record.json(OWN.input), 'agent', 'role'));
  // A role that was written as a YAML block ends in a line break.
  record.add(KEY.agent, role?.trim());
  return 'agent';
}

/** CrewAI, as OpenInference and OpenLLMetry instrument it. An agent is known by its role. */
export const crewai: Dialect = {
  name: 'CrewAI',
  scopes: ['*crewai*'],
  markers: ['crewai.*'],
  names: ['crewai.agent.role', 'crewai.task.agent', 'crewai.crew.name'],
  words: ['crewai.agent.id', 'crewai.task.id', 'crewai.crew.id', 'crewai.crew.process', 'crewai.agent.llm'],
  bareWords: ['crew_id', 'crew_key', 'task_id', 'task_key'],
  conversation: {
    roles: {
      'crewai.agent.goal': 'system',
      'crewai.agent.backstory': 'system',
      'crewai.task.description': 'input',
      'crewai.crew.result': 'output',
    },
  },
  read,
};
