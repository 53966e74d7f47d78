import type { CheckHost } from '../net/host-check.js';
import type { Authorize } from '../net/tokens.js';
import type { Ingest } from '../otlp/batch.js';
import type { InFlightLimit } from './in-flight.js';
import type { ReceiverTelemetry } from './telemetry.js';

/** For each port. */
export const MAX_CONNECTIONS = 10_000;

/** What the HTTP and the gRPC receiver share. */
export interface ReceiverContext {
  readonly authorize: Authorize;
  readonly ingest: Ingest;
  /** Whether telemetry is being taken. */
  readonly isReady: () => boolean;
  readonly inFlight: InFlightLimit;
  readonly telemetry: ReceiverTelemetry;
}

export interface HttpReceiverContext extends ReceiverContext {
  readonly checkHost: CheckHost;
}

export interface Listener {
  readonly url: string;
  /** Takes no more requests and answers those under way, for at most `graceMs`. */
  close(graceMs: number): Promise<void>;
}
