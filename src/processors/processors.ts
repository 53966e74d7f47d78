import type { CaptureMode } from '../conventions.js';
import type { Observability } from '../observability.js';
import type { RawRequest, SafeBatch, Signal } from '../otlp/batch.js';
import { type BoundarySettings, createBoundary, type Processed } from './boundary.js';
import { slicedIfCrowded } from './slices.js';
import { createTelemetry, type Removed } from './telemetry.js';
import { createWorkers } from './workers.js';

/** The boundary as a stage of the running collector: spread over threads, counted, and reloadable. */
export interface Processors {
  /** One batch, or for a large request several. */
  process(raw: RawRequest): Promise<Processed[]>;
  narrow(batch: SafeBatch, mode: CaptureMode): SafeBatch;
  /** Checks the settings, and returns the step that puts them in force. */
  prepareReload(settings: BoundarySettings): () => Promise<void>;
  received(): Record<Signal, number>;
  removed(): Promise<Removed[]>;
  close(): Promise<void>;
}

export function createProcessors(
  settings: BoundarySettings,
  threads: number | 'auto',
  observability: Observability,
): Processors {
  const telemetry = createTelemetry(observability);
  let boundary = createBoundary(settings);
  let workers = createWorkers(threads, settings, observability);
  return {
    async process(raw) {
      const shared = workers.offer(raw);
      const slices = shared ? await shared : [boundary.process(raw)];
      for (const processed of slices) telemetry.add(processed);
      return slices.flatMap(slicedIfCrowded);
    },
    narrow: (batch, mode) => boundary.narrow(batch, mode),
    prepareReload(next) {
      const checked = createBoundary(next);
      return () => {
        const old = workers;
        boundary = checked;
        workers = createWorkers(threads, next, observability);
        return old.close();
      };
    },
    received: telemetry.received,
    removed: telemetry.removed,
    close: () => workers.close(),
  };
}
