// Opens the place where a ledger lies, the data directory or PostgreSQL, and brings it to the present format.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { LEDGER_FILE, openEmbedded } from './blocks/embedded.js';
import type { Context } from './context.js';
import { upgradeFormat1 } from './format-1/upgrade.js';
import { openSqlite } from './sqlite.js';
import type { Store } from './store.js';

export interface StoreSettings extends Omit<Context, 'store'> {
  readonly log: Logger;
  readonly temporary: boolean;
}

export async function openStore(settings: StoreSettings): Promise<Store> {
  if (settings.temporary) return openEmbedded(settings);
  const { directory, postgres } = settings.storage;
  if (postgres === undefined) {
    const path = join(directory, LEDGER_FILE);
    if (existsSync(path))
      await upgradeFormat1({ openDatabase: () => openSqlite(path), openStore: openEmbedded }, settings);
    return openEmbedded(settings);
  }
  const { openShared } = await import('./postgres/shared.js');
  return openShared(postgres, settings);
}
