import { setTimeout as sleep } from 'node:timers/promises';
import { status } from '@grpc/grpc-js';
import { expect, test } from 'vitest';
import { traces } from '../support/otlp.js';
import { createLoad, post, startSink } from './load.js';
import { startProgram } from './program.js';

const bothWays = (name: string, sinks, settings = {}) => ({
  [`otlp_http/${name}`]: { endpoint: sinks[0].httpUrl, ...settings },
  [`otlp_grpc/${name}`]: { endpoint: sinks[1].grpcUrl, ...settings },
});
const startSinks = async (options = {}) => [await startSink(options), await startSink(options)];

test('backends that are down, slow, resetting or throttling delay no other, and catch up', async () => {
  const healthy = await startSink();
  let wake;
  const woken = new Promise<undefined>((resolve) => {
    wake = resolve;
  });
  const troubled = {
    down: await startSinks(),
    slow: await startSinks({ reply: () => woken }),
    resetting: await startSinks({ reply: () => ({ reset: true, code: status.CANCELLED }) }),
    throttling: await startSinks({
      reply: () => ({ status: 429, code: status.RESOURCE_EXHAUSTED, retryAfterSeconds: 2 }),
    }),
  };
  for (const sink of troubled.down) await sink.close();
  const exporters = Object.assign(
    { otlp_http: { endpoint: healthy.httpUrl } },
    ...Object.entries(troubled).map(([name, sinks]) => bothWays(name, sinks)),
  );
  const program = await startProgram({ exporters });
  const load = createLoad();
  for (let request = 0; request < 20; request++) await load.deliver(program).then(() => sleep(20));

  await load.expectDelivered(healthy);
  await load.expectRecordedOnce(program);
  expect((await program.readiness()).status).toBe(200);
  const sinks = Object.values(troubled).flat();
  expect(sinks.map(({ ids }) => ids.size)).toEqual(sinks.map(() => 0));

  wake();
  for (const sink of sinks) sink.reply = undefined;
  for (const sink of troubled.down) await sink.start();
  for (const sink of sinks) await load.expectDelivered(sink);
  expect(await program.metric('agentcol_exporter_dropped_records_total')).toBe(0);
  await expect.poll(() => program.metric('agentcol_queue_size_bytes')).toBe(0);
});

test('a batch that is refused for good blocks none behind it and takes none with it', async () => {
  const reply = ({ bytes }) => (bytes.includes('poison') ? { status: 400, code: status.INVALID_ARGUMENT } : undefined);
  const sinks = await startSinks({ reply });
  for (const sink of sinks) await sink.close();
  const program = await startProgram({ exporters: bothWays('picky', sinks) });
  const load = createLoad(['chatty']);
  for (let request = 0; request < 40; request++) {
    await load.deliver(program);
    if (request === 20) await post(program, traces([{ name: 'poison' }]));
  }
  for (const sink of sinks) await sink.start();
  for (const sink of sinks) await load.expectDelivered(sink);
  await expect.poll(() => program.metric('agentcol_exporter_dropped_records_total')).toBe(2);
  const dropAlerts = async () =>
    (await program.api('alerts')).alerts.filter(({ name }) => name === 'ExporterDroppedData');
  await expect.poll(dropAlerts).toHaveLength(2);
});

test('three seconds of errors from a backend that is full or unwell lose none of a backlog', async () => {
  const troubles = {
    unwell: { status: 500, code: status.INTERNAL },
    full: { status: 507, code: status.RESOURCE_EXHAUSTED },
    confused: { status: 400, code: status.INVALID_ARGUMENT },
  };
  const [sinks, exporters] = [[], {}];
  for (const [name, trouble] of Object.entries(troubles)) {
    const pair = await startSinks({ reply: () => trouble });
    sinks.push(...pair);
    Object.assign(exporters, bothWays(name, pair));
  }
  for (const sink of sinks) await sink.close();
  const program = await startProgram({ exporters });
  const load = createLoad(['chatty']);
  for (let request = 0; request < 40; request++) await load.deliver(program);
  for (const sink of sinks) await sink.start();
  await expect.poll(() => Math.min(...sinks.map(({ attempts }) => attempts))).toBeGreaterThan(0);
  await sleep(3000);
  for (const sink of sinks) sink.reply = undefined;

  for (const sink of sinks) await load.expectDelivered(sink);
  expect(await program.metric('agentcol_exporter_dropped_records_total')).toBe(0);
  expect(sinks.map((sink) => sink.repeats())).toEqual(sinks.map(() => 0));
});

test('wrong credentials lose nothing while they are being mended, and are not logged', async () => {
  const reply = ({ headers }) =>
    headers.authorization === 'right' ? undefined : { status: 401, code: status.UNAUTHENTICATED };
  const sinks = await startSinks({ reply });
  const withKey = (authorization) => ({ exporters: bothWays('vendor', sinks, { headers: { authorization } }) });
  const program = await startProgram(withKey('mistyped-key'));
  const load = createLoad();
  for (let request = 0; request < 5; request++) await load.deliver(program);
  await expect.poll(() => Math.min(...sinks.map(({ attempts }) => attempts))).toBeGreaterThan(5);
  expect(program.output()).toContain('credentials');
  expect(program.output() + (await program.readiness()).text).not.toContain('mistyped-key');

  await program.stop();
  program.configure(withKey('right'));
  await program.start();
  for (const sink of sinks) await load.expectDelivered(sink);
});
