// The one vocabulary: what the hooks send, what the processors add to every dialect, and all that is read after the
// queue. The hooks load this file inside the agent, so it imports nothing but the standard's names.
import { ATTR_ERROR_TYPE, ATTR_SERVICE_NAME } from '@opentelemetry/semantic-conventions';
import type * as incubating from '@opentelemetry/semantic-conventions/incubating';

/**
 * A name from the conventions that are not stable yet. Their module takes 8 MB and may change in any release, so an
 * agent does not load it, and the compiler checks the spelling instead.
 * @internal Left out of the hooks' published types.
 */
export type Incubating = Extract<(typeof incubating)[keyof typeof incubating], string>;

/** A mode is the set of places where content may appear: span attributes, or log records and span events. */
export const CAPTURE_MODES = ['NO_CONTENT', 'SPAN_ONLY', 'EVENT_ONLY', 'SPAN_AND_EVENT'] as const;
export type CaptureMode = (typeof CAPTURE_MODES)[number];

/** The variables that name a mode. The first that is set wins. */
export const CAPTURE_VARIABLES = [
  'OTEL_INSTRUMENTATION_GENAI_CAPTURE_CONTENT',
  'OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT',
] as const;

/** Undefined when the text names no mode. `true` and `1` mean EVENT_ONLY, as in ADK. */
export function parseCaptureMode(text: string): CaptureMode | undefined {
  const name = text.trim().toUpperCase();
  if (name === 'TRUE' || name === '1') return 'EVENT_ONLY';
  if (name === 'FALSE' || name === '0') return 'NO_CONTENT';
  return CAPTURE_MODES.find((mode) => mode === name);
}

export const capturesInSpans = (mode: CaptureMode): boolean => mode === 'SPAN_ONLY' || mode === 'SPAN_AND_EVENT';
export const capturesInEvents = (mode: CaptureMode): boolean => mode === 'EVENT_ONLY' || mode === 'SPAN_AND_EVENT';

/** The places that both modes allow. */
export function intersectModes(left: CaptureMode, right: CaptureMode): CaptureMode {
  if (left === right || right === 'SPAN_AND_EVENT') return left;
  return left === 'SPAN_AND_EVENT' ? right : 'NO_CONTENT';
}

/** Why a run whose mode is NO_CONTENT sent content: it went wrong in one of three ways, or an admin asked. */
export const CAPTURE_TRIGGERS = ['error', 'escalation', 'blocked', 'demand'] as const;
export type CaptureTrigger = (typeof CAPTURE_TRIGGERS)[number];

export const ACTION_KINDS = [
  'agent',
  'model_call',
  'tool_call',
  'tool_result',
  'message',
  'state_change',
  'artifact',
  'handoff',
  'escalation',
  'evaluation',
  'error',
  'retrieval',
  'memory',
] as const;
export type ActionKind = (typeof ACTION_KINDS)[number];

/**
 * What a span, span event or log record stands for. Besides the actions there are `run`, a wrapper around one
 * invocation that is no agent itself (ADK's `invocation`, a workflow), and `step`, agent telemetry that is no action
 * (a loop cycle, a chain, ADK's merged tool span, a log record that only carries its span's messages).
 */
export const RECORD_KINDS = [...ACTION_KINDS, 'run', 'step'] as const;
export type RecordKind = (typeof RECORD_KINDS)[number];

export const OUTCOMES = ['ok', 'error', 'blocked', 'pending'] as const;
export type Outcome = (typeof OUTCOMES)[number];
/** A `partial` run is known only from the log records of spans that never came, so how it ended is not known. */
export const RUN_OUTCOMES = [...OUTCOMES, 'partial'] as const;
export type RunOutcome = (typeof RUN_OUTCOMES)[number];

/** What a piece of kept content is to its action. */
export const CONTENT_ROLES = ['system', 'input', 'output', 'arguments', 'result', 'state', 'error', 'other'] as const;
export type ContentRole = (typeof CONTENT_ROLES)[number];

export const SPEAKERS = ['system', 'user', 'model', 'tool', 'unknown'] as const;
export type Speaker = (typeof SPEAKERS)[number];

/** `data` is whatever has no known shape, such as an image's description or a document. */
export const PART_TYPES = ['text', 'reasoning', 'tool_call', 'tool_result', 'error', 'data'] as const;

/** One piece of a conversation, in whatever format it was recorded. Never markup to trust. */
export interface MessagePart {
  readonly speaker: Speaker;
  readonly type: (typeof PART_TYPES)[number];
  /** JSON text where it is structured. Of a tool call its arguments, or empty if they were not recorded. */
  readonly text: string;
  readonly tool?: string;
  readonly call_id?: string;
  /** The action that it was taken from, or the tool call that it belongs to, and what it is to that action. */
  readonly action_id?: string;
  readonly role?: ContentRole;
  /** True when `text` is only the beginning. The action's own conversation has it all. */
  readonly truncated?: true;
}

/** One account that a sender gave of some of an action's messages. `isNamed`: it says who spoke. */
export interface MessageSource {
  readonly role: ContentRole;
  readonly parts: readonly MessagePart[];
  readonly isNamed?: boolean;
}

/** Places for content that are no attribute, as `contentKept` and `contentRemoved` name them. */
export const PLACE = { name: '@name', status: '@status', body: '@body' } as const;

/** Metadata, which stays in every mode. */
export const ATTR = {
  service: ATTR_SERVICE_NAME,
  /** On a record, or else on its resource: the mode that the sender asks for. */
  captureMode: 'agentcol.capture.mode',
  /** A `CaptureTrigger`, on a `step` span that only carries content for the action of its parent span. */
  captureTrigger: 'agentcol.capture.trigger',

  /**
   * A `RecordKind`. After the processors every span of agent telemetry has one, as has every such log record or span
   * event that is an action; all others are `step`s or no agent telemetry. The hooks send each action that has no
   * duration (message, state change, handoff...) as a short span of its own, which is exported at once.
   */
  kind: 'agentcol.action.kind',
  /** An `Outcome`. Without it, an error status or `error.type` means `error`, and all else `ok`. */
  outcome: 'agentcol.action.outcome',
  /** Seconds that the action itself took, where its span covers more (ADK's `call_llm`) or it is a log record. */
  duration: 'agentcol.action.duration',
  /** `start` or `end`, on the two spans that stand for one agent action whose sender reports them apart. */
  bracket: 'agentcol.action.bracket',
  /** With outcome `pending`: `long_running`, `authentication` or `confirmation`. */
  waitsFor: 'agentcol.action.waits_for',
  invocationId: 'agentcol.invocation.id',
  /** True on a log record whose invocation reaches over several traces. It is stored by invocation id, not by trace. */
  spansTraces: 'agentcol.invocation.spans_traces',
  session: 'gen_ai.conversation.id' satisfies Incubating,
  user: 'user.id' satisfies Incubating,
  /** The author. A record without one takes that of its nearest ancestor. */
  agent: 'gen_ai.agent.name' satisfies Incubating,
  operation: 'gen_ai.operation.name' satisfies Incubating,
  errorType: ATTR_ERROR_TYPE,

  /** As the sender wrote it, if it did: `anthropic.messages`, or even the framework's name. */
  provider: 'gen_ai.provider.name' satisfies Incubating,
  /** Only where the sender's `provider` needed correcting; it then wins. */
  correctedProvider: 'agentcol.provider.name',
  requestModel: 'gen_ai.request.model' satisfies Incubating,
  responseModel: 'gen_ai.response.model' satisfies Incubating,
  responseId: 'gen_ai.response.id' satisfies Incubating,
  /** A second id of a model call, which another report of it gives as its `responseId`. */
  requestId: 'agentcol.request.id',
  /** Seconds. */
  timeToFirstChunk: 'gen_ai.response.time_to_first_chunk' satisfies Incubating,
  inputTokens: 'gen_ai.usage.input_tokens' satisfies Incubating,
  outputTokens: 'gen_ai.usage.output_tokens' satisfies Incubating,
  cacheReadTokens: 'gen_ai.usage.cache_read.input_tokens' satisfies Incubating,
  cacheWriteTokens: 'gen_ai.usage.cache_write.input_tokens',
  reasoningTokens: 'gen_ai.usage.reasoning.output_tokens' satisfies Incubating,
  /** Only where the sender's count left cache or reasoning out; it then wins. Counts may come as strings. */
  correctedInputTokens: 'agentcol.usage.input_tokens',
  correctedOutputTokens: 'agentcol.usage.output_tokens',
  /** These five are each a part of their total: of the cache writes, of the input and of the output. */
  cacheWrite1hTokens: 'agentcol.usage.cache_write_1h.input_tokens',
  audioInputTokens: 'agentcol.usage.audio.input_tokens',
  audioOutputTokens: 'agentcol.usage.audio.output_tokens',
  imageInputTokens: 'agentcol.usage.image.input_tokens',
  imageOutputTokens: 'agentcol.usage.image.output_tokens',
  /** Calls of the provider's own tools: web searches, and the others that it charges for. */
  webSearches: 'agentcol.usage.web_searches',
  otherProviderTools: 'agentcol.usage.other_provider_tool_calls',
  /**
   * Usage that runs on from one run to the next, as an array: the calls before this run, the calls so far, and the input,
   * output, cache read, cache write and reasoning tokens so far. The second key is the same for all runs that it covers.
   */
  runningTotal: 'agentcol.usage.running_total',
  runningTotalOf: 'agentcol.running_total.id',
  /** What the sender says that the call cost. */
  statedCost: 'agentcol.usage.cost_usd',
  /** As the provider words it: `priority`, `flex`, `batch`, `default`... */
  serviceTier: 'agentcol.service_tier',
  /** An array, as the provider words them. */
  finishReasons: 'gen_ai.response.finish_reasons' satisfies Incubating,
  /** What a `retrieval` searched, or the store of a `memory` operation. */
  dataSource: 'gen_ai.data_source.id' satisfies Incubating,

  tool: 'gen_ai.tool.name' satisfies Incubating,
  /** Pairs a `pending` tool call with its `tool_result`, and two reports of one call with each other. */
  toolCallId: 'gen_ai.tool.call.id' satisfies Incubating,
  /** The arguments' names and types, as an array of `name:type` (string, number, boolean, array, object, null). */
  argumentTypes: 'agentcol.tool.arguments.types',
  /** A keyed hash, equal for equal arguments within a run. Absent when the arguments are unknown. */
  argumentFingerprint: 'agentcol.tool.arguments.fingerprint',
  /** On a step that ran several tools without a span for each: an array of `outcome:name`. */
  toolCalls: 'agentcol.tool.calls',
  skipSummarization: 'agentcol.tool.skip_summarization',
  /** True on a tool call that is a handoff too. A `handoff` record with the same `toolCallId` is that same handoff. */
  handsOff: 'agentcol.tool.hands_off',
  handoffTarget: 'gen_ai.transfer.target.name',

  /** The policy that blocked the action, or that allowed it when the outcome is not `blocked`. */
  policy: 'agentcol.policy.name',
  /** A label such as `high_value_refund`. Prose belongs in `CONTENT.reason`. */
  reasonCode: 'agentcol.reason.code',
  /** An array of the keys that a state change wrote. */
  stateKeys: 'agentcol.state.keys',
  /** An array of names, and one of their versions in the same order. */
  artifactNames: 'agentcol.artifact.names',
  artifactVersions: 'agentcol.artifact.versions',
  /** `user` or `agent`. */
  messageRole: 'agentcol.message.role',
  evaluationName: 'gen_ai.evaluation.name' satisfies Incubating,
  evaluationScore: 'gen_ai.evaluation.score.value' satisfies Incubating,
  evaluationLabel: 'gen_ai.evaluation.score.label' satisfies Incubating,
  /** Makes an evaluation's log record feedback: it only joins a run, and the newest with this id counts. */
  feedbackId: 'agentcol.feedback.id',
  /** The run that feedback names, where that has the form of a run's id. */
  feedbackRun: 'agentcol.feedback.run_id',
  /** On feedback from a team's token: the `hashName` of each service whose runs it may join. */
  feedbackServices: 'agentcol.feedback.services',

  /** Set by the processors on each span, event, link or log record that holds content: an array of `role:key`. */
  contentKept: 'agentcol.content.kept',
  /** Set by the processors: an array of the keys whose content was removed. */
  contentRemoved: 'agentcol.content.removed',
  /** Set by the processors where they masked a credential: an array of the detectors' names. */
  credentialsMasked: 'agentcol.credentials.masked',
} as const;

/** The `reasonCode` of an agent that goes on after an interrupt. It ends its session's earlier waits for a confirmation. */
export const RESUME_REASON = 'resume';

/** Followed by a state key: a value that the agent declared safe. A scalar or an array of scalars; metadata. */
export const TRACKED_STATE_PREFIX = 'agentcol.state.tracked.';

/** Content, as the hooks send it: text or JSON text, on the span or in a `CONTENT_EVENT` as the mode allows. */
export const CONTENT = {
  system: 'gen_ai.system_instructions' satisfies Incubating,
  /** Also the text of a user's `message`. */
  input: 'gen_ai.input.messages' satisfies Incubating,
  /** Also the text of an agent's `message`. */
  output: 'gen_ai.output.messages' satisfies Incubating,
  arguments: 'gen_ai.tool.call.arguments' satisfies Incubating,
  result: 'gen_ai.tool.call.result' satisfies Incubating,
  stateDelta: 'agentcol.state.delta',
  reason: 'agentcol.reason.text',
  evaluationExplanation: 'gen_ai.evaluation.explanation' satisfies Incubating,
} as const;

/** The span event or log record that carries a span's content under EVENT_ONLY. */
export const CONTENT_EVENT = 'gen_ai.client.inference.operation.details' satisfies Incubating;
export const EVALUATION_EVENT = 'gen_ai.evaluation.result' satisfies Incubating;

/** A score beyond this, either way, is taken for no number, so that sums stay finite. */
export const MAX_SCORE = 1e15;

/** The instrumentation scope of the hooks and of converted AgentEvents. */
export const HOOKS_SCOPE = 'agentcol';

/** State under this prefix lives for one invocation and is never recorded. */
export const TEMP_PREFIX = 'temp:';

const LABEL = /^[\w.:/-]{1,64}$/;

/** Whether the text is a label such as `high_value_refund` rather than prose. */
export const isLabel = (text: string): boolean => LABEL.test(text);

const LABEL_PREFIX = 'label.';
export const PLAIN_SCOPES = ['agent', 'session', 'run', 'user'] as const;

/** What a budget or a pause applies to. */
export type Scope = (typeof PLAIN_SCOPES)[number] | `label.${string}`;

/** `tenant` for `label.tenant`, and undefined for a scope that is no label. */
export const labelOfScope = (scope: string): string | undefined =>
  scope.startsWith(LABEL_PREFIX) ? scope.slice(LABEL_PREFIX.length) : undefined;

export const isScope = (name: string): name is Scope =>
  PLAIN_SCOPES.some((scope) => scope === name) || Boolean(labelOfScope(name));

/** What a comparison measures. */
export const COMPARED_MEASURES = [
  'error_rate',
  'escalation_rate',
  'block_rate',
  'unfinished_rate',
  'cost_per_run',
  'tokens_per_run',
  'model_calls_per_run',
  'avg_duration_ms',
  'typical_duration_ms',
  'cache_hit_rate',
  'score',
  'score_label_rate',
  'tool_error_rate',
  'tool_calls_per_run',
] as const;
export type ComparedMeasure = (typeof COMPARED_MEASURES)[number];
