// Copies an embedded ledger into an empty one in PostgreSQL. That takes many transactions, so a table marks the copy as
// unfinished until the last: no collector starts on it, and copying the same ledger again goes on where it stopped.
import type { ContentRef } from './content/store.js';
import type { Context } from './context.js';
import { readChunks } from './head/chunk.js';
import { NO_ADDITIONS, toFamilies } from './head/families.js';
import { importTraces, reserveUpTo } from './import-traces.js';
import type { Sql, SqlValue } from './sql.js';
import type { Store } from './store.js';

const ROWS_AT_ONCE = 500;
const BYTES_AT_ONCE = 1 << 20;
/** What only the embedded store has, what importing the traces makes anew, and what is not worth keeping. */
// biome-ignore format: a list of names
export const NOT_COPIED = [
  'format', 'sign_ins', 'blocks', 'superseded', 'head_log', 'erasing', 'content_segments', 'session_moves', 'waiting_sessions',
];

export async function isUnfinishedCopy(postgres: Sql): Promise<boolean> {
  const text = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'unfinished_copy'";
  return (await postgres.all(text)).length > 0;
}

export const countRuns = (store: Store): Promise<number> =>
  store.query({ tables: ['runs'] }, async (reader) => {
    const [row] = await reader.all<{ runs: number }>(`SELECT COUNT(*) AS runs FROM ${await reader.runs()} r`);
    return row?.runs ?? 0;
  });

/** Call it before the source is opened, which may upgrade that. */
export async function checkTarget(to: Store): Promise<void> {
  if ((await isUnfinishedCopy(to.database)) || (await countRuns(to)) === 0) return;
  throw new Error('the PostgreSQL ledger already holds actions: migrate into an empty database or schema');
}

async function begin(from: Store, to: Store): Promise<void> {
  // It changes with every trace that is added to or erased.
  const source = JSON.stringify([
    await from.lastSeq(),
    await from.database.all('SELECT COUNT(*), MAX(erased_at) FROM erased'),
  ]);
  await to.transaction(async (sql) => {
    await sql.run('CREATE TABLE IF NOT EXISTS unfinished_copy (source TEXT NOT NULL)');
    const [earlier] = await sql.all<{ source: string }>('SELECT source FROM unfinished_copy');
    if (!earlier) await sql.insert('unfinished_copy', ['source'], [[source]]);
    else if (earlier.source !== source) {
      throw new Error(
        'PostgreSQL holds part of another ledger, or of this one as it was earlier: migrate into an empty database or schema',
      );
    }
  });
  await reserveUpTo(to, await from.lastSeq());
}

/** Some keys at a time, each with the time of the newest chunk so far. A key may come again. */
async function* keysIn(store: Store): AsyncGenerator<[keys: string[], newestAt: number]> {
  const keys = new Set<string>();
  let [size, newestAt] = [0, 0];
  // Every chunk holds the empty text.
  for await (const bytes of store.scan([''])) {
    for (const { key, receivedAt, start, end } of readChunks(bytes)) {
      keys.add(key);
      newestAt = Math.max(newestAt, receivedAt);
      size += end - start;
      if (size < BYTES_AT_ONCE) continue;
      yield [[...keys], newestAt];
      keys.clear();
      size = 0;
    }
  }
  yield [[...keys], newestAt];
}

export interface TraceSource {
  /** As a store's. */
  read(keys: readonly string[], maxBytes: number): Promise<Map<string, Buffer>>;
  readContent(ref: ContentRef): Promise<Buffer | undefined>;
}

/** Gives those of the traces that the target lacks. With `isFinal`, this transaction is about to write them. */
type Claim = (sql: Sql, keys: readonly string[], isFinal: boolean) => Promise<string[]>;

/** Copies the traces, each with its family, in as many transactions as that takes. */
export async function copyTraces(from: TraceSource, context: Context, keys: string[], newestAt: number, claim: Claim) {
  const read = (wanted: readonly string[]) => from.read(wanted, Number.POSITIVE_INFINITY);
  async function copySome(sql: Sql, left: readonly string[]): Promise<string[]> {
    const wanted = await claim(sql, left, false);
    const families = await toFamilies(await from.read(wanted, BYTES_AT_ONCE), read, NO_ADDITIONS);
    const taken = new Set(
      await claim(
        sql,
        families.flat().map(({ key }) => key),
        true,
      ),
    );
    await importTraces(
      context,
      sql,
      families.map((family) => family.filter(({ key, chunks }) => taken.has(key) && chunks.length > 0)),
      { newestAt, readContent: from.readContent },
    );
    return wanted.filter((key) => !taken.has(key));
  }
  for (let left = keys; left.length > 0; ) left = await context.store.transaction((sql) => copySome(sql, left));
}

async function copyTable(sqlite: Sql, sql: Sql, table: string): Promise<void> {
  // A collector that was started on the empty ledger may have left a cursor or an alert of its own.
  await sql.run(`DELETE FROM ${table}`);
  const text = `SELECT rowid AS row_id, * FROM ${table} WHERE rowid > ? ORDER BY rowid LIMIT ${ROWS_AT_ONCE}`;
  for (let after = 0; ; ) {
    const rows = await sqlite.all<{ row_id: number } & Record<string, SqlValue>>(text, [after]);
    const last = rows.at(-1);
    if (!last) return;
    await sql.insert(
      table,
      Object.keys(last).slice(1),
      rows.map((row) => Object.values(row).slice(1)),
    );
    after = last.row_id;
  }
}

/** The target is `context.store`. It must have every small table that the source has. */
export async function copyLedger(from: Store, context: Context): Promise<void> {
  const to = context.store;
  await begin(from, to);
  const source: TraceSource = {
    read: (keys, maxBytes) => from.read(from.database, keys, maxBytes),
    readContent: (ref) => from.content.read(from.database, ref),
  };
  const claim: Claim = async (sql, keys) => {
    const statuses = await to.lock(sql, keys);
    return keys.filter((key) => statuses.get(key)?.isPlain ?? true);
  };
  for await (const [keys, newestAt] of keysIn(from)) await copyTraces(source, context, keys, newestAt, claim);
  const tables = await from.database.tuples<[string]>("SELECT name FROM sqlite_schema WHERE type = 'table'", []);
  await to.transaction(async (sql) => {
    for (const [table] of tables) if (!NOT_COPIED.includes(table)) await copyTable(from.database, sql, table);
    await sql.run('DROP TABLE unfinished_copy');
  });
}
