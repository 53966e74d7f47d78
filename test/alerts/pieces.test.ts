// The built-in alerts and budgets on a run that arrives a span at a time.
import { expect, test } from 'vitest';
import { NOON, newTrace, startLedger } from '../support/ledger.js';
import { attachAlerts, FAILED, MINUTE, stateChange } from './rig.js';

async function start(settings = {}) {
  const rig = await attachAlerts(await startLedger({ temporary: true }), settings);
  /** The kinds of the actions that the ledger handed on without the rest of their run. */
  const pieces = [];
  rig.ledger.onCommit((changes) => {
    for (const { isWhole, actions } of changes) if (!isWhole) pieces.push(...actions.map(({ kind }) => kind));
  });
  const trace = newTrace(NOON - MINUTE);
  const parent = trace.agent('helper', { ms: MINUTE });
  let at = 0;
  const next = () => ({ parent, at: 20 * at++ });
  const call = (query) =>
    trace.tool('search', { ...next(), attributes: { 'gen_ai.tool.call.arguments': JSON.stringify({ query }) } });
  /** Sends each span by itself, and gives the number of alerts after each. */
  async function sendEach(spans) {
    const counts = [];
    for (const span of spans) {
      await rig.send([span]);
      await rig.ledger.settle();
      counts.push((await rig.names()).length);
    }
    return counts;
  }
  // The first span of a trace is assembled whole.
  await rig.send([call('first')]);
  return { ...rig, trace, parent, next, call, sendEach, pieces };
}

test('ToolLoop fires at the fifth repeat, with other calls between, and not again', async () => {
  const { call, send, sendEach, parent, names, pieces } = await start();
  const counts = [];
  for (let round = 0; round < 6; round++) {
    await send(Array.from({ length: 100 }, (_, index) => call(`${round} ${index}`)));
    counts.push(...(await sendEach([call('again')])));
  }
  expect([counts, pieces.length]).toEqual([[0, 0, 0, 0, 1, 1], 606]);
  await send([parent]);
  expect(await names()).toEqual(['ToolLoop']);
});

test('a loop whose repeats lie too far apart is found when the run ends', async () => {
  const { call, send, parent, names } = await start();
  for (let round = 0; round < 5; round++) {
    await send([call('again')]);
    await send(Array.from({ length: 200 }, (_, index) => call(`${round} ${index}`)));
  }
  expect(await names()).toEqual([]);
  await send([parent]);
  expect(await names()).toEqual(['ToolLoop']);
});

test('a loop is not raised again when its run gets another id', async () => {
  const { trace, call, send, sendEach, parent, names, ledger } = await start();
  await sendEach(Array.from({ length: 5 }, () => call('again')));
  await send([trace.agent('earlier', { at: -5000 }), parent]);
  await send([call('again')]);
  expect((await ledger.runs()).runs.find(({ agent }) => agent === 'helper').id).not.toBe(trace.traceId);
  expect(await names()).toEqual(['ToolLoop']);
});

test('HandoffLoop fires at the third handoff, and not again', async () => {
  const { trace, next, sendEach, parent, pieces } = await start();
  const handoff = () => trace.action('handoff', { 'gen_ai.transfer.target.name': 'billing' }, next());
  expect(await sendEach([handoff(), handoff(), handoff(), handoff(), parent])).toEqual([0, 0, 1, 1, 1]);
  expect(pieces).toEqual(Array(4).fill('handoff'));
});

test('AgentError fires at the first failure of a run, and not again', async () => {
  const { trace, next, sendEach, parent } = await start();
  const error = () => trace.action('error', {}, next());
  expect(await sendEach([error(), error(), { ...parent, ...FAILED }])).toEqual([1, 1, 1]);
});

test('GuardrailBlocked fires for each call, and not for the agent that one ended', async () => {
  const { trace, next, sendEach, parent } = await start();
  const attributes = { 'agentcol.action.outcome': 'blocked' };
  const blocked = () => trace.tool('refund', { ...next(), attributes });
  const ended = { ...parent, attributes: { ...parent.attributes, ...attributes } };
  expect(await sendEach([blocked(), blocked(), ended])).toEqual([1, 2, 2]);
});

test('GuardrailBlocked fires once for a blocked agent that arrives by itself in a long run', async () => {
  const { trace, next, call, send, sendEach, parent, listed, pieces } = await start();
  await send(Array.from({ length: 100 }, (_, index) => call(index)));
  // After these the ledger no longer assembles the run within the commit.
  const others = ['a', 'b', 'c'].map((name) => trace.agent(name, { ...next(), ms: 5 }));
  const blocked = trace.agent('refunds', { ...next(), ms: 5, attributes: { 'agentcol.action.outcome': 'blocked' } });
  await sendEach(others);
  expect([pieces.length, await send([blocked])]).toEqual([100, []]);
  await expect.poll(listed).toMatchObject([{ name: 'GuardrailBlocked', agent: 'refunds' }]);
  expect(await sendEach([call('next'), blocked, parent])).toEqual([1, 1, 1]);
});

test('IllegalTransition judges a move by the step before it, and not again', async () => {
  const transitions = { a: ['b'], b: ['c'], c: ['a'] };
  const { trace, parent, sendEach } = await start({ builtin: { IllegalTransition: { workflows: [{ transitions }] } } });
  const moves = [...'abbcba'].flatMap((step, at) => stateChange({ current_step: step }, at)(trace, parent));
  expect(await sendEach([...moves, parent])).toEqual([0, 0, 0, 0, 1, 2, 2]);
});

test('a run budget pauses mid-run, and not again', async () => {
  const { trace, next, sendEach, parent, alerts } = await start({ budgets: [{ each: 'run', tokens: 100 }] });
  expect(await sendEach([trace.model(60, 0, next()), trace.model(60, 0, next())])).toEqual([0, 1]);
  expect((await alerts.budgetState({ run: trace.traceId })).paused).toBe(true);
  expect(await sendEach([parent])).toEqual([1]);
});

test('a commit that is rolled back and tried again counts once', async () => {
  const { ledger, call, send, sendEach, metrics } = await start({
    rules: [{ name: 'Bad', when: 'action.state.x > 1' }],
  });
  let fails = false;
  ledger.onReview(async () => {
    if (fails) throw new Error('rolled back');
  });
  const counts = [];
  for (const span of Array.from({ length: 5 }, () => call('again'))) {
    fails = true;
    await expect(send([span])).rejects.toThrow('rolled back');
    fails = false;
    counts.push(...(await sendEach([span])));
  }
  expect(counts).toEqual([0, 0, 0, 0, 1]);
  // The rule fails on each of these calls, and on the first of the run.
  const { sum } = await metrics();
  expect([sum('agentcol_alerts_total'), sum('agentcol_alert_rule_errors_total')]).toEqual([1, 6]);
});
