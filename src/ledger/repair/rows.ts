import type { Sql } from '../sql.js';

/** So many steps past a row that cannot be read, each twice as long, reach any later one. */
const MAX_SKIPS = 48;

/** The rows of a table in a damaged SQLite file. Undefined stands for a stretch that cannot be read. */
export async function* readableRows<Row>(database: Sql | undefined, table: string): AsyncGenerator<Row | undefined> {
  const text = `SELECT rowid AS row_id, * FROM "${table}" WHERE rowid > ? ORDER BY rowid LIMIT 1`;
  for (let after = Number.MIN_SAFE_INTEGER, skips = 0; database && skips < MAX_SKIPS; ) {
    const rows = await database.all<Row & { row_id: number }>(text, [after]).catch(() => undefined);
    if (!rows) {
      if (skips === 0) yield undefined;
      after = Math.max(after, 0) + 2 ** skips++;
      continue;
    }
    if (!rows[0]) return;
    const { row_id, ...row } = rows[0];
    [after, skips] = [row_id, 0];
    yield row as Row;
  }
}
