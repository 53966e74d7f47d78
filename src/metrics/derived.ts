// The `agent_` metrics: what each kind of action adds to them.
import { type Action, UNKNOWN } from '../actions/action.js';
import { type ActionKind, OUTCOMES } from '../conventions.js';
import type { ResolveLabels } from './label-sets.js';
import type { Histogram, Instruments, LabelSet } from './series.js';

// The GenAI conventions' bucket bounds, in seconds.
const CALL_SECONDS = [0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92];
const INVOCATION_SECONDS = [
  0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 25.6, 51.2, 102.4, 204.8, 409.6, 900, 1800, 3600, 7200, 14400, 43200, 86400,
];
/** The conventions give none for scores. These suit scales that end at 1, 5, 10 and 100. */
const SCORES = [0, 0.2, 0.4, 0.5, 0.6, 0.8, 0.9, 1, 2, 3, 4, 5, 7, 10, 50, 80, 100];

/** All that the meters read of an action, which is a fraction of it. */
export const measuredOf = (action: Action) => ({
  kind: action.kind,
  outcome: action.outcome,
  service: action.service,
  agent: action.agent,
  trace_id: action.trace_id,
  duration_ms: action.duration_ms,
  provider: action.provider,
  model: action.model,
  input_tokens: action.input_tokens,
  output_tokens: action.output_tokens,
  cache_read_tokens: action.cache_read_tokens,
  cache_write_tokens: action.cache_write_tokens,
  reasoning_tokens: action.reasoning_tokens,
  cost_usd: action.cost_usd,
  unpriced: action.unpriced,
  time_to_first_chunk_ms: action.time_to_first_chunk_ms,
  tool: action.tool,
  to: action.to,
  evaluation: action.evaluation,
});
export type Measured = Pick<Action, keyof ReturnType<typeof measuredOf>>;

export interface Meter {
  labels(action: Measured): LabelSet;
  /** Adds the action to the counters, or with a `sign` of -1 takes it out. */
  count(action: Measured, labels: LabelSet, sign: 1 | -1): void;
  /** Adds to the histograms what `counted`, the action as it was counted before, had not measured yet. */
  observe?(action: Measured, labels: LabelSet, at: number, counted: Measured | undefined): void;
}

/** Undefined for an action that no metric counts, or not yet. */
export type MeterOf = (action: Measured) => Meter | undefined;

type LabelSets = (...moreNames: string[]) => ResolveLabels;

/** A blocked call never ran, so its duration says nothing about the model or tool. */
const isTimed = (action: Measured | undefined): action is Measured & { duration_ms: number } =>
  action !== undefined && action.outcome !== 'blocked' && action.duration_ms !== undefined;

/** No model answers in no time: such a call, as an AgentEvent's, was not timed. */
const isTimedCall = (action: Measured | undefined): boolean => isTimed(action) && action.duration_ms > 0;

const observingDuration =
  (histogram: Histogram): Meter['observe'] =>
  (action, labels, at, counted) => {
    if (isTimed(action) && !isTimed(counted)) histogram.observe(labels, action.duration_ms / 1000, action.trace_id, at);
  };

function invocations({ counterBy, histogram }: Instruments, labelSets: LabelSets): Meter {
  const resolve = labelSets();
  const total = counterBy('agent_invocations_total', 'Agent invocations that ended.', 'outcome', OUTCOMES);
  const duration = histogram('agent_invocation_duration_seconds', 'How long invocations took.', INVOCATION_SECONDS);
  return {
    labels: (action) => resolve(action.service, action.agent ?? UNKNOWN),
    count: (action, labels, sign) => total.of(action.outcome).add(labels, sign),
    observe: observingDuration(duration),
  };
}

function modelCalls({ counter, counterBy, histogram }: Instruments, labelSets: LabelSets): Meter {
  const resolve = labelSets('provider', 'model');
  const total = counterBy('agent_model_calls_total', 'Model calls.', 'outcome', OUTCOMES);
  const tokensHelp = 'Tokens. Input includes cache reads and writes; output includes reasoning.';
  const input = counter('agent_tokens_total', tokensHelp, { type: 'input' });
  const output = counter('agent_tokens_total', tokensHelp, { type: 'output' });
  const cacheHelp = 'The input tokens that were read from or written to a cache.';
  const cacheRead = counter('agent_cached_tokens_total', cacheHelp, { type: 'read' });
  const cacheWrite = counter('agent_cached_tokens_total', cacheHelp, { type: 'write' });
  const reasoning = counter('agent_reasoning_tokens_total', 'The output tokens that were spent on reasoning.');
  const cost = counter('agent_cost_usd_total', 'Cost of the model calls with a known price, in US dollars.');
  const unpriced = counter('agent_unpriced_calls_total', 'Model calls that used tokens and have no known price.');
  const duration = histogram('agent_model_duration_seconds', 'How long model calls took.', CALL_SECONDS);
  const firstChunkHelp = 'How long streamed answers took to start.';
  const firstChunk = histogram('agent_model_time_to_first_chunk_seconds', firstChunkHelp, CALL_SECONDS);
  return {
    labels: (action) =>
      resolve(action.service, action.agent ?? UNKNOWN, action.provider ?? UNKNOWN, action.model ?? UNKNOWN),
    count(action, labels, sign) {
      total.of(action.outcome).add(labels, sign);
      if (action.outcome === 'blocked') return;
      if (action.input_tokens !== undefined) input.add(labels, sign * action.input_tokens);
      if (action.output_tokens !== undefined) output.add(labels, sign * action.output_tokens);
      if (action.cache_read_tokens) cacheRead.add(labels, sign * action.cache_read_tokens);
      if (action.cache_write_tokens) cacheWrite.add(labels, sign * action.cache_write_tokens);
      if (action.reasoning_tokens) reasoning.add(labels, sign * action.reasoning_tokens);
      if (action.cost_usd !== undefined) cost.add(labels, sign * action.cost_usd);
      if (action.unpriced) unpriced.add(labels, sign);
    },
    observe(action, labels, at, counted) {
      const { duration_ms = 0, time_to_first_chunk_ms: firstChunkMs, trace_id } = action;
      if (isTimedCall(action) && !isTimedCall(counted)) duration.observe(labels, duration_ms / 1000, trace_id, at);
      if (firstChunkMs === undefined || counted?.time_to_first_chunk_ms !== undefined) return;
      firstChunk.observe(labels, firstChunkMs / 1000, trace_id, at);
    },
  };
}

function toolCalls({ counterBy, histogram }: Instruments, labelSets: LabelSets): Meter {
  const resolve = labelSets('tool');
  const total = counterBy('agent_tool_calls_total', 'Tool calls.', 'outcome', OUTCOMES);
  return {
    labels: (action) => resolve(action.service, action.agent ?? UNKNOWN, action.tool ?? UNKNOWN),
    count: (action, labels, sign) => total.of(action.outcome).add(labels, sign),
    observe: observingDuration(histogram('agent_tool_duration_seconds', 'How long tool calls took.', CALL_SECONDS)),
  };
}

function escalations({ counter }: Instruments, labelSets: LabelSets): Meter {
  const resolve = labelSets();
  const total = counter('agent_escalations_total', 'Escalations.');
  return {
    labels: (action) => resolve(action.service, action.agent ?? UNKNOWN),
    count: (_action, labels, sign) => total.add(labels, sign),
  };
}

function handoffs({ counter }: Instruments, labelSets: LabelSets): Meter {
  const resolve = labelSets('to');
  const total = counter('agent_handoffs_total', 'Handoffs from this agent to another.');
  return {
    labels: (action) => resolve(action.service, action.agent ?? UNKNOWN, action.to ?? UNKNOWN),
    count: (_action, labels, sign) => total.add(labels, sign),
  };
}

function evaluations({ counter, histogram }: Instruments, labelSets: LabelSets): Meter {
  const resolve = labelSets('evaluation');
  const total = counter('agent_evaluations_total', 'Evaluation results, with or without a score.');
  const scores = histogram('agent_evaluation_score', 'Evaluation scores.', SCORES);
  return {
    labels: (action) => resolve(action.service, action.agent ?? UNKNOWN, action.evaluation?.name ?? UNKNOWN),
    count: (_action, labels, sign) => total.add(labels, sign),
    observe({ evaluation, trace_id }, labels, at, counted) {
      if (evaluation?.score === undefined || counted?.evaluation?.score !== undefined) return;
      scores.observe(labels, evaluation.score, trace_id, at);
    },
  };
}

const isUnderWay = (action: Measured): boolean =>
  action.kind === 'agent' && action.outcome === 'pending' && action.duration_ms === undefined;

export function createMeters(instruments: Instruments, labelSets: LabelSets): MeterOf {
  const meters = new Map<ActionKind, Meter>([
    ['agent', invocations(instruments, labelSets)],
    ['model_call', modelCalls(instruments, labelSets)],
    ['tool_call', toolCalls(instruments, labelSets)],
    ['escalation', escalations(instruments, labelSets)],
    ['handoff', handoffs(instruments, labelSets)],
    ['evaluation', evaluations(instruments, labelSets)],
  ]);
  return (action) => (isUnderWay(action) ? undefined : meters.get(action.kind));
}
