// Makes a new embedded ledger of what can be read of the old one. Runs and actions are assembled again from their chunks.
import { existsSync } from 'node:fs';
import { copyFile, mkdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { PRIVATE_DIRECTORY, syncDirectory } from '../../queue/files.js';
import { LEDGER_FILE, LEDGER_FILES, openEmbedded } from '../blocks/embedded.js';
import { copyTraces, countRuns, NOT_COPIED } from '../copy.js';
import { readChunks } from '../head/chunk.js';
import { reserveUpTo } from '../import-traces.js';
import { isLoss, SET_ASIDE_PREFIX } from '../loss.js';
import type { StoreSettings } from '../open-store.js';
import { FORMAT_VERSION } from '../schema.js';
import type { Sql, SqlValue } from '../sql.js';
import { openSqlite, type SqliteDatabase } from '../sqlite.js';
import type { Store } from '../store.js';
import { findRemains, type Remains } from './remains.js';
import { readableRows } from './rows.js';

const WORK_DIRECTORY = 'repair.tmp';

export interface Rebuilt {
  readonly runs: number;
  /** How many stretches of telemetry could not be read. */
  readonly damagedPieces: number;
  /** Undefined where the database could not be read at all. */
  readonly damagedTables: readonly string[] | undefined;
  /** Where the old files are now. */
  readonly setAside: string;
}

interface Table {
  readonly name: string;
  readonly sql: string;
}

/** A copy is opened, since SQLite writes to what it opens. */
async function openOld(directory: string, work: string): Promise<[SqliteDatabase, Table[]] | []> {
  let database: SqliteDatabase | undefined;
  try {
    for (const name of [LEDGER_FILE, `${LEDGER_FILE}-wal`])
      if (existsSync(join(directory, name))) await copyFile(join(directory, name), join(work, `old-${name}`));
    database = openSqlite(join(work, `old-${LEDGER_FILE}`));
    const tables = await database.all<Table>("SELECT name, sql FROM sqlite_schema WHERE type = 'table'");
    if (tables.length > 0) return [database, tables];
  } catch (error) {
    if (!database && !isLoss((error as Error).cause)) throw error;
  }
  await database?.close();
  return [];
}

async function copyRemains(remains: Remains, store: Store, settings: StoreSettings, clock: { now: number }) {
  const context = { ...settings, store };
  // The store itself tells only by a hash whether it has a trace.
  await store.database.run('CREATE TABLE copied (key TEXT PRIMARY KEY)');
  async function claim(sql: Sql, keys: readonly string[], isFinal: boolean): Promise<string[]> {
    const copied = new Set((await sql.tuples<[string]>('SELECT key FROM copied WHERE key IN (?)', [keys])).flat());
    const rest = keys.filter((key) => !copied.has(key));
    const rows = rest.map((key) => [key]);
    if (isFinal) await sql.insert('copied', ['key'], rows);
    return rest;
  }
  await reserveUpTo(store, remains.lastSeq);
  for await (const piece of remains.pieces()) {
    const chunks = readChunks(piece);
    clock.now = chunks.reduce((latest, { receivedAt }) => Math.max(latest, receivedAt), clock.now);
    await copyTraces(remains, context, [...new Set(chunks.map(({ key }) => key))], clock.now, claim);
  }
  await store.database.run('DROP TABLE copied');
}

/** False if some of its rows could not be read. */
async function copyTable(old: Sql, sql: Sql, { name, sql: definition }: Table): Promise<boolean> {
  let isWhole = true;
  await sql.run(definition.replace('CREATE TABLE', 'CREATE TABLE IF NOT EXISTS'));
  for await (const row of readableRows<Record<string, SqlValue>>(old, name)) {
    const copying = row && sql.insert(name, Object.keys(row), [Object.values(row)]);
    if (
      !(await copying?.then(
        () => true,
        () => false,
      ))
    )
      isWhole = false;
  }
  return isWhole;
}

async function moveLedger(from: string, to: string): Promise<void> {
  await mkdir(to, { recursive: true, mode: PRIVATE_DIRECTORY });
  for (const name of LEDGER_FILES) if (existsSync(join(from, name))) await rename(join(from, name), join(to, name));
  await syncDirectory(to);
}

async function fill(store: Store, settings: StoreSettings, clock: { now: number }, work: string) {
  const { directory } = settings.storage;
  const [old, tables] = await openOld(directory, work);
  try {
    const format = await readableRows<{ version: number }>(old, 'format').next();
    if ((format.value?.version ?? FORMAT_VERSION) !== FORMAT_VERSION)
      throw new Error(
        `the ledger is in format ${format.value?.version}, and only format ${FORMAT_VERSION} can be repaired`,
      );
    const remains = await findRemains(directory, old);
    await copyRemains(remains, store, settings, clock);
    const damagedTables: string[] = [];
    for (const table of tables ?? []) {
      if (!old || NOT_COPIED.includes(table.name) || table.name.startsWith('sqlite_')) continue;
      if (!(await store.transaction((sql) => copyTable(old, sql, table)))) damagedTables.push(table.name);
    }
    return { runs: await countRuns(store), damagedPieces: remains.damaged, damagedTables: old && damagedTables };
  } finally {
    await old?.close();
  }
}

/** No collector may have the directory. The old ledger is untouched until the new one is whole. */
export async function rebuildLedger(settings: StoreSettings): Promise<Rebuilt> {
  const { directory } = settings.storage;
  const work = join(directory, WORK_DIRECTORY);
  const setAside = join(directory, SET_ASIDE_PREFIX + new Date(settings.now()).toISOString().replace(/\W/g, ''));
  await rm(work, { recursive: true, force: true });
  try {
    // The store decides by its clock what lies together and so expires together. This one follows the data.
    const clock = { now: 0 };
    const own = { ...settings, now: () => clock.now, released: undefined };
    const store = await openEmbedded({ ...own, storage: { ...settings.storage, directory: work } });
    const result = await fill(store, own, clock, work).finally(() => store.close());
    await moveLedger(directory, setAside);
    await moveLedger(work, directory);
    return { ...result, setAside };
  } finally {
    await rm(work, { recursive: true, force: true });
  }
}
