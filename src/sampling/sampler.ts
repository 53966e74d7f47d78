// One exporter's sampler: it scans the queue, decides, and holds the exporter's cursor before all that still waits.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Source } from '../exporters/source.js';
import type { Signal } from '../otlp/batch.js';
import { pause } from '../queue/pause.js';
import type { Context } from './context.js';
import { decideDue, decideOverdue } from './decide.js';
import { createKeptReader } from './kept.js';
import { createScanner } from './scan.js';
import { oldestRanges, type RangeRow } from './tables.js';

const TICK_MS = 500;
/** When traces that wait hold more of the queue than this, the oldest are decided early. */
const MAX_QUEUE_SHARE = 1 / 2;
/** Those are the ones from this share of the time that the oldest has waited. */
const EARLY_SHARE = 1 / 4;

export interface Sampler {
  readonly source: Source;
  /** About how much of the queue lies from the oldest undecided record on. */
  waitingBytes(): number;
  /** Scans and decides until the signal aborts. */
  run(stopped: AbortSignal): Promise<void>;
}

export async function createSampler(context: Context, signals: readonly Signal[]): Promise<Sampler> {
  const { queue, consumer, telemetry } = context;
  const { database } = context.ledger;
  const scanner = await createScanner(context);
  const kept = createKeptReader(context, signals);
  let waitingAfter = consumer.cursor();
  let unsentAfter = scanner.position();

  async function blocksQueue(oldest: RangeRow): Promise<boolean> {
    const isFull = (): boolean => queue.health().problem !== undefined;
    if (!isFull() || oldest.after_position > queue.released()) return false;
    // Another exporter may just have caught up, which makes room by itself.
    await queue.sweep();
    return isFull();
  }

  /** The time up to which records have waited too long, if any have. */
  async function cutoffFor(oldest: RangeRow): Promise<number | undefined> {
    const { wait, max_wait } = context.policy();
    const { maxBytes } = queue.health();
    const time = scanner.time();
    const heldBytes = consumer.backlogBytes(oldest.after_position) - consumer.backlogBytes(scanner.position());
    if (heldBytes > maxBytes * MAX_QUEUE_SHARE || (await blocksQueue(oldest)))
      return oldest.since + Math.max(0, time - oldest.since) * EARLY_SHARE;
    // Senders get the time to bring what they could not deliver.
    return oldest.since + max_wait <= time && context.receivingSince + wait <= time ? time - max_wait : undefined;
  }

  async function decide(stopped: AbortSignal): Promise<void> {
    if (queue.health().problem !== undefined) context.receivingSince = context.now();
    while (!stopped.aborted && (await decideDue(context, scanner.time()))) await nextTurn();
    const [oldest] = await oldestRanges(database, context, false, 1);
    const cutoff = oldest && (await cutoffFor(oldest));
    if (cutoff === undefined) return;
    while (!stopped.aborted && (await decideOverdue(context, scanner.time(), cutoff))) await nextTurn();
  }

  async function release(): Promise<void> {
    await kept.forgetDelivered();
    // In this order, since another collector may keep a range between the two.
    const scanned = scanner.position();
    waitingAfter = (await oldestRanges(database, context, false, 1))[0]?.after_position ?? scanned;
    unsentAfter = (await oldestRanges(database, context, true, 1))[0]?.after_position ?? scanned;
    const position = Math.min(waitingAfter, unsentAfter, queue.head());
    if (position <= consumer.cursor()) return;
    await database.sync();
    consumer.release(position);
  }

  const source: Source = {
    async next(maxBytes, draining, stopped) {
      for (;;) {
        const delivery = await kept.take(maxBytes, stopped).catch(telemetry.faulted);
        if (delivery || draining.aborted || stopped.aborted) return delivery;
        await pause(TICK_MS, draining);
      }
    },
    // A tick's decisions fill a request.
    gather: async () => {},
    backlogBytes: () => consumer.backlogBytes(unsentAfter),
    close: () => release().catch(telemetry.faulted),
  };

  return {
    source,
    waitingBytes: () => consumer.backlogBytes(waitingAfter),
    async run(stopped) {
      while (!stopped.aborted) {
        try {
          const isBehind = await scanner.step(stopped);
          await decide(stopped);
          await release();
          if (isBehind) continue;
        } catch (error) {
          telemetry.faulted(error);
        }
        await pause(TICK_MS, stopped);
      }
    },
  };
}
