// An observation is what one span, span event or log record says of an action.
import type { CaptureMode, CaptureTrigger, Outcome, RecordKind } from '../conventions.js';
import type { Value } from '../otlp/values.js';
import type { Labels, Scalar } from './action.js';
import type { FinishReason } from './model-call.js';

export const isScalar = (value: Value): value is Scalar => value !== null && typeof value !== 'object';

export const SOURCE = { span: 0, event: 1, log: 2, handoff: 3 } as const;

/**
 * What a span says of its parent: that it is in the same process, nothing, or that it is in another. A span that is no
 * agent telemetry and says nothing counts as `remote`, since no run waits for what lies above it.
 */
export const PARENT = { remote: 0, unstated: 1, local: 2 } as const;

export interface Trace {
  readonly id: string;
  /** 0, but for the later parts of a trace that is too large to be assembled whole. */
  readonly part: number;
}

/** What the resource and the scope say. `scope` only tells instrumentations apart. */
export interface Resource {
  readonly service: string;
  readonly scope: number;
  readonly session: string | undefined;
  readonly user: string | undefined;
  readonly labels: Labels | undefined;
  readonly captureMode: CaptureMode | undefined;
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
  labels?: Labels;
  agent?: string;
  errorType?: string;
  exceptionType?: string;
  provider?: string;
  correctedProvider?: string;
  requestModel?: string;
  responseModel?: string;
  responseId?: string;
  finishReason?: FinishReason;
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
  /** What few observations say, kept apart so that the many stay small. */
  rare?: RareFacts;
}

/** What bears on the cost of few model calls. Each count is a part of its total. */
export interface BillingFacts {
  statedCost?: number;
  serviceTier?: string;
  cacheWrite1h?: number;
  audioInput?: number;
  audioOutput?: number;
  imageInput?: number;
  imageOutput?: number;
  /** These two count calls of the provider's own tools. */
  webSearches?: number;
  otherProviderTools?: number;
  /** The usage on an agent's or a workflow's span, as a model call below that span. */
  isAggregate?: true;
}

export interface RareFacts extends BillingFacts {
  requestId?: string;
  dataSource?: string;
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
  runningTotal?: readonly Scalar[];
  runningTotalOf?: string;
  feedbackId?: string;
  feedbackRun?: string;
  feedbackServices?: readonly string[];
  credentials?: readonly string[];
  errorFrame?: string;
  captureTrigger?: CaptureTrigger;
}

export interface Observation extends Facts {
  trace: Trace;
  readonly resource: Resource;
  readonly source: number;
  /** A span's id; for the others, a hash of the record. Equal ids in one trace are resends. */
  readonly id: string;
  /** A span's parent, the span of the others, or empty. */
  readonly parentId: string;
  /** One of `PARENT`. */
  readonly parentPlace: number;
  /** Small hashes of the two ids, for `HashChains`. */
  readonly idHash: number;
  readonly parentHash: number;
  /** A small hash of its response's or tool call's id, which `sharedHashOf` sets. */
  sharedHash: number | undefined;
  readonly start: number;
  readonly end: number;
  readonly failed: boolean;
  /** Whether its OTLP record is stored apart for its content. */
  readonly hasContent: boolean;
  /** That record, until it is stored. */
  content: Buffer | undefined;
  /** Its place in the order in which observations were counted, or 0 until then. */
  seq: number;
  /** When it was acknowledged, by the collector's clock. */
  readonly receivedAt: number;
  /** Where it lies in the bytes that it was decoded from. */
  readonly at: number;
}
