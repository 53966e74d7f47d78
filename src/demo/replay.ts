// Turns a recorded run into a new one: fresh ids, another time and a slower pace. All else is as the example sent it.
import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ATTR } from '../conventions.js';

/** In OTLP's JSON. */
export interface Span {
  readonly traceId: string;
  readonly startTimeUnixNano: string;
  readonly endTimeUnixNano: string;
  readonly attributes: readonly { readonly key: string; readonly value: Readonly<Record<string, unknown>> }[];
  readonly status?: { readonly code?: number };
}

export interface Recording {
  readonly service: string;
  readonly version?: string;
  /** In the order in which they ended. */
  readonly spans: readonly { readonly scope: string; readonly span: Span }[];
}

export interface Staging {
  /** When the run starts, in milliseconds since the epoch. */
  readonly time: number;
  /** How many times longer everything takes: the examples' scripted models answer far sooner than real ones. */
  readonly slowdown: number;
  /** Runs with one seed keep the ids that they had in common, such as their session's. */
  readonly seed: string;
}

const NANOS_PER_MS = 1_000_000;
const ID = /(?<=")(?:[\da-f]{32}|[\da-f]{16})(?=")|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}/g;
const UUID_VERSION_AND_VARIANT = [14, 19];
const SECONDS = new Set<unknown>([ATTR.duration, ATTR.timeToFirstChunk]);

function freshId(id: string, seed: string): string {
  const digits = createHash('sha256')
    .update(seed + id)
    .digest('hex');
  const isUuid = id.includes('-');
  return id.replace(/[\da-f]/g, (digit, at: number) =>
    isUuid && UUID_VERSION_AND_VARIANT.includes(at) ? digit : digits.charAt(at),
  );
}

export function restage(recording: Recording, { time, slowdown, seed }: Staging): Recording {
  const origin = Math.min(...recording.spans.map(({ span }) => Number(span.startTimeUnixNano)));
  const moved = (nanos: string): string =>
    String(BigInt(Math.round(time)) * BigInt(NANOS_PER_MS) + BigInt(Math.round((Number(nanos) - origin) * slowdown)));
  return JSON.parse(
    JSON.stringify(recording).replace(ID, (id) => freshId(id, seed)),
    (key, value) => {
      if (key.endsWith('UnixNano')) return moved(value);
      return SECONDS.has(value?.key) ? { ...value, value: { doubleValue: value.value.doubleValue * slowdown } } : value;
    },
  );
}

export async function post(url: string, body: unknown, signal: AbortSignal): Promise<void> {
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify(body), signal });
  const answer = await response.text();
  if (!response.ok) throw new Error(`the collector refused the demo's telemetry: ${answer}`);
}

export function send(endpoint: string, recordings: readonly Recording[], signal: AbortSignal): Promise<void> {
  const text = (key: string, value: string | undefined) => (value ? [{ key, value: { stringValue: value } }] : []);
  const resourceSpans = recordings.map(({ service, version, spans }) => ({
    resource: { attributes: [...text(ATTR.service, service), ...text('service.version', version)] },
    scopeSpans: spans.map(({ scope, span }) => ({ scope: { name: scope }, spans: [span] })),
  }));
  return post(`${endpoint}/v1/traces`, { resourceSpans }, signal);
}

/** Sends each span at the moment it ends, as a running agent would. */
export async function sendLive(endpoint: string, recording: Recording, signal: AbortSignal): Promise<void> {
  for (const one of recording.spans) {
    await sleep(Math.max(0, Number(one.span.endTimeUnixNano) / NANOS_PER_MS - Date.now()), undefined, { signal });
    await send(endpoint, [{ ...recording, spans: [one] }], signal);
  }
}
