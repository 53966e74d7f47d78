import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { startBackend } from './support/backend.js';
import { captureNames, loadCapture, PLANTED, SECRETS } from './support/captures.js';
import { foundOnDisk, startTestCollector } from './support/collector.js';
import { traces } from './support/otlp.js';

const everyRequest = captureNames.flatMap((name) => loadCapture(name).requests);
const chat = (attributes = {}) => ({
  attributes: { 'gen_ai.operation.name': 'chat', 'gen_ai.input.messages': 'my question', ...attributes },
});

async function backend() {
  const started = await startBackend();
  onTestFinished(() => started.close());
  return started;
}

/** Sends the requests and then a last span, and waits until each backend has that. */
async function deliver(collector, requests, ...backends) {
  for (const request of requests) await collector.send(request);
  const name = `last${performance.now()}`;
  await collector.send({ body: traces([{ name }]) });
  for (const each of backends) await expect.poll(() => each.text().includes(name)).toBe(true);
}

it('lets no canary of any recording reach an exporter, the disk, the metrics or the log under the defaults', async () => {
  const [http, grpc] = [await backend(), await backend()];
  // The third exporter keeps everything in the queue, so that the disk has something to show.
  const exporters = {
    'otlp_http/a': { endpoint: http.httpUrl },
    'otlp_grpc/b': { endpoint: grpc.grpcUrl },
    'otlp_http/down': { endpoint: 'http://127.0.0.1:1' },
  };
  const collector = await startTestCollector({ exporters });
  await deliver(collector, everyRequest, http, grpc);
  await expect.poll(async () => (await collector.api('summary')).runs).toBeGreaterThan(captureNames.length);
  const shown = [http.text(), grpc.text(), await collector.scrape(), JSON.stringify(collector.logged)].join();
  await collector.close();

  expect(PLANTED.filter((text) => shown.includes(text))).toEqual([]);
  expect(foundOnDisk(collector.directory, ['lookup_order', ...PLANTED])).toEqual(['lookup_order']);
});

it('with content on, forwards content to the exporter that may have it and secrets nowhere', async () => {
  const [full, narrow] = [await backend(), await backend()];
  const collector = await startTestCollector({
    processors: { capture: { default: 'SPAN_AND_EVENT' } },
    exporters: {
      'otlp_http/full': { endpoint: full.httpUrl },
      'otlp_http/narrow': { endpoint: narrow.httpUrl, capture: 'NO_CONTENT' },
    },
  });
  await deliver(collector, everyRequest, full, narrow);
  await collector.close();

  const content = ['CANARY_SYS', 'CANARY_USER', 'CANARY_REPLY', 'CANARY_ARG', 'CANARY_RESULT'];
  expect([...content, ...SECRETS].filter((text) => full.text().includes(text))).toEqual(content);
  expect(PLANTED.filter((text) => narrow.text().includes(text))).toEqual([]);
  expect(foundOnDisk(collector.directory, SECRETS)).toEqual([]);
});

it('says once for each service that its content is being removed, and counts it', async () => {
  const collector = await startTestCollector();
  const optedIn = { service: 'c', resource: { 'agentcol.capture.mode': 'SPAN_ONLY' } };
  for (const options of [{ service: 'a' }, { service: 'a' }, { service: 'b' }, optedIn]) {
    await collector.send({ body: traces([chat()], options) });
  }
  const told = collector.logged.filter(({ msg }) => msg.includes('OTEL_RESOURCE_ATTRIBUTES=agentcol.capture.mode='));
  expect(told.map(({ service }) => service)).toEqual(['a', 'b']);
  expect(await collector.scrape()).toContain('agentcol_removed_values_total{service="a",detector="content"} 2');
});

it('keeps its hash key, private, across a restart', async () => {
  const sink = await backend();
  const exporters = { 'otlp_http/sink': { endpoint: sink.httpUrl } };
  const request = { body: traces([chat({ 'user.id': 'ann@example.com' })]) };
  const first = await startTestCollector({ exporters });
  await deliver(first, [request], sink);
  await first.close();
  await deliver(await startTestCollector({ exporters, storage: { directory: first.directory } }), [request], sink);
  await deliver(await startTestCollector({ exporters }), [request], sink);

  const [before, after, elsewhere] = sink.text().match(/\[\w+:email:\w+\]/g);
  expect(after).toBe(before);
  expect(elsewhere).not.toBe(before);
  expect(statSync(join(first.directory, 'hash.key')).mode & 0o077).toBe(0);
});

it('reloads its capture settings, but not together with a rule that is invalid', async () => {
  const sink = await backend();
  const collector = await startTestCollector({ exporters: { 'otlp_http/sink': { endpoint: sink.httpUrl } } });
  const processors = { capture: { default: 'SPAN_ONLY' } };
  await expect(
    collector.reload({ processors, alerts: { rules: [{ name: 'Bad', when: 'action.(' }] } }),
  ).rejects.toThrow();
  await deliver(collector, [{ body: traces([chat()]) }], sink);
  expect(sink.text()).not.toContain('my question');
  await collector.reload({ processors });
  await deliver(collector, [{ body: traces([chat()]) }], sink);
  expect(sink.text()).toContain('my question');
});
