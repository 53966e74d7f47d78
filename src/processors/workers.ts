import { availableParallelism } from 'node:os';
import { performance } from 'node:perf_hooks';
import type { Piscina } from 'piscina';
import type { Observability } from '../observability.js';
import { LARGE_REQUEST_BYTES, partOf, type RawRequest } from '../otlp/batch.js';
import { Refusal } from '../otlp/refusal.js';
import type { BoundarySettings, Processed } from './boundary.js';
import { HUGE_REQUEST_BYTES } from './slices.js';
import type { Answer, Task } from './worker.js';

/** Below this, handing a batch to another thread costs the main one about as much as processing it. */
const MIN_SHARED_BYTES = 64 * 1024;
/** With more waiting for each thread, the main thread had better do the work itself. */
const TASKS_PER_THREAD = 2;
/** Beyond this many, the work that stays on the main thread is the limit. */
const MAX_AUTO_THREADS = 4;
/** The main thread, and the kernel's work on sockets and disk, keep about this many cores busy. */
const RESERVED_CORES = 2;
const BUSY_UTILIZATION = 0.75;
const LOAD_SAMPLE_MS = 250;
const IDLE_THREAD_MS = 60_000;
/** The boundary makes few objects, so more room for new ones would only add to the memory. */
const RESOURCE_LIMITS = { maxYoungGenerationSizeMb: 6 };
/** By way of the package's root, so that it is also found when this file runs from source. */
const WORKER_FILE = new URL('../../dist/processors/worker.js', import.meta.url).href;

export interface Workers {
  /** Undefined when the batch is better processed on the main thread. */
  offer(raw: RawRequest): Promise<Processed[]> | undefined;
  close(): Promise<void>;
}

/** Whether the main thread has lately had little time to spare. */
function watchLoad(): () => boolean {
  let sample = performance.eventLoopUtilization();
  let isBusy = false;
  return () => {
    const recent = performance.eventLoopUtilization(sample);
    if (recent.idle + recent.active >= LOAD_SAMPLE_MS) {
      isBusy = recent.utilization > BUSY_UTILIZATION;
      sample = performance.eventLoopUtilization();
    }
    return isBusy;
  };
}

/** Threads start with the first request, and end when they have been idle for a minute. */
function createPool(maxThreads: number, settings: BoundarySettings, { log }: Observability) {
  let pool: Promise<Piscina<Task, Answer>> | undefined;

  async function start(): Promise<Piscina<Task, Answer>> {
    const { Piscina } = await import('piscina');
    const options = {
      filename: WORKER_FILE,
      workerData: settings,
      minThreads: 0,
      maxThreads,
      idleTimeout: IDLE_THREAD_MS,
    };
    return new Piscina<Task, Answer>({ ...options, resourceLimits: RESOURCE_LIMITS }).on('error', (error) =>
      log.error({ error: error.name }, 'a worker failed'),
    );
  }

  return {
    async run(raw: RawRequest): Promise<Processed[]> {
      pool ??= start();
      const bytes = raw.mayMove ? raw.bytes : new Uint8Array(raw.bytes);
      const answer = await (await pool)
        .run(
          { signal: raw.signal, bytes, isJson: raw.isJson, services: raw.services },
          { transferList: [bytes.buffer as ArrayBuffer] },
        )
        .catch((cause) => {
          log.error('a worker ended while it processed a request, and is replaced');
          throw new Refusal('unavailable', 'a worker ended while it processed the request', { cause });
        });
      if ('refused' in answer) throw new Refusal(answer.refused, answer.message);
      return answer.map(({ batch, ...rest }) => ({
        ...rest,
        batch: partOf(
          batch,
          Buffer.from(batch.bytes.buffer, batch.bytes.byteOffset, batch.bytes.length),
          batch.records,
        ),
      }));
    },
    close: async () => (await pool)?.close(),
  };
}

/** A large request always gets a thread, and never one that small requests wait for. */
export function createWorkers(
  count: number | 'auto',
  settings: BoundarySettings,
  observability: Observability,
): Workers {
  const threads = count === 'auto' ? Math.min(availableParallelism() - RESERVED_CORES, MAX_AUTO_THREADS) : count;
  const isWanted = count === 'auto' ? watchLoad() : () => true;
  const forSmall = createPool(threads, settings, observability);
  const forLarge = createPool(Math.max(threads, 1), settings, observability);
  let running = 0;

  return {
    offer(raw) {
      if (raw.bytes.length > HUGE_REQUEST_BYTES) {
        const forThis = createPool(1, settings, observability);
        return forThis.run(raw).finally(forThis.close);
      }
      if (raw.bytes.length > LARGE_REQUEST_BYTES) return forLarge.run(raw);
      if (raw.bytes.length < MIN_SHARED_BYTES || running >= threads * TASKS_PER_THREAD || !isWanted()) return undefined;
      running++;
      return forSmall.run(raw).finally(() => running--);
    },
    async close() {
      await Promise.all([forSmall.close(), forLarge.close()]);
    },
  };
}
