import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { loadConfig } from '../config/load.js';
import { cursorOf, isLoss, type Released } from '../ledger/loss.js';
import { openStore, type StoreSettings } from '../ledger/open-store.js';
import { type Rebuilt, rebuildLedger } from '../ledger/repair/rebuild.js';
import { hasHashKey, hashKeyPath, loadHashKey } from '../processors/hash-key.js';
import { Cursors } from '../queue/cursors.js';
import { lockDirectory } from '../queue/lock.js';
import { LEDGER_CONSUMER, queueDirectory } from '../queue/names.js';
import { plural } from './format.js';
import { print } from './output.js';
import { storeSettings } from './stored.js';

/** What is wrong with the ledger, if anything is. */
async function examine(settings: StoreSettings, released: Released): Promise<string | undefined> {
  try {
    const store = await openStore({ ...settings, released });
    return await Promise.resolve(store.findDamage?.(new AbortController().signal)).finally(() => store.close());
  } catch (error) {
    const { cause } = error as Error;
    if (isLoss(cause)) return cause.problem;
    throw error;
  }
}

function report({ runs, damagedPieces, damagedTables, setAside }: Rebuilt): void {
  print(`Saved ${plural(runs, 'run')}.`);
  if (damagedPieces > 0) print(`Lost ${plural(damagedPieces, 'piece')} of telemetry, each a block or a part of one.`);
  if (!damagedTables)
    print('Lost the database: alerts, spend, pauses, and the newest telemetry, which was in no block yet.');
  else if (damagedTables.length > 0) print(`Lost rows of the tables ${damagedTables.join(', ')}.`);
  print(`The old files are in ${setAside}. Retention and erasure do not reach them: delete them when you are done.`);
}

async function repairLedger(settings: StoreSettings): Promise<boolean> {
  const cursors = await Cursors.openAsSaved(queueDirectory(settings.storage.directory), settings.log);
  const released = { source: cursors.queueId, position: cursors.of(LEDGER_CONSUMER) };
  const problem = await examine(settings, released);
  if (problem === undefined) return false;
  print(`The ledger needs repair: ${problem}.`);
  if (settings.storage.postgres === undefined) report(await rebuildLedger(settings));
  const store = await openStore(settings);
  const cursor = await cursorOf(store.database, released.source).finally(() => store.close());
  if (cursor >= released.position) return true;
  await cursors.rewind(LEDGER_CONSUMER, cursor);
  print('The spend, pauses and alerts that the ledger lacks cannot be made again: check your budgets and pauses.');
  return true;
}

export async function repair(options: { config?: string }): Promise<void> {
  const { config } = await loadConfig(options.config);
  const { directory } = config.storage;
  if (!existsSync(queueDirectory(directory)))
    throw new Error(`no collector has used ${directory}; check storage.directory`);
  const unlock = lockDirectory(queueDirectory(directory));
  try {
    const lacksKey = config.processors.hash_key === undefined && !hasHashKey(directory);
    const isRepaired = !config.edge && (await repairLedger(storeSettings(config)));
    if (lacksKey) {
      await rm(hashKeyPath(directory), { force: true });
      await loadHashKey(undefined, directory, { mayMake: true });
      print('Made a new hash.key. Ids that were hashed with the old one can no longer be searched for or erased.');
    }
    print(isRepaired || lacksKey ? 'The collector can start.' : 'Nothing needs repair.');
  } finally {
    unlock();
  }
}
