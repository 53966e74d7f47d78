// Follows the queue behind the ledger, and notes where each trace has records.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Sql } from '../ledger/sql.js';
import type { Context } from './context.js';
import type { Policy } from './policy.js';
import { NO_TRACE, SEEN, type Sighting, survey } from './survey.js';
import {
  addRanges,
  findTraces,
  LEFT_OUT_MS,
  loadCursor,
  lockSampling,
  type RangeRow,
  STATE,
  saveCursor,
  saveTraces,
  type TraceRow,
} from './tables.js';

const RANGE_BYTES = 4 * 1024 * 1024;
const TRACES_AT_ONCE = 2000;
/** A trace that seems to have ended is looked at after this much quiet: an SDK sends its batch every five seconds. */
const LOOK_AFTER_END_MS = 5000;
/** Any other has most likely not ended, and each look assembles it whole. */
const LOOK_AFTER_PAUSE_MS = 20_000;

function nextLook({ wait }: Policy, { seen, lastAt }: Sighting, earlier: TraceRow | undefined) {
  const seemsEnded = seen & SEEN.entry || earlier?.state === STATE.ended;
  return Math.floor(lastAt + Math.min(wait, seemsEnded ? LOOK_AFTER_END_MS : LOOK_AFTER_PAUSE_MS));
}

/** Log records alone do not decide for the spans, which another collector may be slower to read from Kafka. */
const staysLeftOut = ({ state, seen }: TraceRow, sighting: Sighting): boolean =>
  state === STATE.leftOut && ((seen & SEEN.span) !== 0 || (sighting.seen & SEEN.span) === 0);

export async function createScanner(context: Context) {
  const { ledger, queue, consumer, exporter, sampler, now } = context;
  const { database } = ledger;
  let position = Math.max(await loadCursor(database, context), consumer.cursor());
  let time = 0;

  async function note(sql: Sql, range: Omit<RangeRow, 'trace_id'>, sightings: readonly [string, Sighting][]) {
    await lockSampling(sql);
    const ids = sightings.map(([id]) => id);
    const known = await findTraces(sql, exporter, ids);
    const kept: string[] = [];
    const leftOut: TraceRow[] = [];
    const waiting: TraceRow[] = [];
    for (const [id, sighting] of sightings) {
      const earlier = known.get(id);
      if (id === NO_TRACE || earlier?.state === STATE.kept) kept.push(id);
      else if (earlier && staysLeftOut(earlier, sighting)) leftOut.push({ ...earlier, due_at: now() + LEFT_OUT_MS });
      else {
        waiting.push({
          trace_id: id,
          state: STATE.waiting,
          sampler,
          seen: sighting.seen | (earlier?.seen ?? 0),
          first_at: earlier?.first_at ?? Math.floor(sighting.firstAt),
          last_at: Math.max(Math.floor(sighting.lastAt), earlier?.last_at ?? 0),
          run_trace: sighting.runTrace ?? earlier?.run_trace ?? null,
          due_at: nextLook(context.policy(), sighting, earlier),
        });
      }
    }
    await saveTraces(sql, context, waiting.concat(leftOut));
    const waitingIds = waiting.map(({ trace_id }) => trace_id);
    await addRanges(sql, context, range, waitingIds, false);
    await addRanges(sql, context, range, kept, true);
  }

  return {
    /** All up to here is noted. */
    position: (): number => position,
    /** All that arrived before this time is noted, so a backlog does not make a trace look quiet. */
    time: (): number => time,

    /** Notes one range. True if another is waiting. */
    async step(signal: AbortSignal): Promise<boolean> {
      if (position >= queue.head()) {
        time = now();
        return false;
      }
      const recorded = await ledger.cursor(consumer.queueId);
      if (recorded <= position) return false;
      const read = await consumer.read(position, { maxBytes: RANGE_BYTES, signal });
      const batches = read.filter((batch) => batch.position <= recorded);
      const last = batches.at(-1);
      if (!last) return false;
      const sightings = new Map<string, Sighting>();
      for (const batch of batches) survey(batch, batch.receivedAt, sightings);
      const range = { after_position: position, last_position: last.position, since: Math.floor(last.receivedAt) };
      const all = [...sightings];
      // The cursor moves last. After a crash in between, some records are noted twice.
      for (let at = 0; at === 0 || at < all.length; at += TRACES_AT_ONCE) {
        await database.transaction(async (sql) => {
          await note(sql, range, all.slice(at, at + TRACES_AT_ONCE));
          if (at + TRACES_AT_ONCE >= all.length) await saveCursor(sql, context, last.position);
        });
        await nextTurn();
      }
      position = last.position;
      time = range.since;
      return position < recorded;
    },
  };
}
