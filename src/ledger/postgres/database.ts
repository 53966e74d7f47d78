// Loaded only when `storage.postgres` is set.
import { crc32 } from 'node:zlib';
import pg from 'pg';
import type { Logger } from 'pino';
import type { Shelves } from './content.js';
import type { Database, Sql, SqlParameter, SqlValue } from './sql.js';

const ROWS_AT_ONCE = 500;
const CONNECTIONS = 6;
const CONNECT_TIMEOUT_MS = 5000;
const QUERY_TIMEOUT_MS = 120_000;

const SESSION_SETTINGS = [
  // A collector that hangs must not keep the others out.
  "idle_in_transaction_session_timeout = '30s'",
  'synchronous_commit = on',
  // Every statement here looks rows up by a key. A new partition has no statistics that would tell the planner so.
  'enable_seqscan = off',
  'enable_hashjoin = off',
  'enable_mergejoin = off',
  'jit = off',
];
/** One for each schema, so that two ledgers can share a database. */
const BEGIN = "BEGIN; SELECT pg_advisory_xact_lock(hashtext('agentcol'), hashtext(current_schema()))";

const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);

function numberParameters(text: string): string {
  let count = 0;
  return text.replace(/IN \(\?\)|\?/g, (mark) => (mark === '?' ? `$${++count}` : `= ANY($${++count})`));
}

/** PostgreSQL's text cannot hold a zero. */
function toValue(value: SqlParameter): unknown {
  if (Array.isArray(value)) return value.map(toValue);
  return typeof value === 'string' ? value.replaceAll('\0', '\ufffd') : value;
}

/** PostgreSQL's lock table has 6,400 entries by default, for all connections together. */
const LOCKS_PER_KIND = 1024;
const LOCK = `SELECT pg_advisory_xact_lock(hashtextextended(current_schema(), 0) # key) FROM unnest(?::BIGINT[]) AS key`;

/** Sorted, so that two transactions never wait for each other. */
function lockKeys(names: readonly string[]): number[] {
  const keys = names.map(
    (name) => crc32(name.slice(0, name.indexOf(':') + 1)) * LOCKS_PER_KIND + (crc32(name) % LOCKS_PER_KIND),
  );
  return [...new Set(keys)].sort((left, right) => left - right);
}

function createSql(client: pg.Pool | pg.PoolClient): Sql {
  const query = (text: string, parameters: readonly SqlParameter[] = []) =>
    client.query(numberParameters(text), parameters.map(toValue));
  return {
    all: async (text, parameters) => (await query(text, parameters)).rows,
    tuples: async <Row extends readonly SqlValue[]>(text: string, parameters: readonly SqlParameter[]) =>
      (await query(text, parameters)).rows.map((row): Row => Object.values(row) as never),
    run: async (text, parameters) => (await query(text, parameters)).rowCount ?? 0,
    async insert(table, columns, rows, onConflict = '') {
      const tuple = `(${columns.map(() => '?').join()})`;
      for (let at = 0; at < rows.length; at += ROWS_AT_ONCE) {
        const some = rows.slice(at, at + ROWS_AT_ONCE);
        const tuples = some.map(() => tuple).join();
        await query(`INSERT INTO ${table} (${columns.join()}) VALUES ${tuples} ${onConflict}`, some.flat());
      }
    },
    async lock(names) {
      if (names.length > 0) await query(LOCK, [lockKeys(names)]);
    },
    async file(index, pairs) {
      if (pairs.length === 0) return;
      const columns = [0, 1].map((column) => pairs.filter((_, at) => at % 2 === column));
      await query(
        `INSERT INTO ${index} SELECT * FROM unnest(?::BIGINT[], ?::BIGINT[]) ON CONFLICT DO NOTHING`,
        columns,
      );
    },
    async lookUp(index, hashes, { before, limit }) {
      const newest = 'ORDER BY seq DESC LIMIT ?';
      const ofOne = `SELECT hash, seq FROM ${index} WHERE hash = wanted AND seq < ? ${newest}`;
      const text = `SELECT hash, seq FROM unnest(?::BIGINT[]) AS wanted, LATERAL (${ofOne}) AS entries ${newest}`;
      return (await query(text, [hashes, before, limit, limit])).rows;
    },
  };
}

export function openPostgres(url: string, log: Logger): Database {
  const pool = new pg.Pool({
    connectionString: url,
    application_name: 'agentcol',
    max: CONNECTIONS,
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: QUERY_TIMEOUT_MS,
    keepAlive: true,
    types,
    async onConnect(client) {
      // A connection that breaks also fails its statement, which is where that is handled.
      client.on('error', () => {});
      await client.query(SESSION_SETTINGS.map((setting) => `SET ${setting}`).join(';'));
    },
  });
  pool.on('error', (error) => log.warn(`lost an idle connection to PostgreSQL: ${error.message}`));

  async function transaction<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result> {
    const client = await pool.connect();
    try {
      await client.query(BEGIN);
      const result = await work(createSql(client));
      await client.query('COMMIT');
      client.release();
      return result;
    } catch (error) {
      // Closing the connection rolls back, whatever state it is in.
      client.release(true);
      throw error;
    }
  }

  // Waiting here rather than for the lock leaves the other connections to the queries.
  let last: Promise<unknown> = Promise.resolve();
  let closing: Promise<void> | undefined;
  return {
    dialect: 'postgres',
    ...createSql(pool),
    transaction(work) {
      const result = last.then(() => transaction(work));
      last = result.catch(() => {});
      return result;
    },
    sync: async () => {},
    unfileBefore: async () => {},
    shrink: async () => {},
    wipe: async () => {},
    close() {
      closing ??= last.then(() => pool.end());
      return closing;
    },
  };
}

/** Shelves as partitions of the table `content`, with a row for each parcel. */
export const contentTable: Shelves = {
  async put(sql, places, bytes) {
    const [first] = places;
    if (!first) return;
    const { shelf } = first;
    await sql.run(`CREATE TABLE IF NOT EXISTS content_${shelf} PARTITION OF content FOR VALUES IN (${shelf})`);
    const rows = places.map(({ at, size }) => [shelf, at, bytes.subarray(at - first.at, at - first.at + size)]);
    await sql.insert('content', ['shelf', 'at', 'bytes'], rows);
  },
  async read(sql, { shelf, at }) {
    const [row] = await sql.all<{ bytes: Buffer }>('SELECT bytes FROM content WHERE shelf = ? AND at = ?', [shelf, at]);
    return row?.bytes;
  },
  async erase(sql, { shelf, at }) {
    await sql.run('DELETE FROM content WHERE shelf = ? AND at = ?', [shelf, at]);
  },
  async drop(sql, shelf) {
    await sql.run(`DROP TABLE IF EXISTS content_${shelf}`);
  },
};
