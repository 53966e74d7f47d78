// A benchmark's figures mean nothing if its traffic repeats itself or plants nothing.
import { expect, test } from 'vitest';
import { createTraffic } from '../../bench/traffic.js';
import { fromJson } from '../../src/otlp/json.js';
import { decode, plainAttributes } from '../support/otlp.js';

const NOW = 1_800_000_000_000;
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
