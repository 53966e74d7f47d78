// Sampling through a kill, from the built collector into real Jaeger and Prometheus.
import { expect, onTestFinished, test } from 'vitest';
import { post } from '../faults/load.js';
import { startProgram } from '../faults/program.js';
import { hexId, INPUT_TOKENS, spanKeys, webTrace } from '../sampling/traces.js';
import { traces } from '../support/otlp.js';
import { startJaeger } from './programs/jaeger.js';
import { startPrometheus } from './programs/prometheus.js';
import { freeAddresses } from './programs/server.js';

const RUNS = 1000;
const RUNS_IN_A_REQUEST = 50;
const RATIO = 0.05;

/** As docs/sampling.md defines it. */
const isInRatio = (id: string) => Number.parseInt(hexId(id, 12), 16) / 2 ** 48 < RATIO;

test('of a thousand runs and a kill, Jaeger has exactly the kept traces, whole, and Prometheus counts all', async () => {
  const jaeger = await startJaeger();
  onTestFinished(jaeger.stop);
  const sample = { ratio: RATIO, wait: '3s' };
  const collector = await startProgram({
    exporters: { 'otlp_http/jaeger': { endpoint: jaeger.otlpHttpUrl, signals: ['traces'], sample } },
  });
  const at = await freeAddresses('address', 'alertmanager');
  const prometheus = await startPrometheus({ ...at, collector: collector.metricsAddress, flags: [] });
  onTestFinished(prometheus.stop);

  const runs = Array.from({ length: RUNS }, (_, index) => {
    const shape = { fails: index % 23 === 0, toolFails: index % 7 === 3, modelCalls: 1 + (index % 5) };
    return { ...shape, ...webTrace(`request ${index}`, shape) };
  });
  const [longFailing, longFine, ...short] = runs;
  const long = [longFailing, longFine];
  expect([longFailing.fails, longFine.fails, ...long.map(({ id }) => isInRatio(id))]).toEqual([
    true,
    false,
    false,
    false,
  ]);
  const expected = runs.filter(({ id, fails }) => fails || isInRatio(id));

  const send = async (spans) => expect((await post(collector, traces(spans))).status).toBe(200);
  const beginnings = (some) => some.flatMap(({ query, steps }) => [query, ...steps]);
  const endings = (some) => some.flatMap(({ agent, root }) => [agent, root]);
  const group = (index: number) =>
    index < 0 ? [] : short.slice(index * RUNS_IN_A_REQUEST, (index + 1) * RUNS_IN_A_REQUEST);
  /** Each request begins some runs, and ends those that the one before began. */
  async function sendRequests(from: number, to: number) {
    for (let index = from; index < to; index++) await send([...endings(group(index - 1)), ...beginnings(group(index))]);
  }
  const inJaeger = async () =>
    (await jaeger.traces('shop')).flatMap(({ traceID, spans }) =>
      spans.map(({ spanID }) => ({ traceId: traceID, spanId: spanID })),
    );
  const total = async (promql: string) => (await prometheus.query(promql))[0]?.value;
  const modelCalls = (some) => some.reduce((sum, run) => sum + run.modelCalls, 0);

  const half = RUNS / RUNS_IN_A_REQUEST / 2;
  await send(beginnings(long));
  await sendRequests(0, half);
  // A kill loses what was counted since the last scrape, so it comes after one. Runs are open and traces undecided.
  const begun = runs.slice(0, long.length + half * RUNS_IN_A_REQUEST);
  await expect.poll(() => total('sum(agent_model_calls_total)')).toBe(modelCalls(begun));
  await expect.poll(() => total('sum(agent_invocations_total)')).toBe((half - 1) * RUNS_IN_A_REQUEST);
  const killedAt = Date.now() / 1000;
  await collector.stop('SIGKILL');
  await collector.start();
  // The sender repeats the request before the kill, as if it had got no answer.
  await sendRequests(half - 1, 2 * half + 1);

  // The long runs have outlasted the wait by now, and have held up no other.
  const ofShort = expected.filter((run) => !long.includes(run)).flatMap(({ spans }) => spans);
  await expect.poll(async () => spanKeys(await inJaeger())).toEqual(spanKeys(ofShort));
  await send(endings(long));
  await expect.poll(async () => (await collector.api('status')).queue.bytes).toBe(0);
  await expect.poll(async () => spanKeys(await inJaeger())).toEqual(spanKeys(expected.flatMap(({ spans }) => spans)));

  const overBothLives = (series: string) => total(`sum(${series} @ ${killedAt}) + sum(${series})`);
  await expect.poll(() => overBothLives('agent_invocations_total')).toBe(RUNS);
  expect(await overBothLives('agent_invocations_total{outcome="error"}')).toBe(
    runs.filter(({ fails }) => fails).length,
  );
  expect(await overBothLives('agent_model_calls_total')).toBe(modelCalls(runs));
  expect(await overBothLives('agent_tokens_total{type="input"}')).toBe(modelCalls(runs) * INPUT_TOKENS);
  expect(await collector.api('summary')).toMatchObject({ runs: RUNS, model_calls: modelCalls(runs) });
  console.log(`Jaeger has ${expected.length} of ${RUNS} traces`);
});
