import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { compileRules } from '../../src/alerts/rules/rules.js';
import { alertsSchema } from '../../src/config/alerts.js';
import { newTrace } from '../support/ledger.js';
import { spend, startAlerting, stateChange } from './rig.js';

const HIGH_VALUE = {
  name: 'HighValue',
  when: 'has(action.state.transaction_amount) && action.state.transaction_amount > 1000',
};
const compile = async (when) =>
  (await compileRules(alertsSchema.parse({ rules: [{ name: 'R', when }] }).rules, { tenant: ['tenant.id'] }))[0]
    .condition;

describe('a rule', () => {
  test('reads labels, user and session, and fires once a later span gives them', async () => {
    const when = "action.kind == 'tool_call' && action.labels.tenant == 'acme' && action.user + action.session == 'us'";
    const { send, names, logged } = await startAlerting(
      { rules: [{ name: 'R', when }] },
      { labels: { tenant: ['tenant.id'] } },
    );
    for (const tenant of ['other', 'acme', undefined, 'acme']) {
      const trace = newTrace();
      const parent = trace.agent('a', {
        attributes: { ...(tenant && { 'tenant.id': tenant }), 'user.id': 'u', 'session.id': 's' },
      });
      await send([trace.tool('t', { parent })]);
      await send([parent]);
    }
    expect(await names()).toEqual(['R', 'R']);
    expect(logged.filter(({ rule }) => rule)).toEqual([]);
    await expect(compile("action.labels.team == 'x'")).rejects.toThrow("there is no label 'team'");
  });

  test('fires for the action that matches, once, with its severity, labels and links', async () => {
    const { run, send, listed } = await startAlerting({
      rules: [{ ...HIGH_VALUE, severity: 'Critical', labels: { team: 'payments' } }],
    });
    await run(stateChange({ transaction_amount: 1000 }));
    await run(stateChange({ other: 5000 }));
    const { trace, spans } = await run(stateChange({ transaction_amount: 1000.5 }));
    await send(spans);
    expect(await listed()).toMatchObject([
      {
        name: 'HighValue',
        status: 'firing',
        severity: 'critical',
        labels: { team: 'payments' },
        service: 'shop',
        agent: 'helper',
        count: 1,
        links: {
          run: `http://page.test/runs/${trace.traceId}#${spans[1].spanId}`,
          trace: `http://jaeger.test/trace/${trace.traceId}`,
        },
      },
    ]);
  });

  test('does not fire again when the action is revised, and fires late when it needs the agent', async () => {
    const rules = [
      { name: 'Large', when: 'action.tokens > 100' },
      { name: 'LargeHelper', when: "action.tokens > 100 && action.agent == 'helper'" },
    ];
    const { send, names } = await startAlerting({ rules });
    const trace = newTrace();
    const parent = trace.agent('helper');
    await send([trace.model(100, 1, { parent })]);
    expect(await names()).toEqual(['Large']);
    await send([parent]);
    expect(await names()).toEqual(['Large', 'LargeHelper']);
  });

  test('that fails on an action is counted and harms nothing', async () => {
    const rules = [
      { name: 'Broken', when: 'action.state.amount > 1' },
      { name: 'Dear', when: 'action.cost_usd >= 1' },
    ];
    const { run, names, metrics, logged, ledger } = await startAlerting({ rules });
    await run(stateChange({ amount: 'much' }));
    await run(spend(100));
    expect(await names()).toEqual(['Dear']);
    expect((await metrics()).series('agentcol_alert_rule_errors_total')).toMatchObject([
      { labels: { rule: 'Broken' }, value: 4 },
    ]);
    expect(logged.filter(({ rule }) => rule === 'Broken')).toMatchObject([
      { msg: expect.stringContaining('has(action.state.amount)') },
    ]);
    expect((await ledger.summary()).runs).toBe(2);
  });

  test('that reads a key which arrives untracked is reported', async () => {
    const { run, metrics, logged } = await startAlerting({ rules: [HIGH_VALUE] });
    await run(stateChange({ transaction_amount: 5 }));
    expect(logged).toEqual([]);
    await run((trace, parent) => [
      trace.action('state_change', { 'agentcol.state.keys': ['transaction_amount', 'note'] }, { parent }),
    ]);
    expect(logged).toMatchObject([
      { rule: 'HighValue', key: 'transaction_amount', msg: expect.stringContaining('trackState') },
    ]);
    expect((await metrics()).sum('agentcol_alert_rule_untracked_total', { key: 'transaction_amount' })).toBe(1);
  });

  test('is replaced by a reload, and a bad reload changes nothing', async () => {
    const { run, alerts, names } = await startAlerting({ rules: [{ name: 'Old', when: 'action.tokens > 0' }] });
    await expect(alerts.reload(alertsSchema.parse({ rules: [{ name: 'Bad', when: '1 +' }] }))).rejects.toThrow(
      'rule Bad',
    );
    await run(spend(1));
    await alerts.reload(alertsSchema.parse({ rules: [{ name: 'New', when: 'action.tokens > 0' }] }));
    await run(spend(1));
    expect(await names()).toEqual(['Old', 'New']);
  });
});

describe('a condition', () => {
  const base = { kind: 'model_call', outcome: 'ok', service: 'shop' };

  test.each([
    ['action.tokens * 2 == 30', { input_tokens: 10, output_tokens: 5 }, true],
    ['action.duration_ms / 1000 > 2.5', { duration_ms: 2600 }, true],
    ["action.tool != 'search'", {}, false],
    ["!has(action.tool) && action.model.startsWith('gpt')", { model: 'gpt-5' }, true],
    ["action.model.lowerAscii().matches('^(a+)+$')", { model: `${'A'.repeat(5000)}!` }, false],
    ['action.evaluation.score < 0.5', {}, false],
    ['action.evaluation.score < 0.5', { evaluation: { name: 'tone', score: undefined } }, false],
    ['action.evaluation.score < 0.5', { evaluation: { score: 0 } }, true],
    ["'user:tier' in action.state && action.state['user:tier'] == 'gold'", { state: { 'user:tier': 'gold' } }, true],
    ["action.state.signals.exists(signal, signal == 'signed')", { state: { signals: ['signed'] } }, true],
    ['has(action.state.constructor)', { state: { step: 1 } }, false],
    ["action.outcome in ['error', 'blocked'] || action.unpriced", { unpriced: true }, true],
    ['type(action.state.amount) == double', { state: { amount: 3 } }, true],
  ])('%s', async (when, fields, verdict) => {
    expect((await compile(when)).test({ ...base, ...fields })).toBe(verdict);
  });

  test.each([
    ['action.cost_usd >', 'column 17'],
    ["action.kind == 'agent' &&\n  action.cots > 1", "line 2, column 9 of the condition: action has no field 'cots'"],
    ['cost_usd > 1', 'write action.cost_usd'],
    ['action.kind == tool_call', 'quote it'],
    ["action.kind == 'tool'", "is never 'tool'"],
    ["action.outcome in ['error', 'failed']", "is never 'failed'"],
    ['action.evaluation.value < 1', "has no field 'value'"],
    ["action.tool.startswith('a')", "no function 'startswith'"],
    ["action.tool.matches('(')", 'regexp'],
    ["has(action.state['a'])", 'has() takes a field'],
    ['size(action) > 1', 'name a field'],
    ['action.cost_usd', 'no true or false'],
  ])('is refused at start-up: %s', async (when, message) => {
    await expect(compile(when)).rejects.toMatchObject({
      key: 'alerts.rules.0.when',
      message: expect.stringContaining(message),
    });
  });

  test('gives the same verdict whatever it has seen before', async () => {
    const terms = [
      "action.kind == 'tool_call'",
      "action.tool == 'a'",
      '!has(action.tool)',
      'action.tokens > 1',
      'has(action.state.x)',
      'action.state.x > 1',
      'size(action.state) == 0',
      'action.unpriced',
    ];
    const term = fc.constantFrom(...terms);
    const condition = fc
      .tuple(term, fc.constantFrom('&&', '||'), term, fc.constantFrom('&&', '||'), term)
      .map((parts) => parts.join(' '));
    const action = fc.record(
      {
        kind: fc.constantFrom('tool_call', 'model_call'),
        tool: fc.constantFrom('a', 'b'),
        input_tokens: fc.nat(3),
        unpriced: fc.constant(true),
        state: fc.dictionary(fc.constantFrom('x', 'y'), fc.nat(3)),
      },
      { requiredKeys: ['kind'] },
    );
    const property = fc.asyncProperty(condition, fc.array(action, { minLength: 15 }), async (when, actions) => {
      const seasoned = await compile(when);
      for (const one of actions) expect(seasoned.test(one)).toEqual((await compile(when)).test(one));
    });
    await fc.assert(property, { seed: 6, numRuns: 25 });
  });
});

test.each([
  [{ rules: [{ name: 'Escalation', when: 'true' }] }, 'has this name'],
  [{ rules: [{ name: 'A', when: 'true', labels: { severity: 'x' } }] }, 'sets this label itself'],
  [{ rules: [{ name: 'A', when: 'true', labels: { 'a-b': 'x' } }] }, 'letters, digits and underscores'],
  [{ budgets: [{ agent: 'a' }] }, 'either usd or tokens'],
  [{ notify: [{ webhook: 'http://127.0.0.1/a', slack: 'http://127.0.0.1/b' }] }, 'a list item of its own'],
  [{ builtin: { Toolloop: false } }, 'Toolloop'],
  [{ notify: [{ webhook: 'http://127.0.0.1/a', headers: { 'no spaces': 'x' } }] }, 'no spaces'],
])('the settings %j are refused', (settings, message) => {
  expect(() => alertsSchema.parse(settings)).toThrow(message);
});
