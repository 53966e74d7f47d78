export const SIGNALS = ['traces', 'logs', 'metrics'] as const;
export type Signal = (typeof SIGNALS)[number];

/** An OTLP export request as it arrived. It may hold anything, so it is never stored or logged. */
export interface RawBatch {
  readonly stage: 'raw';
  readonly signal: Signal;
  /** Protobuf. Only lent: it may be freed once `Ingest` has settled, so nothing may keep a view of it. */
  readonly bytes: Buffer;
  /** Whether the lender has no more use for the allocation that `bytes` lies in, so that it may move to a worker. */
  readonly mayMove?: boolean;
}

/** An OTLP export request that has passed the privacy boundary: well-formed, valid UTF-8, no unknown fields. */
export interface SafeBatch {
  readonly stage: 'safe';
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

export interface Receipt {
  /** Invalid records that were left out; the rest was accepted. */
  readonly rejected: number;
  /** Why they were left out, free of payload. Empty when none was. */
  readonly reason: string;
  /** Where the batch lies in the queue, or 0 when nothing was left to store. */
  readonly position: number;
}

/** Resolves once the batch is on disk. Rejects with a `Refusal` when none of it was taken. */
export type Ingest = (batch: RawBatch) => Promise<Receipt>;
