// The ledger's transactions: one records batches from the queue, and the other assembles traces that wait for it.
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { RunChange } from '../../actions/change.js';
import type { LabelSettings } from '../../config/labels.js';
import { partOf, type QueuedBatch } from '../../otlp/batch.js';
import { toLogRequest } from '../../otlp/log-request.js';
import { Writer } from '../../otlp/wire.js';
import { createInTurn } from '../../queue/in-turn.js';
import type { Context } from '../context.js';
import { noteFeedback } from '../feedback/arrivals.js';
import type { Review } from '../ledger.js';
import { Encoder } from '../observations/encode.js';
import type { Sql } from '../sql.js';
import type { TraceStatus } from '../store.js';
import { type Arrival, byPart, decode, keepOnly, readArrivals, withoutErased } from './arrivals.js';
import { callsOf, findCandidates } from './duplicate-calls.js';
import { type Additions, NO_ADDITIONS, toFamilies } from './families.js';
import type { OpenTrace, Relation } from './open-trace.js';
import { type Head, SMALL_TRACE } from './open-traces.js';
import { withoutResends } from './resends.js';
import { noteRunningTotals } from './running-totals.js';
import { observationsOf } from './stored-trace.js';
import { type Member, Update } from './update.js';

/** About how much of the stored traces one transaction reads, which bounds its time and memory. */
const READ_BYTES = 1 << 20;
/** Assembling more than this at a stretch would keep senders waiting. */
const LARGE_OBSERVATIONS = 10_000;
const MOVE_CURSOR = 'ON CONFLICT (source) DO UPDATE SET position = excluded.position';

export interface Committed {
  readonly changes: readonly RunChange[];
  readonly stored: number;
  readonly resent: number;
  readonly erased: number;
}

export interface Committer {
  commit(source: string, batches: readonly QueuedBatch[]): Promise<Committed>;
  /** Assembles whole the first of these traces, and as many more as one transaction may read, or as `maxBytes` allows. */
  settle(keys: () => readonly string[], maxBytes?: number): Promise<readonly RunChange[]>;
  /** Makes a family of each trace of feedback and the trace that it maps to. */
  link(links: ReadonlyMap<string, string>): Promise<readonly RunChange[]>;
}

/** What is known of an arrival before its trace is read. */
interface Plan {
  readonly arrival: Arrival;
  /** The traces that seem to report one of its calls too. */
  readonly links: readonly string[] | undefined;
  readonly isStored: boolean;
  readonly open: OpenTrace | undefined;
  /** Whether any of its observations has to do with one that the open trace has. */
  readonly isRelated: boolean;
}

const countObservations = (arrivals: readonly Arrival[]): number =>
  arrivals.reduce((count, { observations }) => count + observations.length, 0);

const isLarge = (family: readonly Member[]): boolean =>
  family.some(({ stored }) => stored !== undefined && observationsOf(stored).length > LARGE_OBSERVATIONS);

const isRelated = (open: OpenTrace, { observations }: Arrival): boolean =>
  observations.some((observation) => open.relationOf(observation) !== 'none');

const relationsOf = (open: OpenTrace, { observations }: Arrival): Relation[] =>
  observations.map((observation) => open.relationOf(observation));

export function createCommitter(
  context: Context,
  head: Head,
  labels: LabelSettings,
  reviews: readonly Review[],
): Committer {
  const { store, now } = context;
  const inTurn = createInTurn();
  const encoder = new Encoder(labels);
  const [chunks, blobs] = [new Writer(), new Writer()];

  /** What one transaction knows. */
  interface Work {
    readonly sql: Sql;
    readonly update: Update;
    readonly statuses: Map<string, TraceStatus>;
    readonly touched: string[];
  }

  async function lock({ sql, statuses, touched }: Work, keys: readonly string[]): Promise<void> {
    for (const key of keys) touched.push(key);
    for (const [key, status] of await store.lock(sql, keys)) statuses.set(key, status);
  }

  function transaction<Result>(step: (work: Work) => Promise<Result>): Promise<[Update, Result]> {
    const touched: string[] = [];
    const statuses = new Map<string, TraceStatus>();
    const attempt = async (sql: Sql): Promise<[Update, Result]> => {
      const update = new Update(context, head, statuses, now());
      const result = await step({ sql, update, statuses, touched });
      await update.save(sql, chunks, blobs);
      for (const review of reviews) await review(update.changes, sql);
      return [update, result];
    };
    function undo(error: unknown): never {
      // What memory holds of these traces may be ahead of the store now, so it is made anew.
      for (const key of touched) if (statuses.has(key) || head.open.has(key)) head.forget(key);
      throw error;
    }
    return inTurn(() => store.transaction(attempt).catch(undo));
  }

  /** Assembles the traces that were read, with what has arrived for them. Returns the keys of all that it dealt with. */
  async function assembleStored(
    work: Work,
    read: Map<string, Buffer>,
    arrivals: Map<string, Arrival>,
    additions: Additions,
  ) {
    const { sql, update } = work;
    const families = await toFamilies(
      read,
      async (keys) => {
        await lock(work, keys);
        return store.read(sql, keys, Number.POSITIVE_INFINITY);
      },
      additions,
    );
    const members = families.map((family) =>
      family.map((trace) => ({
        key: trace.key,
        stored: trace.chunks.length > 0 ? trace : undefined,
        arrival: arrivals.get(trace.key),
      })),
    );
    const all = members.flat();
    const count = all.reduce(
      (sum, { stored, arrival }) => sum + (stored?.held.length ?? 0) + (arrival?.observations.length ?? 0),
      0,
    );
    update.seq = await store.reserve(sql, count + members.length);
    for (const family of members) {
      if (isLarge(family)) {
        await nextTurn();
        for (const _ of update.assembleInSteps(family)) await nextTurn();
        await nextTurn();
      } else if (family.some(({ stored, arrival }) => stored ?? arrival)) update.assembleWhole(family);
      else for (const { key } of family) head.settled(key, undefined);
    }
    return new Set(all.map(({ key }) => key));
  }

  /** The open trace, unless another collector has written to it since. */
  function openTraceOf({ statuses }: Work, key: string): OpenTrace | undefined {
    const open = head.open.get(key);
    return open?.isCurrent && open.version === statuses.get(key)?.version ? open : undefined;
  }

  function toPlan(work: Work, arrival: Arrival, links: readonly string[] | undefined): Plan {
    const open = links ? undefined : openTraceOf(work, arrival.key);
    const isStored = work.statuses.has(arrival.key);
    return { arrival, links, isStored, open, isRelated: open !== undefined && isRelated(open, arrival) };
  }

  /** Whether the stored trace must be read for this arrival, and there is time for that. */
  function needsReading({ arrival: { key }, links, isStored, open, isRelated }: Plan): boolean {
    if (links) return head.isAffordable(key) && links.every((other) => head.isAffordable(other));
    // No query settles the traces of another collector, so small ones in a shared store are always exact.
    const isWanted = !open || isRelated || (store.isShared && open.size <= SMALL_TRACE);
    return isStored && isWanted && !head.isDue(key) && head.isAffordable(key);
  }

  /** Locks the traces, and in the same order those that seem to report one of their calls too. */
  async function claim(work: Work, arrivals: readonly Arrival[]): Promise<Map<string, string[]>> {
    const calls = callsOf(arrivals);
    const candidates = findCandidates(calls, await store.exchangeCalls(work.sql, calls));
    await lock(work, arrivals.map(({ key }) => key).concat([...candidates.values()].flat()));
    return candidates;
  }

  /** What the batches hold, and the records that follow from it for other traces. */
  async function readAll(sql: Sql, batches: readonly QueuedBatch[]): Promise<Arrival[]> {
    const read = readArrivals(encoder, batches);
    const records = [...(await noteFeedback(sql, read)), ...(await noteRunningTotals(sql, read))];
    if (records.length === 0) return read;
    // They hold only ids and counts that have passed the boundary.
    const last = { ...(batches.at(-1) as QueuedBatch), signal: 'logs' } as QueuedBatch;
    return readArrivals(encoder, [...batches, partOf(last, toLogRequest(records), records.length)]);
  }

  /** What is to be stored of what was read, with its traces locked. */
  async function admit(work: Work, read: readonly Arrival[]) {
    const sort = async () => byPart(work.sql, await withoutErased(work.sql, read));
    let arrivals = await sort();
    for (;;) {
      const candidates = await claim(work, arrivals);
      if (!store.isShared || arrivals.length === 0) return { arrivals, candidates };
      // Before the locks were granted, another collector may have erased a trace or ended its part.
      const claimed = new Set(arrivals.map(({ key }) => key));
      arrivals = await sort();
      if (arrivals.every(({ key }) => claimed.has(key))) return { arrivals, candidates };
    }
  }

  async function record(work: Work, arrivals: readonly Arrival[], candidates: Map<string, string[]>): Promise<void> {
    const { sql, update, statuses } = work;
    const ofAgents: Arrival[] = [];
    for (const arrival of arrivals) {
      if (arrival.isPlain && (statuses.get(arrival.key)?.isPlain ?? true)) update.addPlain(arrival);
      else ofAgents.push(arrival);
    }
    for (const arrival of ofAgents) decode(arrival);

    let done = new Set<string>();
    const plans = ofAgents.map((arrival) => toPlan(work, arrival, candidates.get(arrival.key)));
    const toRead = plans.filter(needsReading);
    if (toRead.length > 0) {
      const byKey = new Map(ofAgents.map((arrival) => [arrival.key, arrival]));
      const read = await store.read(
        sql,
        toRead.map(({ arrival }) => arrival.key),
        READ_BYTES,
      );
      done = await assembleStored(work, read, byKey, {
        observations: (key) => byKey.get(key)?.observations ?? [],
        candidates: (key) => candidates.get(key) ?? [],
      });
    }

    const rest = done.size > 0 ? plans.filter(({ arrival }) => !done.has(arrival.key)) : plans;
    const count = countObservations(rest.map(({ arrival }) => arrival));
    if (rest.length > 0) update.seq = await store.reserve(sql, count + rest.length);
    for (const { arrival, links, isStored, open, isRelated } of rest) {
      if (!links && !isStored) update.assembleWhole([{ key: arrival.key, stored: undefined, arrival }]);
      else if (!open) update.hold(arrival, links ?? []);
      else {
        if (arrival.observations.length > 1) keepOnly(arrival, withoutResends(arrival.observations, []));
        update.extend(open, arrival, isRelated ? relationsOf(open, arrival) : undefined);
      }
    }
  }

  return {
    async commit(source, batches) {
      const [{ changes, stored }, { taken, erased }] = await transaction(async (work) => {
        const read = await readAll(work.sql, batches);
        const { arrivals, candidates } = await admit(work, read);
        const taken = countObservations(arrivals);
        const erased = countObservations(read) - taken;
        if (arrivals.length > 0) await record(work, arrivals, candidates);
        const cursor = batches.slice(-1).map(({ position }) => [source, position]);
        await work.sql.insert('cursors', ['source', 'position'], cursor, MOVE_CURSOR);
        return { taken, erased };
      });
      return { changes, stored, resent: Math.max(0, taken - stored), erased };
    },

    async link(links) {
      const [{ changes }] = await transaction(async (work) => {
        await lock(work, [...links].flat());
        const read = await store.read(work.sql, [...links.keys()], Number.POSITIVE_INFINITY);
        await assembleStored(work, read, new Map(), {
          ...NO_ADDITIONS,
          candidates: (key) => [links.get(key) ?? []].flat(),
        });
      });
      return changes;
    },

    async settle(keysOf, maxBytes = READ_BYTES) {
      const [{ changes }] = await transaction(async (work) => {
        const keys = keysOf();
        if (keys.length === 0) return;
        await lock(work, keys);
        const isOfAgent = (key: string): boolean => work.statuses.get(key)?.isPlain === false;
        for (const key of keys) if (!isOfAgent(key)) head.settled(key, undefined);
        await assembleStored(
          work,
          await store.read(work.sql, keys.filter(isOfAgent), maxBytes),
          new Map(),
          NO_ADDITIONS,
        );
      });
      return changes;
    },
  };
}
