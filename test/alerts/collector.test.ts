// Alerts and budgets through a whole collector and the built command.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parseMetrics } from '../metrics/exposition.js';
import { startBackend } from '../support/backend.js';
import { startTestCollector, temporaryDirectory } from '../support/collector.js';
import { runCommand } from '../support/command.js';
import { newTrace } from '../support/ledger.js';
import { traces } from '../support/otlp.js';
import { escalation, stateChange } from './rig.js';

const SHIPPED = join(import.meta.dirname, '../../collector.yaml');

const agentcol = (...args) => runCommand(args);

function saved(name, content) {
  const path = join(temporaryDirectory(), name);
  writeFileSync(path, content);
  return path;
}

function request(...builders) {
  const trace = newTrace(Date.now());
  const parent = trace.agent('helper');
  return traces([parent, ...builders.flatMap((build) => build(trace, parent))]);
}

test('events are answered with their spend, pause at the budget, and go on after `agentcol resume`', async () => {
  const collector = await startTestCollector({
    alerts: { budgets: [{ agent: 'research-agent', usd: 10, per: '24h' }] },
  });
  const event = { agent_id: 'research-agent', event_type: 'llm_call', model: 'gpt-4o', input_tokens: 2_000_000 };
  async function post() {
    const options = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(event) };
    return (await fetch(`${collector.http}/events`, options)).json();
  }
  const budget = async () => (await fetch(`${collector.http}/budget?agent=research-agent`)).json();

  expect(await post()).toMatchObject({ ok: true, cost_usd: 5, paused: false, total_cost_24h: 5 });
  await expect.poll(budget).toMatchObject({ total_cost_24h: 5 });
  expect(await post()).toMatchObject({ paused: true, total_cost_24h: 10 });
  await expect.poll(() => collector.api('alerts')).toMatchObject({ alerts: [{ name: 'BudgetExceeded' }], next: null });
  expect(parseMetrics(await collector.scrape()).sum('agent_cost_usd_total', { agent: 'research-agent' })).toBe(10);

  expect((await agentcol('pause', '--url', collector.ui)).stdout).toMatch(/agent +research-agent .* budget_exceeded/);
  expect((await agentcol('resume', 'research-agent', '--url', collector.ui)).stdout).toContain('is resumed');
  expect(await post()).toMatchObject({ paused: false, total_cost_24h: 15 });
  await agentcol('pause', 'research-agent', '--url', collector.ui);
  expect(await budget()).toMatchObject({ paused: true, pauses: [{ reason: 'paused_by_operator' }] });
});

test('an alert links to the page, and to the Jaeger on this machine that traces are sent to', async () => {
  const backend = await startBackend();
  onTestFinished(() => backend.close());
  const collector = await startTestCollector({ exporters: { 'otlp_http/jaeger': { endpoint: backend.httpUrl } } });
  await collector.send({ body: request(escalation) });
  await expect.poll(() => collector.api('alerts')).toMatchObject({ alerts: [{ name: 'Escalation' }] });
  const [{ links, trace_id, action_id }] = (await collector.api('alerts')).alerts;
  expect(links).toEqual({
    run: `${collector.ui}/runs/${trace_id}#${action_id}`,
    trace: `http://127.0.0.1:16686/trace/${trace_id}`,
  });
});

test('the API refuses a pause that names nothing or two things, and an unknown filter', async () => {
  const { ui } = await startTestCollector();
  for (const body of [{}, { agent: 'a', run: 'b' }]) {
    const options = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
    const response = await fetch(`${ui}/api/pause`, options);
    expect([response.status, await response.text()]).toEqual([
      400,
      expect.stringContaining('one of agent, session, run, user'),
    ]);
  }
  expect((await fetch(`${ui}/api/alerts?nmae=x`)).status).toBe(400);
});

test('a credential in telemetry that is no action raises an alert', async () => {
  const collector = await startTestCollector({ processors: { capture: { redact_only: true } } });
  await collector.send({
    body: traces([{ name: 'GET', attributes: { password: ['open', 'sesame'].join('-') } }], { service: 'gateway' }),
  });
  await expect
    .poll(() => collector.api('alerts'))
    .toMatchObject({ alerts: [{ name: 'CredentialInTelemetry', service: 'gateway' }] });
});

test('`rules test` prints what the shipped rule and the built-in alerts would raise, and why a rule might not', async () => {
  const untracked = (trace, parent) => [
    trace.action('state_change', { 'agentcol.state.keys': ['transaction_amount'] }, { parent }),
  ];
  const large = saved('large.pb', request(stateChange({ transaction_amount: 1500 }), escalation));
  const small = saved('small.pb', request(stateChange({ transaction_amount: 50 }), untracked));
  const { code, stdout } = await agentcol('rules', 'test', '--config', SHIPPED, large, small, large);
  expect(code).toBe(0);
  expect(stdout).toMatch(/Escalation +warning .*\n.*HighValue +warning/);
  expect(stdout).toContain('2 alerts would fire on 6 actions in 2 runs.');
  expect(stdout).toContain('transaction_amount, which arrives untracked');
});

test('`rules test` names a file that is no telemetry', async () => {
  const file = saved('notes.txt', 'hello');
  expect(await agentcol('rules', 'test', file)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`${file}: not OTLP`),
  });
});

test('a bad rule is refused with its file, line and column', async () => {
  const file = saved('bad.yaml', 'alerts:\n  rules:\n    - name: Dear\n      when: action.cots > 1\n');
  const { code, stderr } = await agentcol('validate', file);
  expect(code).toBe(1);
  expect(stderr).toContain(`${file}:4: alerts.rules.0.when: rule Dear, at column`);
});
