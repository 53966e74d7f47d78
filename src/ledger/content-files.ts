// Shelves as plain files. Content never passes through SQLite, whose log and free pages would keep copies of it.
import { closeSync, constants, fdatasync, openSync, writeSync } from 'node:fs';
import { mkdir, open, readdir, rm, truncate } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { allShelves, type Place, type Shelves } from './content.js';
import type { Sql } from './sql.js';

const OWNER_ONLY = 0o600;
const SHELF_NAME = /^\d+$/;

const syncData = promisify(fdatasync);

const unlessGone = (error: NodeJS.ErrnoException): undefined => {
  if (error.code !== 'ENOENT') throw error;
};

async function trimFiles(directory: string, sql: Sql): Promise<void> {
  const sizes = new Map((await allShelves(sql)).map(({ shelf, size }) => [String(shelf), size]));
  for (const name of (await readdir(directory)).filter((file) => SHELF_NAME.test(file))) {
    const size = sizes.get(name);
    await (size === undefined ? rm(join(directory, name)) : truncate(join(directory, name), size));
  }
}

export async function openContentFiles(directory: string): Promise<Shelves> {
  await mkdir(directory, { recursive: true, mode: 0o700 });
  const pathOf = (shelf: number): string => join(directory, String(shelf));

  /** Only the disk is waited for: under load, each turn of the event loop that a commit takes sets the ledger back. */
  async function write({ shelf, at }: Place, bytes: Buffer, flags: number): Promise<void> {
    const file = openSync(pathOf(shelf), constants.O_WRONLY | flags, OWNER_ONLY);
    try {
      if (writeSync(file, bytes, 0, bytes.length, at) < bytes.length)
        throw new Error(`no room for content in ${directory}`);
      await syncData(file);
    } finally {
      closeSync(file);
    }
  }

  async function read({ shelf, at, size }: Place): Promise<Buffer | undefined> {
    const file = await open(pathOf(shelf));
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(size), 0, size, at).finally(() => file.close());
    // No parcel starts with a zero, but an erased one and a hole in the file do.
    return bytesRead === size && buffer[0] !== 0 ? buffer : undefined;
  }

  return {
    put: async (_sql, [first], bytes) => first && write(first, bytes, constants.O_CREAT),
    read: (_sql, place) => read(place).catch(unlessGone),
    erase: (_sql, place) => write(place, Buffer.alloc(place.size), 0).catch(unlessGone),
    drop: (_sql, shelf) => rm(pathOf(shelf), { force: true }),
    trim: (sql) => trimFiles(directory, sql),
  };
}

/** For a ledger that lives in memory. */
export const noShelves: Shelves = {
  put: async () => {},
  read: async () => undefined,
  erase: async () => {},
  drop: async () => {},
};
