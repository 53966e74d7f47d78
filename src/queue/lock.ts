import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import Database from 'better-sqlite3';
import { errorCode, PRIVATE_FILE } from './files.js';
import { LOCK_FILE } from './names.js';

export class DirectoryInUse extends Error {}

/**
 * Keeps a second collector out of the queue's directory, and returns the function that lets go. Node has no file
 * locks, but SQLite has: the kernel frees them when their process dies, and they hold between containers, where a
 * process id in a file would mean nothing.
 */
export function lockDirectory(directory: string): () => void {
  const path = join(directory, LOCK_FILE);
  try {
    // Closing a file frees all of this process's locks on it, so one that exists is left alone.
    writeFileSync(path, '', { flag: 'wx', mode: PRIVATE_FILE });
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw error;
  }
  const database = new Database(path, { timeout: 0 });
  try {
    database.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
  } catch (cause) {
    database.close();
    if (errorCode(cause) !== 'SQLITE_BUSY') throw cause;
    throw new DirectoryInUse(
      `The data directory ${dirname(directory)} is in use by another collector. ` +
        'Stop that one, or give this one its own storage.directory.',
      { cause },
    );
  }
  return () => void database.close();
}
