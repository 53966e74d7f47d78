// Legal requests just under the size limit, of every shape, beside ordinary traffic and under a small heap.
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import zstd from '@mongodb-js/zstd';
import { compressSync } from 'snappy';
import { expect, onTestFinished, test } from 'vitest';
import { peakMegabytes } from '../../bench/throughput/usage.js';
import { createTraffic } from '../../bench/traffic.js';
import { REQUEST, RESOURCE_GROUP, SCOPE_GROUP } from '../../src/otlp/fields.js';
import { toJson } from '../../src/otlp/json.js';
import { forEachRecord } from '../../src/otlp/regroup.js';
import { Writer } from '../../src/otlp/wire.js';
import { startBackend } from '../support/backend.js';
import { SPAN_ID, TRACE_ID, traces } from '../support/otlp.js';
import { exportGrpc } from '../support/receivers.js';
import { createLoad, post } from './load.js';
import { LONG, type Program, startProgram } from './program.js';

const SIZE = 62 * 2 ** 20;
/** A request may hold a million records, which take the ledger a while. */
const MAX_COPIES = LONG ? 999_000 : 200_000;
const MEMORY_GOAL_MB = 512;
/** The ledger assembles 60,000 spans of a trace at once, and a span that keeps all of its 62 MiB cannot be sliced. */
const MEMORY_FOR_UNSLICED_MB = 620;
const NODE_FLAGS = ['--max-old-space-size=200', '--import', fileURLToPath(new URL('stalls.mjs', import.meta.url))];
const CATCH_UP = { timeout: 240_000, interval: 250 };
const CALL = { 'gen_ai.operation.name': 'chat', 'gen_ai.request.model': 'gpt-4o-mini', 'gen_ai.usage.input_tokens': 1 };
const WITH_CONTENT = { ...CALL, 'agentcol.capture.mode': 'SPAN_AND_EVENT' };
const prose = (size: number) =>
  Buffer.alloc(size, `Write to ann@example.com. ${'Then wait a while. '.repeat(20)}`).toString();

/** `calls` is the number of model calls. */
function realRuns(encode = (body: Buffer) => body) {
  const traffic = createTraffic({ workload: 'metadata', seed: 9 });
  const made = { parts: [], spans: 0, calls: 0 };
  for (let size = 0; size < SIZE; size += made.parts.at(-1).length) {
    const { body, records, usage } = traffic.next();
    made.parts.push(encode(body));
    made.spans += records;
    made.calls += usage.modelCalls;
  }
  return { ...made, body: Buffer.concat(made.parts) };
}

function realRunsInJson() {
  const made = realRuns((body) => Buffer.from(`${toJson('traces', body).slice('{"resourceSpans":['.length, -2)},`));
  return { ...made, body: Buffer.from(`{"resourceSpans":[${made.body.subarray(0, -1)}]}`) };
}

/** Copies of one span in one scope, each with a new value for the ids that are named. */
function copies(span: object, ids: string[], calls: 0 | 1) {
  let record: Buffer;
  forEachRecord(traces([span]), ({ bytes, start, end }) => (record = bytes.subarray(start, end)));
  const places = ids.map((id) => record.indexOf(id, 'hex'));
  const spans = Math.min(Math.floor(SIZE / (record.length + 3)), MAX_COPIES);
  const out = new Writer(SIZE + 100);
  const marks = [out.open(REQUEST.resourceGroups), out.open(RESOURCE_GROUP.scopeGroups)];
  for (let index = 0; index < spans; index++) {
    for (const place of places) record.writeUInt32BE(index, place);
    out.delimited(SCOPE_GROUP.records, record);
  }
  for (const mark of marks.reverse()) out.close(mark);
  return { body: out.finish(), spans, calls: calls * spans };
}

const oneSpan = (attributes: object) => ({
  body: traces([{ attributes: { ...WITH_CONTENT, ...attributes } }]),
  spans: 1,
  calls: 1,
});
const hugeValue = () => oneSpan({ 'gen_ai.input.messages': prose(SIZE) });
const manyValues = () =>
  oneSpan(Object.fromEntries(Array.from({ length: 62 }, (_, index) => [`part${index}`, prose(SIZE / 62)])));

function agentEvents() {
  const spans = 10_000;
  const metadata = { note: prose(SIZE / spans - 200) };
  const event = { agent_id: 'bulk', event_type: 'llm_call', model: 'gpt-4o-mini', input_tokens: 1, metadata };
  return { body: Buffer.from(JSON.stringify(Array(spans).fill(event))), spans, calls: spans };
}

const asEvents = async (program: Program, body: Buffer) =>
  expect(await fetch(`${program.httpUrl}/events`, { method: 'POST', body })).toMatchObject({ status: 200 });
const overHttp =
  (headers = {}, encode = (body: Buffer): Buffer | Promise<Buffer> => body) =>
  async (program: Program, body: Buffer) =>
    expect(await post(program, await encode(body), headers)).toMatchObject({ status: 200 });
const compressed = (encoding: string, compress) => overHttp({ 'content-encoding': encoding }, compress);
const JSON_TYPE = { 'content-type': 'application/json' };
const overGrpc = async (program: Program, body: Buffer) =>
  expect(await exportGrpc(`http://${program.grpcAddress}`, body)).toMatchObject({ code: 0 });

const SHAPES = [
  ['real runs in JSON', realRunsInJson, overHttp(JSON_TYPE)],
  ['real runs over gRPC', realRuns, overGrpc],
  ['real runs in zstd', realRuns, compressed('zstd', (body) => zstd.compress(body))],
  [
    'tiny spans in gzip',
    () => copies({ name: '' }, [TRACE_ID, SPAN_ID], 0),
    compressed('gzip', (body) => gzipSync(body, { level: 1 })),
  ],
  [
    'one huge trace',
    () => copies({ parentSpanId: 'f'.repeat(16), attributes: CALL }, [SPAN_ID], 1),
    overHttp(),
    MEMORY_FOR_UNSLICED_MB,
  ],
  ['AgentEvents', agentEvents, asEvents],
  ['one huge value', hugeValue, overHttp()],
  ['one span of many large values', manyValues, overHttp(), MEMORY_FOR_UNSLICED_MB],
] as const;
const MORE_SHAPES = [
  ['real runs', realRuns, overHttp()],
  ['real runs in snappy', realRuns, compressed('snappy', (body) => compressSync(body))],
  ['one huge value in JSON', hugeValue, overHttp(JSON_TYPE, (body) => Buffer.from(toJson('traces', body)))],
] as const;

test.each([...SHAPES, ...(LONG ? MORE_SHAPES : [])])(
  'a large request of %s stops nobody else',
  async (name, make, send, ceilingMb = MEMORY_GOAL_MB) => {
    let delivered = 0;
    const sink = await startBackend({ onAccepted: ({ bytes }) => forEachRecord(bytes, () => delivered++) });
    onTestFinished(sink.close);
    const program = await startProgram(
      { exporters: { otlp_http: { endpoint: sink.httpUrl } } },
      { nodeFlags: NODE_FLAGS },
    );
    const { body, spans, calls } = make();
    const load = createLoad(['chatty']);
    await load.deliver(program);
    await load.expectRecordedOnce(program);
    process.kill(program.pid(), 'SIGUSR2');

    const finish = load.keepSending([[program]], 50);
    await send(program, body);
    await finish();
    await expect.poll(() => program.metric('agentcol_ledger_backlog_bytes'), CATCH_UP).toBe(0);
    await expect.poll(() => delivered, CATCH_UP).toBe(spans + load.ids.size);
    await expect
      .poll(() => program.api('summary'), CATCH_UP)
      .toMatchObject({ model_calls: calls + load.totals.model_calls });
    expect(await program.metric('agentcol_receiver_refused_requests_total')).toBe(0);

    const peak = Math.round(peakMegabytes(program.pid()));
    console.log(
      `${name}: ${spans} spans, peak ${peak} MB, ${program
        .output()
        .match(/longest stall.*/g)
        ?.at(-1)}`,
    );
    expect(peak).toBeLessThan(ceilingMb);
  },
);
