// The attributes that the ledger keeps, and what each says of an observation.

import type { Labels, Scalar } from '../../actions/action.js';
import { toFinishReason, toServiceTier } from '../../actions/model-call.js';
import { type BillingFacts, type Facts, isScalar, type RareFacts } from '../../actions/observation.js';
import { overlay } from '../../actions/tree.js';
import { ATTR, CAPTURE_TRIGGERS, OUTCOMES, RECORD_KINDS, TRACKED_STATE_PREFIX } from '../../conventions.js';
import { createByteMemo } from '../../otlp/byte-memo.js';
import { ANY_VALUE } from '../../otlp/fields.js';
import { toName } from '../../otlp/name.js';
import { readMap, readValue, type Value } from '../../otlp/values.js';
import { Fields } from '../../otlp/wire.js';

/** Reads an AnyValue. */
type Read<Fact> = (bytes: Buffer, start: number, end: number) => Fact;

export interface Attribute {
  readonly key: string;
  /** Whether the observations of a trace are likely to have the same value. */
  readonly repeats: boolean;
  /** Absent for what only the view of one run shows. */
  readonly read: Read<unknown> | undefined;
  readonly note: (facts: Facts, fact: never) => void;
}

/** More than any model takes, and small enough that sums stay exact. */
const MAX_COUNT = 1e12;

export const textOf = (value: Value): string | undefined =>
  isScalar(value) && value !== '' ? toName(String(value)) : undefined;
const listOf = (value: Value): Value[] => (Array.isArray(value) ? value : [value]);

const text: Read<string | undefined> = (bytes, start, end) => textOf(readValue(bytes, start, end));
const name = createByteMemo(text);
const names = createByteMemo((...value) => listOf(readValue(...value)).flatMap((item) => textOf(item) ?? []));
const oneOf = <Word extends string>(words: readonly Word[]): Read<Word | undefined> =>
  createByteMemo((...value) => words.find((word) => word === text(...value)), 64);
const finishReason = createByteMemo((...value) => toFinishReason(names(...value)));
const serviceTier = createByteMemo((...value) => toServiceTier(text(...value) ?? ''));
const scalars: Read<Scalar[]> = (...value) => listOf(readValue(...value)).filter(isScalar);

function id(bytes: Buffer, start: number, end: number): string | undefined {
  const isShortText = bytes[start] === ANY_VALUE.string && bytes[start + 1] === end - start - 2 && end - start < 128;
  return isShortText ? bytes.toString(undefined, start + 2, end) || undefined : text(bytes, start, end);
}

/** An id that runs are found by, so it must be what `toName` makes of it. */
function key(bytes: Buffer, start: number, end: number): string | undefined {
  const found = id(bytes, start, end);
  return found?.includes('\0') || found?.includes('\x1f') ? toName(found) : found;
}

function number(bytes: Buffer, start: number, end: number): number | undefined {
  // Most counts are whole numbers below 2^14, in one or two bytes.
  if (bytes[start] === ANY_VALUE.int && end - start <= 3) {
    return ((bytes[start + 1] as number) & 127) + (end - start === 3 ? (bytes[start + 2] as number) << 7 : 0);
  }
  const sent = readValue(bytes, start, end);
  const found = typeof sent === 'string' && sent.trim() !== '' ? Number(sent) : sent;
  return typeof found === 'number' && Number.isFinite(found) ? found : undefined;
}

function amount(bytes: Buffer, start: number, end: number): number | undefined {
  const found = number(bytes, start, end);
  return found !== undefined && found >= 0 && found <= MAX_COUNT ? found : undefined;
}

function count(bytes: Buffer, start: number, end: number): number | undefined {
  const found = amount(bytes, start, end);
  return found === undefined ? undefined : Math.round(found);
}

/** Since the key is part of the state, the whole field of such an attribute is stored. */
function trackedState(bytes: Buffer, start: number, end: number): RareFacts['state'] {
  const entries = Object.entries(readMap(new Fields(bytes, start, end), bytes[start] as number));
  return Object.fromEntries(
    entries.flatMap(([key, sent]) => {
      const tracked = Array.isArray(sent) ? sent.filter(isScalar) : sent;
      return Array.isArray(tracked) || isScalar(tracked) ? [[key.slice(TRACKED_STATE_PREFIX.length), tracked]] : [];
    }),
  );
}

/** The value of a label is stored behind the length of its name, and that name. */
const label = createByteMemo((bytes, start, end): Labels | undefined => {
  const valueStart = start + 1 + (bytes[start] as number);
  const value = text(bytes, valueStart, end);
  return value === undefined ? undefined : { [bytes.toString('latin1', start + 1, valueStart)]: value };
});

function rare(facts: Facts): RareFacts {
  facts.rare ??= {};
  return facts.rare;
}

const attribute =
  (repeats: boolean) =>
  <Fact>(key: string, read: Read<Fact> | undefined, note: (facts: Facts, fact: Fact) => unknown): Attribute => ({
    key,
    repeats,
    read,
    note,
  });
const shared = attribute(true);
const own = attribute(false);
const shown = (key: string): Attribute => shared(key, undefined, () => {});

/** Many senders give these counts as zero on every call. */
const part = (key: string, fact: Exclude<keyof BillingFacts, 'serviceTier' | 'isAggregate'>): Attribute =>
  own(key, count, (facts, tokens) => {
    if (tokens) rare(facts)[fact] = tokens;
  });

/** Marks the observation that holds the usage of an agent's span. It has no value. */
export const AGGREGATE = '@aggregate';
/** Stands for every declared label. */
export const LABEL = '@label';
/** The general conventions' keys, which the processors copy to the canonical ones on agent telemetry only. */
export const [OTHER_USER, OTHER_SESSION] = ['enduser.id', 'session.id'];
export const EXCEPTION_TYPE = 'exception.type';
/** Only its top frame is stored. */
export const STACK_TRACE = 'exception.stacktrace';
// biome-ignore format: a list of names
const SETTINGS = [
  'temperature', 'max_tokens', 'top_p', 'top_k', 'frequency_penalty', 'presence_penalty', 'seed', 'stream',
];

/** An attribute's place here is its number in stored data: add at the end only. */
export const ATTRIBUTES: readonly Attribute[] = [
  shared(ATTR.kind, oneOf(RECORD_KINDS), (facts, kind) => (facts.kind = kind ?? 'step')),
  shared(ATTR.agent, name, (facts, agent) => (facts.agent = agent)),
  shared(ATTR.session, key, (facts, session) => (facts.session = session)),
  shared(ATTR.invocationId, key, (facts, invocation) => (facts.invocation = invocation)),
  shared(ATTR.user, key, (facts, user) => (facts.user = user)),
  shared(ATTR.provider, name, (facts, provider) => (facts.provider = provider)),
  shared(ATTR.correctedProvider, name, (facts, provider) => (facts.correctedProvider = provider)),
  shared(ATTR.requestModel, name, (facts, model) => (facts.requestModel = model)),
  shared(ATTR.responseModel, name, (facts, model) => (facts.responseModel = model)),
  own(ATTR.responseId, id, (facts, response) => (facts.responseId = response)),
  own(ATTR.inputTokens, count, (facts, tokens) => (facts.input = tokens)),
  own(ATTR.outputTokens, count, (facts, tokens) => (facts.output = tokens)),
  own(ATTR.correctedInputTokens, count, (facts, tokens) => (facts.correctedInput = tokens)),
  own(ATTR.correctedOutputTokens, count, (facts, tokens) => (facts.correctedOutput = tokens)),
  own(ATTR.cacheReadTokens, count, (facts, tokens) => (facts.cacheRead = tokens)),
  own(ATTR.cacheWriteTokens, count, (facts, tokens) => (facts.cacheWrite = tokens)),
  own(ATTR.reasoningTokens, count, (facts, tokens) => (facts.reasoning = tokens)),
  own(ATTR.timeToFirstChunk, amount, (facts, seconds) => (facts.secondsToFirstChunk = seconds)),
  shared(ATTR.tool, name, (facts, tool) => (facts.tool = tool)),
  own(ATTR.toolCallId, id, (facts, call) => (facts.callId = call)),
  shared(ATTR.argumentTypes, names, (facts, types) => (facts.argumentTypes = types)),
  own(ATTR.argumentFingerprint, id, (facts, fingerprint) => (facts.fingerprint = fingerprint)),
  shared(ATTR.outcome, oneOf(OUTCOMES), (facts, outcome) => (facts.outcome = outcome)),
  own(ATTR.duration, amount, (facts, seconds) => (facts.seconds = seconds)),
  shared(ATTR.bracket, name, (facts, bracket) => (facts.bracket = bracket)),
  shared(ATTR.waitsFor, name, (facts, what) => (facts.waitsFor = what)),
  shared(ATTR.errorType, name, (facts, type) => (facts.errorType = type)),
  shared(EXCEPTION_TYPE, name, (facts, type) => (facts.exceptionType = type)),
  shared(ATTR.handoffTarget, name, (facts, target) => (rare(facts).target = target)),
  shared(ATTR.policy, name, (facts, policy) => (rare(facts).policy = policy)),
  shared(ATTR.reasonCode, name, (facts, reason) => (rare(facts).reason = reason)),
  shared(ATTR.messageRole, name, (facts, role) => (rare(facts).role = role)),
  shared(ATTR.stateKeys, names, (facts, keys) => (rare(facts).stateKeys = keys)),
  own(TRACKED_STATE_PREFIX, trackedState, (facts, state) => {
    if (state && Object.keys(state).length > 0) rare(facts).state = { ...facts.rare?.state, ...state };
  }),
  shared(ATTR.artifactNames, names, (facts, artifacts) => (rare(facts).artifactNames = artifacts)),
  own(ATTR.artifactVersions, scalars, (facts, versions) => (rare(facts).artifactVersions = versions)),
  shared(ATTR.evaluationName, name, (facts, evaluation) => (rare(facts).evaluationName = evaluation)),
  own(ATTR.evaluationScore, number, (facts, score) => (rare(facts).evaluationScore = score)),
  shared(ATTR.evaluationLabel, name, (facts, label) => (rare(facts).evaluationLabel = label)),
  shared(ATTR.credentialsMasked, names, (facts, detectors) => {
    rare(facts).credentials = [...new Set(detectors.concat(facts.rare?.credentials ?? []))];
  }),
  ...[ATTR.service, ATTR.captureMode, ATTR.contentRemoved].map(shown),
  shared(ATTR.finishReasons, finishReason, (facts, reason) => (facts.finishReason = reason)),
  ...SETTINGS.map((setting) => shown(`gen_ai.request.${setting}`)),
  own(LABEL, label, (facts, labels) => (facts.labels = overlay(facts.labels, labels))),
  shared(OTHER_USER, key, (facts, user) => (facts.user ??= user)),
  shared(OTHER_SESSION, key, (facts, session) => (facts.session ??= session)),
  own(ATTR.requestId, id, (facts, request) => (rare(facts).requestId = request)),
  own(ATTR.statedCost, amount, (facts, usd) => (rare(facts).statedCost = usd)),
  shared(ATTR.serviceTier, serviceTier, (facts, tier) => {
    if (tier) rare(facts).serviceTier = tier;
  }),
  part(ATTR.cacheWrite1hTokens, 'cacheWrite1h'),
  part(ATTR.audioInputTokens, 'audioInput'),
  part(ATTR.audioOutputTokens, 'audioOutput'),
  part(ATTR.imageInputTokens, 'imageInput'),
  part(ATTR.imageOutputTokens, 'imageOutput'),
  shared(ATTR.dataSource, name, (facts, source) => (rare(facts).dataSource = source)),
  own(
    AGGREGATE,
    () => true,
    (facts) => {
      facts.kind = 'model_call';
      rare(facts).isAggregate = true;
    },
  ),
  shared(STACK_TRACE, name, (facts, frame) => (rare(facts).errorFrame = frame)),
  shared(ATTR.captureTrigger, oneOf(CAPTURE_TRIGGERS), (facts, trigger) => (rare(facts).captureTrigger = trigger)),
  own(ATTR.feedbackId, key, (facts, feedback) => (rare(facts).feedbackId = feedback)),
  shared(ATTR.feedbackRun, key, (facts, run) => (rare(facts).feedbackRun = run)),
  own(ATTR.runningTotal, scalars, (facts, total) => (rare(facts).runningTotal = total)),
  own(ATTR.runningTotalOf, key, (facts, id) => (rare(facts).runningTotalOf = id)),
  part(ATTR.webSearches, 'webSearches'),
  part(ATTR.otherProviderTools, 'otherProviderTools'),
  shared(ATTR.feedbackServices, names, (facts, services) => (rare(facts).feedbackServices = services)),
];

export const numberOf = (key: string): number => ATTRIBUTES.findIndex((attribute) => attribute.key === key);
