// The connections to PostgreSQL.
import pg from 'pg';
import type { Logger } from 'pino';
import { createInTurn } from '../../queue/in-turn.js';
import type { Database, Sql } from '../sql.js';
import { createSql } from './sql.js';

const CONNECTIONS = 4;
const SNAPSHOT_CONNECTIONS = 4;
const CONNECT_TIMEOUT_MS = 5000;
const QUERY_TIMEOUT_MS = 120_000;

const COMMON_SETTINGS = [
  // A collector that hangs, or whose machine is gone, must not keep its locks.
  "idle_in_transaction_session_timeout = '30s'",
  'tcp_keepalives_idle = 4',
  'tcp_keepalives_interval = 2',
  'tcp_keepalives_count = 3',
  `statement_timeout = ${QUERY_TIMEOUT_MS}`,
  // Each statement after a lock must see what the lock's last holder committed.
  "default_transaction_isolation = 'read committed'",
  'jit = off',
];
/** Outside snapshots, every statement looks rows up by a key. A new table has no statistics that would say so. */
const KEYED_SETTINGS = [
  'synchronous_commit = on',
  'enable_seqscan = off',
  'enable_hashjoin = off',
  'enable_mergejoin = off',
];
const SNAPSHOT_SETTINGS = ["work_mem = '32MB'"];
/** The default method takes several times as long, but a server may have been built without this one. */
const PREFER_LZ4 = `SELECT set_config(name, 'lz4', false) FROM pg_settings
  WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)`;

export interface Postgres extends Database {
  /** Read only, and as the database stood at the first statement. It neither waits for transactions nor holds them up. */
  snapshot<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result>;
  /** One connection that stays open, for a lock that lasts as long as this process. A broken one is replaced. */
  readonly session: Sql;
}

const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);
types.setTypeParser(pg.types.builtins.NUMERIC, Number);

function createPool(url: string, log: Logger, settings: readonly string[], size: pg.PoolConfig): pg.Pool {
  const pool = new pg.Pool({
    connectionString: url,
    application_name: 'agentcol',
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: QUERY_TIMEOUT_MS + CONNECT_TIMEOUT_MS,
    keepAlive: true,
    types,
    ...size,
    async onConnect(client) {
      // A connection that breaks also fails its statement, which is where that is handled.
      client.on('error', () => {});
      await client.query(
        [...[...COMMON_SETTINGS, ...settings].map((setting) => `SET ${setting}`), PREFER_LZ4].join(';'),
      );
    },
  });
  return pool.on('error', (error) => log.warn(`lost an idle connection to PostgreSQL: ${error.message}`));
}

async function inTransaction<Result>(pool: pg.Pool, begin: string, work: (sql: Sql) => Promise<Result>) {
  const client = await pool.connect();
  try {
    await client.query(begin);
    const result = await work(createSql(client));
    await client.query('COMMIT');
    client.release();
    return result;
  } catch (error) {
    // Closing the connection rolls back and frees its locks, whatever state it is in.
    client.release(true);
    throw error;
  }
}

/** It connects at the first statement. */
export function openPostgres(url: string, log: Logger): Postgres {
  const pool = createPool(url, log, KEYED_SETTINGS, { max: CONNECTIONS });
  // Apart, so that slow queries cannot take the connection that a commit needs.
  const snapshots = createPool(url, log, SNAPSHOT_SETTINGS, { max: SNAPSHOT_CONNECTIONS });
  const session = createPool(url, log, KEYED_SETTINGS, { max: 1, idleTimeoutMillis: 0 });
  const inTurn = createInTurn();
  let closing: Promise<void> | undefined;
  return {
    dialect: 'postgres',
    ...createSql(pool),
    session: createSql(session),
    transaction: (work) => inTurn(() => inTransaction(pool, 'BEGIN', work)),
    snapshot: (work) => inTransaction(snapshots, 'BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY', work),
    sync: async () => {},
    shrink: async () => {},
    wipe: async () => {},
    close() {
      closing ??= inTurn(async () => void (await Promise.all([pool.end(), snapshots.end(), session.end()])));
      return closing;
    },
  };
}
