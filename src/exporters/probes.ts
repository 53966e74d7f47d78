// For each signal, a batch that the backend has taken. Sending it again shows whether the backend is well.
import type { QueuedBatch, Signal } from '../otlp/batch.js';

/** It is the largest from about this long, since a backend that is nearly full, or limits its rate, takes small ones. */
const RECENT_MS = 60_000;

export function createProbes() {
  const probes = new Map<Signal, QueuedBatch>();
  return {
    offer(taken: readonly QueuedBatch[]): void {
      for (const batch of taken) {
        const held = probes.get(batch.signal);
        if (!held || batch.bytes.length >= held.bytes.length || batch.receivedAt > held.receivedAt + RECENT_MS)
          probes.set(batch.signal, batch);
      }
    },
    /** None or one. */
    of: (signal: Signal): QueuedBatch[] => [probes.get(signal) ?? []].flat(),
  };
}
