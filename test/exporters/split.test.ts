import fc from 'fast-check';
import { expect, test } from 'vitest';
import { split } from '../../src/exporters/split.js';
import { toJson } from '../../src/otlp/json.js';
import { regroup, traceIdOf } from '../../src/otlp/regroup.js';
import { batchOf, span, text, traceId } from '../queue/support.js';

const LIMIT = 16_384;
const parsed = (batch) => JSON.parse(toJson(batch.signal, batch.bytes));

/** Each span with the resource and scope that it lies under. */
const placedSpans = (batch) =>
  parsed(batch).resourceSpans.flatMap(({ scopeSpans, ...resource }) =>
    scopeSpans.flatMap(({ spans, ...scope }) => spans.map((each) => ({ ...resource, ...scope, ...each }))),
  );

const spans = fc.array(fc.tuple(fc.nat(7000), fc.integer({ min: 1, max: 4 })), { minLength: 1, maxLength: 12 });
const joined = fc.array(spans, { minLength: 1, maxLength: 4 }).map((groups) => {
  const batches = groups.map((group, index) =>
    batchOf(
      'traces',
      group.map(([size, trace]) => span('s', [text('v', 'é'.repeat(size))], trace)),
      [text('service.name', `service ${index}`)],
    ),
  );
  return { ...batches[0], bytes: Buffer.concat(batches.map(({ bytes }) => bytes)), records: groups.flat().length };
});

test('splitting keeps every span whole, in order and under its own resource', () => {
  const property = fc.property(joined, (batch) => {
    const { parts, truncated } = split(batch, LIMIT);
    expect(truncated).toBe(0);
    expect(parts.flatMap(placedSpans)).toEqual(placedSpans(batch));
    for (const part of parts) {
      expect(part.bytes.length).toBeLessThanOrEqual(LIMIT);
      expect(part.records).toBe(placedSpans(part).length);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test('regrouping by trace does too', () => {
  const property = fc.property(joined, (batch) => {
    const parts = regroup(batch, (record) => traceIdOf('traces', record));
    for (const id of [1, 2, 3, 4].map(traceId)) {
      const part = parts.get(id);
      expect(part ? placedSpans(part) : []).toEqual(placedSpans(batch).filter((each) => each.traceId === id));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test('one metric is split between its data points', () => {
  const dataPoints = Array.from({ length: 3000 }, (_, index) => ({ asInt: String(index) }));
  const sum = { dataPoints, aggregationTemporality: 2, isMonotonic: true };
  const { parts } = split(batchOf('metrics', [{ name: 'calls', sum }]), LIMIT);
  const metrics = parts.flatMap((part) => parsed(part).resourceMetrics[0].scopeMetrics[0].metrics);
  expect(parts.map(({ records }) => records)).toEqual(metrics.map((metric) => metric.sum.dataPoints.length));
  expect(metrics).toMatchObject(
    Array(3).fill({ name: 'calls', sum: { aggregationTemporality: 2, isMonotonic: true } }),
  );
  expect(metrics.flatMap((metric) => metric.sum.dataPoints)).toEqual(dataPoints);
});

const long = 'y'.repeat(50_000);
const many = (item) => Array(5000).fill(item);
const exact = { startTimeUnixNano: '1767225600000000009', status: { code: 2 } };

test.each([
  ['several long values', { attributes: [text('a', long), text('b', long)] }, undefined],
  ['bytes', { attributes: [{ key: 'a', value: { bytesValue: btoa(long) } }] }, undefined],
  [
    'a long list',
    { attributes: [{ key: 'a', value: { arrayValue: { values: many({ doubleValue: 1 }) } } }] },
    undefined,
  ],
  ['many events', { events: many({ name: 'chunk' }) }, undefined],
  ['a long resource', {}, [text('a', long)]],
])('a span with %s is cut to fit, and keeps the rest', (_, fields, resource) => {
  const small = { key: 'count', value: { intValue: '0' } };
  const record = { ...span('s'), ...exact, ...fields, attributes: [small, ...(fields.attributes ?? [])] };
  const { parts, truncated } = split(batchOf('traces', [record], resource), LIMIT);
  expect([parts.length, truncated]).toEqual([1, 1]);
  expect(parts[0].bytes.length).toBeLessThanOrEqual(LIMIT);
  expect(parts[0].bytes.length).toBeGreaterThan(LIMIT / 3);
  expect(parts[0].bytes.includes('truncated')).toBe(true);
  const [cut] = placedSpans(parts[0]);
  expect(cut).toMatchObject({ name: 's', traceId: traceId(1), ...exact });
  expect(cut.attributes[0]).toEqual(small);
  expect((cut.events?.length ?? 0) + (cut.droppedEventsCount ?? 0)).toBe(fields.events?.length ?? 0);
});
