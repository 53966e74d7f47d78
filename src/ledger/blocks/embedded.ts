// The store in the data directory: a head block in memory with its log in SQLite, and Parquet blocks that DuckDB reads.
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { linkFiles, PRIVATE_DIRECTORY } from '../../queue/files.js';
import { createInTurn } from '../../queue/in-turn.js';
import { openContentFiles, SEGMENTS_TABLE } from '../content/files.js';
import { callsIn } from '../head/duplicate-calls.js';
import { cannotOpen, checkReleased, LedgerLoss } from '../loss.js';
import type { StoreSettings } from '../open-store.js';
import { COMMON_TABLES, checkFormat } from '../schema.js';
import type { Sql } from '../sql.js';
import { openSqlite, type SqliteDatabase } from '../sqlite.js';
import type { Store, TraceStatus } from '../store.js';
import { BLOCK_TABLES, Blocks, type Superseded } from './blocks.js';
import { createDuckDb } from './duckdb.js';
import { BlockFiles, KEPT_FOLDERS } from './files.js';
import { HeadBlock } from './head-block.js';
import { HeadFiles } from './head-files.js';
import { appendToLog, HEAD_LOG_TABLE, readLog } from './head-log.js';
import { readTraces } from './read-traces.js';
import { createReader } from './reader.js';
import { RecentCalls } from './recent-calls.js';
import { RollUps } from './roll-ups.js';
import { createUpkeep, PARTS_OF_LIMIT } from './upkeep.js';
import { findDamage } from './verify.js';

export const LEDGER_FILE = 'ledger.db';
export const CONTENT_DIRECTORY = 'content';
export const BLOCKS_DIRECTORY = 'blocks';
/** All that the ledger has in the data directory. */
export const LEDGER_FILES = [LEDGER_FILE, `${LEDGER_FILE}-wal`, BLOCKS_DIRECTORY, CONTENT_DIRECTORY];

/** The erased traces whose chunks may still be in the log or in a block. */
const ERASING_TABLE = 'CREATE TABLE IF NOT EXISTS erasing (key TEXT PRIMARY KEY)';

const [OF_AGENT, PLAIN]: [TraceStatus, TraceStatus] = [{ isPlain: false }, { isPlain: true }];

async function openIn(directory: string, database: SqliteDatabase, settings: StoreSettings): Promise<Store> {
  const { storage, labels, now } = settings;
  const files = new BlockFiles(join(directory, BLOCKS_DIRECTORY));
  await database.transaction(async (sql) => {
    const isNew = (await sql.all('SELECT 1 FROM sqlite_schema LIMIT 1')).length === 0;
    // Opening deletes the files that the database does not list.
    if (isNew && (await files.numbersOnDisk()).length > 0)
      throw new LedgerLoss('it is empty, though its blocks are there');
    await checkFormat(sql);
    for (const table of [...COMMON_TABLES, ...BLOCK_TABLES, HEAD_LOG_TABLE, SEGMENTS_TABLE, ERASING_TABLE])
      await sql.run(table);
    await checkReleased(sql, settings.released);
  });
  const content = await openContentFiles(
    join(directory, CONTENT_DIRECTORY),
    Math.ceil(storage.max_size / PARTS_OF_LIMIT),
  );
  const duckDb = createDuckDb(files.pathOf('scratch', 'spill'));
  const [head, blocks, calls] = [new HeadBlock(labels), new Blocks(files, duckDb), new RecentCalls()];
  const headFiles = new HeadFiles(head, files);
  const rollUps = new RollUps(blocks, files, duckDb);
  let lastSeq = 0;
  for (const { last_seq, chunks, checkpoint } of await readLog(database)) {
    lastSeq = last_seq;
    for (const key of checkpoint?.open ?? []) head.withoutRows.add(key);
    calls.exchange(checkpoint?.calls ?? []);
    calls.exchange(callsIn(chunks));
    head.replay(chunks);
  }
  const erasedKeys = new Set((await database.all<{ key: string }>('SELECT key FROM erasing')).map(({ key }) => key));
  head.erase([...erasedKeys], []);
  await blocks.load(database);
  const wanted = new Set([...blocks.all.flatMap((block) => blocks.pathsOf(block)), ...headFiles.publishedPaths]);
  await files.prepare((path) => wanted.has(path));
  await content.trim(database);

  const inTurn = createInTurn();
  /** A query waits for a commit, but not for a block to be written: rows move from the head to a block in one step. */
  const betweenCommits = createInTurn();
  const upkeep = createUpkeep({
    storage,
    labels,
    now,
    database,
    content,
    files,
    head,
    headFiles,
    blocks,
    calls,
    inTurn,
    lastSeq: () => lastSeq,
  });
  let abandoned = [...head.withoutRows];
  let reserved = lastSeq;
  /** What the transaction under way does to memory once it has committed. */
  let effects: (() => void)[] = [];

  async function supersede(sql: Sql, marks: readonly Superseded[]): Promise<void> {
    await sql.insert('superseded', ['block', 'revision'], marks, 'ON CONFLICT DO NOTHING');
    if (marks.length > 0) effects.push(() => blocks.supersede(marks));
  }

  async function commit<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result> {
    effects = [];
    const result = await database.transaction(work).catch(async (error: unknown) => {
      await database.transaction(content.trim).catch(() => {});
      throw error;
    });
    for (const effect of effects.splice(0)) effect();
    return result;
  }

  async function wipe(): Promise<void> {
    await upkeep.wipe(erasedKeys);
    await database.run('DELETE FROM erasing');
    erasedKeys.clear();
  }

  return {
    database,
    content,
    isShared: false,

    transaction: (work) => inTurn(() => upkeep.flushIfDue().then(() => betweenCommits(() => commit(work)))),

    exchangeCalls: async (_sql, arrived) => calls.exchange(arrived),

    async lock(_sql, keys) {
      const statuses = new Map<string, TraceStatus>();
      for (const key of keys) {
        const state = head.traces.get(key)?.state;
        if (state !== undefined || blocks.framesOf(key).length > 0)
          statuses.set(key, state === 'plain' ? PLAIN : OF_AGENT);
        // Its blocks may have expired while it was open. Assembling it then takes its runs away too.
        else if (head.openRuns.has(key) || head.withoutRows.has(key))
          effects.push(() => head.traces.has(key) || head.erase([key], []));
      }
      return statuses;
    },

    read: (_sql, keys, maxBytes) => readTraces({ head, blocks, erasedKeys }, keys, maxBytes),

    async reserve(_sql, count) {
      reserved += count;
      return reserved - count + 1;
    },

    async write(sql, chunks, writes) {
      await appendToLog(sql, reserved, chunks);
      await supersede(
        sql,
        writes.flatMap(({ key, supersedes }) => (supersedes.length > 0 ? blocks.holding(key, supersedes) : [])),
      );
      effects.push(() => {
        head.apply(chunks, writes);
        lastSeq = reserved;
      });
    },

    async abandoned() {
      const keys = abandoned;
      abandoned = [];
      return keys;
    },

    async query(needs, work) {
      // Only taking the snapshot is done in turn. The box keeps the turn from waiting for the answer.
      const { answer } = await betweenCommits(async () => {
        const snapshot = { blocks: blocks.all, lastSeq };
        const answer = headFiles
          .forQuery(needs)
          .then((headPaths) => work(createReader({ duckDb, blocks, rollUps, labels }, { ...snapshot, headPaths })));
        files.keepFor(answer);
        return { answer };
      });
      return answer;
    },

    lastSeq: async () => lastSeq,

    async *scan(texts) {
      const [newest, stored] = await inTurn(async () => [head.frames(), blocks.all] as const);
      for (const block of [undefined, ...stored]) {
        for (const frame of block ? await blocks.readFrames(block.number) : newest) {
          if (!texts.some((text) => frame.includes(text))) continue;
          yield frame;
          await nextTurn();
        }
      }
    },

    async erase(sql, traces) {
      const [keys, revisions] = [traces.map(({ key }) => key), traces.flatMap(({ revision }) => revision ?? [])];
      await supersede(
        sql,
        traces.flatMap(({ key, revision }) => (revision === undefined ? [] : blocks.holding(key, [revision]))),
      );
      const rows = keys.map((key) => [key]);
      await sql.insert('erasing', ['key'], rows, 'ON CONFLICT DO NOTHING');
      effects.push(() => {
        head.erase(keys, revisions);
        for (const key of keys) erasedKeys.add(key);
      });
    },

    wipe,

    async expire(time) {
      const expiry = await upkeep.expire(time);
      // A crash or a failed write has cut an erasure short.
      if (erasedKeys.size > 0) await wipe();
      return expiry;
    },

    findDamage: (signal) => findDamage(database, blocks, signal),

    snapshot: (to) =>
      inTurn(async () => {
        await database.copyTo(join(to, LEDGER_FILE));
        for (const folder of [CONTENT_DIRECTORY, ...KEPT_FOLDERS.map((name) => join(BLOCKS_DIRECTORY, name))])
          await linkFiles(join(directory, folder), join(to, folder));
      }),

    async close() {
      if (!settings.temporary) await inTurn(() => headFiles.publish()).catch(() => {});
      await rollUps.close();
      await files.delete([]);
      await duckDb.close();
      await database.close();
      await rm(settings.temporary ? directory : files.pathOf('scratch'), { recursive: true, force: true });
    },
  };
}

export async function openEmbedded(settings: StoreSettings): Promise<Store> {
  const directory = settings.temporary ? await mkdtemp(join(tmpdir(), 'agentcol-')) : settings.storage.directory;
  await mkdir(directory, { recursive: true, mode: PRIVATE_DIRECTORY });
  const path = join(directory, LEDGER_FILE);
  const database = openSqlite(settings.temporary ? undefined : path);
  try {
    return await openIn(directory, database, settings);
  } catch (cause) {
    await database.close();
    throw cannotOpen(path, cause);
  }
}
