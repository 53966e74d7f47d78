// Opens the place where a ledger lies: memory, the data directory, or PostgreSQL.
import { mkdir } from 'node:fs/promises';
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
}

export const LEDGER_FILE = 'ledger.db';
export const CONTENT_DIRECTORY = 'content';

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
  prepare({ database: openSqlite(), shelves: noShelves }, 'in memory');

export async function openEmbedded(directory: string): Promise<Storage> {
  await mkdir(directory, { recursive: true, mode: 0o700 });
  const shelves = await openContentFiles(join(directory, CONTENT_DIRECTORY));
  const path = join(directory, LEDGER_FILE);
  return prepare({ database: openSqlite(path), shelves }, path);
}

export async function openShared(url: string, log: Logger): Promise<Storage> {
  const { openPostgres, contentTable } = await import('./postgres.js');
  const { host, pathname } = new URL(url);
  return prepare({ database: openPostgres(url, log), shelves: contentTable }, `in PostgreSQL at ${host}${pathname}`);
}
