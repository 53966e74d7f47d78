// Takes messages through the privacy boundary. Anyone may have written them, so they count as raw.
import type { Ingest, Signal } from '../otlp/batch.js';
import { Refusal } from '../otlp/refusal.js';
import { Fields } from '../otlp/wire.js';
import { pause } from '../queue/pause.js';
import { takeBytes } from '../queue/recent.js';

const BATCH_BYTES = 1024 * 1024;
const RETRY_MS = 500;

/** A message whose last field runs over its end would swallow the start of the next. */
function isFramed(bytes: Buffer): boolean {
  try {
    for (const fields = new Fields(bytes); fields.next(); );
    return true;
  } catch {
    return false;
  }
}

/**
 * Gives the function that ingests messages and resolves with the last queue position that they took, or 0. It waits
 * while the collector is unavailable, and rejects only when `stopped` aborts meanwhile.
 */
export function createIntake(ingest: Ingest, onRefused: (signal: Signal, why: string) => void, stopped: AbortSignal) {
  async function ingestTogether(signal: Signal, messages: readonly { bytes: Buffer }[]): Promise<number> {
    for (;;) {
      try {
        const bytes = Buffer.concat(messages.map((message) => message.bytes));
        return (await ingest({ stage: 'raw', signal, bytes })).position;
      } catch (error) {
        if (!(error instanceof Refusal && error.kind === 'unavailable')) return ingestApart(signal, messages, error);
      }
      await pause(RETRY_MS, stopped);
      stopped.throwIfAborted();
    }
  }

  /** Finds the message at fault, so that it costs only itself. */
  async function ingestApart(signal: Signal, messages: readonly { bytes: Buffer }[], error: unknown): Promise<number> {
    if (messages.length === 1) {
      onRefused(signal, error instanceof Refusal ? error.message : 'the processors failed on it');
      return 0;
    }
    const middle = Math.ceil(messages.length / 2);
    const first = await ingestTogether(signal, messages.slice(0, middle));
    return Math.max(first, await ingestTogether(signal, messages.slice(middle)));
  }

  return async (signal: Signal, values: readonly Buffer[]): Promise<number> => {
    const messages: { bytes: Buffer }[] = [];
    for (const bytes of values) {
      if (isFramed(bytes)) messages.push({ bytes });
      else onRefused(signal, 'it is not OTLP protobuf');
    }
    let position = 0;
    for (let start = 0; start < messages.length; ) {
      const group = takeBytes(messages, start, BATCH_BYTES);
      position = Math.max(position, await ingestTogether(signal, group));
      start += group.length;
    }
    return position;
  };
}
