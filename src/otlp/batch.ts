export const SIGNALS = ['traces', 'logs', 'metrics'] as const;
export type Signal = (typeof SIGNALS)[number];

/** A larger request would hold up all others, so it has an in-flight limit and a thread apart from theirs. */
export const LARGE_REQUEST_BYTES = 2 * 2 ** 20;

/** An OTLP export request as it arrived. It may hold anything, so it is never stored or logged. */
export interface RawBatch {
  readonly stage: 'raw';
  readonly signal: Signal;
  /** Protobuf. Only lent: it may be freed once `Ingest` has settled, so nothing may keep a view of it. */
  readonly bytes: Buffer;
  /** Whether the lender has no more use for the allocation that `bytes` lies in, so that it may move to a worker. */
  readonly mayMove?: boolean;
  /** The only services that its sender may speak for. */
  readonly services?: readonly string[] | undefined;
}

/** What a receiver hands on. Only a large request is left in JSON, to be converted off the main thread. */
export type RawRequest = RawBatch & { readonly isJson?: boolean };

/** A private member cannot be written in an object literal, nor copied by a spread. It exists only for the compiler. */
declare class PassedBoundary {
  private readonly passedBoundary: true;
}

/**
 * An OTLP export request that has passed the privacy boundary: well-formed, valid UTF-8, no unknown fields. Only the
 * boundary makes one from raw bytes. The functions below derive one from another.
 */
export interface SafeBatch extends PassedBoundary {
  readonly signal: Signal;
  /** Protobuf, shared by all readers and never changed. Two batches of one signal concatenate into a valid one. */
  readonly bytes: Buffer;
  /** Spans, log records or metric data points. */
  readonly records: number;
  /** Whether a capture mode let content through, so that narrowing and expiry have work to do. */
  readonly hasContent: boolean;
}

/** A safe batch that is on disk. */
export interface QueuedBatch extends SafeBatch {
  /** Grows with every batch and is never reused. A cursor is the position of the last batch handled, at first 0. */
  readonly position: number;
  /** By the collector's clock, in milliseconds since the epoch. Retention counts from here. */
  readonly receivedAt: number;
}

export const queuedAt = ({ signal, bytes, records, hasContent }: SafeBatch, position: number, receivedAt: number) =>
  ({ signal, bytes, records, hasContent, position, receivedAt }) as QueuedBatch;

/** Only for what the queue wrote itself, and has read back with a matching checksum. */
export const readBack = (stored: Pick<QueuedBatch, keyof QueuedBatch>) => stored as QueuedBatch;

/** Stands for batches that were erased, damaged or dropped, so that a cursor can pass them. */
export const gapThrough = (position: number, receivedAt: number) =>
  ({ signal: 'traces', bytes: Buffer.alloc(0), records: 0, hasContent: false, position, receivedAt }) as QueuedBatch;

/** The batch with only some of what it held. `bytes` must be taken from the batch's own. */
export const partOf = <Batch extends SafeBatch>(batch: Batch, bytes: Buffer, records: number): Batch => ({
  ...batch,
  bytes,
  records,
});

/** Batches of one signal that are sent as one. Reading `bytes` copies them together, which sending `pieces` avoids. */
export interface JoinedBatch extends SafeBatch {
  readonly pieces: readonly Buffer[];
  readonly size: number;
}

class Joined {
  readonly pieces: Buffer[] = [];
  size = 0;
  records = 0;
  hasContent = false;
  #bytes: Buffer | undefined;

  constructor(readonly signal: Signal) {}

  // Not in an object literal: V8 puts such a getter in the old generation, where it keeps the buffers alive.
  get bytes(): Buffer {
    this.#bytes ??= this.pieces.length === 1 ? (this.pieces[0] as Buffer) : Buffer.concat(this.pieces, this.size);
    return this.#bytes;
  }
}

export function joinBatches(signal: Signal, batches: readonly SafeBatch[]): JoinedBatch {
  const joined = new Joined(signal);
  for (const { bytes, records, hasContent } of batches) {
    joined.pieces.push(bytes);
    joined.size += bytes.length;
    joined.records += records;
    joined.hasContent ||= hasContent;
  }
  return joined as Pick<JoinedBatch, keyof JoinedBatch> as JoinedBatch;
}

export interface Receipt {
  /** Invalid records that were left out; the rest was accepted. */
  readonly rejected: number;
  /** Why they were left out, free of payload. Empty when none was. */
  readonly reason: string;
  /** Where the batch lies in the queue, or 0 when nothing was left to store. */
  readonly position: number;
}

/** Resolves once the batch is on disk. Rejects with a `Refusal` when none of it was taken. */
export type Ingest = (request: RawRequest) => Promise<Receipt>;
