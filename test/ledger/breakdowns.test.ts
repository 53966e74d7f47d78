// A block's runs stand in for its actions only where they tell the same. The head's actions are always read one by one.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { NOON, newTrace, startLedger } from '../support/ledger.js';
import { DAY, MINUTE } from './suite.js';

const BLOCKED = { 'agentcol.action.outcome': 'blocked' };
const FAILED = { code: 2 };

/** `further` gives more spans below the agent's. */
function runOf(index, further = (_trace, _parent) => []) {
  const trace = newTrace(NOON + index * MINUTE);
  const parent = trace.agent(`agent${index % 2}`, {
    ms: 2 * MINUTE,
    status: index === 3 ? FAILED : undefined,
    attributes: { 'gen_ai.conversation.id': `s${index % 4}`, 'user.id': `u${index % 3}`, 'tenant.id': `t${index % 2}` },
  });
  return [
    trace.model(100 + index, 10, { parent, attributes: { 'gen_ai.usage.cache_read.input_tokens': index } }),
    trace.tool('find', { parent, at: 20, status: index === 1 ? FAILED : undefined }),
    trace.tool(index % 2 ? 'find' : 'pay', { parent, at: MINUTE, attributes: index % 3 ? {} : BLOCKED }),
    trace.model(index % 2, 0, { parent, at: MINUTE + 20, model: index % 3 ? 'unlisted' : undefined }),
    trace.action(index % 2 ? 'escalation' : 'handoff', {}, { parent, at: MINUTE + 40 }),
    ...further(trace, parent),
    parent,
  ];
}

const GROUPINGS = ['label.tenant', 'user', 'session', 'agent', 'service', 'outcome', 'model', 'tool', 'provider']
  .concat('tool,outcome', 'user,model', 'agent,tool', 'score.stars')
  .map((by) => ({ by: by.split(',') }));
const FILTERS = [
  ...[{ user: 'u1' }, { session: 's1' }, { agent: 'agent1' }, { labels: { tenant: 't1' } }, { outcome: 'error' }],
  ...[{ tool: 'pay' }, { model: 'unlisted' }, { since: NOON + 1.5 * MINUTE }, { until: NOON + 4.5 * MINUTE }],
].flatMap((filter) => [['service'], ['tool']].map((by) => ({ ...filter, by })));

const answersOf = (ledger) => Promise.all([...GROUPINGS, ...FILTERS].map((query) => ledger.breakdown(query)));

async function startWith(further?) {
  const started = await startLedger({ labels: { tenant: 'tenant.id' } });
  await started.send([0, 1, 2, 3, 4].flatMap((index) => runOf(index)).concat(runOf(5, further)));
  async function writeBlock() {
    started.clock.now += DAY;
    await started.ledger.expire();
    expect(readdirSync(join(started.directory, 'blocks/observations'))).not.toEqual([]);
  }
  return { ...started, writeBlock };
}

const callWith = (attributes) => (trace, parent) => [trace.tool('odd', { parent, at: 30, attributes })];

test.each([
  ['every call inherits all', undefined],
  ['a call has a label of its own', callWith({ 'tenant.id': 't0' })],
  ['a call has another user', callWith({ 'user.id': 'u1' })],
  ['a call has another session', callWith({ 'gen_ai.conversation.id': 's2' })],
  ['another agent takes part', (trace, parent) => [trace.agent('agent0', { parent, at: 30 })]],
  ['a call names no model', (trace, parent) => [trace.action('model_call', {}, { parent, at: 30 })]],
  ['a call names no tool', (trace, parent) => [trace.action('tool_call', {}, { parent, at: 30 })]],
  [
    'a run has a score',
    (trace, parent) => [
      trace.action('evaluation', { 'gen_ai.evaluation.name': 'stars', 'gen_ai.evaluation.score.value': 4 }, { parent }),
    ],
  ],
])('breakdowns are the same from a block as from the head where %s', async (_, further) => {
  const { ledger, writeBlock } = await startWith(further);
  const fromHead = await answersOf(ledger);
  await writeBlock();
  expect(await answersOf(ledger)).toEqual(fromHead);
});

test("a team's breakdown from a block has only the calls of its services", async () => {
  const { ledger, send, writeBlock } = await startWith();
  const [call, ...rest] = runOf(6);
  await send(rest, { service: 'shop' });
  await send([call], { service: 'bank' });
  const answers = () => Promise.all([['shop'], ['bank']].map((services) => answersOf(ledger.within(services))));
  const fromHead = await answers();
  await writeBlock();
  expect(await answers()).toEqual(fromHead);
});

test('a run that outlasts a block is counted once, while it is open and after its end', async () => {
  const { ledger, send, clock, writeBlock } = await startWith();
  const long = runOf(6, (trace, parent) =>
    Array.from({ length: 600 }, (_, at) => trace.tool('again', { parent, at: 100 + 20 * at })),
  );
  const again = async () => ({
    byTool: (await ledger.breakdown({ by: ['tool'], sort: 'tool_calls' })).groups[0],
    byService: (await ledger.breakdown({ by: ['service'] })).groups[0],
  });
  const counted = {
    byTool: { key: { tool: 'again' }, runs: 1, tool_calls: 600 },
    byService: { runs: 7, tool_calls: 611 },
  };
  clock.now += DAY - MINUTE;
  await send(long.slice(0, -1));
  clock.now -= DAY - 2 * MINUTE;
  await writeBlock();
  expect(await again()).toMatchObject(counted);
  await send(long.slice(-1));
  expect(await again()).toMatchObject(counted);
  await writeBlock();
  await ledger.expire();
  expect(await again()).toMatchObject(counted);
});
