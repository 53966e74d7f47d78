// Telemetry that once got past the boundary, through the built collector on its defaults.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startAgentcol } from '../bench/agentcol.js';
import { ATTRIBUTES } from '../src/ledger/observations/attributes.js';
import { startBackend } from './support/backend.js';
import { foundOnDisk, startTestCollector } from './support/collector.js';
import { newTrace } from './support/ledger.js';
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

test('with content on, prose under a key for a name stays content, and gets into no row or metric', async () => {
  const collector = await startTestCollector({ processors: { capture: { default: 'SPAN_AND_EVENT' } } });
  const prose = 'I think that my landlord is hiding something from me, what should I do about it?';
  const keys = ATTRIBUTES.map(({ key }) => key).filter((key) =>
    /^(?:gen_ai|error|exception|agentcol)\..*[^.]$/.test(key),
  );
  const records = ['chat', 'execute_tool', 'invoke_agent'].flatMap((operation) =>
    keys.map((key) => ({
      traceId: newTrace().traceId,
      attributes: { 'gen_ai.operation.name': operation, [key]: prose },
    })),
  );
  const score = { 'gen_ai.evaluation.name': prose, 'gen_ai.evaluation.score.label': prose };
  await collector.send({ body: traces(records) });
  await collector.send({ signal: 'logs', body: logs([{ eventName: 'gen_ai.evaluation.result', attributes: score }]) });
  await expect
    .poll(async () => (await collector.api('actions?limit=1000')).actions.length)
    .toBeGreaterThan(2 * keys.length);

  const { actions } = await collector.api('actions?limit=1000');
  expect(actions.filter((action) => JSON.stringify(action).includes('landlord'))).toEqual([]);
  expect(await collector.scrape()).not.toContain('landlord');
  await collector.close();
  expect(foundOnDisk(join(collector.directory, 'content'), ['landlord'])).toEqual(['landlord']);
  expect(readFileSync(join(collector.directory, 'ledger.db')).includes('landlord')).toBe(false);
});
