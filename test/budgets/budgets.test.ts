import { hash } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { alertsSchema } from '../../src/config/alerts.js';
import { attachAlerts, DAY, HOUR, MINUTE, spend, startAlerting } from '../alerts/rig.js';
import { NOON, newTrace, scratchDirectory } from '../support/ledger.js';

const DOLLAR_A_DAY = { budgets: [{ agent: 'helper', usd: 1, per: '24h' }] };
const isPaused = async ({ alerts }, query = { agent: 'helper' }) => (await alerts.budgetState(query)).paused;
const event = (cents, more = {}) => ({
  agent: 'helper',
  service: 'shop',
  call: { model: 'dear', inputTokens: cents, outputTokens: 0 },
  ...more,
});

describe('a budget', () => {
  test('warns at 80%, pauses at exactly 100%, and counts neither resends nor other agents', async () => {
    const rig = await startAlerting(DOLLAR_A_DAY);
    const { run, send, names, listed, alerts } = rig;
    await run(spend(500), { agent: 'other' });
    for (let call = 0; call < 7; call++) await send((await run(spend(10))).spans);
    expect(await names()).toEqual([]);
    await run(spend(10));
    await run(spend(10));
    expect([await names(), await isPaused(rig)]).toEqual([['BudgetWarning'], false]);
    const { trace } = await run(spend(10));
    await run(spend(10));
    expect((await listed()).slice(1)).toMatchObject([
      {
        name: 'BudgetExceeded',
        summary: 'helper has used $1 of its $1 per day and is paused.',
        trace_id: trace.traceId,
      },
    ]);
    expect(await alerts.budgetState({ agent: 'helper' })).toEqual({
      paused: true,
      reason: 'budget_exceeded',
      total_cost_24h: 1.1,
      pauses: [{ scope: 'agent', id: 'helper', reason: 'budget_exceeded' }],
    });
    expect(await alerts.budgetState({ agent: 'other' })).toMatchObject({ paused: false, total_cost_24h: 5 });
    expect((await alerts.budgets()).budgets).toMatchObject([
      { agent: 'helper', limit: 1, use: [{ id: 'helper', used: 1.1, level: 'exceeded', paused: true }] },
    ]);
  });

  test('lets go as the window rolls on', async () => {
    const rig = await startAlerting(DOLLAR_A_DAY);
    await rig.run(spend(10));
    await rig.pass(12 * HOUR);
    await rig.run(spend(95));
    await rig.pass(12 * HOUR - MINUTE);
    expect(await isPaused(rig)).toBe(true);
    await rig.pass(6 * MINUTE);
    expect(await rig.alerts.budgetState({ agent: 'helper' })).toMatchObject({ paused: false, total_cost_24h: 0.95 });
    expect(await rig.listed()).toMatchObject([{ name: 'BudgetExceeded', status: 'resolved' }]);
    await rig.run(spend(5));
    expect(await rig.names({ status: 'firing' })).toEqual(['BudgetExceeded']);
  });

  test('does not count telemetry that is older than its window', async () => {
    const rig = await startAlerting(DOLLAR_A_DAY);
    const trace = newTrace(NOON - 2 * DAY);
    const parent = trace.agent('helper');
    await rig.send([parent, ...spend(500)(trace, parent)]);
    expect(await rig.alerts.budgetState({ agent: 'helper' })).toMatchObject({ paused: false, total_cost_24h: 0 });
  });

  test('charges a call to its service at once, and moves it when its agent is known', async () => {
    const rig = await startAlerting({ budgets: [{ tokens: 100 }] });
    const trace = newTrace(NOON - MINUTE);
    const parent = trace.agent('helper');
    await rig.send(spend(100)(trace, parent));
    expect(await isPaused(rig, { agent: 'shop' })).toBe(true);
    await rig.send([parent]);
    expect(await rig.listed()).toMatchObject([
      { name: 'BudgetExceeded', status: 'resolved', summary: expect.stringContaining('shop has used 100 tokens') },
      { name: 'BudgetExceeded', agent: 'helper', summary: expect.stringContaining('100 tokens') },
    ]);
    expect(await rig.alerts.budgetState({ agent: 'shop' })).toMatchObject({ paused: false, total_cost_24h: 0 });
  });

  test('for each session or run pauses only that one, and lists it by digest', async () => {
    const rig = await startAlerting({
      budgets: [
        { each: 'session', usd: 1 },
        { each: 'run', usd: 2, service: 'shop' },
      ],
    });
    await rig.run(spend(60), { session: 'a' });
    await rig.run(spend(60), { session: 'b' });
    await rig.run(spend(60), { session: 'a', agent: 'other' });
    await rig.run(spend(200), { attributes: { 'agentcol.invocation.id': 'inv-1' } });
    await rig.run(spend(200), { service: 'lab' });
    const queries = [{ session: 'a' }, { session: 'b' }, { agent: 'helper' }, { run: 'inv-1' }, { agent: 'a' }];
    expect(await Promise.all(queries.map((query) => isPaused(rig, query)))).toEqual([true, false, false, true, false]);
    const listedFor = async (service) => (await rig.alerts.budgetState({ service })).pauses.map(({ id }) => id).sort();
    expect(await listedFor('shop')).toEqual([hash('sha256', 'a'), hash('sha256', 'inv-1')].sort());
    expect(await listedFor('lab')).toEqual([hash('sha256', 'a')]);
    expect(await rig.alerts.resume({ scope: 'run', id: 'inv-1' })).toBe(true);
    expect(await isPaused(rig, { run: 'inv-1' })).toBe(false);
  });

  test('with pause off only alerts, and with its alert off still pauses', async () => {
    const loud = await startAlerting({ budgets: [{ usd: 1, pause: false }] });
    const quiet = await startAlerting({ ...DOLLAR_A_DAY, builtin: { BudgetExceeded: false } });
    await Promise.all([loud.run(spend(100)), quiet.run(spend(100))]);
    expect([await loud.names(), await isPaused(loud)]).toEqual([['BudgetExceeded'], false]);
    expect([await quiet.names(), await isPaused(quiet)]).toEqual([[], true]);
  });

  test('that is added, raised or removed by a reload applies to the spend so far', async () => {
    const rig = await startAlerting();
    await rig.run(spend(300));
    const pausedUnder = async (...limits) => {
      await rig.alerts.reload(alertsSchema.parse({ budgets: limits.map((usd) => ({ usd })) }));
      return [await isPaused(rig), await rig.names({ status: 'firing' })];
    };
    expect(await pausedUnder(1)).toEqual([true, ['BudgetExceeded']]);
    expect(await pausedUnder(2)).toEqual([true, ['BudgetExceeded']]);
    expect(await pausedUnder(3.5)).toEqual([false, ['BudgetWarning']]);
    expect(await pausedUnder()).toEqual([false, []]);
  });
});

describe('pause and resume', () => {
  test('a resume gives a fresh allowance and leaves the reported cost alone', async () => {
    const rig = await startAlerting(DOLLAR_A_DAY);
    await rig.run(spend(70));
    await rig.pass(HOUR + MINUTE);
    await rig.run(spend(70));
    expect(await rig.alerts.resume({ scope: 'agent', id: 'helper' })).toBe(true);
    await rig.run(spend(50));
    await rig.pass(HOUR);
    await rig.run(spend(20));
    expect(await rig.alerts.budgetState({ agent: 'helper' })).toEqual({
      paused: false,
      total_cost_24h: 2.1,
      pauses: [],
    });
    expect(await rig.names({ status: 'firing' })).toEqual([]);
    await rig.run(spend(30));
    expect(await isPaused(rig)).toBe(true);
    expect(await rig.alerts.resume({ scope: 'agent', id: 'nobody' })).toBe(false);
  });

  test('spend and pauses survive a restart, without a second alert', async () => {
    const place = { directory: scratchDirectory(), clock: { now: NOON } };
    const settings = { budgets: [{ usd: 1 }] };
    const before = await startAlerting(settings, place);
    await before.run(spend(100));
    await before.run(spend(70), { agent: 'thrifty' });
    await before.alerts.pause({ scope: 'agent', id: 'rogue' });
    await before.stop();
    const after = await startAlerting(settings, place);
    expect([await isPaused(after), await isPaused(after, { agent: 'rogue' }), await after.names()]).toEqual([
      true,
      true,
      ['BudgetExceeded'],
    ]);
    await after.run(spend(30), { agent: 'thrifty' });
    expect(await isPaused(after, { agent: 'thrifty' })).toBe(true);
    await after.pass(2 * DAY);
    expect((await after.alerts.budgets()).pauses).toMatchObject([{ id: 'rogue', reason: 'paused_by_operator' }]);
  });

  test('a pause for one service leaves its namesakes alone, and every collector knows of it', async () => {
    const one = await startAlerting();
    const other = await attachAlerts(one);
    await one.alerts.pause({ scope: 'agent', id: 'helper', service: 'shop' });
    const pausedIn = (service) => isPaused(other, { agent: 'helper', service });
    expect([await pausedIn('shop'), await pausedIn('lab')]).toEqual([true, false]);
    await other.alerts.resume({ scope: 'agent', id: 'helper' });
    expect(await isPaused(one)).toBe(false);
  });
});

describe('the answer to events', () => {
  test('says paused already for the event that crosses the line', async () => {
    const { run, alerts } = await startAlerting(DOLLAR_A_DAY);
    await run(spend(60));
    expect(await alerts.answerEvents([event(60)], 1)).toEqual({
      ok: true,
      cost_usd: 0.6,
      paused: false,
      total_cost_24h: 0.6,
    });
    await run(spend(40));
    expect(await alerts.answerEvents([event(40)], 2)).toEqual({
      ok: true,
      cost_usd: 0.4,
      paused: true,
      total_cost_24h: 1,
    });
  });

  test('has no cost for an unknown model, and zero for what is no model call', async () => {
    const { alerts } = await startAlerting();
    const unknown = { agent: 'helper', call: { model: 'homemade-7b', inputTokens: 5, outputTokens: 5 } };
    expect(await alerts.answerEvents([unknown], 1)).toMatchObject({ cost_usd: null, unpriced_calls: 1 });
    expect(await alerts.answerEvents([unknown, event(1)], 1)).toMatchObject({ cost_usd: 0.01, unpriced_calls: 1 });
    expect(await alerts.answerEvents([{ agent: 'helper' }], 1)).toMatchObject({ cost_usd: 0 });
  });

  test('adds the request to the last known spend while the ledger lags or is away', async () => {
    const { run, alerts, ledger } = await startAlerting(DOLLAR_A_DAY, { reached: async () => false });
    await run(spend(60));
    expect(await alerts.answerEvents([event(10)], 9)).toEqual({
      ok: true,
      cost_usd: 0.1,
      paused: false,
      total_cost_24h: 0.7,
      stale: true,
    });
    expect(await alerts.answerEvents([event(20), event(20)], 9)).toMatchObject({
      paused: true,
      total_cost_24h: 1,
      stale: true,
    });
    await ledger.close();
    expect(await alerts.answerEvents([event(10)], 9)).toMatchObject({ total_cost_24h: 0.7, stale: true });
  });
});

test('erasure takes a session’s alerts and spend, and leaves its agent’s total', async () => {
  const rig = await startAlerting({
    budgets: [
      { each: 'session', usd: 1 },
      { each: 'run', usd: 1 },
    ],
  });
  const { trace } = await rig.run(spend(100), { session: 'forget-me' });
  await rig.run(spend(100), { session: 'keep-me' });
  await rig.ledger.erase({ sessions: ['forget-me'] });
  const tables = ['alerts', 'alert_keys', 'spend', 'budget_standings', 'pauses'];
  const stored = JSON.stringify(
    await Promise.all(tables.map((table) => rig.ledger.database.all(`SELECT * FROM ${table}`))),
  );
  expect(['forget-me', trace.traceId, 'keep-me'].map((id) => stored.includes(id))).toEqual([false, false, true]);
  expect((await rig.alerts.budgetState({ agent: 'helper' })).total_cost_24h).toBe(2);
});

test('an alert gives cents and the window in words, and no longer speaks of a pause that is over', async () => {
  const { run, listed, alerts } = await startAlerting({ budgets: [{ agent: 'helper', usd: 0.5 }] });
  await run(spend(150));
  expect((await listed())[0].summary).toBe('helper has used $1.50 of its $0.50 per day and is paused.');
  await alerts.resume({ scope: 'agent', id: 'helper' });
  expect((await listed())[0].summary).toBe('helper has used $1.50 of its $0.50 per day and was paused.');
});
