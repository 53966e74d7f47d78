// The example agents, through the built collector, into a real Alertmanager.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { builtCommand, startAgentcol } from '../../bench/agentcol.js';
import { startReceiver } from '../alerts/rig.js';
import { startTestCollector, temporaryDirectory } from '../support/collector.js';
import { startAlertmanager } from './programs/alertmanager.js';
import { getJson } from './programs/server.js';

const DAY_MS = 86_400_000;
const run = promisify(execFile);

let alertmanager;
beforeAll(async () => {
  alertmanager = await startAlertmanager();
});
afterAll(() => alertmanager?.stop());

function example(otlpUrl, file, ...args) {
  const path = join(import.meta.dirname, '../../examples', file);
  return run(process.execPath, ['--import', 'tsx', path, ...args], { env: { OTEL_EXPORTER_OTLP_ENDPOINT: otlpUrl } });
}

async function startBuilt(alerts) {
  const collector = await startAgentcol({ alerts: { notify: [{ alertmanager: alertmanager.url }], ...alerts } });
  onTestFinished(collector.stop);
  return {
    ...collector,
    otlpUrl: `http://${collector.http}`,
    api: (path) => getJson(`${collector.uiUrl}/api/${path}`),
  };
}

const firing = async (name) => (await alertmanager.alerts()).filter(({ labels }) => labels.alertname === name);

test('the $150 refund reaches Alertmanager once, and its link leads to the run', async () => {
  const collector = await startBuilt({});
  await example(collector.otlpUrl, 'customer-service.ts');
  await expect.poll(() => firing('Escalation')).toHaveLength(1);
  const [{ annotations, generatorURL, startsAt, endsAt }] = await firing('Escalation');
  expect(annotations.summary).toContain('high_value_refund');
  expect(Date.parse(endsAt)).toBeGreaterThan(Date.parse(startsAt));
  const { origin, pathname, hash } = new URL(generatorURL);
  const { actions } = await getJson(`${origin}/api${pathname}`);
  expect(actions.find(({ id }) => id === decodeURIComponent(hash.slice(1)))).toMatchObject({ kind: 'escalation' });
  expect((await collector.api('alerts')).alerts.map(({ name }) => name)).toEqual(['Escalation']);
});

test('a looping agent is reported while it runs, and stopped by its budget until it is resumed', async () => {
  const collector = await startBuilt({ budgets: [{ agent: 'research-agent', usd: 1, per: '1h' }] });
  const { stdout } = await example(collector.otlpUrl, 'looping-agent.ts');
  expect(stdout).toMatch(/Stopped after \d+ turns: budget_exceeded/);
  await expect.poll(() => collector.api('runs')).toMatchObject({ runs: [{ in_progress: false, outcome: 'blocked' }] });
  await expect.poll(() => firing('BudgetExceeded')).toMatchObject([{ labels: { agent: 'research-agent' } }]);

  const [looped] = (await collector.api('runs')).runs;
  const loops = await firing('ToolLoop');
  expect(loops).toHaveLength(1);
  expect(Date.parse(loops[0].startsAt)).toBeLessThan(looped.time + looped.duration_ms);
  await expect.poll(() => firing('GuardrailBlocked')).toHaveLength(1);

  const [program, ...main] = builtCommand();
  await run(program, [...main, 'resume', 'research-agent', '--url', collector.uiUrl]);
  await expect.poll(() => firing('BudgetExceeded')).toEqual([]);
});

test('a stalled onboarding fires across a restart, and resolves when it resumes', async () => {
  const receiver = await startReceiver();
  const alerts = {
    builtin: { SessionStalled: { steps: { welcome_sent: '7d' } } },
    notify: [{ webhook: receiver.url }],
  };
  const database = join(temporaryDirectory(), 'sessions.db');
  let daysLater = 0;
  const now = () => Date.now() + daysLater * DAY_MS;

  const first = await startTestCollector({ alerts }, { now });
  await example(first.http, 'onboarding/step.ts', database, 'hire-1', 'hired');
  await expect.poll(() => first.api('sessions')).toMatchObject({ sessions: [{ waiting: { step: 'welcome_sent' } }] });
  await first.close();
  expect(receiver.taken).toEqual([]);

  // Only the collector's clock moves, so the steps that follow need a limit beyond it.
  alerts.builtin.SessionStalled.after = '30d';
  daysLater = 8;
  const second = await startTestCollector({ alerts, storage: { directory: first.directory } }, { now });
  await expect
    .poll(() => receiver.taken)
    .toMatchObject([{ name: 'SessionStalled', status: 'firing', session_id: 'hire-1' }]);
  await example(second.http, 'onboarding/step.ts', database, 'hire-1', 'documents_signed');
  await expect.poll(() => receiver.taken.map(({ status }) => status)).toEqual(['firing', 'resolved']);
});

test('Alertmanager notifies its receiver that an alert fires and that it has resolved', async () => {
  const receiver = await startReceiver();
  const own = await startAlertmanager(
    JSON.stringify({
      route: { receiver: 'test', group_wait: '0s', group_interval: '1s' },
      receivers: [{ name: 'test', webhook_configs: [{ url: receiver.url, send_resolved: true }] }],
    }),
  );
  onTestFinished(own.stop);
  const collector = await startBuilt({ notify: [{ alertmanager: own.url }], budgets: [{ tokens: 10 }] });
  const post = (url, body) =>
    fetch(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) });
  const agent = 'crème "brûlée"\n';
  await post(`${collector.otlpUrl}/events`, { agent_id: agent, event_type: 'llm_call', input_tokens: 10 });
  await expect
    .poll(() => receiver.taken)
    .toMatchObject([{ status: 'firing', commonLabels: { alertname: 'BudgetExceeded' } }]);
  const [{ id }] = (await collector.api('budgets')).pauses;
  await post(`${collector.uiUrl}/api/resume`, { agent: id });
  await expect.poll(() => receiver.taken.map(({ status }) => status)).toEqual(['firing', 'resolved']);
});
