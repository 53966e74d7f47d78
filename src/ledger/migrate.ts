// Copies an embedded ledger into an empty PostgreSQL one, in a single transaction.

import { unpackNumbers } from './numbers.js';
import { addPeriod, allPeriods, firstSeqOf } from './periods.js';
import { parcelIn } from './pieces.js';
import { INDEXES, type Sql, type SqlValue } from './sql.js';
import { tablesOfEntries } from './sqlite-index.js';
import type { Storage } from './storage.js';

const ROWS_AT_ONCE = 500;
const SET_UP_APART = ['format', 'periods'];

type Row = Record<string, SqlValue>;

async function* rowsOf(sqlite: Sql, table: string): AsyncGenerator<Row[]> {
  const key = await sqlite.all<{ name: string }>('SELECT name FROM pragma_table_info(?) WHERE pk > 0 ORDER BY pk', [
    table,
  ]);
  const order = key.map(({ name }) => name).join();
  for (let last: SqlValue[] | undefined; ; ) {
    const after = last ? `WHERE (${order}) > (${last.map(() => '?').join()})` : '';
    const rows = await sqlite.all<Row>(`SELECT * FROM ${table} ${after} ORDER BY ${order} LIMIT ${ROWS_AT_ONCE}`, last);
    if (rows.length === 0) return;
    last = key.map(({ name }) => rows.at(-1)?.[name] ?? null);
    yield rows;
  }
}

async function copyContent(from: Storage, to: Storage, sql: Sql, rows: readonly Row[]): Promise<void> {
  for (const parcel of rows.map((row) => parcelIn(row.bytes as Buffer))) {
    const bytes = parcel && (await from.shelves.read(from.database, parcel));
    if (parcel && bytes) await to.shelves.put(sql, [parcel], bytes);
  }
}

async function copyIndexes(sqlite: Sql, sql: Sql): Promise<void> {
  const first = firstSeqOf((await allPeriods(sqlite))[0]?.period ?? 0);
  for (const index of INDEXES) {
    for (const table of tablesOfEntries(index)) {
      for await (const rows of rowsOf(sqlite, table)) {
        const pairs = rows.flatMap((row) => unpackNumbers(row.entries as Buffer));
        // An entry of a period that has gone would find no partition.
        await sql.file(
          index,
          pairs.filter((_, at) => (pairs[at | 1] as number) >= first),
        );
      }
    }
  }
}

const isCopiedAsItIs = (table: string): boolean =>
  !SET_UP_APART.includes(table) && !INDEXES.some((index) => table.startsWith(`${index}_`));

/** Resolves with the number of rows of each table. */
export function copyLedger(from: Storage, to: Storage): Promise<Map<string, number>> {
  return to.database.transaction(async (sql) => {
    if ((await allPeriods(sql)).length > 0) {
      throw new Error('the PostgreSQL ledger already holds actions: migrate into an empty database or schema');
    }
    for (const period of await allPeriods(from.database)) await addPeriod(sql, to.database.dialect, period);
    const tables = await from.database.all<{ name: string }>("SELECT name FROM sqlite_schema WHERE type = 'table'");
    const counts = new Map<string, number>();
    for (const { name: table } of tables.filter(({ name }) => isCopiedAsItIs(name))) {
      // A collector that was started on the empty ledger may have left a cursor or an alert of its own.
      await sql.run(`DELETE FROM ${table}`);
      for await (const rows of rowsOf(from.database, table)) {
        await sql.insert(table, Object.keys(rows[0] as Row), rows.map(Object.values));
        if (table === 'pieces') await copyContent(from, to, sql, rows);
        counts.set(table, (counts.get(table) ?? 0) + rows.length);
      }
    }
    await copyIndexes(from.database, sql);
    return counts;
  });
}
