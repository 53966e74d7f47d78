import type { Server } from '../../test/interop/programs/server.js';

/** `host:port` of a collector's two OTLP receivers. */
export interface ReceiverAddresses {
  http: string;
  grpc: string;
}

/** What has been sent since the subject started. Only the generated workloads count their model calls. */
export interface Sent {
  records: number;
  modelCalls: number;
}

/** A running collector under measurement. */
export interface Subject extends Server, ReceiverAddresses {
  /** Whether the work that follows delivery is done, for a collector that has any. */
  caughtUp?(sent: Sent): Promise<boolean>;
  /** False for the bare relay, which lets everything through. */
  protects: boolean;
}
