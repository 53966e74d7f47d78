// The benchmark's traffic: an endless, seeded sequence of OTLP requests.
import type { CaptureMode } from '../src/conventions.js';
import { PROTOCOL } from '../src/otlp/schema.js';
import { type OpenRuns, openRunSource } from './traffic/open-runs.js';
import { PLANTED } from './traffic/prose.js';
import { type Random, scatter, seededRandom } from './traffic/random.js';
import { RECORDED_CONTENT_SIGN, RECORDED_SECRETS, recordedSpans } from './traffic/recordings.js';
import {
  BATCH_RECORDS,
  type Contents,
  type MarkedRequest,
  type RequestSource,
  sumOf,
  type TrafficRequest,
  type TrafficSignal,
  toProtobuf,
  writtenRequest,
} from './traffic/requests.js';
import { CONTENT_SIGN, RunWriter, type Span, type WriterOptions } from './traffic/runs.js';
import { compileTemplate, fillingAt, type Template } from './traffic/template.js';

const MIN_MODEL_CALLS = 2;
const MAX_MODEL_CALLS = 8;
const HUGE_SPANS = 4;
/** How many requests lie between two parts of a staggered run. */
const STAGGER_REQUESTS = 20;
/** A long run goes round this many model calls and the tool calls between them, with fresh ids each time. */
const LONG_CYCLE_CALLS = 32;
export const LONG_RUN_SPANS = 10_000;

export interface Workload {
  /** The capture mode that the collector is given. */
  mode: CaptureMode;
  connections: number;
  /** How many different requests there are before their shapes come round again. */
  templates: number;
  /** Each run comes in so many requests, as when it lasts longer than an SDK's batch. For protobuf spans only. */
  parts?: number;
  /** Runs stay open and take turns. Each template is then one run. For protobuf spans only. */
  open?: OpenRuns;
  /** Writes the spans of one template. Without it, the recordings are sent. */
  write?(random: Random, signal: TrafficSignal, options: WriterOptions): RunWriter;
}

const fullBatch = (withContent: boolean) => (random: Random, signal: TrafficSignal, options: WriterOptions) => {
  const writer = new RunWriter(random, { ...options, withContent });
  // Whole runs fill the request exactly. A run has twice as many spans as model calls, and a log record for each call.
  for (let left = signal === 'logs' ? BATCH_RECORDS : BATCH_RECORDS / 2; left > 0; ) {
    const most = Math.min(MAX_MODEL_CALLS, left - MIN_MODEL_CALLS);
    const calls = left <= MAX_MODEL_CALLS ? left : random.between(MIN_MODEL_CALLS, most);
    writer.addRun(calls);
    left -= calls;
  }
  return writer;
};

const oneRun = (withContent: boolean, modelCalls?: number) => (random: Random) => {
  const writer = new RunWriter(random, { withContent });
  writer.addRun(modelCalls ?? random.between(MIN_MODEL_CALLS, MAX_MODEL_CALLS));
  return writer;
};

function attachments(random: Random): RunWriter {
  const writer = new RunWriter(random, { withContent: true });
  for (let span = 0; span < HUGE_SPANS; span++) writer.addAttachmentCall();
  return writer;
}

export const WORKLOADS = {
  metadata: { mode: 'NO_CONTENT', connections: 4, templates: 32, write: fullBatch(false) },
  staggered: { mode: 'NO_CONTENT', connections: 4, templates: 32, parts: 3, write: fullBatch(false) },
  interleaved: {
    mode: 'NO_CONTENT',
    connections: 4,
    templates: 1600,
    open: { runs: 5000, spansAtATime: 2 },
    write: oneRun(false),
  },
  long: {
    mode: 'NO_CONTENT',
    connections: 4,
    templates: 128,
    open: { runs: BATCH_RECORDS, spansAtATime: 1, length: LONG_RUN_SPANS },
    write: oneRun(false, LONG_CYCLE_CALLS),
  },
  strip: { mode: 'NO_CONTENT', connections: 4, templates: 16, write: fullBatch(true) },
  redact: { mode: 'SPAN_AND_EVENT', connections: 4, templates: 16, write: fullBatch(true) },
  chatty: { mode: 'NO_CONTENT', connections: 200, templates: 800, write: oneRun(true) },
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
  /** For `long`: the spans of each run, its root included. */
  length?: number;
  /** For `metadata` and `staggered`: see `WriterOptions`. */
  labelled?: boolean;
  /** In place of the workload's number. */
  templates?: number;
}

export interface Traffic extends RequestSource {
  httpPath: string;
  contentType: string;
  /** Texts that must never reach a backend in the workload's mode. */
  forbidden: string[];
  /** A text that must reach it, where the mode keeps content. */
  required?: string;
}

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

function recordedRequest(): MarkedRequest {
  const { resourceSpans, spans } = recordedSpans();
  return { request: { resourceSpans }, records: spans };
}

interface CompiledRequest {
  contents: Contents;
  copy: Template;
}

/** Sends copies of whole requests in turn. A template's later parts join the requests that follow. */
function copySource(templates: CompiledRequest[][], firstSerial: number): RequestSource {
  const due = new Map<number, TrafficRequest[]>();
  let sent = 0;

  function takeDue(): TrafficRequest {
    const request = joined(due.get(sent) ?? []);
    due.delete(sent++);
    return request;
  }

  return {
    next(nowMs = Date.now()) {
      for (const [part, { contents, copy }] of (templates[sent % templates.length] ?? []).entries()) {
        const at = sent + part * STAGGER_REQUESTS;
        due.set(at, [...(due.get(at) ?? []), { ...contents, body: copy(fillingAt(firstSerial + sent, nowMs)) }]);
      }
      return takeDue();
    },
    nextToFinish() {
      if (due.size === 0) return undefined;
      sent = Math.min(...due.keys());
      return takeDue();
    },
  };
}

function createSource(options: TrafficOptions): RequestSource {
  const { signal = 'traces', encoding, seed = 1, length, labelled } = options;
  const { templates, parts = 1, open, write }: Workload = WORKLOADS[options.workload];
  const compile = ({ request, ...contents }: MarkedRequest): CompiledRequest => ({
    contents,
    copy: compileTemplate(encoding === 'json' ? Buffer.from(JSON.stringify(request)) : toProtobuf(request, signal)),
  });
  if (!write) return copySource([[compile(recordedRequest())]], scatter(seed));

  const random = seededRandom(seed);
  const eachWritten = <Result>(use: (writer: RunWriter) => Result): Result[] =>
    Array.from({ length: options.templates ?? templates }, () => use(write(random, signal, { labelled })));
  if (open)
    return openRunSource(
      eachWritten((writer) => writer),
      { ...open, ...(length && { length }) },
      scatter(seed),
    );
  const compiled = eachWritten((writer) =>
    inParts(writer.spans, parts).map((spans) => compile(writtenRequest(writer, spans, signal))),
  );
  return copySource(compiled, scatter(seed));
}

export function createTraffic(options: TrafficOptions): Traffic {
  const { mode, write }: Workload = WORKLOADS[options.workload];
  const secrets = write ? Object.values(PLANTED) : RECORDED_SECRETS;
  const content = write ? CONTENT_SIGN : RECORDED_CONTENT_SIGN;
  return {
    httpPath: PROTOCOL[options.signal ?? 'traces'].httpPath,
    contentType: options.encoding === 'json' ? 'application/json' : 'application/x-protobuf',
    ...(mode === 'NO_CONTENT' ? { forbidden: [...secrets, content] } : { forbidden: secrets, required: content }),
    ...createSource(options),
  };
}
