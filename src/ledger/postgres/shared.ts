import type { StoreSettings } from '../open-store.js';
import type { Store } from '../store.js';

export async function openShared(_url: string, _settings: StoreSettings): Promise<Store> {
  throw new Error('not written yet');
}
