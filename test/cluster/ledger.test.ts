import { randomBytes } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { attachAlerts } from '../alerts/rig.js';
import { CAPTURE, DAY, HOUR, ledgerSuite, smallRun } from '../ledger/suite.js';
import { captureNames, loadCapture } from '../support/captures.js';
import { contentsOf, NOON, newTrace, startLedger } from '../support/ledger.js';
import { type Postgres, startPostgres } from './postgres.js';

let postgres: Postgres;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres?.stop());

const newStorage = async () => ({ postgres: await postgres.createDatabase() });
const recordings = () => captureNames.flatMap((name) => loadCapture(name).requests);

ledgerSuite(newStorage);

test('of collectors that commit the same spans at once, only one counts each action', async () => {
  const storage = await newStorage();
  const cores = await Promise.all([1, 2, 3].map(() => startLedger({ storage })));
  const single = await startLedger({ temporary: true });
  const requests = recordings();
  await single.commit(...requests);
  let actions = 0;
  await Promise.all(
    cores.map(async ({ commit }, index) => {
      for (const request of index === 0 ? requests.toReversed() : requests) {
        for (const { revisions, absorbed } of await commit(request)) {
          actions += revisions.filter(({ previous }) => !previous).length - absorbed.length;
        }
      }
    }),
  );
  const expected = await contentsOf(single.ledger);
  for (const { ledger } of cores) expect(await contentsOf(ledger)).toEqual(expected);
  expect(actions).toBe(expected.details.flatMap((run) => run.actions).length);
});

test('a long run moves between collectors', async () => {
  const storage = await newStorage();
  const cores = [await startLedger({ storage }), await startLedger({ storage })];
  const trace = newTrace();
  const agent = trace.agent('a', { attributes: { 'user.id': 'olga' } });
  for (let piece = 0; piece < 5; piece++) {
    await cores[piece % 2].send([agent, ...Array.from({ length: 70 }, () => trace.tool('t', { parent: agent }))]);
  }
  for (const { ledger } of cores) expect((await ledger.run(trace.traceId)).tool_calls).toEqual({ t: 350 });
  await cores[0].ledger.erase({ users: ['olga'] });
  expect(await cores[1].ledger.run(trace.traceId)).toBeUndefined();
});

test('commits fail while the server is down, and nothing is lost or doubled after', async () => {
  const { ledger, send } = await startLedger({ storage: await newStorage() });
  const [before, during] = [smallRun(), smallRun()];
  await send(before);
  let restart: Promise<void> | undefined;
  ledger.onReview(() => (restart ??= postgres.restart()));
  await expect(send(during)).rejects.toThrow();
  await send([...before, ...during]);
  expect(await ledger.summary()).toMatchObject({ runs: 2, model_calls: 2 });
});

test('collectors share one budget and raise an alert once, whatever the names', async () => {
  const [storage, clock] = [await newStorage(), { now: NOON }];
  const settings = { budgets: [{ each: 'session', tokens: 150, per: '24h' }] };
  const cores = [];
  for (const _ of [1, 2]) cores.push(await attachAlerts(await startLedger({ storage, clock }), settings));
  const long = () => `\0${String.fromCodePoint(...Array.from(randomBytes(900), (byte) => 0x4e00 + byte * 61))}`;
  const names = { agent: long(), session: long(), service: long() };
  for (const core of cores) {
    const { spans } = await core.run((trace, parent) => [trace.model(99, 1, { parent })], names);
    for (const other of cores) await other.send(spans, { service: names.service });
  }
  for (const core of cores) expect(await core.names({ name: 'BudgetExceeded' })).toHaveLength(1);
});

describe('retention', () => {
  async function start() {
    const started = await startLedger({ storage: await newStorage(), capture: CAPTURE });
    const count = async (from) => (await started.ledger.database.all(`SELECT COUNT(*) FROM ${from}`))[0].count;
    async function countsAfter(ms) {
      started.clock.now += ms;
      await started.ledger.expire();
      const tables = ['traces', 'chunks', 'runs', 'actions', 'recent_calls', "pg_tables WHERE tablename ~ '^content'"];
      const [traces, chunks, runs, actions, calls, segments] = await Promise.all(tables.map(count));
      return { traces, chunks, runs, actions, calls, segments };
    }
    return { ...started, countsAfter };
  }

  test('takes plain traces and calls after an hour, then content, then all else', async () => {
    const { send, countsAfter } = await start();
    const run = smallRun();
    const call = run.trace.model(1, 1, { parent: run.root, at: 50, attributes: { 'gen_ai.response.id': 'r' } });
    await send([...run, call, newTrace().http({ parent: run.root, attributes: { 'user.id': 'u' } })]);
    expect(await countsAfter(HOUR)).toEqual({ traces: 2, chunks: 2, runs: 1, actions: 4, calls: 1, segments: 1 });
    expect(await countsAfter(1)).toEqual({ traces: 1, chunks: 1, runs: 1, actions: 4, calls: 0, segments: 1 });
    expect(await countsAfter(DAY)).toEqual({ traces: 1, chunks: 1, runs: 1, actions: 4, calls: 0, segments: 0 });
    expect(await countsAfter(89 * DAY)).toEqual({ traces: 0, chunks: 0, runs: 0, actions: 0, calls: 0, segments: 0 });
  });

  test('takes the beginning of a trace that went on, whose rest still counts once', async () => {
    const { ledger, send, countsAfter } = await start();
    const run = smallRun();
    const late = (at) => run.trace.tool('late', { parent: run.root, at });
    await send(run);
    await countsAfter(50 * DAY);
    await send([late(30)]);
    expect(await countsAfter(50 * DAY)).toMatchObject({ traces: 1, chunks: 1, runs: 1, actions: 1 });
    await send([late(40)]);
    const { runs, tool_calls } = await ledger.summary();
    expect({ runs, tool_calls }).toEqual({ runs: 1, tool_calls: { late: 2 } });
    expect(await countsAfter(91 * DAY)).toMatchObject({ traces: 0, chunks: 0, runs: 0, actions: 0 });
  });
});

test.each([
  ['text', 'olga', 'olga'],
  ['a number', 4711, '4711'],
  ['text that is recorded otherwise', 'ol\x1fga', 'ol\x1fga'],
])('erasure finds a user whom only an inner span names, as %s', async (_how, sent, asked) => {
  const { ledger, send } = await startLedger({ storage: await newStorage() });
  const run = smallRun();
  await send([...run, run.trace.agent('inner', { parent: run.root, attributes: { 'user.id': sent } })]);
  await send(smallRun());
  expect(await ledger.erase({ users: [asked] })).toMatchObject({ traceIds: [run.id] });
});

test('a server that cannot be reached is named, and its password is not', async () => {
  const url = new URL((await newStorage()).postgres);
  Object.assign(url, { password: 'hunter2', pathname: '/missing' });
  const error = await startLedger({ storage: { postgres: url.href } }).catch((thrown) => thrown);
  expect(error.message).toBe(
    `cannot open the ledger in PostgreSQL at ${url.host}/missing: database "missing" does not exist`,
  );
});

test.each([
  ['ahead dated expires with what came next', 365 * DAY, 0],
  ['behind takes for the future stays', -365 * DAY, 1],
])('what a clock that is a year %s', async (_name, error, left) => {
  const { ledger, clock, send } = await startLedger({ storage: await newStorage(), capture: CAPTURE });
  const count = async (rows) => (await ledger.database.all(`SELECT 1 FROM ${rows}`)).length;
  async function recordAt(time) {
    clock.now = time;
    const trace = newTrace(time);
    await send([trace.agent('a', { attributes: { 'gen_ai.input.messages': '"text"' } })]);
    await ledger.expire();
  }
  await recordAt(NOON + Math.max(error, 0));
  await recordAt(NOON + Math.min(error, 0));
  clock.now = NOON;
  await ledger.expire();
  expect(await count('runs')).toBe(2 - left);
  const segments = "pg_tables WHERE tablename LIKE 'content_until_%'";
  expect(await count(segments)).toBe(2 - left);

  clock.now += 2 * DAY;
  await ledger.expire();
  expect([await count('runs'), await count(segments)]).toEqual([2 - left, 0]);
  for (; clock.now < NOON + 93 * DAY; clock.now += DAY) await ledger.expire();
  for (const table of ['runs', 'actions', 'traces', 'chunks']) expect([table, await count(table)]).toEqual([table, 0]);
});
