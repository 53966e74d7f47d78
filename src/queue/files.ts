// Durable, private files.
import { link, mkdir, open, readdir, readFile, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';

export const PRIVATE_FILE = 0o600;
export const PRIVATE_DIRECTORY = 0o700;
export const UNFINISHED_SUFFIX = '.tmp';

export const errorCode = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | undefined)?.code;
export const isDiskFull = (error: unknown): boolean => errorCode(error) === 'ENOSPC' || errorCode(error) === 'EDQUOT';

/** Makes a file's creation, renaming or deletion durable. */
export async function syncDirectory(directory: string): Promise<void> {
  // Windows cannot open a directory, and journals such changes by itself.
  if (process.platform === 'win32') return;
  const handle = await open(directory, 'r');
  await handle.sync().finally(() => handle.close());
}

/** Writes `data` from the start of the file and truncates the rest. */
export async function writeDurably(path: string, data: Buffer, flags: 'w' | 'r+'): Promise<void> {
  const file = await open(path, flags, PRIVATE_FILE);
  try {
    await file.writeFile(data);
    await file.truncate(data.length);
    await file.datasync();
  } finally {
    await file.close();
  }
}

/** A crash leaves the old content or the new, never a mixture. */
export async function replaceFile(path: string, data: Buffer): Promise<void> {
  const unfinished = path + UNFINISHED_SUFFIX;
  try {
    await writeDurably(unfinished, data, 'w');
    await rename(unfinished, path);
  } catch (error) {
    await rm(unfinished, { force: true });
    throw error;
  }
  await syncDirectory(dirname(path));
}

/** Gives the folder's files a second name in `to`, under which they outlast their deletion. Names that are taken stay. */
export async function linkFiles(from: string, to: string, isWanted = (_name: string) => true): Promise<void> {
  await mkdir(to, { recursive: true, mode: PRIVATE_DIRECTORY });
  for (const entry of await readdir(from, { withFileTypes: true })) {
    const { name } = entry;
    if (entry.isDirectory() || name.endsWith(UNFINISHED_SUFFIX) || !isWanted(name)) continue;
    await link(join(from, name), join(to, name)).catch((error) => {
      if (errorCode(error) !== 'ENOENT' && errorCode(error) !== 'EEXIST') throw error;
    });
  }
}

export async function readIfPresent(path: string): Promise<string | undefined> {
  try {
    return await readFile(path, 'utf8');
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return undefined;
    throw error;
  }
}
