import { describe, expect, test } from 'vitest';
import { captureNames, loadCapture, PLANTED } from '../support/captures.js';
import { NOON, newTrace, scratchDirectory } from '../support/ledger.js';
import {
  attachAlerts,
  DAY,
  escalation,
  FAILED,
  HOUR,
  MINUTE,
  nothing,
  SECOND,
  startAlerting,
  startReceiver,
  stateChange,
} from './rig.js';

const withArguments = (value) => ({ 'gen_ai.tool.call.arguments': JSON.stringify(value) });

test('Escalation names its reason, and can be tuned or turned off', async () => {
  const on = await startAlerting({ builtin: { Escalation: { severity: 'critical' } } });
  const off = await startAlerting({ builtin: { Escalation: false } });
  await Promise.all([on.run(escalation), off.run(escalation)]);
  expect(await on.listed()).toMatchObject([
    { name: 'Escalation', severity: 'critical', summary: 'helper escalated (high_value_refund).' },
  ]);
  expect(await off.listed()).toEqual([]);
});

test('AgentError fires once for a failure that ends several agents, and not for a tool that failed', async () => {
  const { send, run, listed } = await startAlerting();
  await run((trace, parent) => [trace.tool('search', { parent, ...FAILED })]);
  const trace = newTrace();
  const outer = trace.agent('outer', FAILED);
  await send([
    trace.agent('inner', { parent: outer, at: 5, ms: 100, ...FAILED, attributes: { 'error.type': 'Timeout' } }),
  ]);
  await send([outer]);
  expect(await listed()).toMatchObject([{ name: 'AgentError', summary: 'inner failed (Timeout).' }]);
});

test('GuardrailBlocked names the policy, once for a call and the agent that it ended', async () => {
  const { run, listed } = await startAlerting();
  const attributes = {
    'agentcol.action.outcome': 'blocked',
    'agentcol.policy.name': 'refund_cap',
    'agentcol.reason.code': 'too_high',
  };
  await run((trace, parent) => [trace.tool('refund', { parent, attributes })], { attributes });
  expect(await listed()).toMatchObject([
    { name: 'GuardrailBlocked', summary: 'The policy refund_cap blocked the call of refund of helper (too_high).' },
  ]);
});

describe('ToolLoop', () => {
  const calls = (count, argumentsOf) => (trace, parent) =>
    Array.from({ length: count }, (_, index) =>
      trace.tool('search', { parent, at: index * 20, attributes: withArguments(argumentsOf(index)) }),
    );

  test('fires once, at the fifth equal call, while the run is going and without content', async () => {
    const { send, names, listed } = await startAlerting();
    const trace = newTrace();
    const parent = trace.agent('helper');
    for (const [index, call] of calls(8, () => ({ query: 'CANARY' }))(trace, parent).entries()) {
      await send([call]);
      expect(await names()).toEqual(index < 4 ? [] : ['ToolLoop']);
    }
    await send([parent]);
    expect(await names()).toEqual(['ToolLoop']);
    expect(JSON.stringify(await listed())).not.toContain('CANARY');
  });

  test('takes no different, blanked or ignored calls, nor those of other runs, for a loop', async () => {
    const { run, names } = await startAlerting();
    await run(calls(6, (page) => ({ page })));
    await run(calls(6, () => ({})));
    await run(calls(4, () => ({ page: 1 })));
    await run(calls(4, () => ({ page: 1 })));
    const ignoring = await startAlerting({ builtin: { ToolLoop: { ignore: ['search'] } } });
    await ignoring.run(calls(6, () => ({ page: 1 })));
    expect([await names(), await ignoring.names()]).toEqual([[], []]);
  });
});

test('HandoffLoop fires once when two agents keep handing back, and not when one hands out to many', async () => {
  const { run, names } = await startAlerting();
  const handoffs = (pairs) => (trace, parent) =>
    pairs.map(([from, to], at) =>
      trace.action('handoff', { 'gen_ai.agent.name': from, 'gen_ai.transfer.target.name': to }, { parent, at }),
    );
  await run(
    handoffs(
      [...'bcdef'].flatMap((other) => [
        ['a', other],
        [other, 'a'],
      ]),
    ),
  );
  expect(await names()).toEqual([]);
  await run(
    handoffs(
      [...'12345'].flatMap(() => [
        ['a', 'b'],
        ['b', 'a'],
      ]),
    ),
  );
  expect(await names()).toEqual(['HandoffLoop']);
});

test('CredentialInTelemetry fires once for a run, and once an hour for other telemetry', async () => {
  const { run, listed, alerts, pass } = await startAlerting({}, { capture: { default: 'SPAN_AND_EVENT' } });
  const secret = ['hunter', 2, 'hunter', 3].join('');
  await run((trace, parent) =>
    [0, 100].map((at) => trace.tool('login', { parent, at, attributes: withArguments({ api_key: secret }) })),
  );
  expect(await listed()).toMatchObject([{ name: 'CredentialInTelemetry', agent: 'helper' }]);
  expect(JSON.stringify(await listed())).not.toContain(secret);
  for (const wait of [MINUTE, HOUR, 0]) {
    alerts.reportCredentials('gateway', 'jwt');
    await pass(wait);
  }
  expect(await listed({ service: 'gateway' })).toHaveLength(2);
});

const score = (name, value) => (trace, parent) => [
  trace.action('evaluation', { 'gen_ai.evaluation.name': name, 'gen_ai.evaluation.score.value': value }, { parent }),
];

test('LowEvaluationScore needs a limit, and an evaluation’s own beats the general one', async () => {
  const unset = await startAlerting();
  await unset.run(score('tone', 0));
  expect(await unset.listed()).toEqual([]);
  const { run, listed } = await startAlerting({
    builtin: { LowEvaluationScore: { below: 0.5, evaluations: { stars: 3 } } },
  });
  for (const [name, value] of [
    ['tone', 0.5],
    ['tone', 0.4],
    ['stars', 3],
    ['stars', 2],
  ])
    await run(score(name, value));
  expect((await listed()).map(({ summary }) => summary)).toEqual([
    'helper scored 0.4 in tone.',
    'helper scored 2 in stars.',
  ]);
});

test('LowEvaluationScore takes the limit of a score of which less is better as its highest', async () => {
  const { run, listed } = await startAlerting({
    builtin: { LowEvaluationScore: { below: 0.5, above: 0.7, evaluations: { bias: 0.2 } } },
  });
  const scores = { toxicity: [0.1, 0.8], bias: [0.1, 0.3], tone: [0.8] };
  for (const [name, values] of Object.entries(scores)) for (const value of values) await run(score(name, value));
  expect((await listed()).map(({ summary }) => summary)).toEqual([
    'helper scored 0.8 in toxicity.',
    'helper scored 0.3 in bias.',
  ]);
});

test('IllegalTransition follows a session within and across runs, and leaves other workflows alone', async () => {
  const workflows = [{ transitions: { welcome: ['signed'], signed: ['shipped'], shipped: ['completed'] } }];
  const { run, listed, clock } = await startAlerting({ builtin: { IllegalTransition: { workflows } } });
  async function walk(session, ...runs) {
    for (const steps of runs) {
      clock.now += HOUR;
      await run(
        (trace, parent) => steps.flatMap((step, at) => stateChange({ current_step: step }, at)(trace, parent)),
        { session },
      );
    }
  }
  await walk('good', ['welcome'], ['welcome', 'signed', 'shipped'], ['completed']);
  await walk('other', ['draft'], ['published']);
  await walk('skips', ['welcome'], ['shipped', 'welcome']);
  expect(await listed()).toMatchObject([
    { name: 'IllegalTransition', session_id: 'skips', summary: expect.stringContaining('from welcome to shipped') },
    { summary: expect.stringContaining('from shipped to welcome') },
  ]);
});

describe('SessionStalled', () => {
  test('fires past the limit of its step, survives a restart, and resolves on resume', async () => {
    const receiver = await startReceiver();
    const settings = {
      builtin: { SessionStalled: { steps: { welcome_sent: '7d' } } },
      notify: [{ webhook: receiver.url }],
    };
    const place = { directory: scratchDirectory(), clock: { now: NOON } };
    const first = await startAlerting(settings, place);
    await first.run(stateChange({ current_step: 'welcome_sent' }), { session: 'hire-1' });
    await first.run(stateChange({ current_step: 'completed' }), { session: 'hire-2' });
    await first.pass(6 * DAY);
    expect(await first.listed()).toEqual([]);
    await first.stop();

    const second = await startAlerting(settings, place);
    await second.pass(DAY);
    expect(receiver.taken).toMatchObject([
      { name: 'SessionStalled', status: 'firing', links: { session: 'http://page.test/sessions/hire-1' } },
    ]);
    await second.stop();

    const third = await startAlerting(settings, place);
    await third.pass(DAY);
    expect((await third.metrics()).sum('agentcol_alerts_firing', { name: 'SessionStalled' })).toBe(1);
    await third.run(stateChange({ current_step: 'documents_signed' }), { session: 'hire-1' });
    await expect.poll(() => receiver.taken.map(({ status }) => status)).toEqual(['firing', 'resolved']);
    expect(await third.listed()).toMatchObject([{ status: 'resolved', ends_at: place.clock.now }]);
  });

  test('covers a long-running tool until its result comes', async () => {
    const { run, pass, listed } = await startAlerting();
    const call = { 'gen_ai.tool.name': 'order_laptop', 'gen_ai.tool.call.id': 'c1' };
    const pending = { ...call, 'agentcol.action.outcome': 'pending', 'agentcol.action.waits_for': 'long_running' };
    await run((trace, parent) => [trace.tool('order_laptop', { parent, attributes: pending })], { session: 's' });
    await pass(3 * DAY);
    expect(await listed()).toMatchObject([
      { status: 'firing', summary: 'A session of helper has waited over 3 days for the tool order_laptop.' },
    ]);
    await run((trace, parent) => [trace.action('tool_result', call, { parent })], { session: 's' });
    await pass(SECOND);
    expect(await listed()).toMatchObject([{ status: 'resolved' }]);
  });

  test('groups many sessions, and the group resolves with its last', async () => {
    const { run, pass, listed } = await startAlerting();
    const moveAll = async (step, from, to) => {
      for (let index = from; index < to; index++)
        await run(stateChange({ current_step: step }), { session: `s${String(index).padStart(2, '0')}` });
    };
    await moveAll('welcome_sent', 0, 30);
    await pass(4 * DAY);
    expect((await listed()).map(({ count }) => count)).toEqual([1, 1, 1, 1, 1, 25]);
    await moveAll('completed', 0, 29);
    await pass(MINUTE);
    expect(await listed({ status: 'firing' })).toHaveLength(1);
    await moveAll('completed', 29, 30);
    await pass(MINUTE);
    expect(await listed({ status: 'firing' })).toEqual([]);
  });
});

describe('ExporterBacklog', () => {
  test('fires by age or by size, and resolves', async () => {
    const jaeger = { name: 'otlp_http/jaeger', queueShare: 0.01, oldestPendingAt: NOON };
    const { pass, listed, clock } = await startAlerting({}, { exporterHealth: () => [jaeger] });
    await pass(4 * MINUTE);
    expect(await listed()).toEqual([]);
    await pass(MINUTE);
    await pass(HOUR);
    expect(await listed()).toMatchObject([
      { name: 'ExporterBacklog', status: 'firing', labels: { exporter: 'otlp_http/jaeger' } },
    ]);
    jaeger.oldestPendingAt = clock.now;
    await pass(SECOND);
    jaeger.queueShare = 0.3;
    await pass(SECOND);
    expect(await listed()).toMatchObject([
      { status: 'resolved' },
      { status: 'firing', summary: expect.stringContaining('30%') },
    ]);
  });

  test("of one collector is not ended by another's health, but by its own going away", async () => {
    const exporterHealth = () => [{ name: 'file', queueShare: 0.9, oldestPendingAt: NOON }];
    const sick = await startAlerting({}, { exporterHealth, instance: 'a' });
    const well = await attachAlerts(sick, {}, { instance: 'b' });
    await sick.pass(SECOND);
    await well.pass(SECOND);
    expect(await well.listed()).toMatchObject([{ status: 'firing' }]);
    await sick.alerts.close();
    await well.pass(11 * MINUTE);
    expect(await well.listed()).toMatchObject([{ status: 'resolved' }]);
  });
});

test('the recordings raise no loop, and no alert holds their content', async () => {
  const rules = [{ name: 'Any', when: 'true' }];
  const { commit, listed, names, run } = await startAlerting(
    { rules, burst: 1000 },
    { capture: { default: 'SPAN_AND_EVENT' } },
  );
  for (const name of captureNames) await commit(...loadCapture(name).requests);
  await run(nothing);
  expect([await names({ name: 'ToolLoop' }), await names({ name: 'HandoffLoop' })]).toEqual([[], []]);
  const text = JSON.stringify(await listed());
  expect(text).toContain('"name":"Any"');
  for (const planted of PLANTED) expect(text).not.toContain(planted);
});
