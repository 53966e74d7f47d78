import type { JoinedBatch, Signal } from '../otlp/batch.js';

/** What became of one request. A `problem` is logged and shown, so it quotes neither the backend nor the settings. */
export type Answer =
  | { readonly kind: 'accepted'; readonly rejected?: number }
  /** The same request may succeed later. `afterMs` is the pause that the backend asked for. */
  | {
      readonly kind: 'retry';
      readonly problem: string;
      readonly afterMs?: number | undefined;
      /** What the backend does not know. It may also say so of a signal that it lacks. */
      readonly notFound?: 'path' | 'format';
    }
  /** The backend calls it invalid or too large, does not take this signal, or failed on it for a reason of its own. */
  | { readonly kind: 'refused' | 'too_large' | 'unsupported' | 'error'; readonly problem: string };

export const ACCEPTED: Answer = { kind: 'accepted' };

/** Where an exporter's batches go. */
export interface Destination {
  /** For people: a host or a file, without credentials. */
  readonly address: string;
  /** The signals that go to one backend, which may take only some of them. */
  readonly signalsAtEndpoint?: readonly Signal[];
  /** How many requests may be under way at once. */
  readonly concurrency: number;
  readonly maxRequestBytes: number;
  /** A rejection counts as a `retry`. */
  send(batch: JoinedBatch, abort: AbortSignal): Promise<Answer>;
  close(): Promise<void>;
}

export interface ExporterHealth {
  readonly name: string;
  readonly address: string;
  /** Why the latest request failed, until one succeeds. */
  readonly problem: string | undefined;
  /** About how much of the queue is waiting for this exporter, and what share of the queue's limit that is. */
  readonly backlogBytes: number;
  readonly queueShare: number;
  /** When the oldest batch that is not yet delivered arrived, in milliseconds since the epoch. */
  readonly oldestPendingAt: number | undefined;
  /** When the destination last accepted something. */
  readonly lastSentAt?: number | undefined;
  /** Since the start. */
  readonly sentRecords: number;
  readonly droppedRecords: number;
  /** When records were last given up, other than by a partial success, and why. */
  readonly lastDrop: { readonly at: number; readonly problem: string } | undefined;
}

export interface Exporter {
  health(): ExporterHealth;
  /** Delivers what is queued until `deadline` aborts or the destination fails. The rest waits for the next start. */
  close(deadline: AbortSignal): Promise<void>;
}
