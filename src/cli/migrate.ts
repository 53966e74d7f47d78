import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { createAlertTables } from '../alerts/tables.js';
import { createBudgetTables } from '../budgets/tables.js';
import { createCaptureTable } from '../captures/captures.js';
import { loadConfig } from '../config/load.js';
import { LEDGER_FILE, LEDGER_FILES } from '../ledger/blocks/embedded.js';
import { checkTarget, copyLedger, countRuns } from '../ledger/copy.js';
import { openStore, type StoreSettings } from '../ledger/open-store.js';
import type { Store } from '../ledger/store.js';
import { createSampleTables } from '../sampling/tables.js';
import { plural } from './format.js';
import { print } from './output.js';
import { storeSettings } from './stored.js';

async function copyInto(to: Store, settings: StoreSettings): Promise<void> {
  await checkTarget(to);
  await createAlertTables(to.database);
  await createBudgetTables(to.database);
  await createSampleTables(to.database);
  await createCaptureTable(to.database);
  const from = await openStore({ ...settings, storage: { ...settings.storage, postgres: undefined } });
  await copyLedger(from, { ...settings, store: to }).finally(() => from.close());
  const [row] = await to.database.all<{ alerts: number }>('SELECT COUNT(*) AS alerts FROM alerts');
  print(`Copied ${plural(await countRuns(to), 'run')} and ${plural(row?.alerts ?? 0, 'alert')} to PostgreSQL.`);
}

export async function migrate(options: { config?: string; keep?: boolean }): Promise<void> {
  const { config } = await loadConfig(options.config);
  const { directory, postgres } = config.storage;
  if (postgres === undefined) throw new Error('name a configuration that sets storage.postgres: --config FILE');
  const path = join(directory, LEDGER_FILE);
  if (!existsSync(path)) throw new Error(`there is no embedded ledger at ${path}; check storage.directory`);

  const settings = storeSettings(config);
  const to = await openStore(settings, { allowsUnfinishedCopy: true });
  await copyInto(to, settings).finally(() => to.close());
  if (options.keep)
    return print(`${path}, its blocks and its content stay, and retention and erasure no longer reach them.`);
  for (const name of LEDGER_FILES) await rm(join(directory, name), { recursive: true, force: true });
  print(`Removed ${path}, its blocks and its content.`);
}
