import { Counter, Gauge } from 'prom-client';
import { FAILURE_CAUSES, type Failure } from '../net/statuses.js';
import type { Observability } from '../observability.js';
import { traceOf } from '../observability.js';
import { SIGNALS, type Signal } from '../otlp/batch.js';
import type { InFlightLimit } from './in-flight.js';

const LOG_INTERVAL_MS = 10_000;

export type Transport = 'http' | 'grpc';
export type SignalLabel = Signal | 'events' | 'feedback' | 'other';

const SIGNAL_LABELS: Record<Transport, readonly SignalLabel[]> = {
  http: [...SIGNALS, 'events', 'feedback', 'other'],
  grpc: SIGNALS,
};

export interface ReceiverTelemetry {
  accepted(transport: Transport, signal: SignalLabel, bytes: number): void;
  refused(transport: Transport, signal: SignalLabel, failure: Failure, error?: unknown): void;
}

export function createTelemetry(inFlight: InFlightLimit, { log, registry }: Observability): ReceiverTelemetry {
  const registers = [registry];
  const labelNames = ['transport', 'signal'];
  const requests = new Counter({
    name: 'agentcol_receiver_accepted_requests_total',
    help: 'Requests that were taken.',
    labelNames,
    registers,
  });
  const bytes = new Counter({
    name: 'agentcol_receiver_accepted_bytes_total',
    help: 'Their size, uncompressed.',
    labelNames,
    registers,
  });
  const refusals = new Counter({
    name: 'agentcol_receiver_refused_requests_total',
    help: 'Requests of which nothing was taken. Senders retry only after the reason "unavailable".',
    labelNames: [...labelNames, 'reason'],
    registers,
  });
  // A series that starts at zero lets `increase()` see its first step.
  for (const [transport, signals] of Object.entries(SIGNAL_LABELS))
    for (const signal of signals) for (const reason of FAILURE_CAUSES) refusals.inc({ transport, signal, reason }, 0);
  new Gauge({
    name: 'agentcol_receiver_in_flight_bytes',
    help: 'The size of the requests that are not yet answered.',
    registers,
    collect() {
      this.set(inFlight.usedBytes + inFlight.large.usedBytes);
    },
  });
  const loggedAt = new Map<string, number>();

  return {
    accepted(transport, signal, size) {
      requests.inc({ transport, signal });
      bytes.inc({ transport, signal }, size);
    },
    refused(transport, signal, { cause: reason, message }, error) {
      refusals.inc({ transport, signal, reason });
      if (performance.now() - (loggedAt.get(reason) ?? -LOG_INTERVAL_MS) < LOG_INTERVAL_MS) return;
      loggedAt.set(reason, performance.now());
      if (reason === 'internal') log.error({ transport, signal, error: traceOf(error) }, 'failed on a request');
      else log.warn({ transport, signal, reason }, `refused a request: ${message}`);
    },
  };
}
