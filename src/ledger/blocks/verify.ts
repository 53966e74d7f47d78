// Reads the embedded ledger's files whole, and tests each against its checksum.
import { createReadStream } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import { errorCode } from '../../queue/files.js';
import { isSqliteDamage } from '../loss.js';
import type { Sql } from '../sql.js';
import type { Block, Blocks } from './blocks.js';
import { splitFrames } from './frames.js';

export async function checksumOf(path: string): Promise<number> {
  let checksum = 0;
  for await (const bytes of createReadStream(path)) checksum = crc32(bytes as Buffer, checksum);
  return checksum;
}

/** A table at a time, since SQLite works on this thread. */
async function findInDatabase(sql: Sql): Promise<string | undefined> {
  for (const [table] of await sql.tuples<[string]>("SELECT name FROM sqlite_schema WHERE type = 'table'", [])) {
    const rows = await sql.tuples<[string]>('SELECT * FROM pragma_quick_check(?)', [table]).catch((error) => {
      if (!isSqliteDamage(error)) throw error;
    });
    if (rows?.[0]?.[0] !== 'ok') return `the table ${table} in its database cannot be read`;
    await nextTurn();
  }
  return undefined;
}

async function findInFile(path: string, isWhole: () => Promise<boolean>): Promise<string | undefined> {
  try {
    return (await isWhole()) ? undefined : `${path} has changed`;
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return `${path} is missing`;
    if (errorCode(error) === 'EIO') return `${path} cannot be read`;
    throw error;
  }
}

async function findInBlock(blocks: Blocks, block: Block): Promise<string | undefined> {
  for (const table of block.tables) {
    const path = blocks.tablePath(block, table);
    const damage = await findInFile(path, async () => (await checksumOf(path)) === block.checksums[table]);
    if (damage) return damage;
  }
  const path = blocks.framesPath(block.number);
  return findInFile(path, async () => !splitFrames(await readFile(path)).includes(undefined));
}

/** Says what the first damage is that it finds. */
export async function findDamage(sql: Sql, blocks: Blocks, signal: AbortSignal): Promise<string | undefined> {
  const inDatabase = await findInDatabase(sql);
  if (inDatabase) return inDatabase;
  for (const block of blocks.all) {
    if (signal.aborted) break;
    const damage = await findInBlock(blocks, block);
    // The files of a block that was dropped or rewritten meanwhile are rightly gone.
    if (damage && blocks.get(block.number)?.version === block.version) return damage;
  }
  return undefined;
}
