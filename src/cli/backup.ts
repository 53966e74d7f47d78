import { backUp } from '../backup/backup.js';
import { loadConfig } from '../config/load.js';
import { print } from './output.js';

export async function backup(target: string, options: { config?: string }): Promise<void> {
  const { storage, processors } = (await loadConfig(options.config)).config;
  if (storage.postgres !== undefined)
    throw new Error('the ledger is in PostgreSQL: back it up with pg_dump, and keep the hash key with it');
  const bytes = await backUp(storage.directory, target);
  print(`Copied ${(bytes / 1e6).toFixed(1)} MB to ${target}. To restore it, make it a collector's storage.directory.`);
  if (processors.hash_key !== undefined) print('It does not hold processors.hash_key, which that collector needs too.');
}
