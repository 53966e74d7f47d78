// Collectors whose transactions overlap on one PostgreSQL database. A test stops a transaction just before its end.
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { PART_OBSERVATIONS } from '../../src/ledger/head/parts.js';
import { createSalvagingCommit } from '../../src/ledger/salvage.js';
import { attachAlerts } from '../alerts/rig.js';
import { CAPTURE, smallRun } from '../ledger/suite.js';
import { contentsOf, NOON, newTrace, startLedger } from '../support/ledger.js';
import { traces } from '../support/otlp.js';
import { type Postgres, startPostgres } from './postgres.js';

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

async function startCore(options, name: string) {
  const core = await startLedger({ capture: CAPTURE, ...options });
  let stop: ((sql) => Promise<void>) | undefined;
  const step = async (_what, sql) => stop?.(sql);
  core.ledger.onReview(step);
  core.ledger.onForget(step);
  const toBatch = (spans) => core.toBatch({ signal: 'traces', bytes: traces(spans) });
  return {
    ...core,
    batchOf: toBatch,
    send: (spans) => core.ledger.commit(name, [toBatch(spans)]),
    /** Resolves once the work's transaction has written everything. `finish` lets it commit, after a last step. */
    stopIn: (work) =>
      new Promise((resolve, reject) => {
        stop = (sql) =>
          new Promise((goOn) => {
            stop = undefined;
            onTestFinished(() => goOn());
            const finish = (last?) => {
              goOn(last?.(sql));
              return done;
            };
            resolve({ finish });
          });
        const done = work();
        done.catch(reject);
      }),
  };
}

async function startTwo() {
  const options = { storage: { postgres: await postgres.createDatabase() }, clock: { now: NOON } };
  const [one, two] = await Promise.all([startCore(options, 'one'), startCore(options, 'two')]);
  const waits = () => one.ledger.database.all('SELECT 1 FROM pg_locks WHERE NOT granted');
  const someoneWaits = () => expect.poll(waits, { interval: 10 }).not.toEqual([]);
  return { one, two, options, someoneWaits };
}

const newActions = (changes): number =>
  changes.reduce(
    (sum, { revisions, absorbed }) => sum + revisions.filter((r) => !r.previous).length - absorbed.length,
    0,
  );

test('two collectors are inside their commits at once, and the feed waits for the earlier one', async () => {
  const { one, two } = await startTwo();
  const [first, second] = [smallRun(), smallRun()];
  const earlier = await one.stopIn(() => one.send(first));
  const later = await two.stopIn(() => two.send(second));
  await later.finish();
  expect((await two.ledger.runs()).runs).toMatchObject([{ id: second.id }]);
  const before = await two.ledger.feed({ after: 0 });
  expect([before.entries, await two.ledger.head()]).toEqual([[], before.next]);
  await earlier.finish();
  const { entries } = await two.ledger.feed({ after: before.next });
  expect(entries.map(({ action }) => action.run_id)).toEqual([first, second].flatMap((run) => run.map(() => run.id)));
});

test('a commit that fails does not hold the feed back', async () => {
  const { one, two } = await startTwo();
  const failing = await one.stopIn(() => one.send(smallRun()));
  await two.send(smallRun());
  await expect(failing.finish(() => Promise.reject(new Error('no room')))).rejects.toThrow('no room');
  await expect.poll(async () => (await two.ledger.feed({ after: 0 })).entries).toHaveLength(3);
});

test('a resend of a trace that is not committed yet waits for it', async () => {
  const { one, two, someoneWaits } = await startTwo();
  const run = smallRun();
  const first = await one.stopIn(() => one.send(run));
  const resent = two.send(run);
  await someoneWaits();
  expect([newActions(await first.finish()), await resent]).toEqual([3, []]);
});

test('a call that two collectors bring at once, in different traces, is counted and charged once', async () => {
  const { one, two, someoneWaits } = await startTwo();
  const budgets = [{ tokens: 1000 }];
  const [{ alerts }] = [await attachAlerts(one, { budgets }), await attachAlerts(two, { budgets })];
  const [trace, attributes] = [newTrace(), { 'gen_ai.response.id': 'r' }];
  const agent = trace.agent('a');
  const client = { ...newTrace().model(100, 10, { at: 1, ms: 8, attributes }), origin: { scope: 'client' } };
  const first = await one.stopIn(() => one.send([client]));
  const second = two.send([agent, trace.model(100, 10, { parent: agent, attributes })]);
  await someoneWaits();
  expect(newActions([...(await first.finish()), ...(await second)])).toBe(2);
  expect(await one.ledger.summary()).toMatchObject({ runs: 1, model_calls: 1, input_tokens: 100 });
  const [{ use }] = (await alerts.budgets()).budgets;
  expect(use.reduce((sum, { used }) => sum + used, 0)).toBe(110);
});

test('a late span that waits for an erasure stays out', async () => {
  const { one, two, someoneWaits } = await startTwo();
  const run = smallRun({ user: 'olga' });
  await one.send(run.slice(1));
  const erasure = await one.stopIn(() => one.ledger.erase({ users: ['olga'] }));
  const late = two.send(run.slice(0, 1));
  await someoneWaits();
  await erasure.finish();
  expect([await late, await two.ledger.run(run.id)]).toEqual([[], undefined]);
});

test('an erasure that waits for a late span takes it along', async () => {
  const { one, two, someoneWaits } = await startTwo();
  const run = smallRun({ user: 'olga' });
  await one.send(run.slice(1));
  const late = await two.stopIn(() => two.send(run.slice(0, 1)));
  const erasure = one.ledger.erase({ users: ['olga'] });
  await someoneWaits();
  await late.finish();
  expect(await erasure).toMatchObject({ runs: 1, actions: 3 });
  expect(await two.ledger.summary()).toMatchObject({ runs: 0, model_calls: 0 });
});

test('a span that waits while its trace fills a part goes into the next, where its resend meets it', async () => {
  const { one, two, someoneWaits } = await startTwo();
  const trace = newTrace();
  const calls = Array.from({ length: PART_OBSERVATIONS + 1 }, (_, at) => trace.tool('t', { at }));
  const full = await one.stopIn(() => one.send(calls.slice(0, -1)));
  const next = two.send(calls.slice(-1));
  await someoneWaits();
  await Promise.all([full.finish(), next]);
  expect(await one.send(calls.slice(-1))).toEqual([]);
});

test('a wait that one collector begins while the other ends it is over', async () => {
  const { one, two, someoneWaits } = await startTwo();
  const order = { 'gen_ai.tool.name': 'order', 'gen_ai.tool.call.id': 'c1' };
  function runWith(time, kind, attributes) {
    const run = smallRun({ time });
    return [...run, run.trace.action(kind, attributes, { parent: run.root, at: 100 })];
  }
  const answer = await one.stopIn(() => one.send(runWith(NOON, 'tool_result', order)));
  const call = two.send(runWith(NOON - 60_000, 'tool_call', { ...order, 'agentcol.action.outcome': 'pending' }));
  await someoneWaits();
  await Promise.all([answer.finish(), call]);
  expect([(await one.ledger.session('s')).waits.length, await one.ledger.waitingSessions()]).toEqual([1, []]);
});

test('long traces whose spans both collectors get, in opposite orders, equal those of one collector', async () => {
  const { one, two } = await startTwo();
  const single = await startLedger({ temporary: true });
  const runs = Array.from({ length: 6 }, () => {
    const trace = newTrace();
    const parent = trace.agent('a');
    return [...Array.from({ length: 239 }, (_, at) => trace.model(at, 1, { parent, at })), parent];
  });
  const slices = Array.from({ length: 12 }, (_, at) => runs.flatMap((spans) => spans.slice(20 * at, 20 * at + 30)));
  let counted = 0;
  for (const { ledger } of [one, two]) ledger.onCommit((changes) => (counted += newActions(changes)));
  await Promise.all(
    [one, two].map(async (core, index) => {
      for (const spans of slices.filter((_, at) => at % 2 === index))
        await core.send(index ? spans.toReversed() : spans);
    }),
  );
  for (const { ledger } of [one, two]) await ledger.settle();
  await single.send(runs.flat());
  expect(await contentsOf(one.ledger)).toEqual(await contentsOf(single.ledger));
  expect(counted).toBe(6 * 240);
});

test("a collector's open and due traces are taken over when it is gone, and not before", async () => {
  const { one, two } = await startTwo();
  const [open, due] = [newTrace(), newTrace()];
  const roots = [open.agent('a'), due.agent('a')];
  await one.send([open.tool('t', { parent: roots[0] })]);
  const calls = Array.from({ length: 100 }, (_, at) => due.tool('t', { parent: roots[1], at }));
  await one.send(calls);
  // Each resend has it assembled again, until that is too dear and what arrives is held.
  for (const at of [100, 101]) await one.send([calls[0], due.tool('t', { parent: roots[1], at })]);
  const openTraces = async () => {
    await two.ledger.expire();
    return (await two.observability.registry.getSingleMetric('agentcol_ledger_open_traces').get()).values[0].value;
  };
  expect(await openTraces()).toBe(0);
  await one.send([roots[1]]);
  await one.ledger.close();
  await expect.poll(openTraces).toBe(1);
  expect(await two.ledger.summary({ agent: 'a' })).toMatchObject({ runs: 1, tool_calls: { t: 102 } });
});

test('a deadlock fails a commit, and no trace is left out for it', async () => {
  const { one, two, someoneWaits } = await startTwo();
  const commit = createSalvagingCommit(one.ledger, 'one', one.observability);
  const batches = [one.batchOf(smallRun())];
  const first = await one.stopIn(() => commit(batches, 0));
  const other = two.ledger.database.transaction(async (sql) => {
    await sql.run("SET LOCAL deadlock_timeout = '1min'");
    await sql.lock(['budget:x']);
    await sql.run("INSERT INTO cursors VALUES ('one', 0) ON CONFLICT DO NOTHING");
  });
  await someoneWaits();
  await expect(first.finish((sql) => sql.lock(['budget:x']))).rejects.toThrow('deadlock');
  await other;
  await commit(batches, 0);
  expect((await two.ledger.summary()).runs).toBe(1);
});

test('a collector starts with a new label while another is committing', async () => {
  const { one, two, options, someoneWaits } = await startTwo();
  const inCommit = await one.stopIn(() => one.send(smallRun()));
  const starting = startLedger({ ...options, labels: { tenant: 'tenant.id' } });
  await someoneWaits();
  await two.send(smallRun());
  await inCommit.finish();
  const { ledger, send } = await starting;
  await send(smallRun(), { resource: { 'tenant.id': 'acme' } });
  await one.send(smallRun());
  expect((await ledger.breakdown({ by: ['label.tenant'] })).groups).toMatchObject([
    { key: { 'label.tenant': 'unknown' }, runs: 3 },
    { key: { 'label.tenant': 'acme' }, runs: 1 },
  ]);
});

test('a query sees one snapshot while commits go on', async () => {
  const { one, two } = await startTwo();
  let isDone = false;
  const sending = (async () => {
    for (let run = 0; run < 100; run++) await one.send(smallRun());
  })().finally(() => (isDone = true));
  while (!isDone) {
    const { runs, model_calls } = await two.ledger.summary();
    expect(model_calls).toBe(runs);
  }
  await sending;
});
