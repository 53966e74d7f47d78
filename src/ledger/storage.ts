// Opens the place where a ledger lies: memory, the data directory, or PostgreSQL.
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { Shelves } from './content.js';
import { noShelves, openContentFiles } from './content-files.js';
import { prepareSchema } from './schema.js';
import type { Database } from './sql.js';
import { openSqlite } from './sqlite.js';

export interface Storage {
  readonly database: Database;
  readonly shelves: Shelves;
  /** Tells this collector's cursors from those of the others that share the database. */
  readonly sourcePrefix: string;
}

export const LEDGER_FILE = 'ledger.db';
export const CONTENT_DIRECTORY = 'content';
const ID_FILE = 'collector-id';

async function prepare(storage: Storage, place: string): Promise<Storage> {
  try {
    await prepareSchema(storage.database);
    await storage.shelves.trim?.(storage.database);
    return storage;
  } catch (cause) {
    await storage.database.close();
    const { message, code } = cause as NodeJS.ErrnoException;
    throw new Error(`cannot open the ledger ${place}: ${message || code}`, { cause });
  }
}

export const openInMemory = (): Promise<Storage> =>
  prepare({ database: openSqlite(), shelves: noShelves, sourcePrefix: '' }, 'in memory');

export async function openEmbedded(directory: string): Promise<Storage> {
  await mkdir(directory, { recursive: true, mode: 0o700 });
  const shelves = await openContentFiles(join(directory, CONTENT_DIRECTORY));
  const path = join(directory, LEDGER_FILE);
  return prepare({ database: openSqlite(path), shelves, sourcePrefix: '' }, path);
}

export async function openShared(url: string, directory: string, log: Logger): Promise<Storage> {
  const { openPostgres, contentTable } = await import('./postgres.js');
  const idPath = join(directory, ID_FILE);
  await mkdir(directory, { recursive: true, mode: 0o700 });
  if (!existsSync(idPath)) await writeFile(idPath, randomUUID(), { mode: 0o600, flush: true });
  const sourcePrefix = `${await readFile(idPath, 'utf8')}/`;
  const { host, pathname } = new URL(url);
  const storage = { database: openPostgres(url, log), shelves: contentTable, sourcePrefix };
  return prepare(storage, `in PostgreSQL at ${host}${pathname}`);
}
