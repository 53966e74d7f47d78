// A ledger that lacks what it once had must not go on as if nothing had happened: its spend and pauses would be gone.
import { errorCode } from '../queue/files.js';
import type { Sql } from './sql.js';

/** A repair moves the old files to a folder whose name starts so. */
export const SET_ASIDE_PREFIX = 'damaged-';

/** Up to where a queue has let go of its batches, because the ledger had them on disk. */
export interface Released {
  readonly source: string;
  readonly position: number;
}

/** The ledger is missing, older than its queue, or damaged. The message names the remedy. */
export class LedgerLoss extends Error {
  constructor(readonly problem: string) {
    super(
      `${problem}. Stop the collector, and restore a backup of the whole data directory or run \`agentcol repair\`, ` +
        'which saves what can be saved',
    );
  }
}

export const isLoss = (error: unknown): error is LedgerLoss => error instanceof LedgerLoss;

export async function cursorOf(sql: Sql, source: string): Promise<number> {
  const [row] = await sql.all<{ position: number }>('SELECT position FROM cursors WHERE source = ?', [source]);
  return row?.position ?? 0;
}

export async function checkReleased(sql: Sql, released: Released | undefined): Promise<void> {
  if (!released) return;
  const cursor = await cursorOf(sql, released.source);
  if (cursor >= released.position) return;
  throw new LedgerLoss(
    cursor === 0
      ? 'it is empty or another one, though this collector has recorded telemetry before'
      : 'it is older than the queue, and lacks telemetry that this collector has recorded',
  );
}

export const isSqliteDamage = (error: unknown): boolean => /^SQLITE_(?:CORRUPT|NOTADB)/.test(errorCode(error) ?? '');

/** Adds the remedy where SQLite says that its file is damaged. */
export function cannotOpen(path: string, error: unknown): Error {
  const cause = isSqliteDamage(error) ? new LedgerLoss(`it is damaged: ${(error as Error).message}`) : error;
  return new Error(`cannot open the ledger ${path}: ${(cause as Error).message}`, { cause });
}
