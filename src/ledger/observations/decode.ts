// From the stored form to observations, for what has just arrived and for what was stored.

import { type Facts, type Observation, type Resource, SOURCE, type Trace } from '../../actions/observation.js';
import { ATTR, parseCaptureMode, TRACKED_STATE_PREFIX } from '../../conventions.js';
import { createByteMemo } from '../../otlp/byte-memo.js';
import { SPAN_ID_BYTES } from '../../otlp/fields.js';
import { hashWords } from '../../otlp/hash.js';
import { viewOf } from '../../otlp/source.js';
import { readValue, type Value } from '../../otlp/values.js';
import { ATTRIBUTES, type Attribute, LABEL, textOf } from './attributes.js';
import { CODE, Entries, FLAG, HEADER, PARENT_SHIFT, SCOPE_HASH_BYTES } from './format.js';
import { parentIdAt, spanIdAt } from './ids.js';

function millisecondsAt(view: DataView, at: number): number {
  const upper = view.getUint32(at + 4, true);
  // 2^32 ns are 4,294,967.296 microseconds. In two parts, the product stays exact.
  return (upper * 4_294_967 + Math.floor((upper * 296 + view.getUint32(at, true)) / 1000)) / 1000;
}

const attributeOf = ({ code }: Entries): Attribute => ATTRIBUTES[code - CODE.firstAttribute] as Attribute;

const readResource = createByteMemo((bytes, start, end): Resource => {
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

function readHeader(view: DataView, header: number, trace: Trace, resource: Resource, receivedAt: number): Observation {
  const flags = view.getUint8(header + HEADER.flags);
  const source = flags & FLAG.source;
  // Every key is written out, so that all observations have one shape.
  return {
    trace,
    resource,
    source,
    id: spanIdAt(view, header + HEADER.id),
    parentId: parentIdAt(view, header + HEADER.parent),
    parentPlace: flags >> PARENT_SHIFT,
    idHash: hashWords(view, header + HEADER.id, SPAN_ID_BYTES),
    parentHash: hashWords(view, header + HEADER.parent, SPAN_ID_BYTES),
    sharedHash: undefined,
    start: millisecondsAt(view, header + HEADER.start),
    end: millisecondsAt(view, header + HEADER.end),
    failed: (flags & FLAG.failed) !== 0,
    hasContent: (flags & FLAG.hasContent) !== 0,
    content: undefined,
    seq: 0,
    receivedAt,
    at: header,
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
    finishReason: undefined,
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

/** What was last read of each attribute, and where, so that a repeat is not read again. */
const lastPlaces = new Int32Array(ATTRIBUTES.length);
const lastFacts = new Array<unknown>(ATTRIBUTES.length).fill(undefined);

/** Encoded observations of one trace. */
export interface Encoded {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
  readonly receivedAt: number;
}

export function decodeObservations({ bytes, start, end, receivedAt }: Encoded, trace: Trace): Observation[] {
  const view = viewOf(bytes);
  const observations: Observation[] = [];
  let resource: Resource | undefined;
  let observation: Observation | undefined;
  lastPlaces.fill(0);
  for (const entry = new Entries(view, start, end); entry.next(); ) {
    const number = entry.code - CODE.firstAttribute;
    if (number >= 0) {
      const { read, note } = attributeOf(entry);
      if (!read || !observation) continue;
      if (lastPlaces[number] !== entry.start) lastFacts[number] = read(bytes, entry.start, entry.end);
      lastPlaces[number] = entry.start;
      note(observation, lastFacts[number] as never);
    } else if (entry.code === CODE.resource) resource = readResource(bytes, entry.start, entry.end);
    else if (view.getUint8(entry.start + HEADER.flags) & FLAG.void) observation = undefined;
    else {
      observation = readHeader(view, entry.start, trace, resource as Resource, receivedAt);
      observations.push(observation);
    }
  }
  return observations;
}

/** All of an observation's attributes, for the one view that shows more than its facts. */
export function* attributesOf({ bytes, end }: Encoded, { at }: Observation): Generator<[string, Value]> {
  for (const entry = new Entries(viewOf(bytes), at + HEADER.size, end); entry.next(); ) {
    if (entry.code < CODE.firstAttribute) return;
    const { key } = attributeOf(entry);
    if (key !== TRACKED_STATE_PREFIX && key !== LABEL) yield [key, readValue(bytes, entry.start, entry.end)];
  }
}

export const isHeld = ({ bytes }: Encoded, { at }: Observation): boolean =>
  ((bytes[at + HEADER.flags] as number) & FLAG.held) !== 0;

export function setFlag({ bytes }: Encoded, { at }: Observation, flag: 'void' | 'held'): void {
  (bytes[at + HEADER.flags] as number) |= FLAG[flag];
}
