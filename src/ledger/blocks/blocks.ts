// The blocks on disk. Each is a Parquet file of runs, one of actions, and a file of the chunks that they came from.
// SQLite lists them, so a file counts only once a transaction has named it.
import { chmod, open, readFile, rm, stat } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { append } from '../../actions/multimap.js';
import { free } from '../../otlp/free.js';
import { PRIVATE_FILE, replaceFile, syncDirectory, writeDurably } from '../../queue/files.js';
import { forEachChunk } from '../head/chunk.js';
import type { Sql } from '../sql.js';
import { type Coverage, coverageOf, withoutRevisions } from './coverage.js';
import { type DuckDb, quote, readFiles } from './duckdb.js';
import { type BlockFiles, nameOfBlock } from './files.js';
import { decodeFrames, encodeFrames, readFrame } from './frames.js';
import type { Cut } from './head-block.js';
import { filterOf } from './name-filter.js';
import { encodeParquet, type ParquetOptions } from './parquet.js';
import { rangeOf } from './table.js';
import { FRAMES_PER_BLOCK, TraceIndex } from './trace-index.js';
import { checksumOf } from './verify.js';

export const BLOCK_TABLES = [
  'CREATE TABLE IF NOT EXISTS blocks (number INTEGER PRIMARY KEY, meta TEXT NOT NULL, names BLOB NOT NULL, traces BLOB NOT NULL)',
  'CREATE TABLE IF NOT EXISTS superseded (block BIGINT, revision BIGINT, PRIMARY KEY (block, revision))',
];
export const TABLES = ['runs', 'actions'] as const;
export type TableName = (typeof TABLES)[number];

type Checksums = Partial<Record<TableName, number>>;

interface Meta {
  /** Counts the rewrites of its Parquet files, whose names have it. */
  readonly version: number;
  /** A table without rows has no file. */
  readonly tables: readonly TableName[];
  /** The CRC-32 of each of those files. */
  readonly checksums: Checksums;
  readonly labels: readonly string[];
  /** When the newest of it was acknowledged, and the last `seq` that had been given then. */
  readonly receivedAt: number;
  readonly lastSeq: number;
  /** By the senders' clocks: the earliest start, and the latest end or a little after. */
  readonly firstTime: number;
  readonly lastTime: number;
  readonly bytes: number;
  readonly coverage?: Coverage;
}

export interface Block extends Meta {
  readonly number: number;
  readonly names: Buffer;
  /** Revisions whose rows are still in its files, and must be left out. */
  readonly superseded: readonly number[];
}

export interface NewBlock extends Block {
  readonly indexEntries: Float64Array;
}

export type Superseded = readonly [block: number, revision: number];

const PARQUET: Record<TableName, ParquetOptions> = {
  // Runs are a tenth of the rows, and most queries read all of them. Decompressing these would take most of that time.
  runs: { columnsAtOnce: 8, isRaw: ({ name }, { range, dictionary }) => (range ? !dictionary : name === 'tools') },
  actions: { columnsAtOnce: 8 },
};
const REWRITE_OPTIONS = 'FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, ROW_GROUP_SIZE 32768';

const metaOf = ({ number, names, superseded, indexEntries, ...meta }: Block & Partial<NewBlock>): string =>
  JSON.stringify(meta satisfies Meta);

function timesOf({ rows: { runs, actions } }: Cut): Pick<Meta, 'firstTime' | 'lastTime'> {
  const [firstRun, lastRun] = rangeOf(runs, 'time');
  const [firstAction, lastAction] = rangeOf(actions, 'time');
  const [, longestRun] = rangeOf(runs, 'duration_ms');
  const finite = (time: number): number => (Number.isFinite(time) ? time : 0);
  return {
    firstTime: finite(Math.min(firstRun, firstAction)),
    lastTime: finite(Math.max(lastRun + longestRun, lastAction)),
  };
}

export class Blocks {
  /** Oldest first. A block is replaced, never changed, so a query can keep the list that it began with. */
  private readonly byNumber = new Map<number, Block>();
  private readonly index = new TraceIndex();
  private lastNumber = 0;

  constructor(
    private readonly files: BlockFiles,
    private readonly duckDb: DuckDb,
  ) {}

  get all(): Block[] {
    return [...this.byNumber.values()];
  }

  get(number: number): Block | undefined {
    return this.byNumber.get(number);
  }

  async load(sql: Sql): Promise<void> {
    const text = 'SELECT * FROM blocks WHERE number > ? ORDER BY number LIMIT 64';
    type Row = { number: number; meta: string; names: Buffer; traces: Buffer };
    for (
      let rows = await sql.all<Row>(text, [0]);
      rows.length > 0;
      rows = await sql.all<Row>(text, [this.lastNumber])
    ) {
      for (const { number, meta, names, traces } of rows) {
        this.add({
          ...JSON.parse(meta),
          number,
          names,
          superseded: [],
          indexEntries: new Float64Array(Uint8Array.from(traces).buffer),
        });
      }
    }
    const marks = await sql.all<{ block: number; revision: number }>('SELECT * FROM superseded');
    this.supersede(marks.map(({ block, revision }) => [block, revision]));
  }

  tablePath({ number, version }: Pick<Block, 'number' | 'version'>, table: TableName): string {
    return this.files.pathOf(table, `${nameOfBlock(number)}-${version}.parquet`);
  }

  rollUpPath({ number, version }: Block): string {
    return this.files.pathOf('scratch', `roll-up-${number}-${version}.parquet`);
  }

  /** The files that hold its rows. */
  rowPathsOf(block: Block): string[] {
    return [...block.tables.map((table) => this.tablePath(block, table)), this.rollUpPath(block)];
  }

  pathsOf(block: Block): string[] {
    return [...this.rowPathsOf(block), this.framesPath(block.number)];
  }

  /** Writes the files. The block counts once `insert` has committed and `add` is called. */
  async write(cut: Cut, labels: readonly string[], lastSeq: number): Promise<NewBlock> {
    const named = { number: this.lastNumber + 1, version: 1 };
    const tables = TABLES.filter((table) => cut.rows[table].rows.length > 0);
    const checksums: Checksums = {};
    const save = async (path: string, encoding: Promise<Buffer>, table?: TableName): Promise<number> => {
      const bytes = await encoding;
      if (table) checksums[table] = crc32(bytes);
      const size = bytes.length;
      await writeDurably(path, bytes, 'w');
      free(bytes);
      return size;
    };
    const saving = [
      save(this.framesPath(named.number), encodeFrames(cut.frames)),
      ...tables.map((table) =>
        save(this.tablePath(named, table), encodeParquet(cut.rows[table], PARQUET[table]), table),
      ),
    ];
    // After a failure, no file may appear behind `discardNext`.
    await Promise.allSettled(saving);
    const sizes = await Promise.all(saving);
    await Promise.all([...tables, 'observations' as const].map((folder) => syncDirectory(this.files.pathOf(folder))));
    const { receivedAt, indexEntries } = cut;
    const bytes = sizes.reduce((sum, size) => sum + size);
    return {
      ...named,
      ...timesOf(cut),
      tables,
      checksums,
      labels,
      receivedAt,
      lastSeq,
      bytes,
      coverage: coverageOf(cut.rows),
      names: filterOf(Object.values(cut.rows)),
      superseded: [],
      indexEntries,
    };
  }

  /** Deletes what `write` has left of a block that was not added. */
  discardNext(): Promise<void> {
    const next = { number: this.lastNumber + 1, version: 1 };
    return discard([this.framesPath(next.number), ...TABLES.map((table) => this.tablePath(next, table))]);
  }

  /** Deletes what `rewriteTables` has left of a version that did not replace the block. */
  discardRewrite({ number, version }: Block): Promise<void> {
    return discard(TABLES.map((table) => this.tablePath({ number, version: version + 1 }, table)));
  }

  insert(sql: Sql, block: NewBlock): Promise<void> {
    const row = [block.number, metaOf(block), block.names, Buffer.from(block.indexEntries.buffer)];
    return sql.insert('blocks', ['number', 'meta', 'names', 'traces'], [row]);
  }

  add({ indexEntries, ...block }: NewBlock): void {
    this.byNumber.set(block.number, block);
    this.index.add(block.number, indexEntries);
    this.lastNumber = block.number;
  }

  /** The frames that may hold the trace, oldest first. */
  framesOf(key: string): readonly number[] {
    const frames = this.index.find(key);
    return frames.length === 0 ? frames : frames.filter((frame) => this.byNumber.has(blockOf(frame)));
  }

  readFrame(frame: number): Promise<Buffer> {
    return readFrame(this.framesPath(blockOf(frame)), frame % FRAMES_PER_BLOCK);
  }

  /** Empty for a block that has gone meanwhile. */
  async readFrames(number: number): Promise<Buffer[]> {
    return this.byNumber.has(number) ? decodeFrames(await readFile(this.framesPath(number))) : [];
  }

  /** A trace's rows go into the blocks that its chunks go into, and none before its revision was given. */
  holding(key: string, revisions: readonly number[]): Superseded[] {
    const blocks = this.framesOf(key).map((frame) => this.byNumber.get(blockOf(frame)) as Block);
    return blocks.flatMap(({ number, lastSeq }) =>
      revisions.flatMap((revision): Superseded[] => (revision <= lastSeq ? [[number, revision]] : [])),
    );
  }

  supersede(marks: readonly Superseded[]): void {
    const byBlock = new Map<number, number[]>();
    for (const [number, revision] of marks) append(byBlock, number, revision);
    for (const [number, revisions] of byBlock) {
      const block = this.byNumber.get(number);
      if (block) this.byNumber.set(number, { ...block, superseded: block.superseded.concat(revisions) });
    }
  }

  /** Writes the block's tables anew without the superseded rows. The result counts once `replace` has it. */
  async rewriteTables(block: Block): Promise<Block> {
    const next = {
      ...block,
      version: block.version + 1,
      tables: [] as TableName[],
      checksums: {} as Checksums,
      coverage: block.coverage && withoutRevisions(block.coverage, block.superseded),
      bytes: (await stat(this.framesPath(block.number))).size,
    };
    for (const table of block.tables) {
      // The new checksum would vouch for the damage.
      if ((await checksumOf(this.tablePath(block, table))) !== block.checksums[table])
        throw new Error(`${this.tablePath(block, table)} is damaged`);
      const rows = `FROM ${readFiles([this.tablePath(block, table)])} WHERE revision NOT IN (${block.superseded.join()})`;
      if ((await this.duckDb.all(`SELECT 1 ${rows} LIMIT 1`)).length === 0) continue;
      const path = this.tablePath(next, table);
      await this.duckDb.all(`COPY (SELECT * ${rows}) TO ${quote(path)} (${REWRITE_OPTIONS})`);
      await chmod(path, PRIVATE_FILE);
      const file = await open(path, 'r+');
      await file.datasync().finally(() => file.close());
      await syncDirectory(this.files.pathOf(table));
      next.tables.push(table);
      next.checksums[table] = await checksumOf(path);
      next.bytes += (await stat(path)).size;
    }
    return next;
  }

  async update(sql: Sql, rewritten: Block): Promise<void> {
    await sql.run('UPDATE blocks SET meta = ? WHERE number = ?', [metaOf(rewritten), rewritten.number]);
    await sql.run('DELETE FROM superseded WHERE block = ? AND revision IN (?)', [
      rewritten.number,
      rewritten.superseded,
    ]);
  }

  /** After `update` has committed. More rows may have been superseded since the rewrite began. */
  replace(rewritten: Block): void {
    const since = this.byNumber.get(rewritten.number)?.superseded.slice(rewritten.superseded.length) ?? [];
    this.byNumber.set(rewritten.number, { ...rewritten, superseded: since });
  }

  /** Writes the chunks of the blocks that have these traces anew, without theirs. */
  async eraseChunks(keys: ReadonlySet<string>): Promise<void> {
    for (const number of new Set([...keys].flatMap((key) => this.framesOf(key).map(blockOf)))) {
      const frames = (await this.readFrames(number)).map((frame) => {
        const kept: Buffer[] = [];
        forEachChunk(frame, (key, start, end) => keys.has(key) || kept.push(frame.subarray(start, end)));
        return () => Buffer.concat(kept);
      });
      await replaceFile(this.framesPath(number), await encodeFrames(frames));
    }
  }

  async delete(sql: Sql, { number }: Block): Promise<void> {
    await sql.run('DELETE FROM blocks WHERE number = ?', [number]);
    await sql.run('DELETE FROM superseded WHERE block = ?', [number]);
  }

  /** After `delete` has committed. */
  remove({ number }: Block): void {
    this.byNumber.delete(number);
    const [oldest = this.lastNumber] = this.byNumber.keys();
    this.index.dropBefore(oldest);
  }

  framesPath(number: number): string {
    return this.files.framesPath(number);
  }
}

/** On a full disk, such files take the room that dropping a block needs. What cannot go now goes at the next start. */
async function discard(paths: readonly string[]): Promise<void> {
  await Promise.allSettled(paths.map((path) => rm(path)));
}

const blockOf = (frame: number): number => Math.floor(frame / FRAMES_PER_BLOCK);
