import type { CheckHost } from '../net/host-check.js';
import type { Authorize } from '../net/tokens.js';
import type { Ingest } from '../otlp/batch.js';
import type { Room } from './room.js';
import type { Reports } from './telemetry.js';

/** For each port. */
export const MAX_CONNECTIONS = 10_000;

/** What the HTTP and the gRPC receiver share. */
export interface Door {
  readonly authorize: Authorize;
  readonly ingest: Ingest;
  readonly room: Room;
  readonly reports: Reports;
}

export interface HttpDoor extends Door {
  readonly checkHost: CheckHost;
}

export interface Listener {
  readonly url: string;
  /** Takes no more requests and answers those under way, for at most `graceMs`. */
  close(graceMs: number): Promise<void>;
}
