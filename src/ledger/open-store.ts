// Opens the place where a ledger lies, the data directory or PostgreSQL, and brings it to the present format.
import type { Logger } from 'pino';
import { openEmbedded } from './blocks/embedded.js';
import type { Context } from './context.js';
import type { Store } from './store.js';

export interface StoreSettings extends Omit<Context, 'store'> {
  readonly log: Logger;
  readonly temporary: boolean;
}

export async function openStore(settings: StoreSettings): Promise<Store> {
  if (settings.temporary || settings.storage.postgres === undefined) return openEmbedded(settings);
  const { openShared } = await import('./postgres/shared.js');
  return openShared(settings.storage.postgres, settings);
}
