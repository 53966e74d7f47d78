import { open, readdir, readFile, rename, rm, stat, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { decodeRecords, encodeRecords } from '../../src/queue/record.js';
import {
  batchOf,
  HOUR,
  named,
  namesIn,
  openTestQueue,
  segmentPaths,
  span,
  storedText,
  temporaryDirectory,
  text,
  traceId,
} from './support.js';

const numbered = (count: number) => Array.from({ length: count }, (_, index) => `s${index}`);

async function spyOnFiles(method: 'datasync' | 'writev') {
  const handle = await open(import.meta.filename);
  await handle.close();
  const spy = vi.spyOn(Object.getPrototypeOf(handle), method);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

describe('appending and reading', () => {
  test('answers only after the fsync, which requests share', async () => {
    const { queue } = await openTestQueue();
    const datasync = await spyOnFiles('datasync');
    let finishSync;
    datasync.mockReturnValueOnce(new Promise((resolve) => (finishSync = resolve)));
    const answered = [];
    const appends = numbered(50).map((name) => queue.append(named(name)).then((position) => answered.push(position)));
    await expect.poll(() => datasync.mock.calls.length).toBe(1);
    expect([answered, queue.head()]).toEqual([[], 0]);
    finishSync();
    await Promise.all(appends);
    expect(datasync).toHaveBeenCalledTimes(1);
    expect(new Set(answered).size).toBe(50);
  });

  test('hands a waiting consumer the very bytes that were appended', async () => {
    const { queue } = await openTestQueue();
    const reading = queue.consumer('reader').read(0);
    const batch = named('a');
    const position = await queue.append(batch);
    const [read] = await reading;
    expect(read.position).toBe(position);
    expect(read.bytes).toBe(batch.bytes);
  });

  test('a consumer that gathers waits for enough bytes, for its time or for its signal', async () => {
    const { queue } = await openTestQueue();
    const hurry = new AbortController();
    const ended = [];
    const gather = (name, bytes, ms) =>
      queue
        .consumer('reader')
        .gather(0, bytes, ms, hurry.signal)
        .then(() => ended.push(name));
    const [enough, hurried] = [gather('enough', 1500, HOUR), gather('hurried', 10_000, HOUR)];
    await queue.append(named('a', 1000));
    await gather('late', 1500, 10);
    await Promise.all([queue.append(named('b', 1000)), enough]);
    hurry.abort();
    await hurried;
    expect(ended).toEqual(['late', 'enough', 'hurried']);
  });

  test('holds no memory for a consumer that has fallen back to the disk', async () => {
    const { queue } = await openTestQueue({ consumers: ['quick', 'stuck'] });
    const batches = numbered(40).map((name) => ({ ...named(name), bytes: Buffer.alloc(1_000_000, name) }));
    let before = 0;
    for (const batch of batches) {
      before = queue.head();
      await queue.append(batch);
      const [read] = await queue.consumer('quick').read(before);
      expect(read.bytes === batch.bytes).toBe(true);
    }
    const [{ bytes }] = await queue.consumer('stuck').read(before);
    expect([bytes === batches[39].bytes, bytes.equals(batches[39].bytes)]).toEqual([false, true]);
  });

  test('serves a backlog beyond its memory from disk, in order', async () => {
    const { queue, readAll } = await openTestQueue();
    const batches = numbered(40).map((name) => ({ ...named(name), bytes: Buffer.alloc(1_000_000, name) }));
    await Promise.all(batches.map((batch) => queue.append(batch)));
    const read = await readAll();
    expect(read.map(({ bytes }, index) => bytes.equals(batches[index].bytes))).toEqual(batches.map(() => true));
    expect(read[0].bytes).not.toBe(batches[0].bytes);
    expect(read[39].bytes).toBe(batches[39].bytes);
  });

  test('ends a waiting read on abort and on close', async () => {
    const { queue } = await openTestQueue();
    const abort = new AbortController();
    const aborted = queue.consumer('reader').read(0, { signal: abort.signal });
    abort.abort();
    expect(await aborted).toEqual([]);
    const closed = queue.consumer('reader').read(0);
    await queue.close();
    expect(await closed).toEqual([]);
    await expect(queue.append(named('late'))).rejects.toMatchObject({ kind: 'unavailable' });
  });

  test('resumes each consumer at its own cursor', async () => {
    const first = await openTestQueue({ consumers: ['fast', 'slow'], maxBytes: 2_000_000 });
    const positions = await Promise.all(numbered(600).map((name) => first.queue.append(named(name, 1000))));
    first.queue.consumer('fast').release(positions[449]);
    first.queue.consumer('slow').release(positions[199]);
    await first.queue.close();
    const { queue, readAll } = await openTestQueue({ directory: first.directory, consumers: ['fast', 'slow'] });
    expect(queue.consumer('fast').queueId).toBe(first.queue.consumer('fast').queueId);
    expect(namesIn(await readAll('fast', 1))).toEqual(numbered(600).slice(450));
    expect(namesIn(await readAll('slow'))).toEqual(numbered(600).slice(200));
  });

  test('deletes delivered data by itself', async () => {
    const { queue, directory } = await openTestQueue();
    queue.consumer('reader').release(await queue.append(named('a')));
    await expect.poll(() => segmentPaths(directory)).toEqual([]);
  });

  test('never reuses a position, even when its files are gone', async () => {
    const first = await openTestQueue();
    const before = await first.queue.append(named('a'));
    await first.queue.close();
    await rm(join(first.directory, 'queue'), { recursive: true });
    const { queue } = await openTestQueue({ directory: first.directory });
    expect(await queue.append(named('b'))).toBeGreaterThan(before);
  });

  test('replays nothing to a new consumer, and a removed one pins nothing', async () => {
    const first = await openTestQueue({ consumers: ['kept', 'removed'] });
    const old = await first.queue.append(named('old'));
    await first.queue.close();
    const { queue, directory, readAll, logged } = await openTestQueue({
      directory: first.directory,
      consumers: ['kept', 'added'],
    });
    await queue.append(named('new'));
    expect(namesIn(await readAll('added'))).toEqual(['new']);
    expect(namesIn(await readAll('kept'))).toEqual(['old', 'new']);
    queue.consumer('kept').release(old);
    await queue.sweep();
    expect(await storedText(directory)).not.toContain('old');
    expect(logged()).toContain('no longer configured');
  });
});

describe('the directory', () => {
  test('is private to the user', async () => {
    const directory = join(await temporaryDirectory(), 'data');
    const { queue } = await openTestQueue({ directory });
    await queue.append(named('a'));
    await queue.erase([traceId(9)]);
    const paths = ['', ...(await readdir(directory, { recursive: true }))];
    expect(paths.length).toBe(6);
    for (const path of paths) expect((await stat(join(directory, path))).mode & 0o077, path).toBe(0);
  });

  test('is refused to a second collector until the first lets go', async () => {
    const { queue, directory } = await openTestQueue();
    await expect(openTestQueue({ directory })).rejects.toThrow(/in use by another collector/);
    await queue.close();
    await openTestQueue({ directory });
  });

  test('is refused in a newer format, and left alone', async () => {
    const { queue, directory } = await openTestQueue();
    await queue.append(named('a'));
    await queue.close();
    const [path] = await segmentPaths(directory);
    await rename(path, path.replace('.v1.', '.v2.'));
    await expect(openTestQueue({ directory })).rejects.toThrow(/queue format 2/);
    expect(
      namesIn(decodeRecords(await readFile((await segmentPaths(directory))[0])).stored.map((s) => s.batch)),
    ).toEqual(['a']);
  });
});

describe('damage', () => {
  async function closedQueue() {
    const { queue, directory } = await openTestQueue();
    const positions = await Promise.all(['a', 'b', 'c'].map((name) => queue.append(named(name, 500))));
    await queue.close();
    return { directory, positions, path: (await segmentPaths(directory))[0] };
  }

  test('a torn tail costs only itself and is reported', async () => {
    const { directory, path, positions } = await closedQueue();
    await truncate(path, (await stat(path)).size - 100);
    const { queue, readAll, metric, logged } = await openTestQueue({ directory });
    expect(await queue.append(named('d'))).toBeGreaterThan(positions[2]);
    expect(namesIn(await readAll())).toEqual(['a', 'b', 'd']);
    expect(await metric('agentcol_queue_damaged_bytes_total')).toBeGreaterThan(400);
    expect(logged()).toContain('torn or corrupt');
  });

  test('a file that is spoilt or deleted under a running queue holds no consumer up', async () => {
    const { directory, path } = await closedQueue();
    const { queue, readAll, metric } = await openTestQueue({ directory });
    await writeFile(path, (await readFile(path)).fill(0, 0, 50));
    expect(namesIn(await readAll())).toEqual(['b', 'c']);
    await rm(path);
    expect(await readAll()).toMatchObject([{ records: 0, position: queue.head() }]);
    expect(await metric('agentcol_queue_damaged_bytes_total')).toBeGreaterThan(1500);
  });

  test('damaged cursors cause a resend, not a loss', async () => {
    const { directory } = await closedQueue();
    await writeFile(join(directory, 'queue', 'cursors.json'), '{"vers');
    const { readAll, logged } = await openTestQueue({ directory });
    expect(namesIn(await readAll())).toEqual(['a', 'b', 'c']);
    expect(logged()).toContain('cursors are damaged');
  });

  test('any changed byte costs exactly its record', () => {
    const payloads = fc.array(fc.uint8Array({ maxLength: 60 }), { minLength: 1, maxLength: 8 });
    const property = fc.property(payloads, fc.nat(), fc.integer({ min: 1, max: 255 }), (all, where, flip) => {
      const batches = all.map((bytes, position) => ({
        ...named(''),
        bytes: Buffer.from(bytes),
        position,
        receivedAt: 5,
      }));
      const file = Buffer.concat(encodeRecords(batches));
      const { stored } = decodeRecords(file);
      expect(stored.map(({ batch }) => batch)).toEqual(batches);
      const at = where % file.length;
      const hit = stored.findLastIndex(({ offset }) => offset <= at);
      file[at] ^= flip;
      const after = decodeRecords(file);
      expect(after.stored.map(({ batch }) => batch)).toEqual(batches.toSpliced(hit, 1));
      expect(after.damagedBytes).toBeGreaterThan(0);
    });
    fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe('when full', () => {
  async function fill(queue) {
    let last = 0;
    for (let count = 0; count < 100; count++) {
      try {
        last = await queue.append(named(`s${count}`, 10_000));
      } catch (refusal) {
        return { refusal, last, count };
      }
    }
    return { last, count: 100 };
  }

  test('refuses as unavailable, keeps what it has, and recovers without traffic', async () => {
    const { queue, readAll } = await openTestQueue({ maxBytes: 200_000 });
    const { refusal, last, count } = await fill(queue);
    expect(refusal).toMatchObject({ kind: 'unavailable', message: 'the queue is full, waiting for reader' });
    expect(queue.health().problem).toBe(refusal.message);
    expect(namesIn(await readAll())).toEqual(numbered(count));
    queue.consumer('reader').release(last);
    await expect.poll(() => queue.health().problem).toBeUndefined();
    await queue.append(named('again', 10_000));
  });

  test('drops the oldest for a consumer that allows it, and counts that', async () => {
    const consumers = [{ name: 'reader', onFull: 'drop_oldest' }];
    const { queue, readAll, metric } = await openTestQueue({ maxBytes: 200_000, consumers });
    expect((await fill(queue)).refusal).toBeUndefined();
    const dropped = await metric('agentcol_queue_dropped_records_total', { consumer: 'reader' });
    expect(dropped).toBeGreaterThan(79);
    expect(dropped).toBeLessThan(85);
    expect(namesIn(await readAll())).toEqual(numbered(100).slice(dropped));
  });

  test('drops nothing that another consumer insists on', async () => {
    const consumers = [{ name: 'lossy', onFull: 'drop_oldest' }, 'reader'];
    const { queue, readAll } = await openTestQueue({ maxBytes: 200_000, consumers });
    const { refusal, count } = await fill(queue);
    expect(refusal.message).toContain('waiting for reader');
    expect(namesIn(await readAll('lossy'))).toEqual(numbered(count));
    queue.consumer('reader').release(queue.head());
    await expect.poll(() => queue.health().problem).toBeUndefined();
  });

  test('calls a batch that can never fit too large', async () => {
    const { queue } = await openTestQueue({ maxBytes: 200_000 });
    await expect(queue.append(named('a', 200_000))).rejects.toMatchObject({ kind: 'too_large' });
  });

  test.each([
    ['writev', 'ENOSPC', /disk .* is full/],
    ['datasync', 'EIO', /cannot be written \(EIO\)/],
  ] as const)('a failed %s refuses its batch for good and spares the others', async (method, code, message) => {
    const { queue, directory } = await openTestQueue();
    await queue.append(named('before'));
    await queue.sweep();
    (await spyOnFiles(method)).mockRejectedValueOnce(Object.assign(new Error(code), { code }));
    await expect(queue.append(named('refused'))).rejects.toThrow(message);
    await expect.poll(() => queue.health().problem).toBeUndefined();
    await queue.append(named('after'));
    await queue.close();
    expect(namesIn(await (await openTestQueue({ directory })).readAll())).toEqual(['before', 'after']);
  });
});

describe('retention', () => {
  const withContent = (name: string, trace = 1) => span(name, [text('content', `secret-${name}`)], trace);

  test('takes expired content out of the file being written, and only that', async () => {
    const { queue, directory, clock, readAll } = await openTestQueue();
    await queue.append(batchOf('traces', [withContent('old')]));
    const [held] = await readAll();
    clock.now += HOUR / 2;
    await queue.append(batchOf('traces', [withContent('young')]));
    clock.now += HOUR / 2;
    expect(queue.consumer('reader').refresh(held).bytes.includes('secret')).toBe(false);
    expect((await readAll()).map(({ hasContent }) => hasContent)).toEqual([false, true]);

    clock.now += 180_000;
    await expect.poll(() => storedText(directory)).not.toContain('secret-old');
    expect(await storedText(directory)).toContain('secret-young');
    await queue.append(named('next'));
    await queue.close();
    expect(namesIn(await (await openTestQueue({ directory })).readAll())).toEqual(['old', 'young', 'next']);
  });

  test('expires a backlog from an earlier run, damaged parts included', async () => {
    const first = await openTestQueue({ maxBytes: 20_000 });
    for (const name of numbered(40)) await first.queue.append(batchOf('traces', [withContent(name)]));
    await first.queue.close();
    const [path] = await segmentPaths(first.directory);
    await writeFile(path, (await readFile(path)).fill(0, 0, 10));
    const { queue, directory, clock, readAll } = await openTestQueue({ directory: first.directory });
    clock.now += 2 * HOUR;
    await queue.sweep();
    expect(await storedText(directory)).not.toContain('secret');
    expect(namesIn(await readAll())).toEqual(numbered(40).slice(1));
  });

  test('erases the log records that name the subject and have no trace', async () => {
    const { queue, directory, readAll } = await openTestQueue();
    const of = (user) => ({ attributes: [text('user.id', user)] });
    await queue.append(batchOf('logs', [of('ann'), of('anna'), {}]));
    const [held] = await readAll();
    await queue.erase([], { users: ['ann'] });
    expect((await storedText(directory)).match(/anna?/g)).toEqual(['anna']);
    expect(queue.consumer('reader').refresh(held).records).toBe(2);
  });

  test('erases what names the subject on its resource, or in a trace that the ledger does not know', async () => {
    const { queue, directory } = await openTestQueue();
    const user = [text('user.id', 'ann')];
    await queue.append(batchOf('logs', [{ body: { stringValue: 'gone' } }], user));
    await queue.append(batchOf('logs', [{ traceId: traceId(3), attributes: user, body: { stringValue: 'gone' } }]));
    await queue.append(batchOf('traces', [span('gone', user), span('stays', [text('user.id', 'anna')])]));
    await queue.erase([], { users: ['ann'] });
    expect((await storedText(directory)).match(/gone|stays/g)).toEqual(['stays']);
  });

  test("erases many subjects at once, also by the general conventions' keys, and keeps what comes later", async () => {
    const { queue, directory, readAll } = await openTestQueue();
    const named = [text('enduser.id', 'ann'), text('session.id', 's1'), { key: 'user.id', value: { intValue: 42 } }];
    const others = [text('enduser.id', 's1'), text('session.id', 'ann'), text('order.id', 'ann')];
    const spans = [...named.map((one) => span('gone', [one])), span('stays', others)];
    await queue.append(batchOf('traces', spans));
    await queue.erase([], { users: ['ann', '42'], sessions: ['s1'] });
    expect((await storedText(directory)).match(/gone|stays/g)).toEqual(['stays']);
    await queue.append(batchOf('traces', [span('later', named)]));
    await queue.erase([], { users: ['bob'] });
    expect(namesIn(await readAll())).toEqual(['stays', 'later']);
  });

  test('erases whole traces from files and memory, and keeps late spans out after a restart', async () => {
    const { queue, directory, readAll } = await openTestQueue();
    await queue.append(batchOf('traces', [withContent('gone', 7), withContent('stays', 8)]));
    await queue.append(batchOf('logs', [{ traceId: traceId(7), body: { stringValue: 'gone' } }]));
    const [held] = await readAll();
    const racing = queue.append(batchOf('traces', [withContent('gone', 7)]));
    await Promise.all([queue.erase([traceId(7)]), racing]);
    expect(await storedText(directory)).not.toContain('gone');
    expect(namesIn([queue.consumer('reader').refresh(held)])).toEqual(['stays']);
    expect((await readAll()).filter(({ records }) => records > 0)).toMatchObject([{ records: 1 }]);
    await queue.close();

    const reopened = await openTestQueue({ directory });
    await reopened.queue.append(batchOf('traces', [withContent('gone', 7), withContent('late', 8)]));
    expect(namesIn(await reopened.readAll())).toEqual(['stays', 'late']);
    expect(await storedText(directory)).not.toContain('gone');
  });
});
