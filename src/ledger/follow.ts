// The loop from the queue to the ledger.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Counter, Gauge } from 'prom-client';
import type { Observability } from '../observability.js';
import type { QueuedBatch } from '../otlp/batch.js';
import { createInTurn } from '../queue/in-turn.js';
import { pause } from '../queue/pause.js';
import type { Consumer } from '../queue/types.js';
import type { Ledger } from './ledger.js';
import { createSalvagingCommit } from './salvage.js';

export interface Follower {
  /** Whether the ledger has committed the queue up to this position, waiting at most `timeoutMs` for it. */
  reached(position: number, timeoutMs: number): Promise<boolean>;
  /** Runs the work while nothing is committed from the queue. */
  betweenCommits(work: () => Promise<void>): Promise<void>;
  /** Why commits fail, while they do. */
  problem(): string | undefined;
  /** Finishes the commit under way. What is still queued is recorded after the next start. */
  close(): Promise<void>;
}

/** After a commit that was not full, the next waits this long for more, unless someone waits for it. */
const GATHER_MS = 100;
/** While it is behind, the ledger works twice as long as the rest did between its turns, but no longer than this. */
const MAX_TURN_MS = 100;
const SYNC_INTERVAL_MS = 1000;
const MAX_RETRY_MS = 5000;

/** Each commit has a fixed cost, but a small one leaves the garbage collector little to copy. PostgreSQL's cost more. */
const COMMIT_RECORDS = { sqlite: 1100, postgres: 5000 } as const;
const MAX_COMMIT_RECORDS = 10_000;
/** A commit with content waits for the disk, and must take in what arrives meanwhile. */
const MAX_COMMIT_BYTES = 10 << 20;
/** While the size of the records is not known. */
const FIRST_COMMIT_BYTES = 1 << 20;

const sum = (batches: readonly QueuedBatch[], of: (batch: QueuedBatch) => number): number =>
  batches.reduce((total, batch) => total + of(batch), 0);

/** The size of a read follows from the last one's records, which may have been far larger than these. */
function withinRecords(batches: QueuedBatch[]): QueuedBatch[] {
  let records = 0;
  return batches.filter((batch, index) => {
    records += batch.signal === 'metrics' ? 0 : batch.records;
    return index === 0 || records <= MAX_COMMIT_RECORDS;
  });
}

export function followQueue(ledger: Ledger, queue: Consumer, { log, registry }: Observability): Follower {
  const failures = new Counter({
    name: 'agentcol_ledger_failures_total',
    help: 'Commits of the ledger that failed. Each is tried again, and the queue keeps its data meanwhile.',
    registers: [registry],
  });
  const commit = createSalvagingCommit(ledger, queue.queueId, { log, registry });
  const inTurn = createInTurn();
  const stop = new AbortController();
  const waiters = new Set<{ position: number; resolve(reached: boolean): void }>();
  let hurry = new AbortController();
  let committed = 0;
  let released = 0;
  let turnEndsAt = 0;
  let maxBytes = FIRST_COMMIT_BYTES;
  let problem: string | undefined;

  new Gauge({
    name: 'agentcol_ledger_backlog_bytes',
    help: 'About how much of the queue the ledger has yet to record and sync; 0 when it has caught up.',
    registers: [registry],
    collect() {
      this.set(queue.backlogBytes());
    },
  });

  function moveTo(position: number): void {
    committed = position;
    for (const waiter of waiters) if (waiter.position <= position) waiter.resolve(true);
  }

  /** Commits are not synced one by one, so the queue may let go only of what is. */
  async function release(): Promise<void> {
    const position = committed;
    if (position === released) return;
    try {
      await ledger.database.sync();
      released = position;
      queue.release(position);
    } catch (error) {
      log.error(`cannot sync the ledger: ${(error as Error).message}`);
    }
  }

  /** With one commit a turn, many senders would outrun the ledger, and alerts would come ever later. */
  async function letOthersWork(): Promise<void> {
    const since = performance.now();
    if (since < turnEndsAt) return;
    await nextTurn();
    turnEndsAt = performance.now() + Math.min(MAX_TURN_MS, 2 * (performance.now() - since));
  }

  /** False once the queue has nothing more to give. */
  async function step(): Promise<boolean> {
    if (committed === 0) moveTo(Math.max(await ledger.cursor(queue.queueId), queue.cursor()));
    const batches = withinRecords(
      await queue.read(committed, { maxBytes, signal: stop.signal, worksUntilNextRead: true }),
    );
    const last = batches.at(-1);
    if (!last) return false;
    await inTurn(() => commit(batches, committed));
    moveTo(last.position);
    const [size, records] = [sum(batches, ({ bytes }) => bytes.length), sum(batches, (batch) => batch.records)];
    const wasFull = size + last.bytes.length > maxBytes;
    if (records > 0) maxBytes = Math.min(MAX_COMMIT_BYTES, (COMMIT_RECORDS[ledger.database.dialect] * size) / records);
    hurry = new AbortController();
    await (wasFull || waiters.size > 0 || stop.signal.aborted
      ? letOthersWork()
      : queue.gather(committed, maxBytes, GATHER_MS, hurry.signal));
    return true;
  }

  async function follow(): Promise<void> {
    for (let retryMs = GATHER_MS; !stop.signal.aborted; ) {
      try {
        if (!(await step())) return;
        problem = undefined;
        retryMs = GATHER_MS;
      } catch (error) {
        failures.inc();
        const reason = `cannot write the ledger: ${(error as Error).message}`;
        if (reason !== problem) log.error({ err: error }, `${reason}; trying again`);
        problem = reason;
        await pause(retryMs, stop.signal);
        retryMs = Math.min(2 * retryMs, MAX_RETRY_MS);
      }
    }
  }

  let releasing = Promise.resolve();
  const releaseInTurn = (): Promise<void> => {
    releasing = releasing.then(release);
    return releasing;
  };
  const timer = setInterval(releaseInTurn, SYNC_INTERVAL_MS).unref();
  const following = follow();

  return {
    reached(position, timeoutMs) {
      if (position <= committed || stop.signal.aborted) return Promise.resolve(position <= committed);
      return new Promise((settle) => {
        const timeout = setTimeout(resolve, timeoutMs, false);
        const waiter = { position, resolve };
        function resolve(reached: boolean): void {
          clearTimeout(timeout);
          waiters.delete(waiter);
          settle(reached);
        }
        waiters.add(waiter);
        hurry.abort();
      });
    },
    betweenCommits: inTurn,
    problem: () => problem,
    async close() {
      clearInterval(timer);
      stop.abort();
      hurry.abort();
      await following;
      for (const waiter of waiters) waiter.resolve(false);
      await releaseInTurn();
    },
  };
}
