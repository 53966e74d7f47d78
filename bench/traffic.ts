// The benchmark's traffic: an endless, seeded sequence of OTLP requests.
import { append } from '../src/actions/multimap.js';
import type { CaptureMode } from '../src/conventions.js';
import { PROTOCOL, requestType } from '../src/otlp/schema.js';
import { PLANTED } from './traffic/prose.js';
import { type Random, scatter, seededRandom } from './traffic/random.js';
import { RECORDED_CONTENT_SIGN, RECORDED_SECRETS, recordedSpans } from './traffic/recordings.js';
import { attributes, CONTENT_SIGN, RunWriter, type Span, type Usage } from './traffic/runs.js';
import { binaryId, binaryTime, compileTemplate } from './traffic/template.js';

const BATCH_RECORDS = 512;
const MIN_MODEL_CALLS = 2;
const MAX_MODEL_CALLS = 8;
const HUGE_SPANS = 4;
/** How many requests lie between two parts of a staggered run. */
const STAGGER_REQUESTS = 20;
const SCOPE = { name: 'agent-framework', version: '1.4.0' };

export type TrafficSignal = 'traces' | 'logs';

export interface Workload {
  /** The capture mode that the collector is given. */
  mode: CaptureMode;
  connections: number;
  /** How many different requests there are before their shapes come round again. */
  templates: number;
  /** Each run comes in so many requests, as when it lasts longer than an SDK's batch. For protobuf spans only. */
  parts?: number;
  /** Writes the spans of one request. Without it, the recordings are sent. */
  write?(random: Random, signal: TrafficSignal): RunWriter;
}

const fullBatch = (withContent: boolean) => (random: Random, signal: TrafficSignal) => {
  const writer = new RunWriter(random, withContent);
  // Whole runs fill the request exactly. A run has twice as many spans as model calls, and a log record for each call.
  for (let left = signal === 'logs' ? BATCH_RECORDS : BATCH_RECORDS / 2; left > 0; ) {
    const most = Math.min(MAX_MODEL_CALLS, left - MIN_MODEL_CALLS);
    const calls = left <= MAX_MODEL_CALLS ? left : random.between(MIN_MODEL_CALLS, most);
    writer.addRun(calls);
    left -= calls;
  }
  return writer;
};

function oneRun(random: Random): RunWriter {
  const writer = new RunWriter(random, true);
  writer.addRun(random.between(MIN_MODEL_CALLS, MAX_MODEL_CALLS));
  return writer;
}

function attachments(random: Random): RunWriter {
  const writer = new RunWriter(random, true);
  for (let span = 0; span < HUGE_SPANS; span++) writer.addAttachmentCall();
  return writer;
}

export const WORKLOADS = {
  metadata: { mode: 'NO_CONTENT', connections: 4, templates: 32, write: fullBatch(false) },
  staggered: { mode: 'NO_CONTENT', connections: 4, templates: 32, parts: 3, write: fullBatch(false) },
  strip: { mode: 'NO_CONTENT', connections: 4, templates: 16, write: fullBatch(true) },
  redact: { mode: 'SPAN_AND_EVENT', connections: 4, templates: 16, write: fullBatch(true) },
  chatty: { mode: 'NO_CONTENT', connections: 200, templates: 800, write: oneRun },
  huge: { mode: 'SPAN_AND_EVENT', connections: 2, templates: 4, write: attachments },
  'recorded-strip': { mode: 'NO_CONTENT', connections: 4, templates: 1 },
  'recorded-redact': { mode: 'SPAN_AND_EVENT', connections: 4, templates: 1 },
} satisfies Record<string, Workload>;
export type WorkloadName = keyof typeof WORKLOADS;

export interface TrafficOptions {
  workload: WorkloadName;
  /** As logs, each model call is one inference event, and there are no tool or agent records. */
  signal?: TrafficSignal;
  encoding?: 'protobuf' | 'json';
  seed?: number;
}

/** What a request holds. The recordings have no `usage`. */
export interface Contents {
  /** Spans or log records. */
  records: number;
  usage?: Usage;
}

export interface TrafficRequest extends Contents {
  body: Buffer;
}

export interface Traffic {
  httpPath: string;
  contentType: string;
  /** Texts that must never reach a backend in the workload's mode. */
  forbidden: string[];
  /** A text that must reach it, where the mode keeps content. */
  required?: string;
  /** The next request, whose runs end at `nowMs`. Its ids and messages occur in no other request. */
  next(nowMs?: number): TrafficRequest;
}

function inferenceEvent({ traceId, spanId, endTimeUnixNano, attributes }: Span): object {
  const eventName = 'gen_ai.client.inference.operation.details';
  return { traceId, spanId, timeUnixNano: endTimeUnixNano, severityNumber: 9, eventName, attributes };
}

type Request = Contents & { request: object };

function writtenRequest(writer: RunWriter, spans: readonly Span[], signal: TrafficSignal): Request {
  const { groups, scopes, records: recordsKey } = PROTOCOL[signal];
  const calls = spans.flatMap((span) => writer.usage.get(span) ?? []);
  const records = signal === 'logs' ? spans.filter((span) => writer.usage.has(span)).map(inferenceEvent) : spans;
  const resource = { attributes: attributes({ 'service.name': writer.service, 'telemetry.sdk.language': 'nodejs' }) };
  return {
    request: { [groups]: [{ resource, [scopes]: [{ scope: SCOPE, [recordsKey]: records }] }] },
    records: records.length,
    usage: sumOf(calls),
  };
}

const sumOf = (usages: readonly Usage[]): Usage => ({
  modelCalls: usages.reduce((sum, usage) => sum + usage.modelCalls, 0),
  inputTokens: usages.reduce((sum, usage) => sum + usage.inputTokens, 0),
  outputTokens: usages.reduce((sum, usage) => sum + usage.outputTokens, 0),
});

/** The first spans of each run, the next ones, and so on. In each part the runs take turns. */
function inParts(spans: readonly Span[], parts: number): Span[][] {
  if (parts === 1) return [[...spans]];
  const runs = [...new Set(spans.map((span) => span.traceId))].map((id) => spans.filter((span) => span.traceId === id));
  const placed = runs.flatMap((run) => run.map((span, step) => ({ span, step, part: (parts * step) / run.length })));
  placed.sort((left, right) => left.step - right.step);
  return Array.from({ length: parts }, (_, wanted) =>
    placed.filter(({ part }) => Math.floor(part) === wanted).map(({ span }) => span),
  );
}

/** Protobuf requests that follow each other are one request. */
function joined(requests: readonly TrafficRequest[]): TrafficRequest {
  if (requests.length === 1) return requests[0] as TrafficRequest;
  return {
    body: Buffer.concat(requests.map(({ body }) => body)),
    records: requests.reduce((sum, { records }) => sum + records, 0),
    usage: sumOf(requests.flatMap(({ usage }) => usage ?? [])),
  };
}

function recordedRequest(): Request {
  const { resourceSpans, spans } = recordedSpans();
  return { request: { resourceSpans }, records: spans };
}

function toProtobuf(json: string, signal: TrafficSignal): Buffer {
  const request = JSON.parse(json, (key, value) => {
    if (key === 'traceId' || key === 'spanId' || key === 'parentSpanId') return binaryId(value);
    return key.endsWith('UnixNano') ? binaryTime(value) : value;
  });
  const type = requestType(signal);
  return Buffer.from(type.encode(type.fromObject(request)).finish());
}

export function createTraffic({
  workload,
  signal = 'traces',
  encoding = 'protobuf',
  seed = 1,
}: TrafficOptions): Traffic {
  const { mode, templates: count, parts = 1, write }: Workload = WORKLOADS[workload];
  const random = seededRandom(seed);
  const templates = Array.from({ length: count }, () => {
    const writer = write?.(random, signal);
    const requests = writer && inParts(writer.spans, parts).map((spans) => writtenRequest(writer, spans, signal));
    return (requests ?? [recordedRequest()]).map(({ request, ...contents }) => {
      const json = JSON.stringify(request);
      return { contents, copy: compileTemplate(encoding === 'json' ? Buffer.from(json) : toProtobuf(json, signal)) };
    });
  });
  const due = new Map<number, TrafficRequest[]>();
  const secrets = write ? Object.values(PLANTED) : RECORDED_SECRETS;
  const content = write ? CONTENT_SIGN : RECORDED_CONTENT_SIGN;
  let sent = 0;
  return {
    httpPath: PROTOCOL[signal].httpPath,
    contentType: encoding === 'json' ? 'application/json' : 'application/x-protobuf',
    ...(mode === 'NO_CONTENT' ? { forbidden: [...secrets, content] } : { forbidden: secrets, required: content }),
    next(nowMs = Date.now()) {
      for (const [part, { contents, copy }] of (templates[sent % count] ?? []).entries()) {
        append(due, sent + part * STAGGER_REQUESTS, { ...contents, body: copy(scatter(seed) + sent, nowMs) });
      }
      const request = joined(due.get(sent) ?? []);
      due.delete(sent++);
      return request;
    },
  };
}
