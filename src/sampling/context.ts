import type { Ledger } from '../ledger/ledger.js';
import type { Consumer, Queue } from '../queue/types.js';
import type { Policy } from './policy.js';
import type { Owner } from './tables.js';
import type { SamplerTelemetry } from './telemetry.js';

/** What the steps of one exporter's sampler share. Times are whole milliseconds. */
export interface Context extends Owner {
  readonly ledger: Ledger;
  readonly queue: Queue;
  readonly consumer: Consumer;
  readonly telemetry: SamplerTelemetry;
  /** A reload replaces it. */
  readonly policy: () => Policy;
  /** Since when the exporter has sampled. What came before was forwarded. */
  readonly since: number;
  /** Since when senders have been able to deliver: the start, or the last moment at which the queue was full. */
  receivingSince: number;
  /** How long the ledger keeps a run. */
  readonly retentionMs: number;
  readonly now: () => number;
}
