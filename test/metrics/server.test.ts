import { request } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { configSchema } from '../../src/config/schema.js';
import { startMetrics } from '../../src/metrics/server.js';
import { startTestCollector } from '../support/collector.js';
import { newTrace, startLedger } from '../support/ledger.js';
import { parseMetrics } from './exposition.js';

async function start(endpoint = '127.0.0.1:0') {
  const rig = await startLedger({ temporary: true });
  const server = await startMetrics(configSchema.parse({ exporters: { prometheus: { endpoint } } }), {
    ...rig.observability,
    ledger: rig.ledger,
  });
  onTestFinished(() => server.close());
  return { ...rig, server, url: `http://127.0.0.1:${server.address.port}/metrics` };
}

test('answers in the format that is asked for, and knows Prometheus by its header', async () => {
  const { url, send } = await start();
  await send([newTrace().agent('helper')]);
  const headers = {
    accept: 'application/openmetrics-text;version=1.0.0;q=0.5,*/*;q=0.1',
    'x-prometheus-scrape-timeout-seconds': '10',
  };
  const [scraped, plain] = [await fetch(url, { headers }), await fetch(url)];
  expect(scraped.headers.get('content-type')).toContain('application/openmetrics-text');
  expect(parseMetrics(await scraped.text()).series('agent_invocations_total')).toMatchObject([{ value: 0 }]);
  expect(plain.headers.get('content-type')).toContain('text/plain; version=0.0.4');
  expect(parseMetrics(await plain.text()).sum('agent_invocations_total')).toBe(1);
});

test('refuses other paths, other methods and a foreign host name', async () => {
  const { url } = await start();
  expect((await fetch(`${url}/more`)).status).toBe(404);
  expect((await fetch(url, { method: 'POST' })).status).toBe(405);
  expect((await request(url, { headers: { host: 'rebound.example' } })).statusCode).toBe(403);
  expect((await request(url, { headers: { origin: 'https://page.example' } })).statusCode).toBe(403);
});

test('needs a token once one has the role metrics, which opens nothing else', async () => {
  const tokens = ['metrics', 'view', 'admin'].map((role) => ({ name: role, token: role.repeat(4), roles: [role] }));
  const collector = await startTestCollector({ access: { tokens: tokens.slice(1) } });
  const statusOf = async (url, { token = '' } = {}) =>
    (await fetch(url, { headers: { authorization: `Bearer ${token}` } })).status;
  const metrics = `${collector.prometheus}/metrics`;
  expect(await statusOf(metrics)).toBe(200);
  await collector.reload({ access: { tokens } });
  expect(await Promise.all([{}, ...tokens].map((holder) => statusOf(metrics, holder)))).toEqual([401, 200, 403, 200]);
  expect(await statusOf(`${collector.ui}/api/runs`, tokens[0])).toBe(403);
  const exposed = { ui: { endpoint: '0.0.0.0:4319' }, access: { tokens: tokens.slice(0, 1) } };
  expect(configSchema.safeParse(exposed).success).toBe(false);
});

test("still serves the collector's own metrics when the ledger is away", async () => {
  const { url, ledger } = await start();
  await ledger.close();
  expect(parseMetrics(await (await fetch(url)).text()).sum('process_resident_memory_bytes')).toBeGreaterThan(0);
});

test('a taken port blames its setting, and closing twice is safe', async () => {
  const { server } = await start();
  await expect(start(`127.0.0.1:${server.address.port}`)).rejects.toMatchObject({
    key: 'exporters.prometheus.endpoint',
  });
  await Promise.all([server.close(), server.close()]);
});
