import { setImmediate as nextTurn } from 'node:timers/promises';
import { allShelves, dropShelf } from './content.js';
import { allPeriods, firstSeqOf, lastPeriod, type Period, SEQUENCED_TABLES, startPeriod } from './periods.js';
import type { Database } from './sql.js';
import type { Store } from './store.js';
import { pruneVolumes } from './volumes.js';

/** Rows that one turn of the main thread deletes. */
const SLICE = 1000;

export interface Sweep {
  /** What the embedded ledger and its content take now. */
  readonly bytes: number;
  /** What went before its time, for the disk cap. */
  readonly shelvesOverCap: number;
  readonly periodsOverCap: number;
}

async function pragma(database: Database, name: string): Promise<number> {
  const [row] = await database.all<Record<string, number>>(`PRAGMA ${name}`);
  return row?.[name] ?? 0;
}

async function fileBytes(database: Database): Promise<number> {
  return (await pragma(database, 'page_count')) * (await pragma(database, 'page_size'));
}

async function deleteRowsBefore(database: Database, seq: number): Promise<void> {
  for (const table of ['runs', 'pieces', 'calls']) {
    while ((await database.run(`DELETE FROM ${table} WHERE seq < ? LIMIT ?`, [seq, SLICE])) === SLICE) await nextTurn();
  }
  await database.unfileBefore(seq);
}

/** The period must be the oldest. Its own row goes last, so that a crash in between only means doing it again. */
async function dropPeriod({ database, dossiers }: Store, { period }: Period): Promise<void> {
  const { dialect } = database;
  const end = firstSeqOf(period + 1);
  await database.transaction(async (sql) => {
    // The last period holds the count of `seq`, so an empty one takes over. Its time is up for any commit.
    const last = await lastPeriod(sql);
    if (last?.period === period) await startPeriod(sql, dialect, last, 0);
  });
  if (dialect === 'sqlite') await deleteRowsBefore(database, end);
  await database.transaction(async (sql) => {
    if (dialect === 'postgres') {
      await sql.run(`DROP TABLE IF EXISTS ${SEQUENCED_TABLES.map((table) => `${table}_${period}`).join()}`);
    }
    await sql.run('DELETE FROM totals WHERE period <= ?', [period]);
    await sql.run('DELETE FROM waiting WHERE seq < ?', [end]);
    await pruneVolumes(sql);
    await sql.run('DELETE FROM periods WHERE period = ?', [period]);
  });
  dossiers.clear();
}

/** Drops what has expired, and then, while the store is over its cap, the oldest content and the oldest actions. */
export async function sweep(store: Store): Promise<Sweep> {
  const { database, storage, shelves } = store;
  const { actions, content } = storage.retention;
  const now = Math.floor(store.now());
  const drop = (shelf: number) => database.transaction((sql) => dropShelf(sql, shelves, shelf));
  const all = await allPeriods(database);
  const periods = all.filter((row) => row !== all.at(-1) || row.next_seq > firstSeqOf(row.period));
  const kept = await allShelves(database);

  while (kept[0] && kept[0].ends_at + Math.min(content, actions) <= now) await drop(kept.shift()?.shelf ?? 0);
  const held = periods.length;
  while (periods[0] && periods[0].ends_at + actions <= now) await dropPeriod(store, periods.shift() as Period);
  if (periods.length < held) {
    await database.run('DELETE FROM erased WHERE erased_at < ?', [now - Math.ceil(actions)]);
    await database.shrink();
  }

  const result = { bytes: 0, shelvesOverCap: 0, periodsOverCap: 0 };
  if (database.dialect !== 'sqlite') return result;
  result.bytes = kept.reduce((sum, { size }) => sum + size, await fileBytes(database));
  for (const { shelf, size } of kept) {
    if (result.bytes <= storage.max_size) return result;
    await drop(shelf);
    result.bytes -= size;
    result.shelvesOverCap++;
  }
  for (const period of periods) {
    if (result.bytes <= storage.max_size) return result;
    await dropPeriod(store, period);
    await database.shrink();
    result.bytes = await fileBytes(database);
    result.periodsOverCap++;
  }
  return result;
}
