// The store in PostgreSQL, which any number of collectors share. Loaded only when `storage.postgres` is set.
import { createInTurn } from '../../queue/in-turn.js';
import type { StoreSettings } from '../open-store.js';
import type { Reader, Store } from '../store.js';
import { exchangeCalls } from './calls.js';
import { join } from './collectors.js';
import { contentTables } from './content.js';
import { openPostgres, type Postgres } from './database.js';
import { createRetention } from './retention.js';
import { type Columns, columnsOf, deleteRows, writeRows } from './rows.js';
import { scanChunks } from './scan.js';
import { prepareSchema } from './schema.js';
import { lastSeq, reserve } from './seqs.js';
import { deleteTraces, lockTraces, readTraces, writeTraces } from './traces.js';

/** Not one from a sender whose clock is ahead. */
const NEWEST_RUN = 'SELECT time FROM runs WHERE time <= ? ORDER BY time DESC LIMIT 1';
/** A list looks this far back from the newest run, and then further. */
const RECENT_MS = [10_000, 600_000, 36_000_000];

const inSample = (share: number): string => `hashint8(run_key) < ${Math.floor((share - 0.5) * 2 ** 32)}`;

/** The store on these connections, whatever format the database is in. Closing it closes them. */
export async function openSharedOn(database: Postgres, settings: StoreSettings): Promise<Store> {
  const { labels, now } = settings;
  const columns = columnsOf(labels);
  await prepareSchema(database, columns);
  const collector = await join(database);
  /** Without the labels that only other collectors declare. */
  const select = (table: keyof Columns) => async () =>
    `(SELECT ${columns[table].map(({ name }) => name).join()} FROM ${table})`;

  return {
    database,
    content: contentTables(database),
    isShared: true,
    transaction: database.transaction,
    exchangeCalls: (sql, calls) => exchangeCalls(sql, calls, now()),
    lock: (sql, keys) => lockTraces(sql, keys, now()),
    read: readTraces,
    reserve,
    async write(sql, chunks, writes) {
      await writeRows(sql, columns, writes);
      await writeTraces(sql, collector.number, chunks, writes);
    },
    abandoned: collector.abandoned,

    async query(_needs, work) {
      // First, so that the snapshot has every action up to it.
      const last = await lastSeq(database);
      return database.snapshot(async (sql) => {
        // A connection takes one statement at a time.
        const inTurn = createInTurn();
        const all: Reader['all'] = (text, parameters) => inTurn(() => sql.all(text, parameters));
        const [newest] = await all<{ time: number }>(NEWEST_RUN, [now()]);
        const recentTimes = newest ? RECENT_MS.map((ms) => Math.floor(newest.time - ms)) : [];
        return work({ runs: select('runs'), actions: select('actions'), inSample, recentTimes, lastSeq: last, all });
      });
    },
    lastSeq: () => lastSeq(database),

    scan: (texts) => scanChunks(database, texts),
    async erase(sql, traces) {
      const [keys, revisions] = [traces.map(({ key }) => key), traces.flatMap(({ revision }) => revision ?? [])];
      await deleteRows(sql, keys, revisions);
      await deleteTraces(sql, keys);
    },
    wipe: database.wipe,
    expire: createRetention(database, settings),
    close: database.close,
  };
}

/** `open` may bring an older format up to date before and after it calls `openSharedOn`. */
export async function openShared(url: string, settings: StoreSettings, open = openSharedOn): Promise<Store> {
  const database = openPostgres(url, settings.log);
  try {
    return await open(database, settings);
  } catch (cause) {
    await database.close();
    const place = URL.canParse(url) ? ` at ${new URL(url).host}${new URL(url).pathname}` : '';
    throw new Error(`cannot open the ledger in PostgreSQL${place}: ${(cause as Error).message}`, { cause });
  }
}
