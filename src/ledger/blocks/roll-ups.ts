// A block's actions added up by SQL, for totals over long times. They are made in the background once a query could have
// used them, and last until the process ends or the block's rows change.
import { chmod } from 'node:fs/promises';
import { PRIVATE_FILE } from '../../queue/files.js';
import { createInTurn } from '../../queue/in-turn.js';
import type { Block, Blocks } from './blocks.js';
import { type DuckDb, quote, readFiles } from './duckdb.js';
import type { BlockFiles } from './files.js';

export class RollUps {
  /** By the path of each that was asked for, whether it is there. */
  private readonly isMade = new Map<string, boolean>();
  private readonly inTurn = createInTurn();
  private isClosed = false;

  constructor(
    private readonly blocks: Blocks,
    private readonly files: BlockFiles,
    private readonly duckDb: DuckDb,
  ) {}

  /** Undefined until it is made. `select` gives its SQL for a table of actions. */
  pathOf(block: Block, select: (actions: string) => string): string | undefined {
    if (block.superseded.length > 0) return undefined;
    const path = this.blocks.rollUpPath(block);
    if (this.isMade.has(path)) return this.isMade.get(path) ? path : undefined;
    this.isMade.set(path, false);
    // Without it a query is only slower, and the next one asks again.
    this.inTurn(() => this.make(block, path, select)).catch(() => this.isMade.delete(path));
    return undefined;
  }

  close(): Promise<void> {
    this.isClosed = true;
    return this.inTurn(async () => {});
  }

  private async make(block: Block, path: string, select: (actions: string) => string): Promise<void> {
    if (this.isClosed || this.blocks.get(block.number) !== block) throw new Error('the block has changed');
    const rows = select(readFiles([this.blocks.tablePath(block, 'actions')]));
    const making = this.duckDb
      .all(`COPY (${rows}) TO ${quote(path)} (FORMAT parquet)`)
      .then(() => chmod(path, PRIVATE_FILE));
    this.files.keepFor(making);
    await making;
    this.isMade.set(path, true);
  }
}
