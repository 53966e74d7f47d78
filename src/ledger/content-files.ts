// Shelves as plain files. Content never passes through SQLite, whose log and free pages would keep copies of it.
import { constants } from 'node:fs';
import { type FileHandle, mkdir, open, readdir, rm, truncate } from 'node:fs/promises';
import { join } from 'node:path';
import { allShelves, type Shelves } from './content.js';
import type { Sql } from './sql.js';

const OWNER_ONLY = 0o600;
const SHELF_NAME = /^\d+$/;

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

  async function withFile<Result>(shelf: number, flags: number, work: (file: FileHandle) => Promise<Result>) {
    const file = await open(pathOf(shelf), flags, OWNER_ONLY);
    return work(file).finally(() => file.close());
  }

  async function write(file: FileHandle, bytes: Buffer, at: number): Promise<void> {
    const { bytesWritten } = await file.write(bytes, 0, bytes.length, at);
    if (bytesWritten < bytes.length) throw new Error(`no room for content in ${directory}`);
    await file.datasync();
  }

  return {
    async put(_sql, [first], bytes) {
      if (first)
        await withFile(first.shelf, constants.O_WRONLY | constants.O_CREAT, (file) => write(file, bytes, first.at));
    },
    read: (_sql, { shelf, at, size }) =>
      withFile(shelf, constants.O_RDONLY, async (file) => {
        const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(size), 0, size, at);
        // No parcel starts with a zero, but an erased one and a hole in the file do.
        return bytesRead === size && buffer[0] !== 0 ? buffer : undefined;
      }).catch(unlessGone),
    erase: (_sql, { shelf, at, size }) =>
      withFile(shelf, constants.O_WRONLY, (file) => write(file, Buffer.alloc(size), at)).catch(unlessGone),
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
