// Traffic in which many runs are open at once and take turns. Times are true: a span ends as its request is made or
// shortly before, after the run's previous span, and the root covers them all.
import { REQUEST, RESOURCE_GROUP, SCOPE_GROUP } from '../../src/otlp/fields.js';
import { childOf, Fields, Writer } from '../../src/otlp/wire.js';
import {
  BATCH_RECORDS,
  type RequestSource,
  sumOf,
  type TrafficRequest,
  toProtobuf,
  writtenRequest,
} from './requests.js';
import { RUN_ID_MARKS, type RunWriter, type Usage } from './runs.js';
import { compileTemplate, type Template, timeMark } from './template.js';

/** The spans of one turn share the time since the run's last turn, up to this much. */
const MAX_TURN_MS = 500;
/** Keeps spans apart when two requests are made in one millisecond. */
const MIN_TURN_MS = 0.01;
/** The values of a span's two time marks. */
const [START, END] = [0, 1];

export interface OpenRuns {
  runs: number;
  spansAtATime: number;
  /** The spans of each run, for which its calls are repeated. Without it, a run is as long as it was written. */
  length?: number;
}

/** The encoded fields that come before the spans of one service. */
interface Envelope {
  resource: Buffer;
  scope: Buffer;
}

interface Step {
  copy: Template;
  usage: Usage | undefined;
}

/** A written run, of which many are copies. */
interface Script {
  envelope: Envelope;
  calls: Step[];
  root: Step;
}

interface Run {
  script: Script;
  serial: number;
  length: number;
  sentSpans: number;
  startMs: number;
  lastEndMs: number;
}

const contentOf = ({ bytes, start, end }: Fields): Buffer => bytes.subarray(start, end);

function compileScript(writer: RunWriter, envelopes: Map<string, Envelope>): Script {
  const spans = writer.spans.map((span) => ({
    ...span,
    startTimeUnixNano: timeMark(START),
    endTimeUnixNano: timeMark(END),
  }));
  const request = new Fields(toProtobuf(writtenRequest(writer, spans, 'traces').request, 'traces'));
  request.next();
  const scoped = childOf(request, RESOURCE_GROUP.scopeGroups) as Fields;
  const encoded: Buffer[] = [];
  for (const field = scoped.inner(); field.next(); )
    if (field.tag === SCOPE_GROUP.records) encoded.push(contentOf(field));
  const steps = writer.spans.map((span, index) => ({
    copy: compileTemplate(encoded[index] as Buffer),
    usage: writer.usage.get(span),
  }));
  const resource = contentOf(childOf(request, RESOURCE_GROUP.resource) as Fields);
  const key = resource.toString('latin1');
  const envelope = envelopes.get(key) ?? { resource, scope: contentOf(childOf(scoped, SCOPE_GROUP.scope) as Fields) };
  envelopes.set(key, envelope);
  return { envelope, calls: steps.slice(0, -1), root: steps.at(-1) as Step };
}

function encodeRequest(groups: Map<Envelope, Buffer[]>): Buffer {
  const out = new Writer();
  for (const [{ resource, scope }, spans] of groups) {
    const group = out.open(REQUEST.resourceGroups);
    out.delimited(RESOURCE_GROUP.resource, resource);
    const scoped = out.open(RESOURCE_GROUP.scopeGroups);
    out.delimited(SCOPE_GROUP.scope, scope);
    for (const span of spans) out.delimited(SCOPE_GROUP.records, span);
    out.close(scoped);
    out.close(group);
  }
  return out.finish();
}

/** Each writer holds one run. */
export function openRunSource(writers: RunWriter[], shape: OpenRuns, firstSerial: number): RequestSource {
  const envelopes = new Map<string, Envelope>();
  const scripts = writers.map((writer) => compileScript(writer, envelopes));
  const runsPerRequest = BATCH_RECORDS / shape.spansAtATime;
  /** In the order of their next turns. */
  const open: Run[] = [];
  let startedRuns = 0;
  let spanSerial = firstSerial;
  let clockMs = 0;

  function startRun(nowMs: number): Run {
    const script = scripts[startedRuns % scripts.length] as Script;
    const length = shape.length ?? script.calls.length + 1;
    const startMs = nowMs - MAX_TURN_MS;
    return { script, serial: firstSerial + startedRuns++, length, sentSpans: 0, startMs, lastEndMs: startMs };
  }

  function nextSpan(run: Run, startMs: number, endMs: number): { bytes: Buffer; usage: Usage | undefined } {
    const { calls, root } = run.script;
    const index = run.sentSpans++;
    const step = run.sentSpans === run.length ? root : (calls[index % calls.length] as Step);
    run.lastEndMs = endMs;
    spanSerial++;
    const bytes = step.copy({
      serial: (number) => (number < RUN_ID_MARKS ? run.serial : spanSerial),
      timeMs: (mark) => (mark === END ? endMs : step === root ? run.startMs : startMs),
    });
    return { bytes, usage: step.usage };
  }

  function request(newRuns: number, nowMs: number): TrafficRequest {
    clockMs = Math.max(nowMs, clockMs + MIN_TURN_MS);
    const runs = [
      ...Array.from({ length: newRuns }, () => startRun(clockMs)),
      ...open.splice(0, runsPerRequest - newRuns),
    ];
    const groups = new Map<Envelope, Buffer[]>();
    const usages: Usage[] = [];
    let records = 0;
    for (const run of runs) {
      const spans = groups.get(run.script.envelope) ?? [];
      groups.set(run.script.envelope, spans);
      const count = Math.min(shape.spansAtATime, run.length - run.sentSpans);
      const spanMs = Math.min(clockMs - run.lastEndMs, MAX_TURN_MS) / count;
      for (let left = count; left > 0; left--) {
        const { bytes, usage } = nextSpan(run, clockMs - left * spanMs, clockMs - (left - 1) * spanMs);
        spans.push(bytes);
        if (usage) usages.push(usage);
      }
      records += count;
      if (run.sentSpans < run.length) open.push(run);
    }
    // The last roots must not overtake their children on another connection.
    return { body: encodeRequest(groups), records, usage: sumOf(usages), waitsForEarlier: open.length === 0 };
  }

  return {
    next: (nowMs = Date.now()) => request(Math.min(shape.runs - open.length, runsPerRequest), nowMs),
    nextToFinish: (nowMs = Date.now()) => (open.length > 0 ? request(0, nowMs) : undefined),
  };
}
