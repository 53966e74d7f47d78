import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Refusal } from '../../src/otlp/refusal.js';
import { Claim, InFlightLimit } from '../../src/receivers/in-flight.js';

const LIMIT_BYTES = 4000;
const REQUEST_BYTES = 3000;

test('in any order of events, memory stays bounded and every claimed byte is given back', async () => {
  const step = fc.tuple(
    fc.nat(11),
    fc.constantFrom('hold', 'hold', 'settle', 'endReservationIfSlow', 'release'),
    fc.nat(REQUEST_BYTES + 99),
  );
  const property = fc.asyncProperty(fc.array(step, { minLength: 60, maxLength: 120 }), async (steps) => {
    const inFlight = new InFlightLimit(LIMIT_BYTES);
    inFlight.typicalBytes = 10;
    const requests = Array.from({ length: 12 }, () => ({
      claim: new Claim(inFlight, REQUEST_BYTES),
      entered: false,
      over: false,
    }));
    for (const request of requests) void request.claim.enter(0).then(() => (request.entered = true));
    for (const [index, method, bytes] of steps) {
      await Promise.resolve();
      const request = requests[index];
      if (!request.entered || request.over) continue;
      try {
        request.claim[method](bytes);
        request.over = method === 'release';
      } catch (error) {
        expect(error).toBeInstanceOf(Refusal);
      }
      expect(inFlight.usedBytes).toBeLessThanOrEqual(LIMIT_BYTES + REQUEST_BYTES);
    }
    for (const { claim } of requests) claim.release();
    expect([inFlight.usedBytes, inFlight.slowBytes, inFlight.reserving.size]).toEqual([0, 0, 0]);
  });
  await fc.assert(property, { seed: 1 });
});

test('a request is refused once the waiting ones have buffered too much', async () => {
  const inFlight = new InFlightLimit(LIMIT_BYTES);
  const enter = () => new Claim(inFlight, REQUEST_BYTES).enter(16 * 2 ** 20, REQUEST_BYTES);
  await enter();
  const waiting = Array.from({ length: 4 }, () => enter().catch(() => 'refused'));
  await expect(enter()).rejects.toThrow('try again shortly');
  expect(await Promise.race([...waiting, 'waiting'])).toBe('waiting');
});
