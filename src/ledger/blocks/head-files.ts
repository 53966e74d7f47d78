// The head block's rows as Parquet files, so that queries and the user's own tools read them like any block.
import { randomUUID } from 'node:crypto';
import { rm, writeFile } from 'node:fs/promises';
import { PRIVATE_FILE, replaceFile } from '../../queue/files.js';
import type { Needs } from '../store.js';
import { TABLES, type TableName } from './blocks.js';
import type { BlockFiles } from './files.js';
import type { HeadBlock, Tables } from './head-block.js';
import { encodeParquet } from './parquet.js';
import { rangeOf, type Selection } from './table.js';

/** A query's files hold so many rows each. Most stay as they are from one query to the next. */
const SLICE_ROWS = 8192;
const PUBLISHED: readonly (readonly [TableName, string])[] = [
  ['actions', 'head.parquet'],
  ['runs', 'head.parquet'],
  ['runs', 'head-open.parquet'],
];

interface Slice {
  /** Changes whenever its rows do. */
  readonly stamp: string;
  readonly path: string;
  readonly written: Promise<void>;
}

export class HeadFiles {
  private readonly slices = new Map<string, Slice>();
  private publishedChanges = -1;

  constructor(
    private readonly head: HeadBlock,
    private readonly files: BlockFiles,
  ) {}

  get publishedPaths(): string[] {
    return PUBLISHED.map(([table, name]) => this.files.pathOf(table, name));
  }

  /** The paths of files that hold the rows as they are now. It reads the head block before it returns. */
  async forQuery({ tables, afterSeq }: Needs): Promise<Tables<string[]>> {
    const { head } = this;
    const slices: Tables<Slice[]> = { runs: [], actions: [] };
    for (const name of tables) {
      const table = head[name];
      for (let from = 0; from < table.length; from += SLICE_ROWS) {
        const to = Math.min(from + SLICE_ROWS, table.length);
        const selection = table.select(head.isLive, from, to);
        const { rows } = selection;
        if (rows.length === 0) continue;
        if (name === 'actions' && afterSeq !== undefined && rangeOf(selection, 'seq')[1] <= afterSeq) continue;
        slices[name].push(this.slice(`${name} ${from}`, `${head.generation} ${to} ${rows.length}`, () => selection));
      }
    }
    if (tables.includes('runs') && [...head.openRuns.values()].some((runs) => runs.length > 0)) {
      slices.runs.push(this.slice('open', String(head.openChanges), () => head.openRunRows()));
    }
    await Promise.all([...slices.runs, ...slices.actions].map(({ written }) => written));
    return { runs: slices.runs.map(({ path }) => path), actions: slices.actions.map(({ path }) => path) };
  }

  /** Writes the files that the user's tools find beside the blocks, unless they are up to date. */
  async publish(): Promise<void> {
    const { head } = this;
    if (head.changes === this.publishedChanges || head.withoutRows.size > 0) return;
    const selections = [...TABLES.toReversed().map((table) => head[table].select(head.isLive)), head.openRunRows()];
    for (const [index, path] of this.publishedPaths.entries()) {
      const selection = selections[index] as Selection;
      await (selection.rows.length > 0 ? replaceFile(path, await encodeParquet(selection)) : rm(path, { force: true }));
    }
    this.publishedChanges = head.changes;
  }

  /** Deletes them all. The published ones are gone when it resolves, and the others when `deleted` does. */
  async clear(): Promise<{ readonly deleted: Promise<void> }> {
    const deleted = this.delete([...this.slices.values()]);
    this.slices.clear();
    this.publishedChanges = -1;
    await Promise.all(this.publishedPaths.map((path) => rm(path, { force: true })));
    return { deleted };
  }

  private slice(name: string, stamp: string, select: () => Selection): Slice {
    const known = this.slices.get(name);
    if (known?.stamp === stamp) return known;
    if (known) void this.delete([known]);
    const path = this.files.pathOf('scratch', `${randomUUID()}.parquet`);
    const written = encodeParquet(select(), { isRaw: () => true }).then((bytes) =>
      writeFile(path, bytes, { mode: PRIVATE_FILE }),
    );
    const slice = { stamp, path, written };
    this.slices.set(name, slice);
    written.catch(() => {
      if (this.slices.get(name) === slice) this.slices.delete(name);
      return this.delete([slice]);
    });
    return slice;
  }

  /** What cannot be deleted now goes at the next start. */
  private async delete(slices: readonly Slice[]): Promise<void> {
    await Promise.allSettled(slices.map(({ written }) => written));
    await this.files.delete(slices.map(({ path }) => path)).catch(() => {});
  }
}
