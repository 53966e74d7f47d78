import { request } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { prometheusSchema } from '../../src/config/metrics.js';
import { startMetrics } from '../../src/metrics/server.js';
import { newTrace, startLedger } from '../support/ledger.js';
import { parseMetrics } from './exposition.js';

async function start(endpoint = '127.0.0.1:0') {
  const rig = await startLedger({ inMemory: true });
  const server = await startMetrics(prometheusSchema.parse({ endpoint }), { ...rig.observability, ledger: rig.ledger });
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
