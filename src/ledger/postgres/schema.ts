// Makes the tables, and the columns of new labels, while other collectors may be starting or committing.
import { setTimeout as sleep } from 'node:timers/promises';
import { errorCode } from '../../queue/files.js';
import { COMMON_TABLES, checkFormat } from '../schema.js';
import type { Database, Sql } from '../sql.js';
import { CALL_TABLES } from './calls.js';
import { COLLECTOR_NUMBERS } from './collectors.js';
import { LOCK_NOT_AVAILABLE } from './content.js';
import { type Columns, definitionOf, rowTables } from './rows.js';
import { SEQ_OBJECTS } from './seqs.js';
import { TRACE_TABLES } from './traces.js';

const ATTEMPTS = 150;
const RETRY_MS = 700;

async function columnNames(sql: Sql, table: string): Promise<Set<string>> {
  const rows = await sql.all<{ name: string }>(
    `SELECT attname AS name FROM pg_attribute
    WHERE attrelid = to_regclass(quote_ident(current_schema()) || '.' || ?) AND attnum > 0 AND NOT attisdropped`,
    [table],
  );
  return new Set(rows.map(({ name }) => name));
}

/** It rewrites no row, but must have the table to itself for a moment. Commits queue behind it, so it waits only briefly. */
async function addColumns(database: Database, table: keyof Columns, columns: Columns): Promise<void> {
  const present = await columnNames(database, table);
  const missing = columns[table].filter(({ name }) => !present.has(name));
  const additions = missing.map((column) => `ADD COLUMN IF NOT EXISTS ${definitionOf(column)}`).join();
  for (let attempt = 1; missing.length > 0; attempt++) {
    try {
      await database.run(`SET LOCAL lock_timeout = '300ms'; ALTER TABLE ${table} ${additions}`);
      return;
    } catch (error) {
      if (errorCode(error) !== LOCK_NOT_AVAILABLE || attempt === ATTEMPTS) throw error;
      await sleep(RETRY_MS);
    }
  }
}

export async function prepareSchema(database: Database, columns: Columns): Promise<void> {
  await database.transaction(async (sql) => {
    await checkFormat(sql);
    if ((await columnNames(sql, 'chunks')).size > 0) return;
    const tables = [...COMMON_TABLES, ...TRACE_TABLES, ...rowTables(columns), ...CALL_TABLES];
    for (const statement of [...tables, ...SEQ_OBJECTS, COLLECTOR_NUMBERS]) await sql.run(statement);
  });
  await addColumns(database, 'runs', columns);
  await addColumns(database, 'actions', columns);
}
