import type { Pricer } from '../actions/price.js';
import type { StorageSettings } from '../config/storage.js';
import type { Store } from './store.js';

/** What the parts of one open ledger share. */
export interface Context {
  readonly storage: StorageSettings;
  /** The names of all labels. */
  readonly labels: readonly string[];
  readonly store: Store;
  readonly price: Pricer;
  readonly now: () => number;
  /** Set where queries may see only these services. */
  readonly services?: readonly string[];
}
