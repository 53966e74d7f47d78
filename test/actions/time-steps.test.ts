import fc from 'fast-check';
import { expect, test } from 'vitest';
import { timeSteps } from '../../src/actions/time-steps.js';

const [HOUR, DAY] = [3_600_000, 86_400_000];
const ZONES = [
  'UTC',
  'America/Los_Angeles',
  'Europe/Berlin',
  'Asia/Kolkata',
  'Australia/Lord_Howe',
  'America/Santiago',
];
const range = { since: Date.now() - 400 * DAY, until: Date.now() };

test.each(ZONES)('in %s each step of a day holds one date, all year round', (timeZone) => {
  const { stepAt, startOf } = timeSteps(DAY, timeZone, range);
  const dateOf = new Intl.DateTimeFormat('en', { timeZone }).format;
  for (let step = stepAt(range.since); step < stepAt(range.until); step++) {
    const [start, end] = [startOf(step), startOf(step + 1) - 1];
    expect([stepAt(start), stepAt(end), dateOf(end)]).toEqual([step, step, dateOf(start)]);
    expect(dateOf(start - 1)).not.toBe(dateOf(start));
  }
});

test('a step of an hour is an hour long, also when the clocks change', () => {
  fc.assert(
    fc.property(fc.constantFrom(...ZONES), fc.integer({ min: range.since, max: range.until }), (zone, time) => {
      const { stepAt, startOf, offsets } = timeSteps(HOUR, zone, range);
      expect(offsets).toHaveLength(1);
      expect(Math.floor((time - startOf(stepAt(time))) / HOUR)).toBe(0);
    }),
    { seed: 1 },
  );
});
