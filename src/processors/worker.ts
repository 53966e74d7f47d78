// Runs in a worker thread: the same boundary as on the main one.
import { move, transferableSymbol, valueSymbol, workerData } from 'piscina';
import { partOf, type Signal } from '../otlp/batch.js';
import { free } from '../otlp/free.js';
import { Refusal, type RefusalCause } from '../otlp/refusal.js';
import { type BoundarySettings, createBoundary, type Processed } from './boundary.js';

export interface Task {
  readonly signal: Signal;
  readonly bytes: Uint8Array;
}

/** An error's class does not survive the way between threads, so a refusal travels as data. */
export type Answer = Processed | { readonly refused: RefusalCause; readonly message: string };

const boundary = createBoundary(workerData as BoundarySettings);

/** Has the batch moved to the main thread rather than copied. */
function moved(processed: Processed): object {
  const { bytes, records } = processed.batch;
  // A view goes with all the memory behind it, which for a small buffer is a pool that others use too.
  const { buffer } = bytes.length === bytes.buffer.byteLength ? bytes : new Uint8Array(bytes);
  const answer: Answer = { ...processed, batch: partOf(processed.batch, Buffer.from(buffer), records) };
  return move({ [transferableSymbol]: buffer, [valueSymbol]: answer });
}

export default function work({ signal, bytes }: Task): Answer | object {
  const raw = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  try {
    return moved(boundary.process({ stage: 'raw', signal, bytes: raw }));
  } catch (error) {
    if (error instanceof Refusal) return { refused: error.kind, message: error.message };
    throw error;
  } finally {
    free(raw);
  }
}
