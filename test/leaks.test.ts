// Telemetry that once got past the boundary, through the built collector on its defaults.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startAgentcol } from '../bench/agentcol.js';
import { startBackend } from './support/backend.js';
import { foundOnDisk, startTestCollector } from './support/collector.js';
import { logs, traces } from './support/otlp.js';

const CASES = join(import.meta.dirname, 'fixtures/leaks');
const KEY = '00fake'.repeat(5);
const read = (...path) => readFileSync(join(CASES, ...path), 'utf8').replaceAll('@KEY@', KEY);

test.each(readdirSync(CASES))('%s', async (name) => {
  const { absent, present, summary } = JSON.parse(read(name, 'case.json')).expect;
  const backend = await startBackend();
  onTestFinished(() => backend.close());
  const collector = await startAgentcol({ exporters: { 'otlp_grpc/backend': { endpoint: backend.grpcUrl } } });
  onTestFinished(() => collector.stop());

  const files = readdirSync(join(CASES, name)).filter((file) => file !== 'case.json');
  for (const file of files.sort()) {
    const signal = /-(\w+)\.json$/.exec(file)[1];
    const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: read(name, file) };
    const before = backend.accepted.length;
    expect((await fetch(`http://${collector.http}/v1/${signal}`, request)).status).toBe(200);
    await expect.poll(() => backend.accepted.length).toBeGreaterThan(before);
  }
  await expect.poll(async () => (await fetch(`${collector.uiUrl}/api/summary`)).json()).toMatchObject(summary);

  const seen = [backend.text(), await collector.scrape(), collector.output()].join();
  expect(absent.filter((text) => seen.includes(text))).toEqual([]);
  expect(foundOnDisk(join(collector.directory, 'data'), absent)).toEqual([]);
  expect(present.filter((text) => !backend.text().includes(text))).toEqual([]);
});

test('says once for each service what it removes and how to keep it', async () => {
  const collector = await startTestCollector();
  await collector.send({ body: traces([{ attributes: { 'http.route': '/ask' } }], { service: 'quiet' }) });
  await collector.send({ body: traces([{ attributes: { 'app.plan': 'gold' } }]) });
  await collector.send({ signal: 'logs', body: logs([{ body: 'Greta left' }]) });
  await collector.send({ signal: 'logs', body: logs([{ body: 'Greta left' }], { service: 'bank' }) });
  const msg = expect.stringMatching(/capture\.keep.*redact_only.*SPAN_AND_EVENT/);
  expect(collector.logged.filter((line) => line.msg.includes('being removed'))).toMatchObject([
    { service: 'shop', examples: ['app.plan'], msg },
    { service: 'bank', examples: ['@body'], msg },
  ]);
});
