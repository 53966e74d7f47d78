import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import zstd from '@mongodb-js/zstd';
import { Compressor } from 'snappy';
import { Pool } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { percentile } from '../../bench/figures.js';
import { peakMegabytes } from '../../bench/throughput/usage.js';
import { createTraffic } from '../../bench/traffic.js';
import { ANY_VALUE, KEY_VALUE, LIST, REQUEST, RESOURCE, RESOURCE_GROUP, SCOPE_GROUP } from '../../src/otlp/fields.js';
import { Writer } from '../../src/otlp/wire.js';
import { startBackend } from '../support/backend.js';
import { traces } from '../support/otlp.js';
import { createLoad, post, startSink } from './load.js';
import { LONG, type Program, startProgram } from './program.js';

const MIB = 2 ** 20;
const MEMORY_GOAL_MB = 350;
/** With the in-flight limit reached. Each request is in memory as it came, as it is kept, and for a while as garbage. */
const CROWDED_MEMORY_MB = 550;
const OVERLOAD = 10;
const OVERLOAD_SECONDS = LONG ? 300 : 20;
const OPEN_TRACES = LONG ? 1_000_000 : 100_000;
const MEMORY_WITH_QUERIES_MB = 512;
const TRACES_PER_REQUEST = 1000;
/** Memory counts as flat if its last quarter stays within this share of its second. */
const FLAT = 1.15;

/** Samples the resident size. The function that it returns ends that, and checks what it saw. */
function watchMemory(program: Program, ceilingMb: number) {
  const samples: number[] = [];
  const timer = setInterval(() => {
    const kibibytes = /VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${program.pid()}/status`, 'latin1'))?.[1];
    samples.push(Math.round((Number(kibibytes) * 1024) / 1e6));
  }, 100);
  onTestFinished(() => clearInterval(timer));
  return (label: string) => {
    clearInterval(timer);
    const quarter = samples.length / 4;
    const quarters = [0, 1, 2, 3].map((at) => percentile(samples.slice(at * quarter, (at + 1) * quarter), 0.9));
    const peak = Math.round(peakMegabytes(program.pid()));
    console.log(`${label}; MB by quarter ${quarters.join(', ')}; peak ${peak}`);
    // A short run ends while the heap is still finding its size.
    if (LONG) expect(quarters[3]).toBeLessThan(quarters[1] * FLAT);
    expect(peak).toBeLessThan(ceilingMb);
  };
}

test('ten times overload keeps memory flat', async () => {
  // One machine cannot send ten times what the collector takes at best, so a slow backend and a small queue set its pace.
  const sink = await startBackend({ reply: () => sleep(500), onAccepted() {} });
  onTestFinished(sink.close);
  const program = await startProgram({
    exporters: { otlp_http: { endpoint: sink.httpUrl, compression: 'none', sending_queue: { num_consumers: 2 } } },
    storage: { queue: { max_size: '48MiB' } },
  });
  const senders = 400;
  const pool = new Pool(program.httpUrl, { connections: senders });
  onTestFinished(() => pool.destroy());
  const traffic = createTraffic({ workload: 'metadata' });
  const statuses = { 200: 0, 503: 0 };
  let model_calls = 0;
  const expectFlat = watchMemory(program, CROWDED_MEMORY_MB);

  const endAt = performance.now() + OVERLOAD_SECONDS * 1000;
  async function sendWithoutPause() {
    let request = traffic.next();
    while (performance.now() < endAt) {
      const headers = { 'content-type': traffic.contentType };
      const { statusCode, body } = await pool.request({
        method: 'POST',
        path: traffic.httpPath,
        headers,
        body: request.body,
      });
      await body.dump();
      statuses[statusCode]++;
      if (statusCode !== 200) continue;
      model_calls += request.usage.modelCalls;
      request = traffic.next();
    }
  }
  await Promise.all(Array.from({ length: senders }, sendWithoutPause));

  expectFlat(`${OVERLOAD_SECONDS} s of overload: ${statuses[200]} requests taken, ${statuses[503]} refused`);
  expect(Object.keys(statuses)).toEqual(['200', '503']);
  if (LONG) expect(statuses[200] + statuses[503]).toBeGreaterThan(statuses[200] * OVERLOAD);
  await expect.poll(() => program.api('summary')).toMatchObject({ model_calls });
  await expect.poll(async () => (await program.readiness()).status).toBe(200);
});

test(`${OPEN_TRACES} traces that never finish keep memory flat`, async () => {
  const program = await startProgram({ exporters: { prometheus: { settle: '60s' } } });
  const attributes = {
    'gen_ai.operation.name': 'chat',
    'gen_ai.request.model': 'gpt-4o-mini',
    'gen_ai.usage.input_tokens': 1,
  };
  const orphan = () => ({
    name: 'chat',
    traceId: randomBytes(16).toString('hex'),
    parentSpanId: 'ab'.repeat(8),
    attributes,
  });
  const expectFlat = watchMemory(program, MEMORY_GOAL_MB);
  for (let sent = 0; sent < OPEN_TRACES; sent += TRACES_PER_REQUEST) {
    expect((await post(program, traces(Array.from({ length: TRACES_PER_REQUEST }, orphan)))).status).toBe(200);
  }
  await expect.poll(() => program.metric('agentcol_ledger_records_total'), { timeout: 900_000 }).toBe(OPEN_TRACES);
  // They never learn their agent, so the metrics take them after `settle`.
  if (LONG) await expect.poll(() => program.metric('agent_model_calls_total'), { timeout: 900_000 }).toBe(OPEN_TRACES);
  expectFlat(`${OPEN_TRACES} open traces`);
  expect(await program.api('summary')).toMatchObject({ runs: OPEN_TRACES, model_calls: OPEN_TRACES });
  expect(peakMegabytes(program.pid())).toBeLessThan(MEMORY_WITH_QUERIES_MB);
});

function nested(tags: number[], innermost = Buffer.alloc(0)) {
  const out = new Writer();
  const marks = tags.map((tag) => out.open(tag));
  out.copy(innermost);
  for (const mark of marks.reverse()) out.close(mark);
  return out.finish();
}

test('what is past a limit is refused under a memory cap, and the rest goes on', async () => {
  const sink = await startSink();
  const settings = { exporters: { otlp_http: { endpoint: sink.httpUrl } } };
  const program = await startProgram(settings, { nodeFlags: ['--max-old-space-size=200'] });
  const load = createLoad();
  const finish = load.keepSending([[program]], 100);
  const statusOf = async (body, headers = {}) => (await post(program, body, headers)).status;

  const bomb = Buffer.concat(Array(64).fill(gzipSync(Buffer.alloc(16 * MIB))));
  const gzipped = { 'content-encoding': 'gzip' };
  expect(await statusOf(bomb, gzipped)).toBe(413);
  for (const status of await Promise.all(Array.from({ length: 30 }, () => statusOf(bomb, gzipped)))) {
    expect([413, 503]).toContain(status);
  }
  const zeros = Buffer.alloc(16 * MIB);
  const frames = new Compressor();
  const bombs = [
    ['zstd', Buffer.concat(Array(640).fill(await zstd.compress(zeros)))],
    ['snappy', Buffer.concat(Array(64).fill(Buffer.concat([frames.update(zeros), await frames.finish()])))],
    ['snappy', Buffer.of(0xff, 0xff, 0xff, 0xff, 0x0f, 0)],
  ];
  for (const [encoding, body] of bombs) expect(await statusOf(body, { 'content-encoding': encoding })).toBe(413);
  expect(await statusOf(Buffer.alloc(65 * MIB))).toBe(413);

  const json = { 'content-type': 'application/json' };
  expect(await statusOf(`{"resourceSpans":${'['.repeat(5_000_000)}`, json)).toBe(413);
  const toValue = [REQUEST.resourceGroups, RESOURCE_GROUP.resource, RESOURCE.attributes, KEY_VALUE.value];
  await statusOf(nested([...toValue, ...Array(20_000).fill([ANY_VALUE.array, LIST.values]).flat()]));
  const emptySpans = Buffer.alloc(40 * MIB, Buffer.from([SCOPE_GROUP.records, 0]));
  expect(await statusOf(nested([REQUEST.resourceGroups, RESOURCE_GROUP.scopeGroups], emptySpans))).toBe(413);
  const emptyObjects = `{"resourceSpans":[{"scopeSpans":[{"spans":[${'{},'.repeat(15_000_000)}{}]}]}]}`;
  expect(await statusOf(emptyObjects, json)).toBe(413);

  // Senders that promise much, send a part and then stall.
  const head = `POST /v1/traces HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/x-protobuf\r\ncontent-length: ${60 * MIB}\r\n\r\n`;
  const part = Buffer.alloc(4 * MIB);
  const stalled = Array.from({ length: 200 }, () => connect(Number(new URL(program.httpUrl).port), '127.0.0.1'));
  await Promise.all(
    stalled.map(
      (socket) => new Promise((done) => socket.on('error', done).resume().write(head) && socket.write(part, done)),
    ),
  );
  for (const socket of stalled) socket.destroy();

  await finish();
  await load.deliver(program);
  await load.expectDelivered(sink);
  await load.expectRecordedOnce(program);
  console.log(`Past the limits: peak ${Math.round(peakMegabytes(program.pid()))} MB`);
  expect(peakMegabytes(program.pid())).toBeLessThan(CROWDED_MEMORY_MB);
});
