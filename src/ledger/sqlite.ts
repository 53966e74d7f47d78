import { closeSync, constants, fdatasync, openSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { promisify } from 'node:util';
import Sqlite from 'better-sqlite3';
import { createInTurn } from '../queue/in-turn.js';
import { cannotOpen } from './loss.js';
import type { Database, Sql, SqlParameter, SqlValue, Statements } from './sql.js';
import { canTellPagesApart, PAGE_BYTES, zeroEndOfPage, zeroUnusedBytes } from './sqlite-wipe.js';

/** Rows in one statement. Each call into SQLite costs about as much as a row. */
const ROWS_AT_ONCE = 32;
const PAGES_AT_ONCE = 1024;
const CHECKPOINT_BYTES = 32 << 20;
const MAX_STATEMENTS = 512;
const OWNER_ONLY = 0o600;

const syncData = promisify(fdatasync);

const PRAGMAS = [
  // Both must come before the first table. With the second, the disk cap can hand space back.
  `page_size = ${PAGE_BYTES}`,
  'auto_vacuum = INCREMENTAL',
  // One process, so no shared-memory file and no lock for each transaction.
  'locking_mode = EXCLUSIVE',
  'journal_mode = WAL',
  // A commit does not wait for the disk: `sync` does, off the main thread.
  'synchronous = NORMAL',
  'wal_autocheckpoint = 0',
  'journal_size_limit = 67108864',
  // Each commit passes over the cache's table, and the system caches the file too.
  'cache_size = -8000',
  'temp_store = MEMORY',
  // Whole pages that are free need no zeros, since erasure hands them back.
  'secure_delete = FAST',
];

function connect(path: string | undefined, file: number | undefined): Sqlite.Database {
  const connection = new Sqlite(path ?? ':memory:', { timeout: 0 });
  try {
    for (const pragma of PRAGMAS) connection.pragma(pragma);
    connection.exec('BEGIN EXCLUSIVE; COMMIT');
    return connection;
  } catch (error) {
    connection.close();
    if (file !== undefined) closeSync(file);
    const busy = error instanceof Sqlite.SqliteError && error.code === 'SQLITE_BUSY';
    throw cannotOpen(String(path), busy ? new Error('another collector is using it') : error);
  }
}

function createStatements(connection: Sqlite.Database): Statements {
  const statements = new Map<string, Sqlite.Statement>();
  function prepare(text: string): Sqlite.Statement {
    let statement = statements.get(text);
    if (!statement) {
      if (statements.size === MAX_STATEMENTS) statements.clear();
      statement = connection.prepare(text.replaceAll('IN (?)', 'IN (SELECT value FROM json_each(?))'));
      statements.set(text, statement);
    }
    return statement;
  }
  const bind = (parameters: readonly SqlParameter[]) =>
    parameters.map((value) => (Array.isArray(value) ? JSON.stringify(value) : value));

  return {
    all: async <Row>(text: string, parameters: readonly SqlParameter[] = []) =>
      prepare(text).all(...bind(parameters)) as Row[],
    tuples: async <Row>(text: string, parameters: readonly SqlParameter[]) =>
      prepare(`${text} -- as tuples`)
        .raw()
        .all(...bind(parameters)) as Row[],
    run: async (text, parameters = []) => prepare(text).run(...bind(parameters)).changes,
    async insert(table, columns, rows, onConflict = '') {
      const tuple = `(${columns.map(() => '?').join()})`;
      for (let done = 0, size = ROWS_AT_ONCE; done < rows.length; size = 1) {
        if (rows.length - done < size) continue;
        const tuples = new Array(size).fill(tuple).join();
        // Otherwise SQLite copies each page before it changes, to undo this statement alone. The transaction undoes all.
        const statement = prepare(`INSERT OR FAIL INTO ${table} (${columns.join()}) VALUES ${tuples} ${onConflict}`);
        const values = new Array<SqlValue>(size * columns.length).fill(null);
        for (; done + size <= rows.length; done += size) {
          for (let index = 0; index < size; index++) {
            const row = rows[done + index] as readonly SqlValue[];
            for (let column = 0; column < row.length; column++)
              values[index * row.length + column] = row[column] ?? null;
          }
          statement.run(...values);
        }
      }
    },
  };
}

export interface SqliteDatabase extends Database {
  /** Writes all that is committed to a new file. */
  copyTo(path: string): Promise<void>;
}

/** Without a path, the database lives in memory. */
export function openSqlite(path?: string): SqliteDatabase {
  // Made here, since SQLite gives its log the same permissions. Closing it earlier would give up SQLite's lock.
  const file = path === undefined ? undefined : openSync(path, constants.O_RDWR | constants.O_CREAT, OWNER_ONLY);
  const connection = connect(path, file);
  const statements = createStatements(connection);
  // Transactions take turns, so there is nobody to wait for.
  const sql: Sql = { ...statements, lock: async () => {} };
  // There is one connection, so whatever is no part of a transaction waits for its end.
  const inTurn = createInTurn();

  const pragma = (text: string): number => connection.pragma(text, { simple: true }) as number;

  async function syncLog(): Promise<void> {
    if (path === undefined) return;
    const log = openSync(`${path}-wal`, 'r+');
    await syncData(log).finally(() => closeSync(log));
  }

  /** As SQLite would do it, but the main thread goes on while the disk works. No write comes between: it is one turn. */
  async function checkpoint(descriptor: number): Promise<void> {
    await syncLog();
    connection.exec('PRAGMA synchronous = OFF');
    try {
      connection.exec('PRAGMA wal_checkpoint(RESTART)');
    } finally {
      connection.exec('PRAGMA synchronous = NORMAL');
    }
    await syncData(descriptor);
  }

  async function checkpointLongLog(descriptor: number): Promise<void> {
    const [{ log, checkpointed }] = connection.pragma('wal_checkpoint(NOOP)') as [
      { log: number; checkpointed: number },
    ];
    if ((log - checkpointed) * PAGE_BYTES < CHECKPOINT_BYTES) return;
    // So most of the log is on disk before the turn is taken.
    await syncLog();
    await inTurn(() => checkpoint(descriptor));
  }

  let checkpointing = false;
  function afterWrite(): void {
    if (file === undefined || checkpointing) return;
    checkpointing = true;
    // The next write tries again, and what lasts, a full disk for one, fails that write too.
    checkpointLongLog(file)
      .catch(() => {})
      .finally(() => {
        checkpointing = false;
      });
  }

  const transaction: Database['transaction'] = (work) =>
    inTurn(async () => {
      await sql.run('BEGIN');
      try {
        const result = await work(sql);
        await sql.run('COMMIT');
        afterWrite();
        return result;
      } catch (error) {
        if (connection.inTransaction) await sql.run('ROLLBACK');
        throw error;
      }
    });

  async function handBackPages(): Promise<boolean> {
    connection.exec(`PRAGMA incremental_vacuum(${PAGES_AT_ONCE})`);
    afterWrite();
    return pragma('freelist_count') > 0;
  }

  async function shrink(): Promise<void> {
    while (await inTurn(handBackPages)) await nextTurn();
    await inTurn(async () => void connection.exec('PRAGMA wal_checkpoint(TRUNCATE)'));
  }

  async function clearPages(descriptor: number, firstPage: number, buffer: Buffer): Promise<boolean> {
    connection.exec('PRAGMA wal_checkpoint(TRUNCATE); PRAGMA shrink_memory');
    return canTellPagesApart(pragma('page_count')) && zeroUnusedBytes(descriptor, firstPage, buffer);
  }

  /** Only the row that leads to an overflow page tells how much of it is used, so this walks all tables, in one turn. */
  async function clearOverflowPages(descriptor: number): Promise<void> {
    connection.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    const pages = connection.prepare("SELECT pageno, IIF(pagetype = 'overflow', unused, 0) FROM dbstat").raw();
    let count = 0;
    for (const [page, unusedBytes] of pages.iterate() as Iterable<[number, number]>) {
      if (unusedBytes > 0) zeroEndOfPage(descriptor, page, unusedBytes);
      if (++count % PAGES_AT_ONCE === 0) await nextTurn();
    }
    connection.exec('PRAGMA shrink_memory');
  }

  return {
    dialect: 'sqlite',
    all: (text, parameters) => inTurn(() => sql.all(text, parameters)),
    tuples: (text, parameters) => inTurn(() => sql.tuples(text, parameters)),
    run: (text, parameters) => inTurn(() => sql.run(text, parameters).finally(afterWrite)),
    insert: (...row) => inTurn(() => sql.insert(...row)),
    lock: sql.lock,
    transaction,
    sync: syncLog,
    copyTo: (target) => inTurn(async () => void (await connection.backup(target))),
    shrink,
    async wipe() {
      if (file === undefined) return;
      await shrink();
      const buffer = Buffer.allocUnsafe(PAGES_AT_ONCE * PAGE_BYTES);
      for (let page = 1; await inTurn(() => clearPages(file, page, buffer)); page += PAGES_AT_ONCE) await nextTurn();
      await inTurn(() => clearOverflowPages(file));
      await syncData(file);
    },
    close: () =>
      inTurn(async () => {
        if (!connection.open) return;
        connection.close();
        if (file !== undefined) closeSync(file);
      }),
  };
}
