// Finds a queued batch that kills the process at every start. While a consumer works on a read from the backlog, a file
// says so. After a death there, those batches are handed out one at a time, and to one consumer at a time.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { LARGE_REQUEST_BYTES, type QueuedBatch } from '../otlp/batch.js';
import { emptied } from './erased.js';
import { PRIVATE_FILE, readIfPresent } from './files.js';
import { pause } from './pause.js';

/** A kill from outside looks the same, so one death proves nothing. A small batch is the less likely cause. */
const DEATHS_TO_SET_ASIDE = { large: 2, small: 3 };
const POLL_MS = 5;
const RETRY_MS = 1000;
/** How long a start waits for the suspects to be tried. */
const MAX_TRIAL_MS = 3000;

/** Positions, and how often the process died on this batch alone. */
const range = z.object({ first: z.number(), last: z.number(), deaths: z.number() });
type Range = z.output<typeof range>;
const savedSchema = z.object({
  /** By consumer, the read that it is working on, and the one that it died on. */
  reading: z.record(z.string(), range),
  suspects: z.record(z.string(), range),
  skipped: z.array(z.object({ consumer: z.string(), position: z.number() })),
});
type Saved = z.output<typeof savedSchema>;

async function load(path: string): Promise<Saved> {
  try {
    return savedSchema.parse(JSON.parse((await readIfPresent(path)) ?? ''));
  } catch {
    // Missing, or torn by a kill. The search starts over.
    return { reading: {}, suspects: {}, skipped: [] };
  }
}

export interface SuspectsParts {
  /** The newest position from before this start. */
  readonly backlogEnd: number;
  /** Of each consumer that is configured. */
  readonly cursors: ReadonlyMap<string, number>;
  readonly setAside: (consumer: string, batch: QueuedBatch) => Promise<void>;
}

export async function openSuspects(directory: string, { backlogEnd, cursors, setAside }: SuspectsParts) {
  const path = join(directory, 'suspects.json');
  const saved = await load(path);
  const isPending = (consumer: string, position: number): boolean => position > (cursors.get(consumer) ?? position);
  const diedOn = Object.entries(saved.reading).map(([consumer, read], _, all): [string, Range] => {
    const isSoleCause = all.length === 1 && read.first === read.last;
    return [consumer, { ...read, deaths: read.deaths + Number(isSoleCause) }];
  });
  const suspects = new Map(
    [...Object.entries(saved.suspects), ...diedOn].filter(([name, { last }]) => isPending(name, last)),
  );
  const skipped = saved.skipped.filter(({ consumer, position }) => isPending(consumer, position));
  const reading = new Map<string, Range>();
  /** The consumers that work on a suspect, or wait to. */
  const trying = new Set<string>();

  /** Not synced: it has to outlive the process, not the machine. */
  function save(): void {
    const state: Saved = { reading: Object.fromEntries(reading), suspects: Object.fromEntries(suspects), skipped };
    try {
      writeFileSync(path, JSON.stringify(state), { mode: PRIVATE_FILE });
    } catch {
      // Reading the backlog is what frees a full disk, so it goes on.
    }
  }

  /** The consumer has lived through its last read. */
  function endRead(consumer: string): void {
    const [read, suspect] = [reading.get(consumer), suspects.get(consumer)];
    if (read === undefined) return;
    if (suspect && read.first <= suspect.last && suspect.last <= read.last) suspects.delete(consumer);
    reading.delete(consumer);
    trying.delete(consumer);
    save();
  }

  async function awaitTurn(consumer: string, isSuspect: boolean, signal: AbortSignal): Promise<void> {
    if (isSuspect) trying.add(consumer);
    while (!signal.aborted && (isSuspect ? reading : trying).size > 0) await pause(POLL_MS, signal);
    if (signal.aborted) trying.delete(consumer);
  }

  /** Those of the batches that the consumer gets now. Empty only if `signal` has aborted. */
  async function handOut(consumer: string, read: QueuedBatch[], signal: AbortSignal): Promise<QueuedBatch[]> {
    const [first] = read as [QueuedBatch];
    const suspect = suspects.get(consumer);
    const isSuspect = ({ position }: QueuedBatch): boolean =>
      suspect !== undefined && position >= suspect.first && position <= suspect.last;
    const deaths = isSuspect(first) ? (suspect?.deaths ?? 0) : 0;
    const isSkipped = ({ position }: QueuedBatch): boolean =>
      skipped.some((entry) => entry.consumer === consumer && entry.position === position);
    const size = first.bytes.length > LARGE_REQUEST_BYTES ? 'large' : 'small';
    // Without a copy it must not be skipped, so a full disk is waited out.
    while (deaths >= DEATHS_TO_SET_ASIDE[size] && !isSkipped(first) && !signal.aborted) {
      await setAside(consumer, first).then(
        () => skipped.push({ consumer, position: first.position }),
        () => pause(RETRY_MS, signal),
      );
    }
    const nextSuspect = read.findIndex(isSuspect);
    const batches = nextSuspect === -1 ? read : read.slice(0, Math.max(nextSuspect, 1));
    await awaitTurn(consumer, isSuspect(first), signal);
    if (signal.aborted) return [];
    reading.set(consumer, { first: first.position, last: (batches.at(-1) as QueuedBatch).position, deaths });
    save();
    return batches.map((batch) => (isSkipped(batch) ? emptied(batch) : batch));
  }

  if (diedOn.length > 0) save();
  return {
    endRead,
    handOut,
    isBacklog: (batch: QueuedBatch | undefined): boolean => batch !== undefined && batch.position <= backlogEnd,

    /** Resolves once every suspect has been tried, or after a few seconds. */
    async tried(signal: AbortSignal): Promise<void> {
      const until = performance.now() + MAX_TRIAL_MS;
      while (suspects.size > 0 && performance.now() < until && !signal.aborted) await pause(POLL_MS, signal);
    },

    close(): void {
      for (const consumer of [...reading.keys()]) endRead(consumer);
    },
  };
}
