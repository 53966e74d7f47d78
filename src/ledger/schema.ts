import { type Database, INDEXES, type IndexName } from './sql.js';
import { indexTables } from './sqlite-index.js';

/** Raise it with any change to the tables or to the encoding of what they hold. */
export const FORMAT_VERSION = 1;

function tablesOf(dialect: Database['dialect']): string[] {
  const postgres = dialect === 'postgres';
  const blob = postgres ? 'BYTEA' : 'BLOB';
  // In SQLite only INTEGER makes the key the row's own address.
  const seq = `seq ${postgres ? 'BIGINT' : 'INTEGER'} PRIMARY KEY`;
  const sequenced = postgres ? 'PARTITION BY RANGE (seq)' : '';
  const indexTable = (name: IndexName): string =>
    `CREATE TABLE ${name} (hash BIGINT, seq BIGINT, PRIMARY KEY (hash, seq)) ${sequenced}`;
  return [
    'CREATE TABLE cursors (source TEXT PRIMARY KEY, position BIGINT NOT NULL)',
    'CREATE TABLE periods (period BIGINT PRIMARY KEY, ends_at BIGINT NOT NULL, next_seq BIGINT NOT NULL)',
    `CREATE TABLE pieces (${seq}, trace BIGINT NOT NULL, received_at BIGINT NOT NULL, bytes ${blob} NOT NULL) ${sequenced}`,
    ...(postgres ? INDEXES.map(indexTable) : INDEXES.flatMap(indexTables)),
    `CREATE TABLE runs (${seq}, trace BIGINT NOT NULL, time BIGINT NOT NULL, marks BIGINT NOT NULL,
      run TEXT NOT NULL) ${sequenced}`,
    'CREATE INDEX runs_by_time ON runs (time, seq, marks)',
    `CREATE TABLE calls (${seq}, service BIGINT NOT NULL, reporter BIGINT NOT NULL, last_end BIGINT NOT NULL,
      calls ${blob} NOT NULL) ${sequenced}`,
    'CREATE INDEX calls_by_time ON calls (service, last_end, reporter)',
    `CREATE TABLE totals (slot BIGINT, period BIGINT, part BIGINT, tally TEXT NOT NULL,
      PRIMARY KEY (slot, period, part))`,
    `CREATE TABLE waiting (session_id TEXT PRIMARY KEY, service TEXT NOT NULL, agent TEXT NOT NULL, step TEXT NOT NULL,
      since BIGINT NOT NULL, seq BIGINT NOT NULL, waiting TEXT NOT NULL)`,
    'CREATE INDEX waiting_by_age ON waiting (since)',
    'CREATE TABLE volumes (trace BIGINT, ends_at DOUBLE PRECISION, PRIMARY KEY (trace, ends_at))',
    'CREATE TABLE erased (trace_id TEXT PRIMARY KEY, subject BIGINT NOT NULL, erased_at BIGINT NOT NULL)',
    'CREATE TABLE shelves (shelf BIGINT PRIMARY KEY, ends_at BIGINT NOT NULL, size BIGINT NOT NULL)',
    'CREATE INDEX shelves_by_time ON shelves (ends_at)',
    ...(postgres
      ? [
          'CREATE TABLE content (shelf BIGINT, at BIGINT, bytes BYTEA, PRIMARY KEY (shelf, at)) PARTITION BY LIST (shelf)',
        ]
      : []),
  ];
}

/** Makes the tables in an empty database, and refuses one in another format. */
export function prepareSchema(database: Database): Promise<void> {
  return database.transaction(async (sql) => {
    await sql.run('CREATE TABLE IF NOT EXISTS format (version INTEGER NOT NULL)');
    const [format] = await sql.all<{ version: number }>('SELECT version FROM format');
    if (format && format.version !== FORMAT_VERSION) {
      throw new Error(
        `it is in format ${format.version} and this agentcol reads format ${FORMAT_VERSION}: ` +
          'run the newer agentcol that wrote it, or choose another place under `storage`',
      );
    }
    if (format) return;
    for (const statement of tablesOf(database.dialect)) await sql.run(statement);
    await sql.insert('format', ['version'], [[FORMAT_VERSION]]);
  });
}
