import { mkdirSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Client, credentials, status } from '@grpc/grpc-js';
import { expect, test } from 'vitest';
import { createTraffic } from '../../bench/traffic.js';
import { PROTOCOL, STATUS_DETAILS_KEY } from '../../src/otlp/schema.js';
import { createLoad, startSink } from './load.js';
import { type Program, startProgram } from './program.js';

const MOST_REQUESTS = 500;
const DISK_MIB = 48;

/** Gives the collector a small disk in memory, which only it sees. Needs Linux and util-linux's `unshare`. */
function onSmallDisk(directory: string) {
  mkdirSync(directory, { recursive: true });
  const script = `mount -t tmpfs -o size=${DISK_MIB}m,mode=700 none "$0" && exec "$@"`;
  return ['unshare', '--map-root-user', '--mount', 'sh', '-c', script, directory];
}

async function offerUntilRefused(load, program: Program) {
  for (let request = 0; request < MOST_REQUESTS; request++) {
    const answer = await load.offer(program);
    if (answer.status !== 200) return answer;
  }
  throw new Error('Nothing was refused');
}

async function expectRefusing(load, program: Program, reason: RegExp) {
  const answer = await offerUntilRefused(load, program);
  expect([answer.status, answer.text]).toEqual([503, expect.stringMatching(reason)]);
  expect(Number(answer.headers.get('retry-after'))).toBeGreaterThan(0);
  await expect.poll(program.readiness).toEqual({ status: 503, text: expect.stringMatching(reason) });
}

/** Without a request to prompt it. */
async function expectRecovery(load, program: Program, sink) {
  await expect.poll(async () => (await program.readiness()).status).toBe(200);
  expect((await load.offer(program)).status).toBe(200);
  await load.expectDelivered(sink);
  await load.expectRecordedOnce(program);
}

test('a full queue refuses as retryable, shows in /readyz, and recovers alone', async () => {
  const sink = await startSink();
  await sink.close();
  const exporters = { otlp_http: { endpoint: sink.httpUrl } };
  const program = await startProgram({ exporters, storage: { queue: { max_size: '4MiB' } } });
  const load = createLoad();
  await expectRefusing(load, program, /queue is full/);

  const client = new Client(program.grpcAddress, credentials.createInsecure());
  const asIs = (bytes) => bytes;
  const { body } = createTraffic({ workload: 'strip' }).next();
  const error = await new Promise((resolve) =>
    client.makeUnaryRequest(PROTOCOL.traces.grpcPath, asIs, asIs, body, resolve),
  );
  client.close();
  expect(error.code).toBe(status.UNAVAILABLE);
  expect(String(error.metadata.get(STATUS_DETAILS_KEY))).toContain('RetryInfo');

  await sink.start();
  await expectRecovery(load, program, sink);
});

test('with drop_oldest a dead backend costs only its own oldest data', async () => {
  const [dead, healthy] = [await startSink(), await startSink()];
  await dead.close();
  const exporters = {
    'otlp_http/dead': { endpoint: dead.httpUrl, on_full: 'drop_oldest' },
    'otlp_http/healthy': { endpoint: healthy.httpUrl },
  };
  const program = await startProgram({ exporters, storage: { queue: { max_size: '8MiB' } } });
  const load = createLoad();
  for (let request = 0; request < 80; request++) await load.deliver(program);
  await load.expectDelivered(healthy);
  await load.expectRecordedOnce(program);

  await dead.start();
  const dropped = await program.metric('agentcol_queue_dropped_records_total');
  expect(dropped).toBeGreaterThan(0);
  await expect.poll(() => load.missingFrom(dead)).toBe(dropped);
  expect(dead.ids.has([...load.ids].at(-1))).toBe(true);
});

test('a backlog that fills the disk leaves the ledger room to work', async () => {
  const sink = await startSink();
  await sink.close();
  const program = await startProgram(
    { exporters: { otlp_http: { endpoint: sink.httpUrl } } },
    { wrapper: onSmallDisk },
  );
  const load = createLoad();
  await expectRefusing(load, program, /disk/);
  await load.expectRecordedOnce(program);
  await sink.start();
  await expectRecovery(load, program, sink);
});

test('a disk that something else fills to the last byte loses nothing', async () => {
  const sink = await startSink();
  const program = await startProgram(
    { exporters: { otlp_http: { endpoint: sink.httpUrl } } },
    { wrapper: onSmallDisk },
  );
  const load = createLoad();
  await load.deliver(program);
  const finish = load.keepSending([[program], [program]], 50);

  const ballast = join(`/proc/${program.pid()}/root`, program.directory, 'ballast');
  await expect(writeFile(ballast, Buffer.alloc(DISK_MIB * 2 ** 20))).rejects.toThrow('ENOSPC');
  await expectRefusing(load, program, /disk/);
  await rm(ballast);
  await finish();
  await expectRecovery(load, program, sink);
});
