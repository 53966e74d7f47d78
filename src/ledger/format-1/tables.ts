// Sets the tables of format 1 aside under a prefix, and drops them in the end. Those of cursors, erased traces, alerts
// and budgets are the same today, and stay.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { SEGMENTS_TABLE } from '../content/files.js';
import { FORMAT_VERSION } from '../schema.js';
import type { Database, Sql } from '../sql.js';
import { doublesIn } from './pieces.js';

const PREFIX = 'format1_';
/** It is there from the first transaction of an upgrade to the last. */
const STATE = 'format1_upgrade';
const INDEXES = ['traces', 'names', 'moves'];
const TABLES = ['calls', 'totals', 'waiting', 'periods', 'volumes', 'shelves'];
const OWN_TABLES = {
  sqlite: [
    ...INDEXES.flatMap((name) => [`${name}_recent`, `${name}_buckets`, `${name}_generations`]),
    'pieces',
    'runs',
    ...TABLES,
  ],
  // In the order in which the queries of format 1 lock them.
  postgres: ['traces', 'pieces', 'runs', 'names', 'moves', ...TABLES, 'content'],
};
const IN_SCHEMA = 'relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())';
const ROWS_AT_ONCE = 1000;

/** Partitions come before the tables that they are part of. */
async function tableNames(database: Database): Promise<string[]> {
  const text =
    database.dialect === 'sqlite'
      ? "SELECT name FROM sqlite_schema WHERE type = 'table'"
      : `SELECT relname FROM pg_class WHERE ${IN_SCHEMA} AND relkind IN ('r', 'p') ORDER BY relkind DESC`;
  return (await database.tuples<[string]>(text, [])).flat();
}

async function isUntouched(sql: Sql): Promise<boolean> {
  return (await sql.all('SELECT 1 FROM format WHERE version = 1')).length > 0;
}

export async function needsUpgrade(database: Database): Promise<boolean> {
  // In this order, since another collector may begin the upgrade in between.
  if ((await tableNames(database)).includes('format') && (await isUntouched(database))) return true;
  return (await tableNames(database)).includes(STATE);
}

/** In SQLite, the index from a trace's hash to its pieces is packed into blobs. This makes it the table of PostgreSQL. */
async function unpackTraceIndex(sql: Sql): Promise<void> {
  await sql.run('CREATE TABLE format1_traces (hash BIGINT NOT NULL, seq BIGINT NOT NULL)');
  for (const table of ['format1_traces_recent', 'format1_traces_buckets']) {
    for (const [id] of await sql.tuples<[number]>(`SELECT id FROM ${table}`, [])) {
      const [row] = await sql.all<{ entries: Buffer }>(`SELECT entries FROM ${table} WHERE id = ?`, [id]);
      const numbers = doublesIn(row?.entries as Buffer);
      const pairs = Array.from({ length: numbers.length / 2 }, (_, at) => numbers.slice(2 * at, 2 * at + 2));
      await sql.insert('format1_traces', ['hash', 'seq'], pairs);
    }
  }
  await sql.run('CREATE INDEX format1_traces_by_hash ON format1_traces (hash, seq)');
}

/** One at a time, since PostgreSQL has only so many locks. */
async function renamePartitionsAndIndexes(database: Database): Promise<void> {
  const dependents = [
    'SELECT inhrelid AS own, inhparent AS parent FROM pg_inherits',
    'SELECT indexrelid AS own, indrelid AS parent FROM pg_index',
  ];
  for (const pairs of dependents) {
    const names = await database.tuples<[string]>(
      `SELECT relname FROM (${pairs}) pairs JOIN pg_class ON oid = own WHERE NOT starts_with(relname, ?)
      AND parent IN (SELECT oid FROM pg_class WHERE ${IN_SCHEMA} AND starts_with(relname, ?))`,
      [PREFIX, PREFIX],
    );
    for (const [name] of names) await database.run(`ALTER TABLE "${name}" RENAME TO "${PREFIX}${name}"`);
  }
}

/** After its transaction, a collector of format 1 refuses to start, and every commit of a running one fails. */
export async function setAside(database: Database): Promise<void> {
  const { dialect } = database;
  // Otherwise SQLite sorts the whole index of traces in memory.
  if (dialect === 'sqlite') await database.run('PRAGMA temp_store = FILE');
  await database.transaction(async (sql) => {
    // Every transaction of format 1 holds this lock.
    if (dialect === 'postgres')
      await sql.all("SELECT pg_advisory_xact_lock(hashtext('agentcol'), hashtext(current_schema()))");
    if (!(await isUntouched(sql))) return;
    await sql.run('UPDATE format SET version = ?', [FORMAT_VERSION]);
    for (const table of OWN_TABLES[dialect]) await sql.run(`ALTER TABLE ${table} RENAME TO ${PREFIX}${table}`);
    await sql.run(`CREATE TABLE ${STATE} (last_seq BIGINT, newest_at BIGINT, pieces BIGINT, is_copied BIGINT)`);
    await sql.run(`INSERT INTO ${STATE} VALUES (
      COALESCE((SELECT MAX(next_seq) - 1 FROM format1_periods), 0),
      COALESCE((SELECT received_at FROM format1_pieces ORDER BY seq DESC LIMIT 1), 0), NULL, 0)`);
    if (dialect === 'postgres') return;
    await unpackTraceIndex(sql);
    // The files stay as they are. The store would delete any that this table does not list.
    await sql.run(SEGMENTS_TABLE);
    await sql.run('INSERT INTO content_segments (segment, ends_at, size) SELECT * FROM format1_shelves');
  });
  if (dialect === 'postgres') await renamePartitionsAndIndexes(database);
}

export async function dropAll(database: Database): Promise<void> {
  for (const table of (await tableNames(database)).filter((name) => name.startsWith(PREFIX) && name !== STATE)) {
    // SQLite's log would grow by the size of a table that went in one transaction.
    if (database.dialect === 'sqlite') {
      while ((await database.run(`DELETE FROM ${table} LIMIT ${ROWS_AT_ONCE}`)) > 0) await nextTurn();
    }
    await database.run(`DROP TABLE "${table}"`);
  }
  await database.wipe();
  await database.run(`DROP TABLE ${STATE}`);
}
