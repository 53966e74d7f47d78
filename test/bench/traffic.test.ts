// A benchmark's figures mean nothing if its traffic repeats itself or plants nothing.
import { expect, test } from 'vitest';
import { createTraffic } from '../../bench/traffic.js';
import { fromJson } from '../../src/otlp/json.js';
import { decode, plainAttributes, recordsOf } from '../support/otlp.js';

const NOW = 1_800_000_000_000;
const STEP_MS = 7;
const spansOf = (bytes) =>
  decode('traces', bytes).resourceSpans.flatMap((group) => group.scopeSpans.flatMap((scope) => scope.spans));

test('a request that comes round again has fresh ids and messages, and keeps its links and system prompts', () => {
  const traffic = createTraffic({ workload: 'strip' });
  const requests = Array.from({ length: 17 }, () => traffic.next(NOW));
  const [first, again] = [requests[0], requests[16]].map(({ body }) => spansOf(body));
  expect(again.map((span) => span.name)).toEqual(first.map((span) => span.name));
  expect(first).toHaveLength(512);

  const values = (spans, key) => spans.flatMap((span) => plainAttributes(span.attributes)[key] ?? []);
  const fresh = ['conversation.id', 'response.id', 'input.messages', 'output.messages', 'tool.call.result'];
  for (const key of fresh.map((name) => `gen_ai.${name}`)) {
    const known = new Set(values(first, key));
    expect(known.size).toBeGreaterThan(30);
    expect(values(again, key).filter((value) => known.has(value))).toEqual([]);
  }
  expect(values(again, 'gen_ai.system_instructions')).toEqual(values(first, 'gen_ai.system_instructions'));

  const address = (span, key) => Buffer.concat([span.traceId, span[key]]).toString('hex');
  const ids = new Set([...first, ...again].map((span) => address(span, 'spanId')));
  expect(ids.size).toBe(1024);
  for (const span of again) if (span.parentSpanId?.length) expect(ids.has(address(span, 'parentSpanId'))).toBe(true);
  expect(Math.max(...again.map((span) => Number(span.endTimeUnixNano) / 1e6))).toBe(NOW);
  for (const text of traffic.forbidden) expect(requests[0].body.includes(text), text).toBe(true);
});

test('the recordings say the same in JSON as in protobuf, with fresh trace ids each time', () => {
  const [protobuf, json] = ['protobuf', 'json'].map((encoding) =>
    createTraffic({ workload: 'recorded-strip', encoding }),
  );
  const first = spansOf(protobuf.next(NOW).body);
  const withoutIds = (spans) => spans.map(({ traceId, spanId, parentSpanId, links, ...rest }) => rest);
  expect(withoutIds(spansOf(fromJson('traces', json.next(NOW).body)))).toEqual(withoutIds(first));

  const known = new Set(first.map((span) => span.traceId.toString('hex')));
  expect(spansOf(protobuf.next(NOW).body).filter((span) => known.has(span.traceId.toString('hex')))).toEqual([]);
});

test('a staggered run comes whole, in three requests', () => {
  const traffic = createTraffic({ workload: 'staggered' });
  const requests = Array.from({ length: 41 }, () => traffic.next(NOW));
  const spans = requests.map(({ body }) => spansOf(body));
  const ofFirstRun = spans.map((some) => some.filter((span) => span.traceId.equals(spans[0][0].traceId)));
  expect(ofFirstRun.flatMap((some, index) => (some.length > 0 ? index : []))).toEqual([0, 20, 40]);
  expect(new Set(ofFirstRun.flat().map((span) => span.parentSpanId?.toString('hex') || 'root'))).toEqual(
    new Set([ofFirstRun[40].at(-1).spanId.toString('hex'), 'root']),
  );
  expect(requests.map(({ records }) => records)).toEqual(spans.map(({ length }) => length));
  expect(requests[40].usage.modelCalls).toBe(spans[40].filter(({ name }) => name.startsWith('chat')).length);
});

const hex = (id) => id?.toString('hex') ?? '';

/** The requests of a round, made `STEP_MS` apart: `count` that may start runs, and those that complete them. */
function roundOf(options, count) {
  const traffic = createTraffic(options);
  const requests = [];
  for (;;) {
    const sentAt = NOW + STEP_MS * requests.length;
    const request = requests.length < count ? traffic.next(sentAt) : traffic.nextToFinish(sentAt);
    if (!request) return requests;
    requests.push({ ...request, spans: spansOf(request.body).map((span) => ({ ...span, sentAt })) });
  }
}

function runsOf(requests) {
  const runs = new Map();
  for (const span of requests.flatMap(({ spans }) => spans)) {
    runs.set(hex(span.traceId), [...(runs.get(hex(span.traceId)) ?? []), span]);
  }
  return [...runs.values()];
}

test.each([
  [{ workload: 'staggered' }, 3],
  [{ workload: 'interleaved' }, 3],
  [{ workload: 'long', length: 66 }, 1],
])('a round of %o completes every run, and says what it sent', (options, count) => {
  const requests = roundOf(options, count);
  const isWhole = (run) => {
    const root = run.at(-1);
    const sessions = new Set(run.map((span) => plainAttributes(span.attributes)['gen_ai.conversation.id']));
    const parents = run.slice(0, -1).map((span) => hex(span.parentSpanId));
    return hex(root.parentSpanId) === '' && parents.every((id) => id === hex(root.spanId)) && sessions.size === 1;
  };
  expect(runsOf(requests).filter((run) => !isWhole(run)).length).toBe(0);

  const all = requests.flatMap(({ spans }) => spans);
  const calls = all.map((span) => plainAttributes(span.attributes)).filter((each) => each['gen_ai.response.id']);
  const total = (values) => values.reduce((sum, value) => sum + value);
  expect(new Set(all.map((span) => hex(span.spanId))).size).toBe(total(requests.map(({ records }) => records)));
  expect(new Set(calls.map((each) => each['gen_ai.response.id'])).size).toBe(
    total(requests.map(({ usage }) => usage.modelCalls)),
  );
  expect(total(calls.map((each) => each['gen_ai.usage.input_tokens']))).toBe(
    total(requests.map(({ usage }) => usage.inputTokens)),
  );
});

test.each([
  [{ workload: 'interleaved' }, 2],
  [{ workload: 'long', length: 5 }, 1],
])('in %o, calls follow each other within their root, and end shortly before they are sent', (options, count) => {
  const micros = (nanos) => Number(BigInt(nanos) / 1000n);
  const hasTrueTimes = (run) => {
    const root = run.at(-1);
    const calls = run.slice(0, -1).flatMap((span) => [span.startTimeUnixNano, span.endTimeUnixNano]);
    const times = [root.startTimeUnixNano, ...calls, root.endTimeUnixNano].map(micros);
    const waitsMs = run.map((span) => span.sentAt - micros(span.endTimeUnixNano) / 1000);
    return times.every((time, at) => at === 0 || time >= times[at - 1]) && waitsMs.every((ms) => ms >= 0 && ms < 500);
  };
  expect(new Set(runsOf(roundOf(options, count)).map(hasTrueTimes))).toEqual(new Set([true]));
});

test('interleaved keeps about 5,000 runs open, and sends two spans of each at a time', () => {
  const requests = roundOf({ workload: 'interleaved' }, 26).slice(0, 26);
  const open = runsOf(requests).filter((run) => hex(run.at(-1).parentSpanId) !== '');
  expect(open.length).toBeGreaterThan(4900);
  expect(open.length).toBeLessThanOrEqual(5000);
  expect(runsOf(requests.slice(-1)).map((run) => run.length)).toEqual(Array(256).fill(2));
});

test('long sends one span of each of 512 runs in a request, and the roots after all else', () => {
  const requests = roundOf({ workload: 'long', length: 4 }, 1);
  expect(runsOf(requests).map((run) => run.length)).toEqual(Array(512).fill(4));
  expect(requests.map((request) => runsOf([request]).length)).toEqual([512, 512, 512, 512]);
  expect(requests.map((request) => request.waitsForEarlier)).toEqual([false, false, false, true]);
});

test('labelled traffic has a tenant on agent spans only, and ids that share no part with their copies', () => {
  const traffic = createTraffic({ workload: 'metadata', labelled: true, templates: 1 });
  const [first, again] = [traffic.next(NOW), traffic.next(NOW)].map(({ body }) => recordsOf('traces', body));
  expect(Object.keys(first[0].resource)).toEqual(
    expect.arrayContaining(['service.version', 'deployment.environment.name']),
  );
  expect(first.map((span) => 'tenant.id' in span.attributes)).toEqual(first.map((span) => !span.parentSpanId));
  const ids = ({ traceId, attributes }) => [
    traceId,
    attributes['gen_ai.conversation.id'],
    attributes['gen_ai.response.id'],
  ];
  const parts = (spans) =>
    spans
      .flatMap(ids)
      .join(' ')
      .match(/[0-9a-f]{8}/g);
  const known = new Set(parts(first));
  expect(known.size).toBeGreaterThan(1000);
  expect(parts(again).filter((part) => known.has(part))).toEqual([]);
});
