import { once } from 'node:events';
import { appendFile } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { segmentPaths } from '../queue/support.js';
import { startBackend } from '../support/backend.js';
import { traces } from '../support/otlp.js';
import { createLoad, post, startSink } from './load.js';
import { prepareProgram, startProgram } from './program.js';

/** What Docker waits between SIGTERM and SIGKILL. */
const GRACE_MS = 10_000;

function stopWithinGrace(program) {
  const overdue = setTimeout(() => program.stop('SIGKILL'), GRACE_MS);
  return program.stop().finally(() => clearTimeout(overdue));
}

test('a second collector on the same directory is refused, until the first is killed', async () => {
  const first = await startProgram();
  const second = await prepareProgram({ storage: { directory: first.directory } });
  expect(await second.launch()).not.toBe(0);
  expect(second.output()).toContain('in use by another collector');

  const load = createLoad();
  await load.deliver(first);
  await first.stop('SIGKILL');
  await second.start();
  await load.expectRecordedOnce(second);
});

test('SIGTERM delivers what was acknowledged, and a restart repeats none of it', async () => {
  const sink = await startSink();
  const program = await startProgram({ exporters: { otlp_grpc: { endpoint: sink.grpcUrl } } });
  const load = createLoad();
  await Promise.all(Array.from({ length: 10 }, () => load.deliver(program)));
  expect(await program.stop()).toBe(0);
  expect(load.missingFrom(sink)).toBe(0);

  await program.start();
  await load.deliver(program);
  await load.expectDelivered(sink);
  await load.expectRecordedOnce(program);
  expect(sink.repeats()).toBe(0);
});

test('SIGTERM ends in bounded time although backends and a sender hang', async () => {
  const sink = await startSink({ reply: () => new Promise(() => {}) });
  const exporters = { otlp_http: { endpoint: sink.httpUrl }, otlp_grpc: { endpoint: sink.grpcUrl } };
  const program = await startProgram({ exporters });
  const stalled = connect(Number(new URL(program.httpUrl).port), '127.0.0.1').on('error', () => {});
  stalled.write(
    'POST /v1/traces HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: 9\r\n\r\n{',
  );
  onTestFinished(() => void stalled.destroy());
  const load = createLoad();
  await load.deliver(program);

  expect(await stopWithinGrace(program)).toBe(0);
  sink.reply = undefined;
  await program.start();
  await load.expectDelivered(sink);
});

test('SIGTERM ends in bounded time although a Kafka broker never answers', async () => {
  let connections = 0;
  const mute = createServer((socket) => {
    connections++;
    socket.on('error', () => {}).resume();
  });
  await once(mute.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void mute.close());
  const kafka = { brokers: [`127.0.0.1:${mute.address().port}`] };
  const program = await startProgram({
    receivers: { kafka },
    exporters: { kafka: { ...kafka, traces: { topic: 'out' } } },
  });
  await createLoad().deliver(program);
  await expect.poll(() => connections).toBeGreaterThan(1);
  expect(await stopWithinGrace(program)).toBe(0);
});

test('SIGHUP takes new rules, capture and redaction, and keeps them when the next file is invalid', async () => {
  const backend = await startBackend();
  onTestFinished(backend.close);
  const exporters = { otlp_http: { endpoint: backend.httpUrl } };
  const program = await startProgram({ exporters });
  let calls = 0;
  async function exportedArguments() {
    const spanId = String(++calls).padStart(16, '0');
    const attributes = {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': 'refund',
      'gen_ai.tool.call.arguments': '{"project":"bluebird plan"}',
    };
    await post(program, traces([{ name: 'execute_tool refund', traceId: spanId.repeat(2), spanId, attributes }]));
    await expect.poll(() => backend.spans().length).toBe(calls);
    return JSON.stringify(backend.spans().at(-1));
  }
  const isReloaded = async () => (await exportedArguments()).includes(' plan');
  const alertNames = async () => (await program.api('alerts')).alerts.map(({ name }) => name);
  expect(await isReloaded()).toBe(false);

  const processors = { capture: { default: 'SPAN_ONLY' }, redaction: { words: ['bluebird'] } };
  const alerts = { rules: [{ name: 'Refund', when: 'action.kind == "tool_call"' }] };
  program.configure({ exporters, processors, alerts });
  process.kill(program.pid(), 'SIGHUP');
  await expect.poll(isReloaded).toBe(true);
  await expect.poll(alertNames).toContain('Refund');

  program.configure({ exporters, alerts: { rules: [{ name: 'Broken', when: 'action.kind ==' }] } });
  process.kill(program.pid(), 'SIGHUP');
  await expect.poll(program.output).toContain('alerts.rules');
  expect(await isReloaded()).toBe(true);

  await appendFile(program.configFile, 'mistyped: 1\n');
  process.kill(program.pid(), 'SIGHUP');
  await expect.poll(program.output).toContain('mistyped');
  expect(await isReloaded()).toBe(true);
  expect(backend.text()).not.toContain('bluebird');
});

test('a removed exporter pins nothing, and an added one gets no old data', async () => {
  const [removed, added] = [await startSink(), await startSink()];
  await removed.close();
  const program = await startProgram({ exporters: { 'otlp_http/removed': { endpoint: removed.httpUrl } } });
  const load = createLoad();
  await load.deliver(program);
  const old = load.ids.size;
  await program.stop('SIGKILL');

  program.configure({ exporters: { 'otlp_http/added': { endpoint: added.httpUrl } } });
  await program.start();
  await load.deliver(program);
  await expect.poll(() => segmentPaths(program.directory)).toEqual([]);
  expect([...added.ids]).toEqual([...load.ids].slice(old));
  await load.expectRecordedOnce(program);
});
