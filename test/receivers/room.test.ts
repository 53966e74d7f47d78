import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Refusal } from '../../src/otlp/refusal.js';
import { Claim, Room } from '../../src/receivers/room.js';

const ROOM_BYTES = 4000;
const REQUEST_BYTES = 3000;

test('in any order of events, memory stays bounded and all the room comes back', async () => {
  const step = fc.tuple(
    fc.nat(11),
    fc.constantFrom('hold', 'hold', 'settle', 'lapseIfSlow', 'release'),
    fc.nat(REQUEST_BYTES + 99),
  );
  const property = fc.asyncProperty(fc.array(step, { minLength: 60, maxLength: 120 }), async (steps) => {
    const room = new Room(ROOM_BYTES);
    room.typicalBytes = 10;
    const requests = Array.from({ length: 12 }, () => ({
      claim: new Claim(room, REQUEST_BYTES),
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
      expect(room.usedBytes).toBeLessThanOrEqual(ROOM_BYTES + REQUEST_BYTES);
    }
    for (const { claim } of requests) claim.release();
    expect([room.usedBytes, room.slowBytes, room.reserving.size]).toEqual([0, 0, 0]);
  });
  await fc.assert(property, { seed: 1 });
});

test('the line is as long as the bytes that may pile up in it allow', async () => {
  const room = new Room(ROOM_BYTES);
  const enter = () => new Claim(room, REQUEST_BYTES).enter(16 * 2 ** 20, REQUEST_BYTES);
  await enter();
  const waiting = Array.from({ length: 4 }, () => enter().catch(() => 'refused'));
  await expect(enter()).rejects.toThrow('try again shortly');
  expect(await Promise.race([...waiting, 'waiting'])).toBe('waiting');
});
