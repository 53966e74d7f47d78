// Sampling on cores behind a real Kafka, which share their decisions in a real PostgreSQL.
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { type Program, startProgram } from '../faults/program.js';
import { spanKeys, webTrace } from '../sampling/traces.js';
import { startBackend } from '../support/backend.js';
import { logs, traces } from '../support/otlp.js';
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

async function send(program: Program, signal: string, body: Buffer) {
  const headers = { 'content-type': 'application/x-protobuf' };
  expect((await fetch(`${program.httpUrl}/v1/${signal}`, { method: 'POST', headers, body })).status).toBe(200);
}

const makeRuns = (name: string, count: number) =>
  Array.from({ length: count }, (_, index) => {
    const fails = index % 5 === 0;
    return { fails, ...webTrace(`${name} ${index}`, { fails }) };
  });

test('a core dies for good while runs wait: the other forwards exactly the failed ones, whole', async () => {
  const backend = await startBackend();
  onTestFinished(backend.close);
  const cluster = layout(kafka, await postgres.createDatabase());
  const settings = cluster.core({ exporters: { otlp_http: { endpoint: backend.httpUrl, sample: { wait: '2s' } } } });
  const cores = await Promise.all([startProgram(settings), startProgram(settings)]);
  const [doomed, survivor] = cores;
  const edge = await startProgram(cluster.edge(survivor));
  const sent = [];
  const failed = () => sent.filter(({ fails }) => fails);
  const decisionOn = async ({ id }) => (await survivor.api(`runs/${id}`)).sampling.otlp_http;
  async function sendWhole(runs) {
    sent.push(...runs);
    await send(edge, 'traces', traces(runs.flatMap(({ spans }) => spans)));
  }
  async function expectForwarded() {
    await expect.poll(() => spanKeys(backend.spans())).toEqual(spanKeys(failed().flatMap(({ spans }) => spans)));
  }

  // Until both cores hold partitions, and have decided something.
  const leftOutBy = (core: Program) => core.metric('agentcol_sampling_left_out_traces_total');
  await expect
    .poll(
      async () => {
        await sendWhole(makeRuns(`early ${sent.length}`, 10));
        return Math.min(...(await Promise.all(cores.map(leftOutBy))));
      },
      { interval: 1000 },
    )
    .toBeGreaterThan(0);
  const decided = sent.slice(0, 10);

  const long = makeRuns('long', 100);
  const counted = await doomed.metric('agent_model_calls_total');
  // These log records wait on one core, whichever gets the spans of their traces.
  await send(survivor, 'logs', logs(long.map(({ log }) => ({ ...log, severityNumber: 5 }))));
  await send(edge, 'logs', logs(long.map(({ log }) => log)));
  await send(edge, 'traces', traces(long.flatMap(({ query, steps }) => [query, ...steps])));
  await sendWhole(makeRuns('short', 100));
  await expectForwarded();
  await expect.poll(() => decisionOn(sent.at(-1))).toBe('left_out');
  expect(await doomed.metric('agent_model_calls_total')).toBeGreaterThan(counted);
  expect(await doomed.metric('agentcol_sampling_waiting_bytes')).toBeGreaterThan(0);
  await doomed.stop('SIGKILL');

  sent.push(...long);
  const late = decided.map((run) => run.late('late', { status: { code: 2 } }));
  for (const [index, run] of decided.entries()) run.spans.push(late[index]);
  await send(edge, 'traces', traces([...long.flatMap(({ agent, root }) => [agent, root]), ...late]));
  await expect.poll(() => survivor.api('summary')).toMatchObject({ runs: sent.length, run_errors: failed().length });
  await expectForwarded();
  await expect.poll(async () => (await survivor.api('status')).queue.bytes).toBe(0);
  await expectForwarded();
  const logged = () => new Set(backend.logs().map(({ traceId, severityNumber }) => `${traceId} ${severityNumber}`));
  await expect.poll(logged).toEqual(new Set(long.flatMap(({ id, fails }) => (fails ? [`${id} 5`, `${id} 9`] : []))));
  for (const run of long) expect(await decisionOn(run)).toBe(run.fails ? 'kept' : 'left_out');
});
