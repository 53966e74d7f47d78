import { expect, onTestFinished, test, vi } from 'vitest';
import { followQueue } from '../../src/ledger/follow.js';
import { openQueue } from '../../src/queue/queue.js';
import { scratchDirectory, startLedger } from '../support/ledger.js';
import { traces } from '../support/otlp.js';
import { smallRun } from './suite.js';

async function start(directory = scratchDirectory()) {
  const { ledger, observability, toBatch } = await startLedger({ storage: { directory } });
  const consumers = [{ name: 'ledger', onFull: 'refuse' }];
  const settings = { directory, maxBytes: 1 << 30, contentRetentionMs: 86_400_000, consumers };
  const queue = await openQueue(settings, { ...observability, narrow: (batch) => batch });
  const consumer = queue.consumer('ledger');
  const follower = followQueue(ledger, consumer, observability);
  async function close() {
    for (const part of [follower, ledger, queue]) await part.close();
  }
  onTestFinished(close);
  const append = () => queue.append(toBatch({ signal: 'traces', bytes: traces(smallRun()) }));
  return { directory, ledger, consumer, follower, append, close };
}

test('what is queued is recorded once, over a restart', async () => {
  const first = await start();
  expect(await first.follower.reached(await first.append(), 20_000)).toBe(true);
  await first.follower.close();
  const position = await first.append();
  expect(await first.follower.reached(position, 20_000)).toBe(false);
  await first.close();

  const { ledger, follower, consumer } = await start(first.directory);
  expect(await follower.reached(position, 20_000)).toBe(true);
  expect((await ledger.summary()).runs).toBe(2);
  await expect.poll(() => consumer.cursor()).toBe(position);
});

test('a commit that fails is reported and tried again', async () => {
  const { ledger, follower, append } = await start();
  let full = true;
  ledger.onReview(async () => {
    if (full) throw new Error('disk is full');
  });
  const position = await append();
  await expect.poll(() => follower.problem()).toBe('cannot write the ledger: disk is full');
  expect(await follower.reached(position, 1)).toBe(false);
  full = false;
  expect(await follower.reached(position, 20_000)).toBe(true);
  expect((await ledger.summary()).runs).toBe(1);
  await expect.poll(() => follower.problem()).toBeUndefined();
});

test('the queue keeps what the ledger could not sync', async () => {
  const { ledger, follower, consumer, append } = await start();
  vi.spyOn(ledger.database, 'sync').mockRejectedValue(new Error('EIO'));
  const position = await append();
  await follower.reached(position, 20_000);
  await follower.close();
  expect(consumer.cursor()).toBeLessThan(position);
});
