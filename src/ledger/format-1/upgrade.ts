// Brings a ledger of format 1 to the present format, in place. Each transaction writes some traces to the store and
// deletes their pieces, so after a crash it goes on with what is left.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { append } from '../../actions/multimap.js';
import { alone } from '../alone.js';
import type { ContentRef } from '../content/store.js';
import type { Context } from '../context.js';
import { createCommitter } from '../head/commit.js';
import { Head } from '../head/open-traces.js';
import { createSettling } from '../head/settling.js';
import { type StoredTrace, traceOf } from '../head/stored-trace.js';
import { importTraces, reserveUpTo } from '../import-traces.js';
import type { StoreSettings } from '../open-store.js';
import type { Database, Sql } from '../sql.js';
import type { Store } from '../store.js';
import { batchesOf } from './batches.js';
import { familiesIn, hashOfTrace } from './pieces.js';
import { dropAll, needsUpgrade, setAside } from './tables.js';

const PROGRESS_INTERVAL_MS = 5000;
/** So that the old file shrinks while the blocks grow. */
const SHRINK_EVERY_BATCHES = 32;
/** The traces of one transaction arrived within this time and this part of the retention, so they expire together. */
const [MAX_BATCH_SPAN_MS, BATCHES_IN_RETENTION] = [3_600_000, 256];

interface State {
  readonly last_seq: number;
  readonly newest_at: number;
  /** How many there were, once they have been counted. */
  readonly pieces: number | null;
  readonly is_copied: number;
}

/** When each full part of a very large trace ends, by the hash of the trace's id. */
async function readPartEnds(sql: Sql): Promise<Map<number, number[]>> {
  const ends = new Map<number, number[]>();
  const text = 'SELECT trace, ends_at FROM format1_volumes ORDER BY ends_at';
  for (const [trace, end] of await sql.tuples<[number, number]>(text, [])) append(ends, trace, end);
  return ends;
}

async function saveParts(sql: Sql, traces: readonly StoredTrace[], ends: ReadonlyMap<number, number[]>, at: number) {
  if (ends.size === 0) return;
  for (const id of new Set(traces.map(({ key }) => traceOf(key).id))) {
    await sql.insert(
      'trace_parts',
      ['trace_id', 'part', 'ends_at', 'received_at'],
      (ends.get(hashOfTrace(id)) ?? []).map((end, part) => [id, part, end, at]),
      'ON CONFLICT (trace_id, part) DO UPDATE SET received_at = excluded.received_at',
    );
  }
}

async function readContent(sql: Sql, { segment, at }: ContentRef): Promise<Buffer | undefined> {
  const text = 'SELECT bytes FROM format1_content WHERE shelf = ? AND at = ?';
  return (await sql.all<{ bytes: Buffer }>(text, [segment, at]))[0]?.bytes;
}

/** The rows that were only in memory at a crash are made again now, so that they expire with their neighbours. */
async function restoreRows(context: Context, { log }: StoreSettings): Promise<void> {
  const head = new Head();
  for (const key of await context.store.abandoned()) head.markDue(key);
  await createSettling(head, createCommitter(context, head, {}, []), () => {}, log).all();
}

async function countPieces(sql: Sql): Promise<number> {
  const [row] = await sql.all<{ pieces: number }>('SELECT COUNT(*) AS pieces FROM format1_pieces');
  return row?.pieces ?? 0;
}

async function copyTraces(store: Store, settings: StoreSettings, state: State, clock: { now: number }): Promise<void> {
  const { storage, log } = settings;
  const { database } = store;
  const context: Context = { ...settings, store };
  const left = await countPieces(database);
  const total = state.pieces ?? left;
  await database.run('UPDATE format1_upgrade SET pieces = ?', [total]);
  let [done, reportAt] = [total - left, 0];
  function report(): void {
    const percent = Math.floor(total > 0 ? (100 * done) / total : 100);
    log.info({ done, total }, `upgrading the ledger: ${percent}%, ${done} of ${total} trace chunks`);
    reportAt = performance.now() + PROGRESS_INTERVAL_MS;
  }

  await reserveUpTo(store, state.last_seq);
  await restoreRows(context, settings);
  const partEnds = await readPartEnds(database);
  const spanMs = Math.min(MAX_BATCH_SPAN_MS, storage.retention.actions / BATCHES_IN_RETENTION);
  let batches = 0;
  for await (const { groups, receivedAt } of batchesOf(database, spanMs)) {
    clock.now = Math.max(clock.now, receivedAt);
    const seqs = groups.flat().map(([seq]) => seq);
    const families = groups.flatMap(familiesIn);
    await store.transaction(async (sql) => {
      const deleted = await sql.run('DELETE FROM format1_pieces WHERE seq IN (?)', [seqs]);
      if (deleted < seqs.length) throw new Error('another collector has taken over the upgrade');
      await importTraces(context, sql, families, {
        newestAt: state.newest_at,
        readContent: store.isShared ? (ref) => readContent(sql, ref) : undefined,
      });
      await saveParts(sql, families.flat(), partEnds, receivedAt);
    });
    done += seqs.length;
    if (++batches % SHRINK_EVERY_BATCHES === 0) await database.shrink();
    if (performance.now() >= reportAt && done < total) report();
    await nextTurn();
  }
  if (done < total) throw new Error(`${total - done} trace chunks of format 1 are missing from its index`);
  report();
  // A later time has the embedded store write its head block out, so that nothing new gets into a block with these.
  if (!store.isShared) clock.now += storage.retention.actions;
  await store.transaction((sql) => sql.run('UPDATE format1_upgrade SET is_copied = 1'));
}

/** Where the ledger lies. SQLite has room for only one of the two at a time. */
export interface Place {
  openDatabase(): Database;
  openStore(settings: StoreSettings): Promise<Store>;
}

async function withDatabase<Result>(place: Place, work: (database: Database) => Promise<Result>): Promise<Result> {
  const database = place.openDatabase();
  return work(database).finally(() => database.close());
}

async function upgrade(place: Place, settings: StoreSettings): Promise<void> {
  const { log } = settings;
  log.info('upgrading the ledger from format 1');
  await withDatabase(place, setAside);
  // The store decides by its clock what lies together and so expires together. This one follows the data.
  const clock = { now: 0 };
  const store = await place.openStore({ ...settings, released: undefined, now: () => clock.now });
  try {
    const [state] = (await store.database.all<State>('SELECT * FROM format1_upgrade')) as [State];
    if (!state.is_copied) await copyTraces(store, settings, state, clock);
    log.info('upgrading the ledger: removing the tables of format 1');
    await dropAll(store.database);
  } finally {
    await store.close();
  }
  log.info('upgraded the ledger');
}

/** Does nothing unless the ledger is in format 1, or on its way from there. */
export async function upgradeFormat1(place: Place, settings: StoreSettings): Promise<void> {
  const isDue = () => withDatabase(place, needsUpgrade);
  if (!(await isDue())) return;
  if (settings.storage.postgres === undefined) return upgrade(place, settings);
  const onWait = () => settings.log.info('waiting for another collector to upgrade the ledger');
  await withDatabase(place, (database) =>
    alone(database, 'upgrade', onWait, async () => ((await isDue()) ? upgrade(place, settings) : undefined)),
  );
}
