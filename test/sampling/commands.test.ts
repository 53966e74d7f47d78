// `sample` as the built command checks and previews it.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { jaegerSamplers } from '../../src/config/jaeger-page.js';
import { configSchema } from '../../src/config/schema.js';
import { temporaryDirectory } from '../support/collector.js';
import { runCommand } from '../support/command.js';
import { traces } from '../support/otlp.js';
import { webTrace } from './traces.js';

vi.setConfig({ testTimeout: 120_000 });
const endpoint = 'http://127.0.0.1:14318';

function directoryWith(sample: unknown, more = {}) {
  const cwd = temporaryDirectory();
  writeFileSync(join(cwd, 'c.yaml'), stringify({ exporters: { otlp_http: { endpoint, sample } }, ...more }));
  return cwd;
}

test.each([
  [
    { keep: 'run.cost > 1' },
    "c.yaml:5: exporters.otlp_http.sample.keep: at column 4 of the condition: run has no field 'cost'",
  ],
  [{ keep: "run.outcome == 'failed'" }, "run.outcome is never 'failed'"],
  [{ keep: "action.outcome == 'error'" }, "'action' is unknown"],
  [{ keep: "run.labels.tenant == 'a'" }, "there is no label 'tenant'"],
  [{ keep: 'run.cost_usd' }, 'as in run.cost_usd > 1'],
  [{ ratio: 10 }, 'sample.ratio: write a share from 0 to 1'],
  [{ wait: '1h' }, 'sample.max_wait: write a duration of at least `wait`'],
])('%j is refused', async (sample, message) => {
  const { code, stderr } = await runCommand(['validate', '--config', 'c.yaml'], { cwd: directoryWith(sample) });
  expect(stderr).toContain(message);
  expect(code).not.toBe(0);
});

test('an edge cannot sample', () => {
  const edge = { edge: { core: endpoint }, processors: { hash_key: 'k'.repeat(32) } };
  const { error } = configSchema.safeParse({ ...edge, exporters: { otlp_http: { endpoint, sample: {} } } });
  expect(error?.issues).toMatchObject([{ message: 'an edge sees no whole runs; set this on the cores' }]);
});

test.each([
  [{ 'otlp_http/jaeger': { endpoint }, 'otlp_http/vendor': { endpoint, sample: {} } }, undefined],
  [{ 'otlp_http/jaeger': { endpoint, sample: {} }, 'otlp_http/vendor': { endpoint } }, ['otlp_http/jaeger']],
  [{ otlp_http: { traces_endpoint: endpoint, sample: {} }, file: { path: 'all' } }, ['otlp_http']],
  [{ otlp_http: { endpoint }, file: { path: 'some', sample: {} } }, undefined],
])('of %j, links to Jaeger depend on %j', (exporters, expected) => {
  expect(jaegerSamplers(configSchema.parse({ exporters }))).toEqual(expected);
});

test('rules test shows what a recording would keep', async () => {
  const rules = [{ name: 'Ann', when: "action.user == 'ann'" }];
  const cwd = directoryWith({ keep: "run.outcome == 'error' || 'Ann' in run.alerts" }, { alerts: { rules } });
  const [failed, fine, cut] = [webTrace('failed', { fails: true }), webTrace('fine'), webTrace('cut')];
  const alerted = webTrace('alerted', { attributes: { 'user.id': 'ann' } });
  writeFileSync(join(cwd, 'runs.pb'), traces([...failed.spans, ...fine.spans, ...alerted.spans, ...cut.steps]));
  const run = (...flags: string[]) => runCommand(['rules', 'test', '--config', 'c.yaml', 'runs.pb', ...flags], { cwd });

  expect(JSON.parse((await run('--json')).stdout).sampling).toEqual([
    {
      exporter: 'otlp_http',
      kept: [
        { trace_id: failed.id, reason: 'keep', agent: 'support' },
        { trace_id: alerted.id, reason: 'keep', agent: 'support' },
        { trace_id: cut.id, reason: 'unfinished', agent: 'support' },
      ],
      left_out: [fine.id],
    },
  ]);
  const { stdout } = await run();
  expect(stdout).toContain('otlp_http would keep 3 of 4 traces.');
  expect(stdout).toMatch(new RegExp(`${cut.id} +unfinished +support`));
});
