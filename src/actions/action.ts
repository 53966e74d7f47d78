// The record as the API, the rules and the page see it. Times are milliseconds since the epoch, by the sender's
// clock. What is not known is undefined, and so absent from JSON. The page imports this file: no Node here.
import type {
  ActionKind,
  CaptureMode,
  CaptureTrigger,
  ContentRole,
  MessagePart,
  Outcome,
  RunOutcome,
} from '../conventions.js';
import type { FinishReason } from './model-call.js';

export type Scalar = string | number | boolean;
/** By the label's name. */
export type Labels = Readonly<Record<string, string>>;
export type TrackedState = Readonly<Record<string, Scalar | readonly Scalar[]>>;

/** The user's own prices, the cost that the sender stated, or the price table. Stored by position: add at the end. */
export const COST_SOURCES = ['own', 'stated', 'table'] as const;
export type CostSource = (typeof COST_SOURCES)[number];

/** One thing an agent did, merged from every report of it. */
export interface Action {
  /** Unique within its trace. A later report of the same call can change it. */
  readonly id: string;
  readonly kind: ActionKind;
  readonly outcome: Outcome;
  readonly time: number;
  /** Absent for what takes no time, and for an agent that has not ended. */
  readonly duration_ms?: number;
  readonly service: string;
  /** Absent until the span that names it has arrived, and for calls outside any agent. */
  readonly agent?: string;
  /** `user` for a user's message, else the agent, else `unknown`. */
  readonly author: string;
  readonly run_id: string;
  readonly trace_id: string;
  readonly span_id?: string;
  /** The nearest action above this one. */
  readonly parent_id?: string;
  readonly invocation_id?: string;
  /** Like the user and the labels, it comes from the action's span, else the nearest above, else the resource. */
  readonly session_id?: string;
  /** Only where a nested agent has a session other than its run's. */
  readonly run_session_id?: string;
  readonly user_id?: string;
  readonly labels?: Labels;
  /** True while a span above it has not arrived, which may yet name its agent, user or labels. */
  readonly awaits_parent?: true;
  readonly error_type?: string;
  /** The policy that blocked the action, or else that allowed it. */
  readonly policy?: string;
  /** A label such as `high_value_refund`. */
  readonly reason?: string;

  readonly provider?: string;
  /** The model asked for, unless another answered that is no dated release of it. */
  readonly model?: string;
  /** The release that answered, where that is not `model`. */
  readonly response_model?: string;
  readonly finish_reason?: FinishReason;
  /** Absent for the standard tier. */
  readonly service_tier?: string;
  /** Includes cache reads and writes. Only model calls have tokens and cost. */
  readonly input_tokens?: number;
  /** Includes reasoning. */
  readonly output_tokens?: number;
  readonly cache_read_tokens?: number;
  readonly cache_write_tokens?: number;
  readonly reasoning_tokens?: number;
  readonly cost_usd?: number;
  readonly cost_source?: CostSource;
  /** True when tokens were used and no price is known. There is no `cost_usd` then. */
  readonly unpriced?: true;
  /** True when the call succeeded and reported neither tokens nor a cost. */
  readonly no_usage?: true;
  /** True when the usage is that of all its agent's calls, which only the agent's span reported. */
  readonly aggregate_usage?: true;
  readonly time_to_first_chunk_ms?: number;

  readonly tool?: string;
  readonly tool_call_id?: string;
  /** `name:type` for each argument. */
  readonly argument_types?: readonly string[];
  /** Equal for equal arguments within a run. Absent when the arguments are unknown. */
  readonly argument_fingerprint?: string;
  /** With outcome `pending`: `long_running`, `authentication` or `confirmation`. */
  readonly waits_for?: string;
  /** On tool calls and results, whose text is third-party and untrusted: `tool:NAME`. */
  readonly untrusted_source?: string;

  /** What a retrieval searched, or the store of a memory operation. */
  readonly data_source?: string;
  /** A handoff's target. */
  readonly to?: string;
  readonly state_keys?: readonly string[];
  /** The values that the agent declared safe. */
  readonly state?: TrackedState;
  readonly artifacts?: readonly Artifact[];
  /** A message's `user` or `agent`. */
  readonly role?: string;
  readonly evaluation?: Evaluation;
  /** The detectors that masked a credential in this action's telemetry. */
  readonly credentials_masked?: readonly string[];
}

export interface Artifact {
  readonly name: string;
  readonly version?: Scalar;
}

export interface Evaluation {
  readonly name?: string;
  readonly score?: number;
  readonly label?: string;
}

/** An evaluation as its run lists it. */
export interface Score extends Evaluation {
  readonly name: string;
  /** The agent that was scored, unless that is the run's. */
  readonly agent?: string;
}

/** The scores of one name. */
export interface ScoreTotals {
  readonly count: number;
  /** How many of them have a number. The three figures are of those, and absent without any. */
  readonly scored: number;
  readonly avg?: number;
  readonly min?: number;
  readonly max?: number;
  /** How often each label was given. */
  readonly labels: Readonly<Record<string, number>>;
}

/** By the scores' name. */
export type Scores = Readonly<Record<string, ScoreTotals>>;

/** What runs, sessions and summaries add up. Blocked calls count under `blocked` alone, since they never ran. */
export interface Totals {
  readonly model_calls: number;
  readonly model_errors: number;
  readonly input_tokens: number;
  readonly output_tokens: number;
  readonly cache_read_tokens: number;
  readonly cache_write_tokens: number;
  readonly reasoning_tokens: number;
  /** Of the priced calls only. */
  readonly cost_usd: number;
  readonly unpriced_calls: number;
  /** Calls that succeeded and whose tokens and cost are in no total. */
  readonly calls_without_usage: number;
  /** By the tool's name. */
  readonly tool_calls: Readonly<Record<string, number>>;
  readonly tool_errors: number;
  readonly blocked: number;
  readonly escalations: number;
  readonly handoffs: number;
}

/** A move of `current_step`. */
export interface StepChange {
  readonly step: string;
  readonly time: number;
}

/** A tool call that was left `pending`, or the late result of one. */
export interface ToolMark {
  readonly action_id: string;
  readonly time: number;
  readonly tool?: string;
  readonly tool_call_id?: string;
  readonly waits_for?: string;
}

/** One outermost agent invocation and all below it. */
export interface Run extends Totals {
  /** The trace id. Further runs of one trace add `-` and their first span's id. */
  readonly id: string;
  readonly trace_id: string;
  readonly invocation_id?: string;
  readonly session_id?: string;
  readonly user_id?: string;
  /** Those of its outermost span, and any other that one of its actions has. */
  readonly labels?: Labels;
  readonly service: string;
  /** The outermost agent. */
  readonly agent?: string;
  /** `pending` while in progress, and when it ended with a tool call still open. A failed tool fails no run. */
  readonly outcome: RunOutcome;
  /** True until the outermost span has arrived. */
  readonly in_progress: boolean;
  readonly time: number;
  readonly duration_ms: number;
  readonly action_count: number;
  /** What it did, in plain words. In the answers to queries only, and in lists not while a long run goes on. */
  readonly sentence?: string;
  readonly agents: readonly string[];
  readonly models: readonly string[];
  readonly error_types: readonly string[];
  readonly escalation_reasons: readonly string[];
  readonly steps: readonly StepChange[];
  /** The last value that it gave `pending_signals`, and since when. */
  readonly pending_signals?: { readonly names: readonly string[]; readonly time: number };
  readonly pending_tools: readonly ToolMark[];
  readonly tool_results: readonly ToolMark[];
  /** Its evaluations, and then the feedback on it, each oldest first. */
  readonly scores: readonly Score[];
}

/** A piece of kept content: text as it was recorded, or JSON text where it was structured. Never markup to trust. */
export interface ContentPart {
  readonly role: ContentRole;
  /** The attribute that held it, or one of `PLACE`. */
  readonly key: string;
  readonly text: string;
  /** True when `text` is only the beginning, to keep a large run's answer small. `Ledger.content` has it all. */
  readonly truncated?: true;
}

/** `not_permitted`: the sender asked for capture and the collector's `max` refused it. */
export type ContentAbsence = 'not_captured' | 'expired' | 'not_permitted';

export interface ActionDetail extends Action {
  readonly response_id?: string;
  /** The request's model and settings, and the finish reasons, by the last part of the attribute's name. */
  readonly settings?: Readonly<Record<string, Scalar | readonly Scalar[]>>;
  /** The mode that the sender asked for, if it named one. */
  readonly capture_mode?: CaptureMode;
  /** Why the agent sent content for it although its run's mode is NO_CONTENT. */
  readonly capture_trigger?: CaptureTrigger;
  readonly content: readonly ContentPart[];
  /** Content too: a message's text, or a tool call's arguments, also where only the model's request for it has them. */
  readonly preview?: string;
  /** Why `content` is empty. */
  readonly content_absent?: ContentAbsence;
  /** The keys whose content the collector removed. */
  readonly content_removed?: readonly string[];
}

export const hasContent = ({ content, preview }: ActionDetail): boolean => content.length > 0 || preview !== undefined;

export interface Conversation {
  readonly parts: readonly MessagePart[];
  /** True when the run has more content than is read for one answer. Each action's own conversation is whole. */
  readonly incomplete?: true;
}

export interface RunDetail extends Run {
  /** In order of time. */
  readonly actions: readonly ActionDetail[];
}

/** A long-running tool call, paired with its late result once that has come. */
export interface Wait extends ToolMark {
  readonly run_id: string;
  readonly answered_at?: number;
  readonly answered_in_run?: string;
}

/** What a session sleeps on. */
export interface Waiting {
  readonly since: number;
  /** `signal` when only the step says so, else the open tool call's `waits_for`. */
  readonly for: string;
  readonly step?: string;
  readonly tool?: string;
  /** What `pending_signals` names. */
  readonly signals?: readonly string[];
  /** The run that left it waiting. */
  readonly run_id: string;
  readonly trace_id: string;
}

/** The runs of one conversation or workflow. */
export interface Session extends Totals {
  readonly id: string;
  readonly service: string;
  readonly agent?: string;
  readonly user_id?: string;
  readonly run_count: number;
  readonly time: number;
  readonly last_active: number;
  /** Time in which a run was going, and the rest between `time` and `last_active`. */
  readonly active_ms: number;
  readonly dormant_ms: number;
  readonly current_step?: string;
  readonly path: readonly (StepChange & { readonly run_id: string })[];
  readonly waits: readonly Wait[];
  readonly waiting?: Waiting;
}

export interface SessionDetail extends Session {
  /** Oldest first; the newest thousand. */
  readonly runs: readonly Run[];
}

export interface WaitingSession extends Waiting {
  readonly session_id: string;
  /** Those of the run that left it waiting. */
  readonly labels?: Labels;
  readonly service: string;
  readonly agent?: string;
}

export interface Summary extends Totals {
  readonly runs: number;
  readonly run_errors: number;
  /** Among `runs`. A rate of success or of errors leaves them out. */
  readonly partial_runs: number;
  readonly escalated_runs: number;
  /** Of the runs that have ended. The p95 is within 6%. */
  readonly avg_duration_ms?: number;
  readonly p95_duration_ms?: number;
  readonly avg_model_duration_ms?: number;
  readonly tool_errors_by_name: Readonly<Record<string, number>>;
  /** An escalation without a reason counts under `unspecified`. */
  readonly escalation_reasons: Readonly<Record<string, number>>;
  readonly models: Readonly<Record<string, ModelTotals>>;
  /** Those of the runs that match, whenever they were given. */
  readonly scores: Scores;
}

export type ModelTotals = Pick<
  Totals,
  | 'model_calls'
  | 'model_errors'
  | 'input_tokens'
  | 'output_tokens'
  | 'cost_usd'
  | 'unpriced_calls'
  | 'calls_without_usage'
>;

/** A line of the report. Here the durations and rates are of the agent's invocations, nested ones too. */
export interface AgentReport extends Summary {
  readonly service: string;
  readonly agent: string;
  readonly invocations: number;
  /** Shares of the invocations, from 0 to 1. Absent when only partial runs are known. */
  readonly error_rate?: number;
  readonly escalation_rate?: number;
}

/** One step of a time series. Steps in which nothing happened are left out. */
export interface Point extends Summary {
  readonly time: number;
  /** The agent or model, when the series is split by one. */
  readonly group?: string;
}

export const MEASURES = [
  'runs',
  'run_errors',
  'partial_runs',
  'model_calls',
  'model_errors',
  'input_tokens',
  'output_tokens',
  'cache_read_tokens',
  'cache_write_tokens',
  'reasoning_tokens',
  'cost_usd',
  'unpriced_calls',
  'calls_without_usage',
  'tool_calls',
  'tool_errors',
  'blocked',
  'escalations',
  'handoffs',
] as const;
export type Measure = (typeof MEASURES)[number];
export type Measures = Readonly<Record<Measure, number>>;

export interface Breakdown {
  /** Largest first. `key` has a value for each dimension, which is `unknown` where there is none. */
  readonly groups: readonly (Measures & { readonly key: Readonly<Record<string, string>>; readonly scores: Scores })[];
  /** The sum of the groups past the limit, and how many those are. */
  readonly rest: Measures & { readonly groups: number };
}

/** The first `MAX_NAMES` values of `service`, `agent`, `tool`, `model` and each `label.NAME`, and under `score` of the scores' names. */
export type Names = Readonly<Record<string, readonly string[]>>;
export const MAX_NAMES = 1000;

/** Stands for an agent, model, tool or label that was never named. */
export const UNKNOWN = 'unknown';

const SILENCE_MS = 15 * 60_000;

/** An agent that crashed never reports its run's end, and must not be called running for ever. */
export const isGoing = (run: Run): boolean => run.in_progress && Date.now() - run.time - run.duration_ms < SILENCE_MS;

/** The shortest prompt that most providers cache. */
const MIN_CACHED_TOKENS = 1024;

/** Whether the cost was worked out as if no token was cached, though some may have been. */
export const isCacheUseUnknown = ({ cost_source, cache_read_tokens, input_tokens = 0 }: Action): boolean =>
  cost_source === 'table' && cache_read_tokens === undefined && input_tokens >= MIN_CACHED_TOKENS;

/** The tracked state key that says where a workflow stands. */
export const STEP_KEY = 'current_step';
/** And the one that says which signals it waits for. */
export const SIGNALS_KEY = 'pending_signals';
