import { type FileHandle, open, readFile, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { QueuedBatch } from '../otlp/batch.js';
import { errorCode, isDiskFull, PRIVATE_FILE, replaceFile, syncDirectory, writeDurably } from './files.js';
import { createInTurn } from './in-turn.js';
import { decodeRecords, encodeRecords, type StoredBatch, storedSize } from './record.js';

/** Of the segments and the cursors. It stands in each segment's name, where damage to the content cannot reach it. */
export const FORMAT_VERSION = 1;
const NAME = /^(\d{16})\.v(\d+)\.log$/;
const POSITION_DIGITS = 16;
/** The index has an entry about this often, so that 10 GiB of tiny batches cost little memory. */
const MARK_SPACING_BYTES = 64 * 1024;

export function parseSegmentName(name: string): { first: number; version: number } | undefined {
  const [, first, version] = NAME.exec(name) ?? [];
  return first === undefined ? undefined : { first: Number(first), version: Number(version) };
}

/** What is known of a file once it has been written or read whole. */
class Index {
  last = 0;
  oldestContentAt = Number.POSITIVE_INFINITY;
  damagedBytes = 0;
  private readonly positions: number[] = [];
  private readonly offsets: number[] = [];

  add({ batch, offset }: StoredBatch): void {
    this.last = batch.position;
    if (batch.hasContent) this.oldestContentAt = Math.min(this.oldestContentAt, batch.receivedAt);
    const previous = this.offsets.at(-1);
    if (previous !== undefined && offset - previous < MARK_SPACING_BYTES) return;
    this.positions.push(batch.position);
    this.offsets.push(offset);
  }

  /** The start of a record at or shortly before the first one past `after`. */
  offsetFor(after: number): number {
    return this.offsets[this.positions.findLastIndex((position) => position <= after + 1)] ?? 0;
  }

  /** Where to stop reading for the batches past `after`: no later than `limit`, unless the first one needs it. */
  endFor(after: number, limit: number, size: number): number {
    const next = this.positions.findLastIndex((position) => position <= after) + 1;
    const ends = [...this.offsets.slice(next + 1), size];
    return ends.findLast((end) => end <= limit) ?? (ends[0] as number);
  }
}

export type ReportDamage = (path: string, bytes: number) => void;

/** One file of the queue: records in the order of their positions. Its operations run one at a time. */
export class Segment {
  readonly path: string;
  size: number;
  /** Takes no more appends. */
  sealed: boolean;
  private index: Index | undefined;
  private file: FileHandle | undefined;
  private readonly inTurn = createInTurn();

  /** `storedBytes` is the size of a file from an earlier run. Without it, the first append makes the file. */
  constructor(
    directory: string,
    readonly first: number,
    private readonly reportDamage: ReportDamage,
    storedBytes?: number,
  ) {
    this.path = join(directory, `${String(first).padStart(POSITION_DIGITS, '0')}.v${FORMAT_VERSION}.log`);
    this.sealed = storedBytes !== undefined;
    this.size = storedBytes ?? 0;
    if (!this.sealed) this.index = new Index();
  }

  /** The position of the last record, 0 if there is none, and undefined until the file has been read. */
  get last(): number | undefined {
    return this.index?.last;
  }

  /** When its oldest content arrived. Damaged bytes count as oldest. Undefined until the file has been read. */
  get oldestContentAt(): number | undefined {
    return this.index?.damagedBytes ? 0 : this.index?.oldestContentAt;
  }

  bytesAfter(after: number): number {
    if (this.index === undefined) return this.size;
    return after >= this.index.last ? 0 : this.size - this.index.offsetFor(after);
  }

  /** Resolves once the batches are on disk. A failure seals the segment, since a failed fsync cannot be repeated. */
  append(batches: readonly QueuedBatch[]): Promise<void> {
    return this.inTurn(async () => {
      try {
        await this.write(batches);
      } catch (error) {
        this.sealed = true;
        await this.takeBackWrite();
        throw error;
      }
      for (const batch of batches) {
        this.index?.add({ batch, offset: this.size });
        this.size += storedSize(batch);
      }
    });
  }

  /** About `maxBytes` of the batches past `after`. Empty only if the file has none. */
  read(after: number, maxBytes: number): Promise<QueuedBatch[]> {
    return this.inTurn(async () => {
      const index = this.index ?? (await this.readWhole()).index;
      if (after >= index.last) return [];
      const start = index.offsetFor(after);
      const end = index.endFor(after, start + maxBytes + MARK_SPACING_BYTES, this.size);
      const isBehind = ({ batch }: StoredBatch): boolean => batch.position > after;
      const { stored, damagedBytes } = decodeRecords(await this.readRange(start, end));
      // Damage, or a gap in the positions, is rare enough to look at the whole file anew.
      const found = damagedBytes === 0 && stored.some(isBehind) ? stored : (await this.readWhole()).stored;
      return found.filter(isBehind).map(({ batch }) => batch);
    });
  }

  /** Reads the file, unless it is known already. */
  inspect(): Promise<void> {
    return this.inTurn(async () => void (this.index ?? (await this.readWhole())));
  }

  /** Seals the file and replaces each batch by `revise(batch)`, leaving out damage and batches that became empty. */
  rewrite(revise: (batch: QueuedBatch) => QueuedBatch): Promise<void> {
    this.sealed = true;
    return this.inTurn(async () => {
      await this.closeFile();
      const { stored, index } = await this.readWhole();
      const revised = stored.map(({ batch }) => revise(batch));
      if (index.damagedBytes === 0 && revised.every((batch, at) => batch === stored[at]?.batch)) return;
      const bytes = Buffer.concat(encodeRecords(revised.filter((batch) => batch.bytes.length > 0)));
      this.index = undefined;
      try {
        await replaceFile(this.path, bytes);
      } catch (error) {
        if (!isDiskFull(error)) throw error;
        // Retention outranks delivery: with no space for a copy, the file is overwritten at the risk of a crash.
        await writeDurably(this.path, bytes, 'r+');
      }
      this.learn(bytes);
    });
  }

  /** Takes no more appends, and waits for the one under way. */
  seal(): Promise<void> {
    this.sealed = true;
    return this.inTurn(() => this.closeFile());
  }

  remove(): Promise<void> {
    this.sealed = true;
    return this.inTurn(async () => {
      await this.closeFile();
      await rm(this.path, { force: true });
      this.learn(Buffer.alloc(0));
    });
  }

  private async write(batches: readonly QueuedBatch[]): Promise<void> {
    if (this.file === undefined) {
      this.file = await open(this.path, 'wx', PRIVATE_FILE);
      await syncDirectory(dirname(this.path));
    }
    const expected = batches.reduce((sum, batch) => sum + storedSize(batch), 0);
    const { bytesWritten } = await this.file.writev(encodeRecords(batches), this.size);
    if (bytesWritten < expected) throw Object.assign(new Error('the disk took part of a write'), { code: 'ENOSPC' });
    await this.file.datasync();
  }

  /** The batches were refused, so they should not turn up later. */
  private async takeBackWrite(): Promise<void> {
    try {
      await this.file?.truncate(this.size);
      await this.closeFile();
    } catch {
      // What is left is read as damage or as a repeat, so the next rewrite or deletion deals with it.
      this.index = undefined;
    }
  }

  private async closeFile(): Promise<void> {
    const { file } = this;
    this.file = undefined;
    await file?.close();
  }

  private async readRange(start: number, end: number): Promise<Buffer> {
    const bytes = Buffer.allocUnsafeSlow(end - start);
    const file = await open(this.path, 'r').catch(undefinedIfMissing);
    if (file === undefined) return Buffer.alloc(0);
    const { bytesRead } = await file.read(bytes, 0, bytes.length, start).finally(() => file.close());
    return bytes.subarray(0, bytesRead);
  }

  private async readWhole(): Promise<{ stored: StoredBatch[]; index: Index }> {
    const reported = this.index?.damagedBytes ?? 0;
    const bytes = (await readFile(this.path).catch(undefinedIfMissing)) ?? Buffer.alloc(0);
    const missing = Math.max(0, this.size - bytes.length);
    const result = this.learn(bytes);
    const damaged = result.index.damagedBytes - reported + missing;
    if (damaged > 0) this.reportDamage(this.path, damaged);
    return result;
  }

  private learn(bytes: Buffer): { stored: StoredBatch[]; index: Index } {
    const { stored, damagedBytes } = decodeRecords(bytes);
    const index = new Index();
    for (const record of stored) index.add(record);
    index.damagedBytes = damagedBytes;
    this.index = index;
    this.size = bytes.length;
    return { stored, index };
  }
}

function undefinedIfMissing(error: unknown): undefined {
  if (errorCode(error) !== 'ENOENT') throw error;
}
