import { expect, test } from 'vitest';
import { ago, cost, DAY, duration, exactTime, HOUR, MINUTE, size } from '../../src/web/format.js';

test.each([
  [0.2, '<1 ms'],
  [999.7, '1 s'],
  [1234, '1.23 s'],
  [1.5 * MINUTE, '1.5 min'],
  [HOUR, '1 hour'],
  [47 * HOUR, '47 hours'],
  [12.2 * DAY, '12 days'],
])('%d ms read as %s', (ms, text) => expect(duration(ms)).toBe(text));

test('a small cost is not nothing, and an unpriced one is not zero', () => {
  expect(cost({ cost_usd: 0.000038, unpriced_calls: 0 })).toBe('$0.000038');
  expect(cost({ cost_usd: 1234.567, unpriced_calls: 2 })).toBe('$1,234.57 + unpriced');
  expect(cost({ cost_usd: 0, unpriced_calls: 2 })).toBe('unpriced');
});

test("a sender's wrong clock breaks nothing", () => {
  expect(ago(1000, 0)).toBe('just now');
  expect(ago(10 * DAY, 0)).toMatch(/^Jan 1\d/);
  expect(exactTime(1e18)).toBe('–');
});

test('sizes', () => expect([0, 1536, 5 * 2 ** 40].map(size)).toEqual(['0 B', '1.5 KiB', '5,120 GiB']));
