// Two edges and two cores, as built programs, around a real Kafka and a real PostgreSQL.
import { randomUUID } from 'node:crypto';
import { readdir } from 'node:fs/promises';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { accountsOf, createLoad, startSink } from '../faults/load.js';
import { type Program, startProgram } from '../faults/program.js';
import { startKafka } from './kafka.js';
import { layout } from './layout.js';
import { startPostgres } from './postgres.js';

let kafka;
let postgres;
beforeAll(async () => {
  kafka = await startKafka();
  postgres = await startPostgres();
});
afterAll(() => Promise.all([kafka?.close(), postgres?.stop()]));

const counted = (core: Program) => core.metric('agent_model_calls_total');

/** Waits until this core has counted something further, so that each fault meets a cluster at work. */
async function seeWorking(core: Program) {
  const before = await counted(core);
  await expect.poll(() => counted(core)).toBeGreaterThan(before);
}

test("a core dies, another joins, Kafka and PostgreSQL restart: the ledger equals a single collector's", async () => {
  const sink = await startSink();
  const alerts = { budgets: [{ usd: 1_000_000 }] };
  const cluster = layout(kafka, await postgres.createDatabase());
  const startCore = () => startProgram(cluster.core({ alerts, exporters: { otlp_http: { endpoint: sink.httpUrl } } }));
  const single = await startProgram({ alerts });
  const [doomed, survivor] = await Promise.all([startCore(), startCore()]);
  const edges = [await startProgram(cluster.edge(survivor)), await startProgram(cluster.edge(survivor))];

  const load = createLoad(['metadata', 'chatty', 'strip', 'chatty']);
  const senders = edges.map((edge) => [edge, single]);
  const finish = load.keepSending(senders, 200);
  await Promise.all([doomed, survivor].map(seeWorking));

  // It dies for good, with a backlog in its own queue that no backend has seen.
  await sink.close();
  await seeWorking(doomed);
  await seeWorking(doomed);
  await doomed.stop('SIGKILL');
  await sink.start();

  const newcomer = await startCore();
  const cores = [survivor, newcomer];
  await Promise.all(cores.map(seeWorking));
  await kafka.restart();
  await Promise.all(cores.map(seeWorking));
  await postgres.restart(2000);
  await Promise.all(cores.map(seeWorking));
  await finish();

  await load.expectDelivered(sink);
  for (const program of [single, ...cores]) await load.expectRecordedOnce(program);
  const expected = await accountsOf(single);
  expect(expected.summary.cost_usd).toBeGreaterThan(0);
  for (const core of cores) await expect.poll(() => accountsOf(core)).toEqual(expected);
  for (const edge of edges) expect((await readdir(edge.directory)).sort()).toEqual(['queue']);
  console.log(`${load.ids.size} spans, ${expected.summary.cost_usd} USD, ${sink.repeats()} delivered again`);
});

test('edges answer for budgets from a core, and keep a pause while it is away', async () => {
  const cluster = layout(kafka, await postgres.createDatabase());
  const token = randomUUID();
  const access = { tokens: [{ name: 'edges', token, roles: ['ingest'] }] };
  const core = await startProgram(cluster.core({ access, alerts: { budgets: [{ agent: 'spender', usd: 1 }] } }));
  const edges = [await startProgram(cluster.edge(core, { token })), await startProgram(cluster.edge(core, { token }))];
  onTestFinished(() => Promise.all(edges.map((edge) => edge.stop())).then((codes) => expect(codes).toEqual([0, 0])));

  async function send(edge: Program, event) {
    const body = JSON.stringify({ agent_id: 'spender', ...event });
    const headers = { 'content-type': 'application/json' };
    return (await fetch(`${edge.httpUrl}/events`, { method: 'POST', headers, body })).json();
  }
  const call = (event_id) => ({
    event_type: 'llm_call',
    model: 'gpt-4o-mini',
    input_tokens: 4_000_000,
    metadata: { event_id, run_id: 'run' },
  });
  const state = async (edge: Program) => (await fetch(`${edge.httpUrl}/budget?agent=spender`)).json();

  expect(await send(edges[0], call('first'))).toMatchObject({ cost_usd: 0.6, paused: false, stale: true });
  // A retry through the other edge is the same call.
  await send(edges[1], call('first'));
  await send(edges[1], call('second'));
  for (const edge of edges) await expect.poll(() => state(edge)).toMatchObject({ paused: true, total_cost_24h: 1.2 });

  const tool = { event_type: 'tool_call', tool_name: 'search' };
  expect(await send(edges[0], tool)).toMatchObject({ paused: true, total_cost_24h: 1.2 });
  expect(await core.stop()).toBe(0);
  expect(await send(edges[0], tool)).toMatchObject({ paused: true, total_cost_24h: 1.2, stale: true });
});

test('feedback through any edge finds its run on the cores, before or after it, and is replaced by its id', async () => {
  const cluster = layout(kafka, await postgres.createDatabase());
  const cores = await Promise.all([startProgram(cluster.core()), startProgram(cluster.core())]);
  const edges = await Promise.all(cores.map((core) => startProgram(cluster.edge(core))));
  async function post(edge: Program, path: string, items: object[]) {
    expect((await fetch(edge.httpUrl + path, { method: 'POST', body: JSON.stringify(items) })).status).toBe(200);
  }
  const runs = Array.from({ length: 40 }, (_, index) => `run-${index}`);
  const votes = (name, score) => runs.map((run_id) => ({ id: `${name} ${run_id}`, run_id, name, score }));
  const events = runs.map((run_id) => ({ agent_id: 'desk', event_type: 'tool_call', metadata: { run_id } }));

  await Promise.all([post(edges[0], '/feedback', votes('early', 1)), post(edges[1], '/events', events)]);
  await post(edges[1], '/feedback', votes('late', 1));
  await post(edges[0], '/feedback', votes('late', 5));
  const scores = { early: { count: 40, avg: 1 }, late: { count: 40, avg: 5 } };
  for (const core of cores) await expect.poll(() => core.api('summary')).toMatchObject({ runs: 40, scores });
  expect((await cores[0].metric('agent_evaluations_total')) + (await cores[1].metric('agent_evaluations_total'))).toBe(
    80,
  );
});
