import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { sliceRecords } from '../../src/otlp/regroup.js';
import { responseType } from '../../src/otlp/schema.js';
import { startBackend } from '../support/backend.js';
import { startTestCollector } from '../support/collector.js';
import { recordsOf, traces } from '../support/otlp.js';
import { post } from '../support/receivers.js';

test('slices keep every record in order under its own resource, and repeat a large resource only rarely', () => {
  const padding = fc.nat(3000).map((size) => ({ pad: 'x'.repeat(size) }));
  const group = fc.tuple(fc.array(fc.record({ attributes: padding }), { maxLength: 12 }), padding);
  const property = fc.property(fc.array(group, { maxLength: 4 }), (groups) => {
    const bytes = Buffer.concat(groups.map(([spans, resource]) => traces(spans, { resource })));
    const joined = Buffer.concat(sliceRecords(bytes, { bytes: 4000, records: 3 }).map((slice) => slice.bytes));
    expect(recordsOf('traces', joined)).toEqual(recordsOf('traces', bytes));
    expect(joined.length).toBeLessThanOrEqual(3 * bytes.length);
  });
  fc.assert(property, { seed: 1 });
});

const calls = (count: number, pad = '') =>
  Array.from({ length: count }, (_, index) => ({
    spanId: (index + 1).toString(16).padStart(16, '0'),
    attributes: { 'gen_ai.operation.name': 'chat', ...(pad && { pad }) },
  }));

test.each([
  ['many records', 12_000, ''],
  ['many bytes', 60, 'x'.repeat(100_000)],
])('a request of %s is answered as one', async (_, count, pad) => {
  const backend = await startBackend();
  onTestFinished(backend.close);
  const { http, api } = await startTestCollector({ exporters: { otlp_http: { endpoint: backend.httpUrl } } });
  const invalid = { traceId: '00' };
  const { body } = await post(`${http}/v1/traces`, traces([invalid, ...calls(count, pad), invalid]));
  expect(responseType('traces').decode(body).toJSON().partialSuccess.rejectedSpans).toBe('2');
  await expect.poll(() => api('summary')).toMatchObject({ model_calls: count });
  await expect.poll(() => backend.spans().length).toBe(count);
});

test('nothing is stored of a large request that is invalid at its end, or larger than the queue', async () => {
  const settings = { processors: { capture: { keep: ['pad'] } }, storage: { queue: { max_size: '4MiB' } } };
  const { http, scrape } = await startTestCollector(settings);
  const large = traces(calls(60, 'word '.repeat(20_000)));
  expect((await post(`${http}/v1/traces`, Buffer.concat([large, Buffer.of(0x0a, 9)]))).status).toBe(400);
  expect((await post(`${http}/v1/traces`, large)).status).toBe(413);
  expect(await scrape()).toMatch(/^agentcol_queue_size_bytes 0$/m);
});
