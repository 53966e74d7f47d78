import type { QueuedBatch } from '../otlp/batch.js';

export const MAX_HELD_BYTES = 16 * 1024 * 1024;
/** What a batch costs in objects, besides its bytes. */
const OVERHEAD_BYTES = 256;

/** A slice keeps its whole allocation alive, unless that is Node's pool, which many slices share. */
const heldBytes = ({ bytes }: QueuedBatch): number =>
  OVERHEAD_BYTES + (bytes.buffer.byteLength > Buffer.poolSize ? bytes.buffer.byteLength : bytes.length);

/** The newest batches, as they were appended, so that a consumer that keeps up needs no disk read and no copy. */
export class RecentBatches {
  private batches: QueuedBatch[] = [];
  private held = 0;

  /** Every batch past the position `from` is here. */
  constructor(private from: number) {}

  add(group: readonly QueuedBatch[]): void {
    for (const batch of group) {
      this.batches.push(batch);
      this.held += heldBytes(batch);
    }
    this.forgetWhile(() => this.held > MAX_HELD_BYTES);
  }

  forgetThrough(position: number): void {
    this.forgetWhile((batch) => batch.position <= position);
  }

  /** Undefined when some of the batches past `after` are only on disk. */
  read(after: number, maxBytes: number): QueuedBatch[] | undefined {
    if (after < this.from) return undefined;
    return takeBytes(this.batches, this.batches.findLastIndex((batch) => batch.position <= after) + 1, maxBytes);
  }

  private forgetWhile(shouldGo: (batch: QueuedBatch) => boolean): void {
    let count = 0;
    for (const batch of this.batches) {
      if (!shouldGo(batch)) break;
      this.held -= heldBytes(batch);
      this.from = batch.position;
      count++;
    }
    if (count > 0) this.batches = this.batches.slice(count);
  }
}

/** The batches from index `start` on that fit in `maxBytes` together, and at least one. */
export function takeBytes<Batch extends { bytes: Buffer }>(batches: Batch[], start: number, maxBytes: number): Batch[] {
  let end = start;
  for (let bytes = 0; end < batches.length; end++) {
    bytes += batches[end]?.bytes.length ?? 0;
    if (bytes > maxBytes && end > start) break;
  }
  return batches.slice(start, end);
}
