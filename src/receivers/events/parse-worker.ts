// Runs in a thread of its own: parses one large request of events, and ends.
import { parentPort, workerData } from 'node:worker_threads';
import { Refusal, type RefusalCause } from '../../otlp/refusal.js';
import { type ParsedEvents, parseEvents } from './parse.js';

export interface Task {
  readonly body: Uint8Array;
  readonly labels: readonly string[];
}

/** An error's class does not survive the way between threads, so a refusal travels as data. */
export type Answer = ParsedEvents | { readonly refused: RefusalCause; readonly message: string };

const { body, labels } = workerData as Task;
try {
  const parsed = parseEvents(Buffer.from(body.buffer, body.byteOffset, body.length), labels);
  parentPort?.postMessage(parsed satisfies Answer, [parsed.metadata.buffer as ArrayBuffer]);
} catch (error) {
  if (!(error instanceof Refusal)) throw error;
  parentPort?.postMessage({ refused: error.kind, message: error.message } satisfies Answer);
}
