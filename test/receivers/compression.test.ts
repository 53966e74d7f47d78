import { randomBytes } from 'node:crypto';
import { deflateSync, gzipSync } from 'node:zlib';
import zstd from '@mongodb-js/zstd';
import fc from 'fast-check';
import { Compressor, compressSync } from 'snappy';
import { describe, expect, test } from 'vitest';
import { ZSTD } from '../../src/receivers/zstd.js';
import { post, startTestReceivers } from '../support/receivers.js';

const MIB = 2 ** 20;
const textOf = (size: number) => Buffer.alloc(size, randomBytes(5000).toString('hex'));

async function snappyFrames(bytes: Buffer) {
  const compressor = new Compressor();
  return Buffer.concat([compressor.update(bytes), await compressor.finish()]);
}

describe.each([
  ['gzip', gzipSync],
  ['zlib', deflateSync],
  ['zstd', (bytes) => zstd.compress(bytes)],
  ['snappy', (bytes) => compressSync(bytes)],
  ['x-snappy-framed', snappyFrames],
])('%s', (encoding, compress) => {
  async function start() {
    const stand = await startTestReceivers({ http: { max_request_body_size: '6MiB' } });
    return { ...stand, send: (body) => post(`${stand.http}/v1/traces`, body, { 'content-encoding': encoding }) };
  }

  test.each([1, 300_000, 6 * MIB])('gives back %i bytes', async (size) => {
    const { send, taken, inFlight } = await start();
    const body = textOf(size);
    expect((await send(await compress(body))).status).toBe(200);
    expect([taken[0].bytes.equals(body), await inFlight()]).toEqual([true, 0]);
  });

  test('refuses what is too large, cut off or something else', async () => {
    const { send, taken, inFlight } = await start();
    for (const size of [6 * MIB + 1, 60 * MIB])
      expect((await send(await compress(Buffer.alloc(size)))).status).toBe(413);
    expect((await send((await compress(textOf(50_000))).subarray(0, -9))).status).toBe(400);
    expect((await send('plain text')).status).toBe(400);
    expect([taken, await inFlight()]).toEqual([[], 0]);
  });
});

test('the size that is expected of zstd frames is never too small', async () => {
  const skippable = Buffer.of(0x53, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 7, 7);
  const frame = fc.tuple(
    fc.uint8Array({ minLength: 1, maxLength: 300 }),
    fc.nat(400_000),
    fc.integer({ min: 1, max: 9 }),
  );
  const property = fc.asyncProperty(fc.array(frame, { minLength: 1, maxLength: 3 }), async (frames) => {
    const plain = frames.map(([fill, size]) => Buffer.alloc(size, fill));
    const parts = await Promise.all(plain.map((bytes, index) => zstd.compress(bytes, frames[index][2])));
    const bytes = Buffer.concat(parts.flatMap((part) => [part, skippable]));
    const whole = Buffer.concat(plain);
    expect(ZSTD.sizeOf(bytes, 64 * MIB)).toBeGreaterThanOrEqual(whole.length);
    expect((await ZSTD.decode(bytes, whole.length, 0)).equals(whole)).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});
