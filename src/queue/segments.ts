import { readdir, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { QueuedBatch } from '../otlp/batch.js';
import { UNFINISHED_SUFFIX } from './files.js';
import { FORMAT_VERSION, parseSegmentName, type ReportDamage, Segment } from './segment.js';

export function refuseOtherFormat(version: number, path: string): void {
  if (version === FORMAT_VERSION) return;
  throw new Error(
    `${path} has queue format ${version}, and this release reads format ${FORMAT_VERSION}. ` +
      'Run the release that wrote it, or choose another storage.directory.',
  );
}

/** The queue's files, oldest first, as one log. */
export class Segments {
  private constructor(
    private readonly directory: string,
    private readonly segmentBytes: number,
    private readonly reportDamage: ReportDamage,
    /** Replaced, never changed, so that a loop over it can `await` safely. */
    public all: readonly Segment[],
  ) {}

  /** Reads only the newest file, so that a long backlog does not slow the start. */
  static async open(directory: string, segmentBytes: number, reportDamage: ReportDamage): Promise<Segments> {
    const found: Segment[] = [];
    for (const name of (await readdir(directory)).sort()) {
      const path = join(directory, name);
      if (name.endsWith(UNFINISHED_SUFFIX)) await rm(path);
      const parsed = parseSegmentName(name);
      if (parsed === undefined) continue;
      refuseOtherFormat(parsed.version, path);
      found.push(new Segment(directory, parsed.first, reportDamage, (await stat(path)).size));
    }
    await found.at(-1)?.inspect();
    return new Segments(directory, segmentBytes, reportDamage, found);
  }

  /** The highest position that the files show to have been used. */
  highestPosition(): number {
    const newest = this.all.at(-1);
    return Math.max(newest?.first ?? 0, newest?.last ?? 0);
  }

  bytes(): number {
    return this.all.reduce((sum, segment) => sum + segment.size, 0);
  }

  bytesAfter(after: number): number {
    return this.behind(after).reduce((sum, segment) => sum + segment.bytesAfter(after), 0);
  }

  /** One call at a time, with at least one batch. */
  async append(batches: readonly QueuedBatch[]): Promise<void> {
    const newest = this.all.at(-1);
    if (newest?.sealed === false && newest.size < this.segmentBytes) return newest.append(batches);
    const fresh = new Segment(this.directory, batches[0]?.position ?? 0, this.reportDamage);
    this.all = [...this.all, fresh];
    // The old file's data is on disk already, so a failure to close it loses nothing.
    newest?.seal().catch(() => {});
    try {
      await fresh.append(batches);
    } catch (error) {
      // Each refused request would otherwise leave an empty file.
      await this.remove(fresh).catch(() => {});
      throw error;
    }
  }

  /** Empty only if no file has a batch past `after`. */
  async read(after: number, maxBytes: number): Promise<QueuedBatch[]> {
    for (const segment of this.behind(after)) {
      const batches = await segment.read(after, maxBytes);
      if (batches.length > 0) return batches;
    }
    return [];
  }

  /** Deletes the files that hold nothing past `position`. */
  async removeThrough(position: number): Promise<void> {
    for (const segment of this.all) {
      if (segment.first > position) return;
      // Under steady traffic the newest file is never wholly released, unless it is ended first.
      await segment.seal();
      const next = this.all[this.all.indexOf(segment) + 1];
      if ((segment.last ?? (next ? next.first - 1 : Number.POSITIVE_INFINITY)) > position) return;
      await this.remove(segment);
    }
  }

  async close(): Promise<void> {
    await Promise.all(this.all.map((segment) => segment.seal()));
  }

  private async remove(segment: Segment): Promise<void> {
    await segment.remove();
    this.all = this.all.filter((other) => other !== segment);
  }

  private behind(after: number): readonly Segment[] {
    const holder = this.all.findLastIndex((segment) => segment.first <= after + 1);
    return this.all.slice(Math.max(holder, 0));
  }
}
