import { cp, mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { batchOf, HOUR, named, namesIn, openTestQueue, span, temporaryDirectory, text, traceId } from './support.js';

const consumers = ['reader', 'other'];
const BAD = batchOf('traces', [span('bad', [text('content', 'secret')]), span('beside', [], 2)]);

async function queued(...batches) {
  const { queue, directory } = await openTestQueue({ consumers });
  for (const batch of batches) await queue.append(batch);
  await queue.close();
  return directory;
}

/** One life of the process. If the reader gets a span that it dies on, the files stay as they are at that moment. */
async function live(directory: string, diesOn: (name: string) => boolean) {
  const context = await openTestQueue({ directory, consumers });
  const consumer = context.queue.consumer('reader');
  const seen = [];
  for (let after = consumer.cursor(); after < context.queue.head(); ) {
    const batches = await consumer.read(after, { worksUntilNextRead: true });
    if (namesIn(batches).some(diesOn)) {
      const remains = await temporaryDirectory();
      await cp(directory, remains, { recursive: true });
      return { remains };
    }
    seen.push(...namesIn(batches));
    after = batches.at(-1).position;
  }
  await consumer.read(context.queue.head(), { signal: AbortSignal.abort() });
  return { ...context, seen };
}

async function liveUntilUp(first: string, diesOn: (name: string) => boolean) {
  for (let deaths = 0, directory = first; deaths < 10; deaths++) {
    const life = await live(directory, diesOn);
    if (!life.remains) return { ...life, deaths };
    directory = life.remains;
  }
  throw new Error('it never came up');
}

async function setAsideIn(directory: string) {
  const folder = join(directory, 'queue', 'set-aside');
  const files = await Promise.all((await readdir(folder)).map((name) => readFile(join(folder, name))));
  return namesIn(files.map((bytes) => ({ bytes })));
}

test('only the batch that kills is set aside, and only for the consumer that it kills', async () => {
  const life = await liveUntilUp(await queued(named('a'), BAD, named('b')), (name) => name === 'bad');
  expect(life).toMatchObject({ deaths: 4, seen: ['a', 'b'] });
  expect(await setAsideIn(life.directory)).toEqual(['bad', 'beside']);
  expect(await life.metric('agentcol_queue_set_aside_batches')).toBe(1);
  expect(life.logged()).toContain('Set aside a batch');
  expect(namesIn(await life.readAll('other'))).toEqual(['a', 'bad', 'beside', 'b']);
});

test('two such batches are both found', async () => {
  const life = await liveUntilUp(await queued(BAD, named('a'), BAD), (name) => name === 'bad');
  expect(life.seen).toEqual(['a']);
});

test('kills that strike different batches set none aside', async () => {
  const victims = ['a', 'a', 'b', 'b', 'a', 'c'];
  let directory = await queued(named('a'), named('b'), named('c'));
  for (const victim of victims) directory = (await live(directory, (name) => name === victim)).remains;
  expect((await live(directory, () => false)).seen).toEqual(['a', 'b', 'c']);
});

test('a consumer that has read and then rests is not suspected, and holds up nobody', async () => {
  let directory = await queued(named('a'));
  for (let kills = 0; kills < 5; kills++) {
    const { queue, readAll } = await openTestQueue({ directory, consumers });
    for (const name of consumers) expect(namesIn(await readAll(name))).toEqual(['a']);
    await queue.sweep();
    const remains = await temporaryDirectory();
    await cp(directory, remains, { recursive: true });
    directory = remains;
  }
});

test('a start deletes a batch that a kill left half set aside', async () => {
  const directory = await queued(BAD);
  await mkdir(join(directory, 'queue', 'set-aside'));
  await writeFile(join(directory, 'queue', 'set-aside', '1-1-content.traces.pb.tmp'), BAD.bytes);
  await live(directory, () => false);
  expect(await setAsideIn(directory)).toEqual([]);
});

test('erasure and expiry reach a batch that is set aside', async () => {
  const { queue, directory, clock } = await liveUntilUp(await queued(BAD), (name) => name === 'bad');
  await queue.erase([traceId(2)]);
  expect(await setAsideIn(directory)).toEqual(['bad']);
  clock.now += 2 * HOUR;
  await queue.sweep();
  expect(await setAsideIn(directory)).toEqual(['bad']);
  const folder = join(directory, 'queue', 'set-aside');
  const [file] = await readdir(folder);
  expect(await readFile(join(folder, file), 'latin1')).not.toContain('secret');
});

test("erasing a user takes the user's whole traces out of a batch that is set aside", async () => {
  const batch = batchOf('traces', [span('bad', [text('user.id', 'ann')]), span('child'), span('beside', [], 2)]);
  const { queue, directory } = await liveUntilUp(await queued(batch), (name) => name === 'bad');
  await queue.erase([], { users: ['ann'] });
  expect(await setAsideIn(directory)).toEqual(['beside']);
});
