// Budgets for each user and for each value of a label.
import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { alertsSchema } from '../../src/config/alerts.js';
import { DAY, HOUR, MINUTE, spend, startAlerting } from '../alerts/rig.js';
import { startTestCollector, temporaryDirectory } from '../support/collector.js';
import { runCommand } from '../support/command.js';
import { NOON, newTrace, scratchDirectory } from '../support/ledger.js';

const labels = { tenant: ['tenant.id'] };
const budgets = [
  { each: 'label.tenant', tokens: 150 },
  { each: 'user', tokens: 100 },
];
const of = (tenant, user) => ({ attributes: { 'tenant.id': tenant, 'user.id': user } });

test('each user and each tenant is warned, paused and resumed by itself', async () => {
  const { run, alerts, listed } = await startAlerting({ budgets }, { labels });
  const paused = () =>
    Promise.all(
      [{ user: 'ann' }, { user: 'bob' }, { 'label.tenant': 'acme' }, { 'label.tenant': 'ann' }].map(
        async (query) => (await alerts.budgetState(query)).paused,
      ),
    );
  await run(spend(120), of('acme', 'ann'));
  expect(await paused()).toEqual([true, false, false, false]);
  await run(spend(30), of('acme', 'bob'));
  await run(spend(500));
  expect(await paused()).toEqual([true, false, true, false]);
  expect((await listed()).map(({ summary }) => summary)).toEqual([
    'The tenant acme has used 120 tokens of its 150 tokens per day.',
    'A user of helper has used 120 tokens of its 100 tokens per day and is paused.',
    'The tenant acme has used 150 tokens of its 150 tokens per day and is paused.',
  ]);
  expect((await alerts.budgetState({})).pauses).toContainEqual({
    scope: 'label.tenant',
    id: hash('sha256', 'acme'),
    reason: 'budget_exceeded',
  });
  await alerts.resume({ scope: 'label.tenant', id: 'acme' });
  expect(await paused()).toEqual([true, false, false, false]);
});

test.each(['reload', 'restart'])('a budget that a %s adds counts the earlier spend of its period', async (how) => {
  const place = { directory: scratchDirectory(), clock: { now: NOON }, labels };
  const added = ['agent', 'session', 'user', 'label.tenant', 'run'].map((each) => ({ each, tokens: 100, per: '7d' }));
  let rig = await startAlerting({}, place);
  async function change(budgets) {
    if (how === 'reload') await rig.alerts.reload(alertsSchema.parse({ budgets }));
    else rig = await rig.stop().then(() => startAlerting({ budgets }, place));
  }
  async function spendThenWait(tokens, ms) {
    await rig.run(spend(tokens), { ...of('acme', 'ann'), session: 'chat' });
    await rig.pass(ms);
  }
  const used = async () => (await rig.alerts.budgets()).budgets.map(({ use }) => use.map((one) => one.used).join());

  await spendThenWait(500, 2 * DAY);
  await spendThenWait(60, 6 * DAY);
  await spendThenWait(30, 0);
  await change(added);
  expect(await used()).toEqual(['90', '90', '90', '90', '60,30']);
  await spendThenWait(5, 0);
  await change([]);
  await spendThenWait(7, 0);
  await change(added);
  expect(await used()).toEqual(['102', '102', '102', '102', '60,30,7,5']);
  expect((await rig.alerts.budgetState({ user: 'ann' })).paused).toBe(true);
  await rig.pass(DAY + HOUR);
  expect(await used()).toEqual(['42', '42', '42', '42', '30,7,5']);
  expect((await rig.alerts.budgetState({ user: 'ann' })).paused).toBe(false);
});

test('a budget that is added under traffic counts each call once', async () => {
  const collector = await startTestCollector();
  const call = JSON.stringify({ agent_id: 'a', event_type: 'llm_call', model: 'gpt-4o', input_tokens: 1 });
  let [calls, isAdded] = [0, false];
  const send = () => fetch(`${collector.http}/events`, { method: 'POST', body: call }).then(() => calls++);
  for (let count = 0; count < 20; count++) await send();
  const budgets = [{ tokens: 1e6, per: '30d' }];
  const reloading = collector.reload({ alerts: { budgets } }).finally(() => (isAdded = true));
  while (!isAdded) await send();
  await reloading;
  await expect.poll(async () => (await collector.api('budgets')).budgets[0].use[0]?.used).toBe(calls);
});

test('a call is charged to a user and a tenant that a later span names', async () => {
  const { send, alerts } = await startAlerting({ budgets }, { labels });
  const trace = newTrace(NOON - MINUTE);
  const outer = trace.agent('outer', of('acme', 'ann'));
  const parent = trace.agent('helper', { parent: outer });
  await send([parent, ...spend(70)(trace, parent)]);
  await send([outer]);
  expect((await alerts.budgets()).budgets).toMatchObject([
    { each: 'label.tenant', use: [{ id: 'acme', used: 70 }] },
    { each: 'user', use: [{ id: 'ann', used: 70 }] },
  ]);
});

test('a nested agent with a session of its own is charged to the session of its run', async () => {
  const { run, alerts } = await startAlerting({ budgets: [{ each: 'session', tokens: 100 }] });
  const nested = (trace, outer) => {
    const inner = trace.agent('inner', { parent: outer, attributes: { 'gen_ai.conversation.id': 'scratch' } });
    return [inner, ...spend(70)(trace, inner)];
  };
  await run(nested, { session: 'chat' });
  expect((await alerts.budgets()).budgets).toMatchObject([{ use: [{ id: 'chat', used: 70 }] }]);
});

test('erasing a user takes their spend and pauses, and leaves their tenant’s', async () => {
  const { run, alerts, ledger } = await startAlerting({ budgets }, { labels });
  await run(spend(100), of('acme', 'forget-me'));
  await run(spend(100), of('acme', 'keep-me'));
  await alerts.pause({ scope: 'user', id: 'forget-me' });
  await ledger.erase({ users: ['forget-me'] });
  const after = await alerts.budgets();
  expect(after.pauses.map(({ id }) => id).sort()).toEqual(['acme', 'keep-me']);
  expect(after.budgets).toMatchObject([{ use: [{ id: 'acme', used: 200 }] }, { use: [{ id: 'keep-me' }] }]);
});

test('a list of more than 1,000 pauses says so, and the rest are found by name', async () => {
  const { alerts, clock } = await startAlerting();
  await alerts.pause({ scope: 'agent', id: 'oldest' });
  for (let user = 0; user < 1000; user++) {
    clock.now++;
    await alerts.pause({ scope: 'user', id: `user-${user}` });
  }
  const { pauses, truncated } = await alerts.budgetState({});
  expect([pauses.length, truncated]).toEqual([1000, true]);
  expect([pauses[0].id, pauses.at(-1).id]).toEqual(['oldest', hash('sha256', 'user-1')]);
  expect(await alerts.budgetState({ user: 'user-0', list: 'false' })).toEqual({
    paused: true,
    reason: 'paused_by_operator',
    pauses: [],
  });
});

test.each([
  ['alerts:\n  budgets:\n    - { each: label.team, usd: 1 }', "3: alerts.budgets.0.each: there is no label 'team'"],
  ['alerts:\n  budgets:\n    - { each: team, usd: 1 }', 'write agent, session, run, user or label.NAME'],
  ['exporters:\n  prometheus:\n    labels: [team]', "3: exporters.prometheus.labels.0: there is no label 'team'"],
])('an unknown label is refused: %j', async (text, message) => {
  const file = join(temporaryDirectory(), 'collector.yaml');
  writeFileSync(file, text);
  expect(await runCommand(['validate', file])).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});

test('a reload cannot add a budget for a label that the running collector lacks', async () => {
  const { alerts } = await startAlerting();
  await expect(alerts.reload(alertsSchema.parse({ budgets }))).rejects.toThrow('takes a restart');
});

test('events name their user and labels, and the commands pause and resume them', async () => {
  const collector = await startTestCollector({ labels, alerts: { budgets } });
  const tenant = 'billing@acme.example';
  async function post(input_tokens, user_id) {
    const event = { agent_id: 'a', event_type: 'llm_call', input_tokens, labels: { tenant }, metadata: { user_id } };
    const response = await fetch(`${collector.http}/events`, { method: 'POST', body: JSON.stringify(event) });
    return (await response.json()).paused;
  }
  const agentcol = (...args) => runCommand([...args, '--url', collector.ui]);

  expect([await post(90, 'ann'), await post(10, 'ann'), await post(10, 'bob')]).toEqual([false, true, false]);
  expect(await post(40, 'bob')).toBe(true);
  expect((await agentcol('resume', '--label', `tenant=${tenant}`)).stdout).toContain('is resumed');
  expect(await post(1, 'bob')).toBe(false);
  await agentcol('pause', '--user', 'bob');
  expect(await post(1, 'bob')).toBe(true);
  expect(await agentcol('pause', '--label', 'team=x')).toMatchObject({ code: 1 });
});

test('an agent with the hooks is refused when its user is paused, or the tenant on a span above it', async () => {
  const collector = await startTestCollector({ labels });
  const targets = [{ user: 'ann' }, { 'label.tenant': 'acme' }, { 'label.tenant': 'billing@acme.example' }];
  for (const target of targets) {
    const options = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(target) };
    await fetch(`${collector.ui}/api/pause`, options);
  }
  const program = `
    import { trace } from '@opentelemetry/api';
    import { createHooks } from 'agentcol/hooks';
    const hooks = createHooks({ guardBudget: true });
    const within = (attributes, work) => trace.getTracer('web').startActiveSpan('GET', { attributes }, work);
    const run = (user) => hooks.run({ agent: 'a', user }, () => hooks.model({ model: 'm' }, () => 'answered'));
    const ask = (tenant, user) =>
      within({ 'tenant.id': tenant }, () => within({}, () => run(user))).catch(({ reason }) => reason);
    // A loaded machine can miss the first poll's deadline.
    while ((await ask('other', 'ann')) === 'answered') await new Promise((done) => setTimeout(done, 50));
    console.log(await ask('acme', 'bob'), await ask('billing@acme.example', 'bob'), await ask('other', 'bob'));`;
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.http, OTEL_NODE_RESOURCE_DETECTORS: 'env' };
  const args = ['--import', 'agentcol/register', '--input-type=module', '--eval', program];
  const { stdout } = await promisify(execFile)(process.execPath, args, { env, timeout: 20_000 });
  expect(stdout).toBe('paused_by_operator paused_by_operator answered\n');
});
