// Collectors that share PostgreSQL agree on a trace whose spans reach several of them.
import { expect, onTestFinished, test } from 'vitest';
import { metricTotal } from '../../bench/agentcol.js';
import { spanKeys, webTrace } from '../sampling/traces.js';
import { startBackend } from '../support/backend.js';
import { startTestCollector } from '../support/collector.js';
import { traces } from '../support/otlp.js';
import { startPostgres } from './postgres.js';

test('each forwards its own spans of a kept trace, and a trace is decided once', async () => {
  const [postgres, backend] = await Promise.all([startPostgres(), startBackend()]);
  onTestFinished(postgres.stop);
  onTestFinished(backend.close);
  const settings = {
    storage: { postgres: await postgres.createDatabase() },
    exporters: { otlp_http: { endpoint: backend.httpUrl, sample: { keep: 'size(run.alerts) > 0' } } },
  };
  let skipped = 0;
  const clock = { now: () => Date.now() + skipped };
  const both = await Promise.all([startTestCollector(settings, clock), startTestCollector(settings, clock)]);
  const total = async (name: string) =>
    metricTotal((await Promise.all(both.map(({ scrape }) => scrape()))).join('\n'), `agentcol_sampling_${name}`);

  const runs = Array.from({ length: 300 }, (_, index) => webTrace(`run ${index}`, { fails: index % 3 === 0 }));
  const spans = runs.flatMap((run) => run.spans);
  const halfFor = (side: number) => traces(spans.filter((_, index) => index % 4 < 2 === (side === 0)));
  await Promise.all(both.map(({ send }, side) => send({ body: halfFor(side) })));
  await expect.poll(() => both[0].api('summary')).toMatchObject({ runs: 300, model_calls: 600, run_errors: 100 });
  await postgres.restart();
  skipped = 120_000;

  await expect.poll(() => total('waiting_bytes')).toBe(0);
  const kept = runs.flatMap((run, index) => (index % 3 === 0 ? run.spans : []));
  await expect.poll(() => spanKeys(backend.spans())).toEqual(spanKeys(kept));
  expect([await total('kept_traces_total'), await total('left_out_traces_total')]).toEqual([100, 200]);
  for (const { logged } of both) expect(logged.filter(({ msg }) => msg.includes('cannot expire'))).toEqual([]);
});
