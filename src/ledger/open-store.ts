// Opens the place where a ledger lies, the data directory or PostgreSQL, and brings it to the present format.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { LEDGER_FILE, openEmbedded } from './blocks/embedded.js';
import type { Context } from './context.js';
import { isUnfinishedCopy } from './copy.js';
import { upgradeFormat1 } from './format-1/upgrade.js';
import { cannotOpen, checkReleased, isSqliteDamage, type Released } from './loss.js';
import { openSqlite } from './sqlite.js';
import type { Store } from './store.js';

export interface StoreSettings extends Omit<Context, 'store'> {
  readonly log: Logger;
  readonly temporary: boolean;
  /** The store must have recorded this much, or it does not open. */
  readonly released?: Released;
}

export interface StoreOptions {
  /** For the command that finishes it. */
  readonly allowsUnfinishedCopy?: boolean;
}

async function openInDirectory(settings: StoreSettings): Promise<Store> {
  const path = join(settings.storage.directory, LEDGER_FILE);
  if (existsSync(path))
    await upgradeFormat1({ openDatabase: () => openSqlite(path), openStore: openEmbedded }, settings).catch((error) => {
      throw isSqliteDamage(error) ? cannotOpen(path, error) : error;
    });
  return openEmbedded(settings);
}

async function openInPostgres(url: string, settings: StoreSettings, options: StoreOptions): Promise<Store> {
  const { openPostgres } = await import('./postgres/database.js');
  const { openShared, openSharedOn } = await import('./postgres/shared.js');
  return openShared(url, settings, async (database) => {
    await upgradeFormat1(
      { openDatabase: () => openPostgres(url, settings.log), openStore: (own) => openShared(url, own) },
      settings,
    );
    if (!options.allowsUnfinishedCopy && (await isUnfinishedCopy(database)))
      throw new Error('`agentcol migrate` has not finished copying to it; run that again');
    const store = await openSharedOn(database, settings);
    await checkReleased(database, settings.released).catch((error) => store.close().then(() => Promise.reject(error)));
    return store;
  });
}

export function openStore(settings: StoreSettings, options: StoreOptions = {}): Promise<Store> {
  const { postgres } = settings.storage;
  if (settings.temporary) return openEmbedded(settings);
  return postgres === undefined ? openInDirectory(settings) : openInPostgres(postgres, settings, options);
}
