// The real SDK, exporting to a recording backend: tests see the bytes that leave the agent.
import { afterAll, beforeAll, beforeEach, vi } from 'vitest';
import { ATTR, CAPTURE_VARIABLES } from '../../src/conventions.js';
import { startTelemetry } from '../../src/hooks/index.js';
import { startBackend } from '../support/backend.js';
import { recordsOf } from '../support/otlp.js';

export const capturing = (mode) => ({ telemetry: { captureMessageContent: mode } });

export const receivedBy = (backend, signal = 'traces') =>
  backend.accepted.filter((request) => request.signal === signal).flatMap(({ bytes }) => recordsOf(signal, bytes));

export const inOrder = (spans) =>
  spans.toSorted((left, right) => Number(BigInt(left.startTimeUnixNano) - BigInt(right.startTimeUnixNano)));

export const ofKind = (spans, kind) => spans.filter((span) => span.attributes[ATTR.kind] === kind);

export function useWire() {
  let backend;
  let telemetry;
  beforeAll(async () => {
    backend = await startBackend({ maxBytes: 64 * 1024 * 1024 });
    vi.stubEnv('OTEL_EXPORTER_OTLP_TIMEOUT', '30000');
    telemetry = startTelemetry({ endpoint: backend.httpUrl, serviceName: 'test' });
  });
  beforeEach(async () => {
    for (const name of [...CAPTURE_VARIABLES, 'ADK_TELEMETRY_IGNORE_RUN_CONFIG']) vi.stubEnv(name, undefined);
    await telemetry.flush();
    backend.accepted.length = 0;
  });
  afterAll(async () => {
    await telemetry.shutdown();
    await backend.close();
  });
  const afterFlush = (read) => async () => {
    await telemetry.flush();
    return read();
  };
  const spans = afterFlush(() => inOrder(receivedBy(backend)));
  return {
    spans,
    logs: afterFlush(() => receivedBy(backend, 'logs')),
    /** The bodies of the requests with spans. */
    requests: afterFlush(() => backend.accepted.filter(({ signal }) => signal === 'traces').map(({ bytes }) => bytes)),
    text: afterFlush(() => backend.text()),
    /** The attributes of the spans of one kind. */
    actions: async (kind) => ofKind(await spans(), kind).map((span) => span.attributes),
  };
}
