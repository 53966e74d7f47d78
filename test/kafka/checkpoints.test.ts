import { expect, test } from 'vitest';
import { Checkpoints } from '../../src/kafka/checkpoints.js';

test('an offset is never safe before its position is released, however many wait', () => {
  const checkpoints = new Checkpoints();
  for (let position = 1; position <= 2000; position++) {
    checkpoints.add(position, [{ topic: 't', partition: 0, offset: BigInt(position) }]);
  }
  const safeAt = (released: number) => checkpoints.safeAt(released)[0]?.offset;
  expect([0, 7, 7, 1999, 2000].map(safeAt)).toEqual([undefined, 7n, 7n, 599n, 2000n]);
});
