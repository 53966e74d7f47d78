// A report is what one span, span event or log record says. Its stored form, the digest, is protobuf: the values of
// the attributes that matter, as they arrived, under one-byte numbers in place of their keys.
import {
  ATTR,
  type CaptureMode,
  OUTCOMES,
  type Outcome,
  parseCaptureMode,
  RECORD_KINDS,
  type RecordKind,
  TRACKED_STATE_PREFIX,
} from '../conventions.js';
import { createByteMemo, viewOf } from '../otlp/byte-memo.js';
import { ANY_VALUE, LIST, SPAN_ID_BYTES } from '../otlp/fields.js';
import { readMap, readValue, type Value } from '../otlp/values.js';
import { DELIMITED, Fields, tagOf, VARINT, type Writer } from '../otlp/wire.js';
import type { Scalar } from './action.js';
import { hashBytes } from './hash.js';

/** A trace or an origin holds for the reports that follow it. */
export const DIGEST = { trace: tagOf(1, DELIMITED), origin: tagOf(2, DELIMITED), report: tagOf(3, DELIMITED) } as const;
/** Where things lie in the fixed beginning of a report. Its attributes follow. */
export const HEAD = { source: 0, failed: 1, id: 2, parent: 10, start: 18, end: 26, size: 34 } as const;
export const SOURCE = { span: 0, event: 1, log: 2, handoff: 3 } as const;

export interface Trace {
  readonly id: string;
  /** What it is stored under: the hash of its id, plus `volume`. */
  readonly hash: number;
  /** 0, but for the later parts of a trace that is too large to be assembled whole. */
  readonly volume: number;
}

/** Sixteen hex digits without a call into Node, which would cost more than all else that is read of a span. */
const HEX = Buffer.from('0123456789abcdef');
const high = (byte: number): number => HEX[(byte >>> 4) & 15] as number;
const low = (byte: number): number => HEX[byte & 15] as number;

function spanIdAt(view: DataView, at: number): string {
  const a = view.getInt32(at);
  const b = view.getInt32(at + SPAN_ID_BYTES / 2);
  if ((a | b) === 0) return '';
  // biome-ignore format: one row for each word
  return String.fromCharCode(
    high(a >>> 24), low(a >>> 24), high(a >>> 16), low(a >>> 16), high(a >>> 8), low(a >>> 8), high(a), low(a),
    high(b >>> 24), low(b >>> 24), high(b >>> 16), low(b >>> 16), high(b >>> 8), low(b >>> 8), high(b), low(b),
  );
}

function millisecondsAt(view: DataView, at: number): number {
  const upper = view.getUint32(at + 4, true);
  // 2^32 ns are 4,294,967.296 microseconds. In two parts, the product stays exact.
  return (upper * 4_294_967 + Math.floor((upper * 296 + view.getUint32(at, true)) / 1000)) / 1000;
}

/** What the resource and the scope say. `scope` only tells instrumentations apart. */
export interface Origin {
  readonly service: string;
  readonly scope: number;
  readonly session: string | undefined;
  readonly user: string | undefined;
  readonly captureMode: CaptureMode | undefined;
  readonly digest: Buffer;
}

export interface Facts {
  kind: RecordKind;
  outcome?: Outcome;
  seconds?: number;
  bracket?: string;
  waitsFor?: string;
  invocation?: string;
  session?: string;
  user?: string;
  agent?: string;
  errorType?: string;
  exceptionType?: string;
  provider?: string;
  correctedProvider?: string;
  requestModel?: string;
  responseModel?: string;
  responseId?: string;
  secondsToFirstChunk?: number;
  input?: number;
  output?: number;
  correctedInput?: number;
  correctedOutput?: number;
  cacheRead?: number;
  cacheWrite?: number;
  reasoning?: number;
  tool?: string;
  callId?: string;
  argumentTypes?: readonly string[];
  fingerprint?: string;
  /** What few reports say, kept apart so that the many stay small. */
  rare?: RareFacts;
}

export interface RareFacts {
  target?: string;
  policy?: string;
  reason?: string;
  role?: string;
  stateKeys?: readonly string[];
  state?: Record<string, Scalar | Scalar[]>;
  artifactNames?: readonly string[];
  artifactVersions?: readonly Scalar[];
  evaluationName?: string;
  evaluationScore?: number;
  evaluationLabel?: string;
  credentials?: readonly string[];
}

export interface Report extends Facts {
  trace: Trace;
  readonly origin: Origin;
  readonly source: number;
  /** A span's id; for the others, a hash of the record. Equal ids in one trace are resends. */
  readonly id: string;
  /** A span's parent, the span of the others, or empty. */
  readonly parentId: string;
  readonly start: number;
  readonly end: number;
  readonly failed: boolean;
  /** The size of the OTLP record that is stored apart for its content, or 0. */
  contentBytes: number;
  /** That record, until it is stored. */
  content: Buffer | undefined;
  /** Its place in the order of arrival, once it is stored. */
  seq: number;
  digest: Buffer;
  digestStart: number;
  digestEnd: number;
}

/** Three names of this length still fit in a key of a PostgreSQL index. */
const MAX_TEXT_LENGTH = 256;
/** More than any model takes, and small enough that sums stay exact. */
const MAX_COUNT = 1e12;

export const isScalar = (value: Value): value is Scalar => value !== null && typeof value !== 'object';

/** A name or id as it is recorded: cut, and without what a database's text cannot hold. */
export const toName = (text: string): string => text.slice(0, MAX_TEXT_LENGTH).replace(/\0|\p{Surrogate}/gu, '\ufffd');

function textOf(value: Value): string | undefined {
  return isScalar(value) && value !== '' ? toName(String(value)) : undefined;
}

const readText = (bytes: Buffer, start: number, end: number) => textOf(readValue(bytes, start, end));
const listOf = (value: Value): Value[] => (Array.isArray(value) ? value : [value]);
const rememberedName = createByteMemo(readText);
const rememberedNames = createByteMemo((bytes, start, end) =>
  listOf(readValue(bytes, start, end)).flatMap((item) => textOf(item) ?? []),
);
const rememberedKind = createByteMemo((bytes, start, end) => {
  const text = readText(bytes, start, end);
  return RECORD_KINDS.find((kind) => kind === text) ?? 'step';
}, 64);

const value = (field: Fields): Value => readValue(field.bytes, field.start, field.end);
const name = (field: Fields) => rememberedName(field.bytes, field.start, field.end);
const names = (field: Fields) => rememberedNames(field.bytes, field.start, field.end);

function id({ bytes, start, end }: Fields): string | undefined {
  const isShortText = bytes[start] === ANY_VALUE.string && bytes[start + 1] === end - start - 2 && end - start < 128;
  return isShortText ? bytes.toString('utf8', start + 2, end) || undefined : readText(bytes, start, end);
}

/** For ids that the next records are likely to repeat. */
const rememberedId = createByteMemo(readText, 64, 64);
const repeatedId = (field: Fields) => rememberedId(field.bytes, field.start, field.end);

function number(field: Fields): number | undefined {
  const { bytes, start, end } = field;
  // Most counts are whole numbers below 2^14, in one or two bytes.
  if (bytes[start] === ANY_VALUE.int && end - start <= 3) {
    return ((bytes[start + 1] as number) & 127) + (end - start === 3 ? (bytes[start + 2] as number) << 7 : 0);
  }
  const sent = value(field);
  const found = typeof sent === 'string' && sent.trim() !== '' ? Number(sent) : sent;
  return typeof found === 'number' && Number.isFinite(found) ? found : undefined;
}

function amount(field: Fields): number | undefined {
  const found = number(field);
  return found !== undefined && found >= 0 && found <= MAX_COUNT ? found : undefined;
}

function count(field: Fields): number | undefined {
  const found = amount(field);
  return found === undefined ? undefined : Math.round(found);
}

function rare(facts: Facts): RareFacts {
  facts.rare ??= {};
  return facts.rare;
}

function readTrackedState(facts: Facts, field: Fields): void {
  for (const [key, sent] of Object.entries(readMap(field.inner(), LIST.values))) {
    const tracked = Array.isArray(sent) ? sent.filter(isScalar) : sent;
    if (!Array.isArray(tracked) && !isScalar(tracked)) continue;
    rare(facts).state = { ...facts.rare?.state, [key.slice(TRACKED_STATE_PREFIX.length)]: tracked };
  }
}

const readLater = (): void => {};
export const EXCEPTION_TYPE = 'exception.type';
const SETTINGS = [
  'temperature',
  'max_tokens',
  'top_p',
  'top_k',
  'frequency_penalty',
  'presence_penalty',
  'seed',
  'stream',
];

/** An attribute's place here is its number in the digest: add at the end only. The first fourteen take one byte. */
const ATTRIBUTES: readonly (readonly [string, (facts: Facts, field: Fields) => unknown])[] = [
  [ATTR.kind, (facts, field) => (facts.kind = rememberedKind(field.bytes, field.start, field.end))],
  [ATTR.agent, (facts, field) => (facts.agent = name(field))],
  [ATTR.session, (facts, field) => (facts.session = repeatedId(field))],
  [ATTR.invocationId, (facts, field) => (facts.invocation = repeatedId(field))],
  [ATTR.provider, (facts, field) => (facts.provider = name(field))],
  [ATTR.requestModel, (facts, field) => (facts.requestModel = name(field))],
  [ATTR.responseId, (facts, field) => (facts.responseId = id(field))],
  [ATTR.inputTokens, (facts, field) => (facts.input = count(field))],
  [ATTR.outputTokens, (facts, field) => (facts.output = count(field))],
  [ATTR.tool, (facts, field) => (facts.tool = name(field))],
  [ATTR.toolCallId, (facts, field) => (facts.callId = id(field))],
  [ATTR.argumentTypes, (facts, field) => (facts.argumentTypes = names(field))],
  [ATTR.contentRemoved, readLater],
  ['gen_ai.response.finish_reasons', readLater],
  [ATTR.argumentFingerprint, (facts, field) => (facts.fingerprint = id(field))],
  [ATTR.user, (facts, field) => (facts.user = repeatedId(field))],
  [ATTR.responseModel, (facts, field) => (facts.responseModel = name(field))],
  [ATTR.correctedProvider, (facts, field) => (facts.correctedProvider = name(field))],
  [ATTR.correctedInputTokens, (facts, field) => (facts.correctedInput = count(field))],
  [ATTR.correctedOutputTokens, (facts, field) => (facts.correctedOutput = count(field))],
  [ATTR.cacheReadTokens, (facts, field) => (facts.cacheRead = count(field))],
  [ATTR.cacheWriteTokens, (facts, field) => (facts.cacheWrite = count(field))],
  [ATTR.reasoningTokens, (facts, field) => (facts.reasoning = count(field))],
  [ATTR.timeToFirstChunk, (facts, field) => (facts.secondsToFirstChunk = amount(field))],
  [ATTR.outcome, (facts, field) => (facts.outcome = OUTCOMES.find((outcome) => outcome === name(field)))],
  [ATTR.duration, (facts, field) => (facts.seconds = amount(field))],
  [ATTR.bracket, (facts, field) => (facts.bracket = name(field))],
  [ATTR.waitsFor, (facts, field) => (facts.waitsFor = name(field))],
  [ATTR.errorType, (facts, field) => (facts.errorType = name(field))],
  [EXCEPTION_TYPE, (facts, field) => (facts.exceptionType = name(field))],
  [ATTR.handoffTarget, (facts, field) => (rare(facts).target = name(field))],
  [ATTR.policy, (facts, field) => (rare(facts).policy = name(field))],
  [ATTR.reasonCode, (facts, field) => (rare(facts).reason = name(field))],
  [ATTR.messageRole, (facts, field) => (rare(facts).role = name(field))],
  [ATTR.stateKeys, (facts, field) => (rare(facts).stateKeys = names(field))],
  [TRACKED_STATE_PREFIX, readTrackedState],
  [ATTR.artifactNames, (facts, field) => (rare(facts).artifactNames = names(field))],
  [ATTR.artifactVersions, (facts, field) => (rare(facts).artifactVersions = listOf(value(field)).filter(isScalar))],
  [ATTR.evaluationName, (facts, field) => (rare(facts).evaluationName = name(field))],
  [ATTR.evaluationScore, (facts, field) => (rare(facts).evaluationScore = number(field))],
  [ATTR.evaluationLabel, (facts, field) => (rare(facts).evaluationLabel = name(field))],
  [
    ATTR.credentialsMasked,
    (facts, field) => (rare(facts).credentials = [...new Set(names(field).concat(facts.rare?.credentials ?? []))]),
  ],
  [ATTR.service, readLater],
  [ATTR.captureMode, readLater],
  ...SETTINGS.map((setting) => [`gen_ai.request.${setting}`, readLater] as const),
];

const FIRST_ATTRIBUTE = 2;
/** In a report, the size of its content; in an origin, the hash of its scope. */
export const NUMBER_TAG = tagOf(1, VARINT);
export const ATTRIBUTE_TAGS = new Map(
  ATTRIBUTES.map(([key], index) => [key, tagOf(index + FIRST_ATTRIBUTE, DELIMITED)]),
);
const READERS = ATTRIBUTES.map(([, read]) => read);
const indexOf = (tag: number): number => (tag >>> 3) - FIRST_ATTRIBUTE;

function* attributesIn(fields: Fields): Generator<[string, Value]> {
  while (fields.next()) {
    const key = ATTRIBUTES[indexOf(fields.tag)]?.[0];
    if (key !== undefined && key !== TRACKED_STATE_PREFIX) yield [key, value(fields)];
  }
}

/** All of a report's attributes, for the one view that shows more than its facts. */
export function attributesOf({ digest, digestStart, digestEnd }: Report): Iterable<[string, Value]> {
  const field = new Fields(digest, digestStart, digestEnd);
  field.next();
  return attributesIn(new Fields(digest, field.start + HEAD.size, field.end));
}

const readOrigin = createByteMemo((bytes, start, end): Origin => {
  const digest = Buffer.from(bytes.subarray(start, end));
  const scope = new Fields(digest);
  const attributes = new Map(attributesIn(new Fields(digest)));
  const text = (key: string) => textOf(attributes.get(key) ?? null);
  return {
    service: text(ATTR.service) ?? 'unknown_service',
    scope: scope.next() && scope.tag === NUMBER_TAG ? scope.number() : 0,
    session: text(ATTR.session),
    user: text(ATTR.user),
    captureMode: parseCaptureMode(text(ATTR.captureMode) ?? ''),
    digest,
  };
});

function readReport(field: Fields, trace: Trace, origin: Origin): Report {
  const { bytes, start } = field;
  const view = viewOf(bytes);
  // Every key is written out, so that all reports have one shape.
  const report: Report = {
    trace,
    origin,
    source: view.getUint8(start + HEAD.source),
    id: spanIdAt(view, start + HEAD.id),
    parentId: spanIdAt(view, start + HEAD.parent),
    start: millisecondsAt(view, start + HEAD.start),
    end: millisecondsAt(view, start + HEAD.end),
    failed: view.getUint8(start + HEAD.failed) !== 0,
    contentBytes: 0,
    content: undefined,
    seq: 0,
    digest: bytes,
    digestStart: field.from,
    digestEnd: field.end,
    kind: 'step',
    outcome: undefined,
    seconds: undefined,
    bracket: undefined,
    waitsFor: undefined,
    invocation: undefined,
    session: origin.session,
    user: origin.user,
    agent: undefined,
    errorType: undefined,
    exceptionType: undefined,
    provider: undefined,
    correctedProvider: undefined,
    requestModel: undefined,
    responseModel: undefined,
    responseId: undefined,
    secondsToFirstChunk: undefined,
    input: undefined,
    output: undefined,
    correctedInput: undefined,
    correctedOutput: undefined,
    cacheRead: undefined,
    cacheWrite: undefined,
    reasoning: undefined,
    tool: undefined,
    callId: undefined,
    argumentTypes: undefined,
    fingerprint: undefined,
    rare: undefined,
  };
  for (const attribute = new Fields(bytes, start + HEAD.size, field.end); attribute.next(); ) {
    if (attribute.tag === NUMBER_TAG) report.contentBytes = attribute.number();
    else READERS[indexOf(attribute.tag)]?.(report, attribute);
  }
  return report;
}

function readTrace(field: Fields, storedUnder: number | undefined): Trace {
  const hash = hashBytes(field.bytes, field.start, field.end);
  return { id: field.hex(), hash: storedUnder ?? hash, volume: (storedUnder ?? hash) - hash };
}

export function readReports(digest: Buffer, storedUnder?: number): Report[] {
  const reports: Report[] = [];
  let trace: Trace | undefined;
  let origin: Origin | undefined;
  for (const field = new Fields(digest); field.next(); ) {
    if (field.tag === DIGEST.trace) trace = readTrace(field, storedUnder);
    else if (field.tag === DIGEST.origin) origin = readOrigin(digest, field.start, field.end);
    else if (trace && origin) reports.push(readReport(field, trace, origin));
  }
  return reports;
}

/** For reports that are kept a while: they no longer hold on to the digest of their whole batch. */
export function detach(reports: readonly Report[]): void {
  const own = Buffer.allocUnsafeSlow(reports.reduce((size, report) => size + report.digestEnd - report.digestStart, 0));
  let at = 0;
  for (const report of reports) {
    const size = report.digest.copy(own, at, report.digestStart, report.digestEnd);
    report.digest = own;
    report.digestStart = at;
    at += size;
    report.digestEnd = at;
  }
}

/** Writes the digest of some reports of one trace. */
export function writeReports(out: Writer, trace: Trace, reports: readonly Report[]): void {
  out.delimited(DIGEST.trace, Buffer.from(trace.id, 'hex'));
  let origin: Origin | undefined;
  for (let index = 0; index < reports.length; ) {
    const first = reports[index++] as Report;
    if (first.origin !== origin) out.delimited(DIGEST.origin, first.origin.digest);
    origin = first.origin;
    // Neighbours in the digest that they came from are copied in one go.
    let end = first.digestEnd;
    for (
      let next = reports[index];
      next?.digest === first.digest && next.digestStart === end;
      next = reports[++index]
    ) {
      end = next.digestEnd;
    }
    out.copy(first.digest, first.digestStart, end);
  }
}
