import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { pino } from 'pino';
import { createAlertTables } from '../alerts/tables.js';
import { createBudgetTables } from '../budgets/tables.js';
import { loadConfig } from '../config/load.js';
import { copyLedger } from '../ledger/migrate.js';
import { CONTENT_DIRECTORY, LEDGER_FILE, openEmbedded, openShared } from '../ledger/storage.js';
import { plural } from './format.js';
import { print } from './output.js';

export async function migrate(options: { config?: string; keep?: boolean }): Promise<void> {
  const { directory, postgres } = (await loadConfig(options.config)).config.storage;
  if (postgres === undefined) throw new Error('name a configuration that sets storage.postgres: --config FILE');
  const path = join(directory, LEDGER_FILE);
  if (!existsSync(path)) throw new Error(`there is no embedded ledger at ${path}; check storage.directory`);

  const from = await openEmbedded(directory);
  try {
    const to = await openShared(postgres, pino({ level: 'silent' }));
    const rows = await createAlertTables(to.database)
      .then(() => createBudgetTables(to.database))
      .then(() => copyLedger(from, to))
      .finally(() => to.database.close());
    print(
      `Copied ${plural(rows.get('runs') ?? 0, 'run')} and ${plural(rows.get('alerts') ?? 0, 'alert')} to PostgreSQL.`,
    );
  } finally {
    await from.database.close();
  }
  if (options.keep) return print(`${path} and its content stay, and retention and erasure no longer reach them.`);
  for (const name of [LEDGER_FILE, CONTENT_DIRECTORY]) await rm(join(directory, name), { recursive: true });
  print(`Removed ${path} and its content.`);
}
