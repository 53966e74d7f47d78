import { mkdir } from 'node:fs/promises';
import { Refusal } from '../otlp/refusal.js';
import { createAppender } from './appender.js';
import { Cursors } from './cursors.js';
import { ErasedTraces, emptied } from './erased.js';
import { PRIVATE_DIRECTORY, syncDirectory } from './files.js';
import { createInTurn } from './in-turn.js';
import { lockDirectory } from './lock.js';
import { queueDirectory } from './names.js';
import { createReader } from './reader.js';
import { storedSize } from './record.js';
import { createRetention } from './retention.js';
import { Segments } from './segments.js';
import { openSetAside } from './set-aside.js';
import { createSpace } from './space.js';
import { openSuspects } from './suspects.js';
import { createTelemetry } from './telemetry.js';
import type { Consumer, Queue, QueueDependencies, QueueSettings } from './types.js';

const MAX_SEGMENT_BYTES = 8 * 1024 * 1024;
/** Space is freed a file at a time, so a small queue gets small files. */
const MIN_SEGMENTS = 16;
const SWEEP_INTERVAL_MS = 1000;
/** A restart skips this many positions, so that none from a lost end of the newest file is given out again. */
const RESTART_GAP = 2 ** 24;
const POSITIONS_PER_MS = 1000;

/** Opens the log on disk that stands between the privacy boundary and its consumers: the ledger and the exporters. */
export async function openQueue(settings: QueueSettings, dependencies: QueueDependencies): Promise<Queue> {
  const directory = queueDirectory(settings.directory);
  await mkdir(directory, { recursive: true, mode: PRIVATE_DIRECTORY });
  await syncDirectory(settings.directory);
  const unlock = lockDirectory(directory);
  try {
    return await openLocked(directory, unlock, settings, dependencies);
  } catch (error) {
    unlock();
    throw error;
  }
}

async function openLocked(
  directory: string,
  unlock: () => void,
  settings: QueueSettings,
  { narrow, now = Date.now, log, registry }: QueueDependencies,
): Promise<Queue> {
  const { maxBytes, consumers } = settings;
  const names = consumers.map(({ name }) => name);
  const segmentBytes = Math.min(MAX_SEGMENT_BYTES, maxBytes / MIN_SEGMENTS);
  const stop = new AbortController();
  const closing = stop.signal;

  const telemetry = createTelemetry({ log, registry });
  const segments = await Segments.open(directory, segmentBytes, telemetry.damaged);
  const cursors = await Cursors.open(directory, names, segments.highestPosition(), log);
  const erased = await ErasedTraces.open(directory);
  const space = createSpace(settings, { directory, segments, cursors, telemetry });
  const setAside = await openSetAside(directory);
  const retention = createRetention(settings.contentRetentionMs, {
    segments,
    erased,
    setAside,
    narrow,
    now,
    telemetry,
    closing,
  });
  const reader = createReader(segments, telemetry, now, closing);
  // Positions follow the clock, so that a queue that was deleted restarts above the ledger's stored cursor.
  const firstPosition = Math.max(
    Math.max(reader.head(), cursors.highest()) + RESTART_GAP,
    Math.floor(Date.now() * POSITIONS_PER_MS),
  );
  const onWritten = reader.publish;
  const parts = { segments, cursors, erased, space, telemetry, now, onWritten };
  const appender = createAppender(firstPosition, segmentBytes, parts);

  for (const [consumer, cursor] of cursors.removed) {
    const bytes = segments.bytesAfter(cursor);
    if (bytes > 0) log.warn({ consumer, bytes }, 'Gave up the backlog of an exporter that is no longer configured');
  }

  async function tidy(): Promise<void> {
    await cursors.save().catch((error) => telemetry.failed('save its cursors', error));
    await space.reclaim().catch((error) => telemetry.failed('delete what was delivered', error));
    await appender.recover().catch((error) => telemetry.failed('write to its disk', error));
  }

  // Rewriting a long backlog takes a while, so it does not hold up the tidying.
  const tidyInTurn = createInTurn();
  const rewriteInTurn = createInTurn();
  const timers = [repeat(() => tidyInTurn(tidy)), repeat(() => rewriteInTurn(retention.expire))];

  const readUpTo = new Map(names.map((name) => [name, cursors.of(name)]));
  const suspects = await openSuspects(directory, {
    backlogEnd: reader.head(),
    cursors: readUpTo,
    setAside: (name, batch) =>
      setAside.add(batch).then(
        (path) => telemetry.setAside(name, batch.records, path),
        (error) => {
          telemetry.failed('set a batch aside', error);
          throw error;
        },
      ),
  });

  function consumer(name: string): Consumer {
    if (!names.includes(name)) throw new Error(`The queue has no consumer named ${name}`);
    const mayBeDropped = consumers.some((other) => other.name === name && other.onFull === 'drop_oldest');
    return {
      queueId: cursors.queueId,
      async read(after, options) {
        suspects.endRead(name);
        let batches = await reader.read(after, options);
        if (suspects.isBacklog(batches[0])) {
          batches = await suspects.handOut(name, batches, options?.signal ?? closing);
          if (!options?.worksUntilNextRead) setImmediate(suspects.endRead, name);
        }
        readUpTo.set(name, batches.at(-1)?.position ?? after);
        // Memory is freed long before the disk, while that is still cheap for the garbage collector.
        reader.forgetRead(readUpTo.values());
        return batches.map(retention.refresh);
      },
      gather: reader.gather,
      release: (position) => cursors.advance(name, Math.min(position, reader.head())),
      cursor: () => cursors.of(name),
      backlogBytes: (after = 0) => segments.bytesAfter(Math.max(after, cursors.of(name))),
      refresh: (batch) =>
        mayBeDropped && batch.position <= cursors.of(name) ? emptied(batch) : retention.refresh(batch),
    };
  }

  async function shutDown(): Promise<void> {
    stop.abort(new Error('The collector is shutting down'));
    suspects.close();
    for (const timer of timers) clearInterval(timer);
    try {
      await appender.idle();
      await Promise.all([rewriteInTurn(async () => {}), tidyInTurn(tidy)]);
      await segments.close();
    } finally {
      unlock();
    }
  }

  const tooLarge = (): Refusal =>
    new Refusal('too_large', `the request is larger than the whole queue (${maxBytes} bytes)`);
  let closed: Promise<void> | undefined;
  const queue: Queue = {
    append(batch) {
      if (closing.aborted) return Promise.reject(new Refusal('unavailable', 'the collector is shutting down'));
      if (storedSize(batch) <= maxBytes) return appender.append(batch);
      return Promise.reject(tooLarge());
    },
    async appendAll(batches) {
      if (batches.length > 1) {
        const bytes = batches.reduce((sum, batch) => sum + storedSize(batch), 0);
        if (bytes > maxBytes) throw tooLarge();
        await appender.makeRoom(bytes);
      }
      let position = 0;
      for (const batch of batches) position = await queue.append(batch);
      return position;
    },
    consumer,
    head: reader.head,
    released: () => Math.min(cursors.lowest(), reader.head()),
    erase: (traceIds, subjects = {}) =>
      rewriteInTurn(async () => {
        await retention.erase(traceIds, subjects, appender.lastPosition());
        reader.forgetAll();
        await erased.save();
      }),
    async sweep() {
      if (closing.aborted) return;
      await Promise.all([tidyInTurn(tidy), rewriteInTurn(retention.expire)]);
    },
    suspectsTried: () => suspects.tried(closing),
    health: () => ({ problem: appender.problem(), bytes: segments.bytes(), maxBytes }),
    close() {
      closed ??= shutDown();
      return closed;
    },
  };
  const droppers = consumers.filter(({ onFull }) => onFull === 'drop_oldest').map(({ name }) => name);
  telemetry.watch(queue.health, droppers, setAside.count);
  await tidyInTurn(tidy);
  return queue;
}

/** Starts `task` at each sweep, unless it is still running. */
function repeat(task: () => Promise<void>): NodeJS.Timeout {
  let running = false;
  return setInterval(async () => {
    if (running) return;
    running = true;
    await task();
    running = false;
  }, SWEEP_INTERVAL_MS).unref();
}
