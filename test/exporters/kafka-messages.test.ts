import fc from 'fast-check';
import { expect, test } from 'vitest';
import { MESSAGE_OVERHEAD_BYTES, toMessages, toRequests } from '../../src/exporters/kafka-messages.js';
import { batchOf, span, text } from '../queue/support.js';

test('no request is over the limit for a partition, and each partition keeps its order', () => {
  const message = fc.record({ partition: fc.nat(2), value: fc.nat(800).map((size) => Buffer.alloc(size)) });
  const property = fc.property(fc.array(message, { maxLength: 30 }), (messages) => {
    const requests = toRequests(messages, 1000);
    for (const partition of [0, 1, 2]) {
      const own = (all) => all.filter((each) => each.partition === partition);
      expect(requests.flatMap(own)).toEqual(own(messages));
      const sizes = requests.map((each) =>
        own(each).reduce((sum, { value }) => sum + value.length + MESSAGE_OVERHEAD_BYTES, 0),
      );
      expect(Math.max(0, ...sizes)).toBeLessThanOrEqual(1000);
    }
  });
  fc.assert(property, { seed: 1 });
});

test("one source's metrics share a key", () => {
  const of = (service, name) => batchOf('metrics', [{ name }], [text('service.name', service)]);
  const bytes = Buffer.concat([of('a', 'x'), of('b', 'x'), of('a', 'y')].map((batch) => batch.bytes));
  const [first, other, again] = toMessages({ ...of('a', 'x'), bytes }).map(({ key }) => String(key));
  expect([again === first, other === first]).toEqual([true, false]);
});

test('a huge resource is not repeated for thousands of traces at once', () => {
  const spans = Array.from({ length: 2000 }, (_, index) => span('s', [], index + 1));
  expect(toMessages(batchOf('traces', spans))).toHaveLength(2000);
  expect(toMessages(batchOf('traces', spans, [text('a', 'x'.repeat(500_000))]))).toBeUndefined();
});
