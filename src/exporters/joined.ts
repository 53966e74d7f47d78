import type { SafeBatch, Signal } from '../otlp/batch.js';

/** Batches that are sent as one. Reading `bytes` copies them together, which sending the `pieces` avoids. */
export class JoinedBatch implements SafeBatch {
  readonly stage = 'safe';
  readonly pieces: Buffer[] = [];
  readonly size: number = 0;
  readonly records: number = 0;
  readonly hasContent: boolean = false;
  private joined: Buffer | undefined;

  constructor(
    readonly signal: Signal,
    batches: readonly SafeBatch[],
  ) {
    for (const { bytes, records, hasContent } of batches) {
      this.pieces.push(bytes);
      this.size += bytes.length;
      this.records += records;
      this.hasContent ||= hasContent;
    }
  }

  // Not in an object literal: V8 puts such a getter in the old generation, where it keeps the buffers alive.
  get bytes(): Buffer {
    this.joined ??= this.pieces.length === 1 ? (this.pieces[0] as Buffer) : Buffer.concat(this.pieces, this.size);
    return this.joined;
  }
}
