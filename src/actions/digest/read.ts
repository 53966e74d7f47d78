// From digests to reports, for what has just arrived and for what was stored.
import { ATTR, parseCaptureMode, TRACKED_STATE_PREFIX } from '../../conventions.js';
import { createByteMemo } from '../../otlp/byte-memo.js';
import { SPAN_ID_BYTES } from '../../otlp/fields.js';
import { hashBytes, hashWords } from '../../otlp/hash.js';
import { viewOf } from '../../otlp/source.js';
import { readValue, type Value } from '../../otlp/values.js';
import { type Facts, type Origin, type Report, SOURCE, type Trace } from '../report.js';
import { ATTRIBUTES, type Attribute, LABEL, textOf } from './attributes.js';
import { CODE, Entries, FLAG, HEAD, SCOPE_HASH_BYTES } from './format.js';

/** Sixteen hex digits without a call into Node, which would cost more than all else that is read of a span. */
const HEX = Buffer.from('0123456789abcdef');
const high = (byte: number): number => HEX[(byte >>> 4) & 15] as number;
const low = (byte: number): number => HEX[byte & 15] as number;

function hexId(a: number, b: number): string {
  if ((a | b) === 0) return '';
  // biome-ignore format: one row for each word
  return String.fromCharCode(
    high(a >>> 24), low(a >>> 24), high(a >>> 16), low(a >>> 16), high(a >>> 8), low(a >>> 8), high(a), low(a),
    high(b >>> 24), low(b >>> 24), high(b >>> 16), low(b >>> 16), high(b >>> 8), low(b >>> 8), high(b), low(b),
  );
}

const spanIdAt = (view: DataView, at: number): string =>
  hexId(view.getInt32(at), view.getInt32(at + SPAN_ID_BYTES / 2));

/** Most spans have the parent of the span before them. */
const lastParent = { a: 0, b: 0, id: '' };

function parentIdAt(view: DataView, at: number): string {
  const a = view.getInt32(at);
  const b = view.getInt32(at + SPAN_ID_BYTES / 2);
  if (a !== lastParent.a || b !== lastParent.b) {
    lastParent.a = a;
    lastParent.b = b;
    lastParent.id = hexId(a, b);
  }
  return lastParent.id;
}

function millisecondsAt(view: DataView, at: number): number {
  const upper = view.getUint32(at + 4, true);
  // 2^32 ns are 4,294,967.296 microseconds. In two parts, the product stays exact.
  return (upper * 4_294_967 + Math.floor((upper * 296 + view.getUint32(at, true)) / 1000)) / 1000;
}

const attributeOf = ({ code }: Entries): Attribute => ATTRIBUTES[code - CODE.firstAttribute] as Attribute;

const readOrigin = createByteMemo((bytes, start, end): Origin => {
  const view = viewOf(bytes);
  const texts = new Map<string, string | undefined>();
  const facts: Facts = { kind: 'step' };
  for (const entry = new Entries(view, start + SCOPE_HASH_BYTES, end); entry.next(); ) {
    const { key, read, note } = attributeOf(entry);
    if (read) note(facts, read(bytes, entry.start, entry.end) as never);
    else texts.set(key, textOf(readValue(bytes, entry.start, entry.end)));
  }
  return {
    service: texts.get(ATTR.service) ?? 'unknown_service',
    scope: view.getInt32(start, true),
    session: facts.session,
    user: facts.user,
    labels: facts.labels,
    captureMode: parseCaptureMode(texts.get(ATTR.captureMode) ?? ''),
  };
});

function readHead(view: DataView, head: number, at: number, trace: Trace, origin: Origin): Report {
  const flags = view.getUint8(head + HEAD.flags);
  const source = flags & FLAG.source;
  // Every key is written out, so that all reports have one shape.
  return {
    trace,
    origin,
    source,
    id: spanIdAt(view, head + HEAD.id),
    parentId: parentIdAt(view, head + HEAD.parent),
    idHash: hashWords(view, head + HEAD.id, SPAN_ID_BYTES),
    parentHash: hashWords(view, head + HEAD.parent, SPAN_ID_BYTES),
    start: millisecondsAt(view, head + HEAD.start),
    end: millisecondsAt(view, head + HEAD.end),
    failed: (flags & FLAG.failed) !== 0,
    hasContent: (flags & FLAG.hasContent) !== 0,
    content: undefined,
    seq: 0,
    at,
    kind: source === SOURCE.handoff ? 'handoff' : 'step',
    outcome: undefined,
    seconds: undefined,
    bracket: undefined,
    waitsFor: undefined,
    invocation: undefined,
    session: undefined,
    user: undefined,
    labels: undefined,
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
}

function readTrace(bytes: Buffer, { start, end }: Entries, storedUnder: number | undefined): Trace {
  const hash = hashBytes(bytes, start, end);
  return { id: bytes.toString('hex', start, end), hash: storedUnder ?? hash, volume: (storedUnder ?? hash) - hash };
}

/** What was last read of each attribute, and where, so that a repeat is not read again. */
const lastPlaces = new Int32Array(ATTRIBUTES.length);
const lastFacts = new Array<unknown>(ATTRIBUTES.length).fill(undefined);

export function readReports(bytes: Buffer, start = 0, end = bytes.length, storedUnder?: number): Report[] {
  const view = viewOf(bytes);
  const reports: Report[] = [];
  let trace: Trace | undefined;
  let origin: Origin | undefined;
  let report: Report | undefined;
  lastPlaces.fill(0);
  for (const entry = new Entries(view, start, end); entry.next(); ) {
    const number = entry.code - CODE.firstAttribute;
    if (number >= 0) {
      const { read, note } = attributeOf(entry);
      if (!read || !report) continue;
      if (lastPlaces[number] !== entry.start) lastFacts[number] = read(bytes, entry.start, entry.end);
      lastPlaces[number] = entry.start;
      note(report, lastFacts[number] as never);
    } else if (entry.code === CODE.trace) trace = readTrace(bytes, entry, storedUnder);
    else if (entry.code === CODE.origin) origin = readOrigin(bytes, entry.start, entry.end);
    else if (view.getUint8(entry.start + HEAD.flags) & FLAG.void) report = undefined;
    else {
      report = readHead(view, entry.start, entry.start - start, trace as Trace, origin as Origin);
      reports.push(report);
    }
  }
  return reports;
}

/** All of a report's attributes, for the one view that shows more than its facts. */
export function* attributesOf(digest: Buffer, { at }: Report): Generator<[string, Value]> {
  for (const entry = new Entries(viewOf(digest), at + HEAD.size, digest.length); entry.next(); ) {
    if (entry.code < CODE.firstAttribute) return;
    const { key } = attributeOf(entry);
    if (key !== TRACKED_STATE_PREFIX && key !== LABEL) yield [key, readValue(digest, entry.start, entry.end)];
  }
}

/** A copy of the digest of `all` in which only those that are `kept` count. */
export function keepOnly(digest: Buffer, all: readonly Report[], kept: readonly Report[]): Buffer {
  const copy = Buffer.from(digest);
  for (const { at } of all) (copy[at + HEAD.flags] as number) |= FLAG.void;
  for (const { at } of kept) (copy[at + HEAD.flags] as number) &= ~FLAG.void;
  return copy;
}
