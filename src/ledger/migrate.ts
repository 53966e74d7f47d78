// Copies an embedded ledger into an empty PostgreSQL one, in a single transaction.
import type { Parcel } from './content.js';
import { type PieceRow, toPiece } from './dossiers.js';
import { addPeriod, allPeriods } from './periods.js';
import type { Sql, SqlValue } from './sql.js';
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

async function copyContent(from: Storage, to: Storage, sql: Sql, rows: readonly PieceRow[]): Promise<void> {
  for (const { parcel, reports } of rows.filter((row) => row.shelf !== null).map(toPiece)) {
    const size = reports.reduce((sum, report) => sum + report.contentBytes, 0);
    const bytes = parcel && (await from.shelves.read(from.database, parcel, 0, size));
    if (parcel && bytes) await to.shelves.put(sql, [{ ...parcel, records: [bytes] } satisfies Parcel]);
  }
}

/** Resolves with the number of rows of each table. */
export function copyLedger(from: Storage, to: Storage): Promise<Map<string, number>> {
  return to.database.transaction(async (sql) => {
    if ((await allPeriods(sql)).length > 0) {
      throw new Error('the PostgreSQL ledger already holds actions: migrate into an empty database or schema');
    }
    for (const period of await allPeriods(from.database)) await addPeriod(sql, to.database.dialect, period);
    const tables = await from.database.all<{ name: string }>("SELECT name FROM sqlite_schema WHERE type = 'table'");
    const counts = new Map<string, number>();
    for (const { name: table } of tables.filter(({ name }) => !SET_UP_APART.includes(name))) {
      // A collector that was started on the empty ledger may have left a cursor or an alert of its own.
      await sql.run(`DELETE FROM ${table}`);
      for await (const rows of rowsOf(from.database, table)) {
        await sql.insert(table, Object.keys(rows[0] as Row), rows.map(Object.values));
        if (table === 'pieces') await copyContent(from, to, sql, rows as unknown as PieceRow[]);
        counts.set(table, (counts.get(table) ?? 0) + rows.length);
      }
    }
    return counts;
  });
}
