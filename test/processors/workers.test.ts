import { pino } from 'pino';
import { Registry } from 'prom-client';
import { expect, it, onTestFinished } from 'vitest';
// From the build, since a worker thread loads its code without the test runner.
import { createWorkers } from '../../dist/processors/workers.js';
import { boundarySettings, makeBoundary } from '../support/boundary.js';
import { captureNames, loadCapture } from '../support/captures.js';
import { traces } from '../support/otlp.js';

const processors = { capture: { default: 'SPAN_AND_EVENT' } };
const spans = captureNames.flatMap((name) => loadCapture(name).requests).filter(({ signal }) => signal === 'traces');
const large = { stage: 'raw', signal: 'traces', bytes: Buffer.concat(spans.map(({ bytes }) => bytes)) };

function start(count) {
  const workers = createWorkers(count, boundarySettings(processors), {
    log: pino({ enabled: false }),
    registry: new Registry(),
  });
  onTestFinished(workers.close);
  return workers;
}

it('gives the same result in a worker as on the main thread', async () => {
  const [shared] = await start(1).offer(large);
  const here = makeBoundary(processors).process(large);
  expect(shared.batch.bytes.equals(here.batch.bytes)).toBe(true);
  expect({ ...shared, batch: shared.batch.records }).toEqual({ ...here, batch: here.batch.records });
});

it('moves a request that lies anywhere in its allocation, if it may', async () => {
  const bytes = Buffer.concat([Buffer.alloc(5, 0xff), large.bytes, Buffer.alloc(9, 0xff)]).subarray(5, -9);
  const [shared] = await start(1).offer({ ...large, bytes, mayMove: true });
  expect(bytes.length).toBe(0);
  expect(shared.batch.bytes.equals(makeBoundary(processors).process(large).batch.bytes)).toBe(true);
});

it('gives a small result no memory but its own', async () => {
  const bytes = traces([{ attributes: { prompt: 'long '.repeat(20_000), 'agentcol.capture.mode': 'NO_CONTENT' } }]);
  const [{ batch }] = await start(1).offer({ ...large, bytes });
  expect(batch.records).toBe(1);
  expect(batch.bytes.buffer.byteLength).toBeLessThan(500);
});

it('passes a worker’s refusal on', async () => {
  const garbage = { ...large, bytes: Buffer.alloc(100_000, 0xff) };
  await expect(start(1).offer(garbage)).rejects.toMatchObject({ kind: 'malformed', message: /invalid protobuf/ });
});

it('leaves small batches, and all that its threads have no time for, to the main thread', async () => {
  expect(start(0).offer(large)).toBeUndefined();
  const workers = start(1);
  expect(workers.offer(spans[0])).toBeUndefined();
  const offers = [workers.offer(large), workers.offer(large), workers.offer(large)];
  expect((await Promise.all(offers)).map((result) => result !== undefined)).toEqual([true, true, false]);
});
