import type { Pricer } from '../actions/price.js';
import type { LabelSettings } from '../config/labels.js';
import type { StorageSettings } from '../config/storage.js';
import type { Shelves } from './content.js';
import type { Dossiers } from './dossiers.js';
import type { Database } from './sql.js';

/** What the parts of one open ledger share. */
export interface Store {
  readonly storage: StorageSettings;
  readonly labels: LabelSettings;
  readonly database: Database;
  readonly shelves: Shelves;
  readonly dossiers: Dossiers;
  readonly price: Pricer;
  readonly now: () => number;
}
