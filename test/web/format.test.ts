import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  ago,
  cost,
  DAY,
  dollarsThatAddUp,
  duration,
  exactTime,
  HOUR,
  MINUTE,
  size,
  tokens,
} from '../../src/web/format.js';

test.each([
  [0.2, '<1 ms'],
  [999.7, '1 s'],
  [1234, '1.23 s'],
  [1.5 * MINUTE, '1.5 min'],
  [HOUR, '1 hour'],
  [59.8 * MINUTE, '1 hour'],
  [89 * MINUTE, '1 h 29 min'],
  [59 * HOUR, '2 days 11 h'],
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

test('tokens that were not reported are not zero', () => {
  expect(tokens({ input_tokens: 0, output_tokens: 0, calls_without_usage: 1 })).toBe('unknown');
  expect(tokens({ input_tokens: 900, output_tokens: 300, calls_without_usage: 1 })).toBe('1.2K + unknown');
});

test('costs add up to their total as they are written', () => {
  expect(dollarsThatAddUp([0.0125, 0.0125, 0.104])).toEqual({
    parts: ['$0.0125', '$0.0125', '$0.1040'],
    total: '$0.1290',
  });
  const units = (text) => Number(text.replace(/\D/g, ''));
  fc.assert(
    fc.property(fc.array(fc.nat(5e9).map((tenths) => tenths / 1e8)), (amounts) => {
      const { parts, total } = dollarsThatAddUp(amounts);
      expect(parts.reduce((sum, part) => sum + units(part), 0)).toBe(units(total));
      for (const [index, part] of parts.entries()) expect(Number(part.slice(1))).toBeCloseTo(amounts[index], 5);
    }),
    { seed: 1 },
  );
});
