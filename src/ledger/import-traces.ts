// Writes traces that were recorded elsewhere into a store, with their numbers, prices and times of arrival.
// They were counted where they came from, so no rule, budget or metric hears of them.
import { assemble } from '../actions/assemble.js';
import { append } from '../actions/multimap.js';
import { movesSession } from '../actions/session.js';
import { Writer } from '../otlp/wire.js';
import type { ActionRow, RunRow } from './columns.js';
import { type ContentRef, segmentSpanMs } from './content/store.js';
import type { Context } from './context.js';
import { type Chunk, type Price, writeChunk } from './head/chunk.js';
import { callsOf } from './head/duplicate-calls.js';
import { IDLE_MS } from './head/open-traces.js';
import { keepingPrices } from './head/prices.js';
import { addActionRows, toRunRow } from './head/rows.js';
import { observationsOf, pricesOf, type StoredTrace } from './head/stored-trace.js';
import type { Sql } from './sql.js';
import type { Store, TraceState, TraceWrite } from './store.js';
import { saveMoves } from './waiting.js';

const CONTENT_BYTES_AT_ONCE = 4 << 20;

export interface Source {
  /** When the newest of all its traces arrived. */
  readonly newestAt: number;
  /** Absent where the content already lies in the store. */
  readonly readContent?: (ref: ContentRef) => Promise<Buffer | undefined>;
}

interface Rows {
  readonly runs: RunRow[];
  readonly actions: ActionRow[];
  /** For the calls that had none. */
  readonly prices: Price[];
}

/** Has the store give only numbers above `seq` from now on. */
export function reserveUpTo(store: Store, seq: number): Promise<void> {
  return store.transaction(async (sql) => {
    const next = await store.reserve(sql, 1);
    if (next < seq) await store.reserve(sql, seq - next);
    await store.write(sql, Buffer.alloc(0), []);
  });
}

/** Gives the new place of each chunk's content, unless that has expired. */
async function copyContent(
  { store, storage, now }: Context,
  sql: Sql,
  chunks: readonly Chunk[],
  read: NonNullable<Source['readContent']>,
): Promise<Map<Chunk, ContentRef | undefined>> {
  const span = segmentSpanMs(storage.retention.content);
  const expired = now() - storage.retention.content;
  const byEnd = new Map<number, Chunk[]>();
  for (const chunk of chunks)
    if (chunk.content && chunk.receivedAt > expired) append(byEnd, Math.ceil(chunk.receivedAt / span) * span, chunk);
  const places = new Map<Chunk, ContentRef | undefined>();
  for (const [endsAt, left] of byEnd) {
    while (left.length > 0) {
      const blobs = new Map<Chunk, Buffer>();
      for (let size = 0; left.length > 0 && size < CONTENT_BYTES_AT_ONCE; ) {
        const chunk = left.pop() as Chunk;
        const blob = await read(chunk.content as ContentRef);
        if (blob) blobs.set(chunk, blob);
        size += blob?.length ?? 0;
      }
      if (blobs.size === 0) continue;
      const [bytes, sizes] = [Buffer.concat([...blobs.values()]), [...blobs.values()].map(({ length }) => length)];
      const refs = await store.content.put(sql, { bytes, sizes, endsAt, id: await store.reserve(sql, 1) });
      for (const [index, chunk] of [...blobs.keys()].entries()) places.set(chunk, refs[index]);
    }
  }
  return places;
}

function stateOf({ chunks, further }: StoredTrace): TraceState {
  if (chunks.every(({ chunk }) => chunk.isPlain)) return 'plain';
  return further.length > 0 ? 'due' : 'closed';
}

/** The rows of what was counted, under one trace of those that were last assembled together. */
function rowsOf({ price }: Context, family: readonly StoredTrace[]): Map<StoredTrace, Rows> {
  const byRevision = new Map<number, StoredTrace[]>();
  for (const trace of family) if (trace.revision !== undefined) append(byRevision, trace.revision, trace);
  const rows = new Map<StoredTrace, Rows>();
  for (const [revision, traces] of byRevision) {
    const own: Rows = { runs: [], actions: [], prices: [] };
    const counted = traces.flatMap((trace) => observationsOf({ ...trace, held: [] }));
    for (const run of assemble(counted, keepingPrices(price, pricesOf(traces), own.prices))) {
      const row = toRunRow(run, revision);
      own.runs.push(row);
      addActionRows(own.actions, run, row);
    }
    rows.set(
      traces.reduce((most, trace) => (trace.settled.length > most.settled.length ? trace : most)),
      own,
    );
  }
  return rows;
}

/** None of the traces may be in the store yet. It takes the transaction's one `write`. */
export async function importTraces(
  context: Context,
  sql: Sql,
  families: readonly (readonly StoredTrace[])[],
  { newestAt, readContent }: Source,
): Promise<void> {
  const { store, storage } = context;
  const traces = families.flat();
  const chunksOf = ({ chunks }: StoredTrace): Chunk[] => chunks.map(({ chunk }) => chunk);
  const receivedAtOf = (trace: StoredTrace): number =>
    chunksOf(trace).reduce((latest, { receivedAt }) => Math.max(latest, receivedAt), 0);
  // A second report of one of the latest calls may still be on its way.
  const latest = traces.filter((trace) => receivedAtOf(trace) > newestAt - IDLE_MS);
  await store.exchangeCalls(
    sql,
    callsOf(latest.map((trace) => ({ key: trace.key, observations: observationsOf(trace) }))),
  );
  await store.lock(
    sql,
    traces.map(({ key }) => key),
  );
  const places = readContent && (await copyContent(context, sql, traces.flatMap(chunksOf), readContent));

  const out = new Writer();
  const writes = families.flatMap((family) => {
    const rows = rowsOf(context, family);
    return family.map((trace): TraceWrite => {
      const { runs, actions, prices } = rows.get(trace) ?? { runs: [], actions: [], prices: [] };
      const start = out.length;
      for (const [index, chunk] of chunksOf(trace).entries()) {
        writeChunk(out, {
          ...chunk,
          content: places ? places.get(chunk) : chunk.content,
          prices: index === trace.chunks.length - 1 ? chunk.prices.concat(prices) : chunk.prices,
        });
      }
      const [receivedAt, state] = [receivedAtOf(trace), stateOf(trace)];
      return { key: trace.key, start, end: out.length, receivedAt, state, supersedes: [], actions, runs };
    });
  });
  await store.write(sql, out.finish(), writes);
  const moves = writes.flatMap(({ runs = [] }) => runs.filter(({ run }) => movesSession(run)));
  await saveMoves(sql, { sessionIds: [], revisions: [] }, moves, storage.final_steps);
}
