// A busy team's month, as plain records from which a test works out what the page must show.
import { ATTR } from '../../../src/conventions.js';
import { logs } from '../../support/otlp.js';
import { BLOCKED, escalation, FAILS, makeRun, model, reaching, sendRuns, tool } from '../../support/runs.js';

export const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const NOW = Date.now();
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
export const sum = (items, of) => items.reduce((total, item) => total + Number(of(item) ?? 0), 0);

/** Dollars for a million input tokens. Output is free, and the model `home-made` has no price. */
const PRICES = { small: 1.3, large: 400 };
export const SETTINGS = {
  labels: { tenant: 'tenant.id' },
  prices: Object.entries(PRICES).map(([name, input]) => ({ model: name, input, output: 0 })),
  alerts: {
    burst: 100,
    builtin: {
      AgentError: false,
      GuardrailBlocked: { severity: 'warning' },
      Escalation: { severity: 'critical' },
      SessionStalled: false,
    },
  },
};

export const LONG_NAME = (part) => `customer_support_escalation_${part}_handling_agent_for_enterprise_accounts`;
const AGENTS = [LONG_NAME('refund'), LONG_NAME('return'), ...times(11, (index) => `agent_${index}`)];
const TENANTS = ['acme', 'globex', 'initech'];

const record = (facts) => {
  const { model: name = 'small', input = 1000, tenant = 'acme', service = 'shop' } = facts;
  return { ...facts, model: name, input, tenant, service, cost: (input * (PRICES[name] ?? 0)) / 1e6 };
};

/** No run lies within ten minutes of a whole number of hours ago, where it would leave a period during the tests. */
const hoursAgo = (hours) => NOW - hours * HOUR - 20 * MINUTE;

/** Alerts are raised in the order of the list: the critical ones before the warnings. */
export const RUNS = [
  ...times(6, (index) => ({ agent: 'agent_0', tool: 'tool_0', time: hoursAgo(index), escalates: true })),
  ...times(900, (index) => ({
    agent: AGENTS[index % AGENTS.length],
    tool: `tool_${index % 12}`,
    tenant: TENANTS[index % 7] ?? 'acme',
    time: hoursAgo((index * 7) % 690),
    input: 500 + index,
    model: index % 50 === 0 ? 'home-made' : 'small',
    fails: index % 17 === 0,
  })),
  ...times(2, (index) => ({
    agent: 'quiet_spender',
    tool: 'tool_1',
    time: hoursAgo(index + 2),
    model: 'large',
    input: 14_000,
  })),
  ...times(42, (index) => ({ agent: 'agent_1', tool: 'broken_tool', time: hoursAgo(index * 9), toolFails: true })),
  ...times(55, (index) => ({ agent: 'agent_2', tool: 'delete_order', time: hoursAgo(index * 5), isBlocked: true })),
  ...times(10, (index) => ({ agent: 'agent_3', subAgent: 'specialist', tool: 'tool_2', time: hoursAgo(index) })),
  // A session of seven runs whose costs are awkward to round.
  ...times(7, (index) => ({
    agent: 'agent_4',
    tool: 'tool_3',
    time: hoursAgo(30 - index),
    session: 'chat',
    input: 9650 + 13_000 * index,
  })),
].map(record);

/** 121 sessions that wait. The longest was reminded nine days ago, so it is not the one that has slept longest. */
export const WAITS = times(121, (index) => ({
  session: `hire-${index}`,
  service: index % 2 ? 'it' : 'hr',
  step: index % 3 ? 'awaiting_signature' : 'awaiting_laptop',
  time: index === 0 ? NOW - 40 * DAY : NOW - 31 * DAY - index * HOUR,
}));

export const LONG_SESSION = { id: 'marathon', runs: 1040, steps: 40, time: NOW - 80 * DAY };

function toRun(run) {
  const call = model({ [ATTR.provider]: 'own', [ATTR.requestModel]: run.model, [ATTR.inputTokens]: run.input });
  const actions = [call, tool(run.tool, {}, run.toolFails ? FAILS : run.isBlocked ? BLOCKED : {})];
  if (run.escalates) actions.push(escalation());
  if (run.subAgent) actions.push({ [ATTR.kind]: 'agent', [ATTR.agent]: run.subAgent });
  return makeRun(actions, { ...run, ending: run.fails ? FAILS : {} });
}

export async function sendMonth(collector) {
  const runs = RUNS.map(toRun);
  await sendRuns(collector, runs.slice(0, 6));
  await sendRuns(collector, runs.slice(6));
  const { id, runs: count, steps, time } = LONG_SESSION;
  const ofMarathon = (index) => ({ service: 'batch', agent: 'runner', session: id, time: time + index * HOUR });
  const stepAt = (index) => (index === count - 1 ? 'completed' : `stage_of_the_work_${index / (count / steps)}`);
  await sendRuns(collector, [
    ...WAITS.map((wait) => reaching(wait.step, { ...wait, agent: 'coordinator' })),
    makeRun([], { ...WAITS[0], agent: 'coordinator', time: NOW - 9 * DAY }),
    ...times(count, (index) =>
      index % (count / steps) === 0 || index === count - 1
        ? reaching(stepAt(index), ofMarathon(index))
        : makeRun([], ofMarathon(index)),
    ),
    // Its clock is wrong.
    makeRun([], { service: 'batch', agent: 'runner', time: NOW + 9 * HOUR }),
  ]);
  // Of this run only a log record arrives, which tells no usage.
  const attributes = { [ATTR.kind]: 'model_call', [ATTR.agent]: 'logger', [ATTR.requestModel]: 'small' };
  const lone = { traceId: 'ab'.repeat(16), spanId: 'cd'.repeat(8), time: hoursAgo(3), attributes };
  await collector.send({ signal: 'logs', body: logs([lone], { service: 'cli', scope: 'agentcol' }) });
  // Nothing is left for the ledger to catch up with.
  while ((await collector.api('summary?service=cli')).runs === 0)
    await new Promise((resolve) => setTimeout(resolve, 200));
}
