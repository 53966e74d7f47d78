// Runs in a worker thread: the same boundary as on the main one.
import { move, transferableSymbol, valueSymbol, workerData } from 'piscina';
import { LARGE_REQUEST_BYTES, partOf, type Signal } from '../otlp/batch.js';
import { free } from '../otlp/free.js';
import { fromJson } from '../otlp/json.js';
import { Refusal, type RefusalCause } from '../otlp/refusal.js';
import { type BoundarySettings, createBoundary, type Processed } from './boundary.js';
import { processInSlices } from './slices.js';

export interface Task {
  readonly signal: Signal;
  readonly bytes: Uint8Array;
  readonly isJson: boolean | undefined;
  readonly services: readonly string[] | undefined;
}

/** An error's class does not survive the way between threads, so a refusal travels as data. */
export type Answer = Processed[] | { readonly refused: RefusalCause; readonly message: string };

const boundary = createBoundary(workerData as BoundarySettings);

/** Has the batches moved to the main thread rather than copied. */
function moved(slices: readonly Processed[]): object {
  const answer: Answer = slices.map((processed) => {
    const { bytes, records } = processed.batch;
    // A view goes with all the memory behind it, which for a small buffer is a pool that others use too.
    const own = bytes.buffer.byteLength > Buffer.poolSize ? bytes : Buffer.from(new Uint8Array(bytes).buffer);
    return { ...processed, batch: partOf(processed.batch, own, records) };
  });
  const buffers = new Set(answer.map(({ batch }) => batch.bytes.buffer));
  return move({ [transferableSymbol]: [...buffers], [valueSymbol]: answer });
}

export default function work({ signal, bytes, isJson, services }: Task): Answer | object {
  const sent = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  try {
    const raw = { stage: 'raw', signal, services, bytes: isJson ? fromJson(signal, sent) : sent } as const;
    if (isJson) free(sent);
    return moved(raw.bytes.length > LARGE_REQUEST_BYTES ? processInSlices(boundary, raw) : [boundary.process(raw)]);
  } catch (error) {
    if (error instanceof Refusal) return { refused: error.kind, message: error.message };
    throw error;
  } finally {
    free(sent);
  }
}
