// Alerts and budgets of collectors whose transactions overlap on one PostgreSQL database.
import { afterAll, beforeAll, expect, test } from 'vitest';
import { alertsSchema } from '../../src/config/alerts.js';
import { attachAlerts, escalation, spend, startReceiver } from '../alerts/rig.js';
import { NOON, newTrace, startLedger } from '../support/ledger.js';
import { type Postgres, startPostgres } from './postgres.js';

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

/** Two collectors that start at once. `review` runs their alerts alone, so that nothing else makes them take turns. */
async function startTwo(settings) {
  const [storage, clock] = [{ postgres: await postgres.createDatabase() }, { now: NOON }];
  const rigs = [await startLedger({ storage, clock }), await startLedger({ storage, clock })];
  const source = await startLedger({ temporary: true, clock });
  const cores = await Promise.all(
    rigs.map(async (rig) => {
      let review;
      const ledger = { ...rig.ledger, onReview: (given) => (review = given) };
      const core = await attachAlerts({ ...rig, ledger }, settings);
      return { ...core, review: (changes) => ledger.database.transaction((sql) => review(changes, sql)) };
    }),
  );
  async function reviewAtOnce(spansOf) {
    const changes = [await source.send(spansOf(0)), await source.send(spansOf(1))];
    await Promise.all(cores.map((core, index) => core.review(changes[index])));
  }
  return { cores, reviewAtOnce };
}

function runOf(agent, attributes, build) {
  const trace = newTrace(NOON - 1000);
  const parent = trace.agent(agent, { attributes });
  return [parent, ...build(trace, parent)];
}

test('a limit that two commits cross only together pauses, and alerts once', async () => {
  const { cores, reviewAtOnce } = await startTwo({ budgets: [{ each: 'user', tokens: 100 }], burst: 1000 });
  const call = (trace, parent) => [trace.model(50, 0, { parent })];
  for (let user = 0; user < 40; user++) {
    await reviewAtOnce((core) => runOf(`agent-${core}`, { 'user.id': `user-${user}` }, call));
  }
  expect((await cores[0].alerts.budgets()).pauses).toHaveLength(40);
  expect(await cores[1].names()).toEqual(new Array(40).fill('BudgetExceeded'));
});

test('commits that charge the same agents in opposite orders add up exactly', async () => {
  const { cores, reviewAtOnce } = await startTwo({ budgets: [{ tokens: 1_000_000 }] });
  const agents = Array.from({ length: 600 }, (_, index) => `agent-${index}`);
  const call = (trace, parent) => [trace.model(1, 0, { parent })];
  for (let round = 0; round < 5; round++) {
    await reviewAtOnce((core) => (core ? agents.toReversed() : agents).flatMap((agent) => runOf(agent, {}, call)));
  }
  const totals = await cores[0].ledger.database.all('SELECT tokens, COUNT(*) AS agents FROM spend GROUP BY tokens');
  expect(totals).toEqual([{ tokens: 10, agents: 600 }]);
});

test('alerts that are raised at once get ids of their own, and are each sent once', async () => {
  const receiver = await startReceiver();
  const { cores, reviewAtOnce } = await startTwo({ notify: [{ webhook: receiver.url }], burst: 1000 });
  for (let round = 0; round < 30; round++) await reviewAtOnce(() => runOf('helper', {}, escalation));
  await Promise.all(cores.map(({ alerts }) => alerts.check()));
  const ids = (await cores[0].listed()).map(({ id }) => id);
  expect(ids).toHaveLength(60);
  expect(receiver.taken.map(({ id }) => id).sort()).toEqual(ids);
});

test('one collector resumes and erases what the other paused', async () => {
  const { cores, reviewAtOnce } = await startTwo({ budgets: [{ each: 'user', tokens: 50 }] });
  const call = (trace, parent) => [trace.model(50, 0, { parent })];
  await reviewAtOnce((core) => runOf('helper', { 'user.id': `user-${core}` }, call));
  expect(await cores[1].alerts.budgetState({ user: 'user-0', service: 'shop' })).toMatchObject({ paused: true });
  expect(await cores[1].alerts.resume({ scope: 'user', id: 'user-0' })).toBe(true);
  await cores[0].ledger.erase({ users: ['user-1'] });
  expect(await cores[0].alerts.budgets()).toMatchObject({
    budgets: [{ use: [{ id: 'user-0', used: 0 }] }],
    pauses: [],
  });
  expect(await cores[0].names({ status: 'firing' })).toEqual([]);
});

test('collectors that get a new budget and URL one after the other lose no spend and no alert', async () => {
  const [storage, clock] = [{ postgres: await postgres.createDatabase() }, { now: NOON }];
  const [old, next] = [await startReceiver(), await startReceiver()];
  old.status = 503;
  const cores = [];
  for (const instance of ['a', 'b']) {
    const rig = await startLedger({ storage, clock });
    cores.push(await attachAlerts(rig, { notify: [{ webhook: old.url }] }, { instance }));
  }
  const changed = { notify: [{ webhook: next.url }], budgets: [{ each: 'session', tokens: 100, per: '7d' }] };
  for (const reloading of cores) {
    for (const { run, pass } of cores) {
      await run((trace, parent) => [...spend(10)(trace, parent), ...escalation(trace, parent)], { session: 'chat' });
      await pass(0);
    }
    await reloading.alerts.reload(alertsSchema.parse(changed), ['team']);
  }
  for (const { pass } of cores) await pass(60_000);
  expect((await cores[0].alerts.budgets()).budgets).toMatchObject([{ use: [{ id: 'chat', used: 40 }] }]);
  expect(next.taken).toHaveLength(4);
});
