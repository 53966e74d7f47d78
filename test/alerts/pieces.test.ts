// The built-in alerts and budgets on a run that arrives a span at a time.
import { expect, test } from 'vitest';
import { NOON, newTrace, startLedger } from '../support/ledger.js';
import { attachAlerts, FAILED, MINUTE, stateChange } from './rig.js';

/** Hands on every addition to an open run as a piece, whether or not the ledger assembled the run whole. */
function inPieces(ledger) {
  const pieces = new WeakMap();
  function asPiece(change) {
    const { run, revisions, absorbed } = change;
    if (!run.in_progress || absorbed.length > 0 || revisions.some(({ previous }) => previous)) return change;
    const actions = revisions.map(({ action }) => action);
    return pieces.get(change) ?? pieces.set(change, { ...change, isWhole: false, actions }).get(change);
  }
  return {
    ...ledger,
    onReview: (review) => ledger.onReview((changes, sql) => review(changes.map(asPiece), sql)),
    onCommit: (listener) => ledger.onCommit((changes) => listener(changes.map(asPiece))),
  };
}

async function start(settings = {}) {
  const base = await startLedger({ temporary: true });
  const rig = await attachAlerts({ ...base, ledger: inPieces(base.ledger) }, settings);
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
      counts.push((await rig.names()).length);
    }
    return counts;
  }
  return { ...rig, trace, parent, next, call, sendEach };
}

test('ToolLoop fires at the fifth repeat, with other calls between, and not again', async () => {
  const { call, send, sendEach, parent, names } = await start();
  const counts = [];
  for (let round = 0; round < 6; round++) {
    await send(Array.from({ length: 100 }, (_, index) => call(`${round} ${index}`)));
    counts.push(...(await sendEach([call('again')])));
  }
  expect(counts).toEqual([0, 0, 0, 0, 1, 1]);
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
  const { trace, next, sendEach, parent } = await start();
  const handoff = () => trace.action('handoff', { 'gen_ai.transfer.target.name': 'billing' }, next());
  expect(await sendEach([handoff(), handoff(), handoff(), handoff(), parent])).toEqual([0, 0, 1, 1, 1]);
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
  const { ledger, call, send, names, metrics } = await start({ rules: [{ name: 'Bad', when: 'action.state.x > 1' }] });
  let fails = false;
  ledger.onReview(async () => {
    if (fails) throw new Error('rolled back');
  });
  const counts = [];
  for (const span of Array.from({ length: 5 }, () => call('again'))) {
    fails = true;
    await expect(send([span])).rejects.toThrow('rolled back');
    fails = false;
    await send([span]);
    counts.push((await names()).length);
  }
  expect(counts).toEqual([0, 0, 0, 0, 1]);
  const { sum } = await metrics();
  expect([sum('agentcol_alerts_total'), sum('agentcol_alert_rule_errors_total')]).toEqual([1, 5]);
});
