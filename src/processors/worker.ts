// Runs in a worker thread: the same boundary as on the main one.
import { workerData } from 'piscina';
import type { Signal } from '../otlp/batch.js';
import { Refusal, type RefusalCause } from '../otlp/refusal.js';
import { type BoundarySettings, createBoundary, type Processed } from './boundary.js';

export interface Task {
  readonly signal: Signal;
  readonly bytes: Uint8Array;
}

/** An error's class does not survive the way between threads, so a refusal travels as data. */
export type Answer = Processed | { readonly refused: RefusalCause; readonly message: string };

const boundary = createBoundary(workerData as BoundarySettings);

export default function work({ signal, bytes }: Task): Answer {
  try {
    const processed = boundary.process({ stage: 'raw', signal, bytes: Buffer.from(bytes.buffer) });
    // A view is sent with all the memory behind it, which for a small buffer is a pool that held raw bytes too.
    return {
      ...processed,
      batch: { ...processed.batch, bytes: Buffer.from(new Uint8Array(processed.batch.bytes).buffer) },
    };
  } catch (error) {
    if (error instanceof Refusal) return { refused: error.kind, message: error.message };
    throw error;
  }
}
