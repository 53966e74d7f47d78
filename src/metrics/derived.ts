// The `agent_` metrics: what each kind of action adds to them.
import { type Action, UNKNOWN } from '../actions/action.js';
import type { PrometheusSettings } from '../config/metrics.js';
import { type ActionKind, OUTCOMES } from '../conventions.js';
import { createLabelSets, type ResolveLabels } from './label-sets.js';
import type { Cell, Histogram, Instruments, LabelSet, Target } from './series.js';

// The GenAI conventions' bucket bounds, in seconds.
const CALL_SECONDS = [0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56, 5.12, 10.24, 20.48, 40.96, 81.92];
const INVOCATION_SECONDS = [
  0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 25.6, 51.2, 102.4, 204.8, 409.6, 900, 1800, 3600, 7200, 14400, 43200, 86400,
];
/** The conventions give none for scores. These suit scales that end at 1, 5, 10 and 100. */
const SCORES = [0, 0.2, 0.4, 0.5, 0.6, 0.8, 0.9, 1, 2, 3, 4, 5, 7, 10, 50, 80, 100];

/** Whether two revisions of an action agree in all that the metrics read, but for the declared labels. */
export const measuresAlike = (left: Action, right: Action): boolean =>
  left.agent === right.agent &&
  left.kind === right.kind &&
  left.outcome === right.outcome &&
  left.service === right.service &&
  left.trace_id === right.trace_id &&
  left.duration_ms === right.duration_ms &&
  left.provider === right.provider &&
  left.model === right.model &&
  left.input_tokens === right.input_tokens &&
  left.output_tokens === right.output_tokens &&
  left.cache_read_tokens === right.cache_read_tokens &&
  left.cache_write_tokens === right.cache_write_tokens &&
  left.reasoning_tokens === right.reasoning_tokens &&
  left.cost_usd === right.cost_usd &&
  left.unpriced === right.unpriced &&
  left.no_usage === right.no_usage &&
  left.time_to_first_chunk_ms === right.time_to_first_chunk_ms &&
  left.tool === right.tool &&
  left.to === right.to &&
  left.evaluation?.name === right.evaluation?.name &&
  left.evaluation?.score === right.evaluation?.score;

/** The metrics of one kind of action. */
interface KindMetrics {
  /** The labels after `service` and `agent`. */
  readonly names: readonly string[];
  /** A new list of the values of all its labels. */
  values(action: Action): string[];
  /**
   * Adds the action, or with a `sign` of -1 takes it out. `counted` is the action as it was counted before: what the
   * histograms have observed of that, they do not observe again.
   */
  measure(action: Action, target: Target, sign: 1 | -1, at: number, counted?: Action): void;
}

export interface Meter extends Pick<KindMetrics, 'measure'> {
  readonly kind: ActionKind;
  readonly cells: readonly Cell[];
  readonly resolve: ResolveLabels;
  /** For actions that wait. Their labels do not count towards the series limit, since most are never shown. */
  readonly resolvePending: ResolveLabels;
  labelSet(action: Action): LabelSet;
  pendingSet(action: Action): LabelSet;
}

export type Meters = ReadonlyMap<ActionKind, Meter>;

/** A blocked call never ran, so its duration says nothing about the model or tool. */
const isTimed = (action: Action | undefined): action is Action & { duration_ms: number } =>
  action !== undefined && action.outcome !== 'blocked' && action.duration_ms !== undefined;

/** A model call that took no time, such as an AgentEvent's, was not timed. */
const isTimedCall = (action: Action | undefined): boolean => isTimed(action) && action.duration_ms > 0;

const byOutcomeAndDuration =
  (total: ReturnType<Instruments['counterBy']>, duration: Histogram): KindMetrics['measure'] =>
  (action, target, sign, at, counted) => {
    total.of(action.outcome).add(target, sign);
    if (!isTimed(action) || isTimed(counted)) return;
    duration.observe(target, action.duration_ms / 1000, sign, action.trace_id, at);
  };

function invocations({ counterBy, histogram }: Instruments): KindMetrics {
  return {
    names: [],
    values: ({ service, agent = UNKNOWN }) => [service, agent],
    measure: byOutcomeAndDuration(
      counterBy('agent_invocations_total', 'Agent invocations that ended.', 'outcome', OUTCOMES),
      histogram('agent_invocation_duration_seconds', 'How long invocations took.', INVOCATION_SECONDS),
    ),
  };
}

function modelCalls({ counter, counterBy, histogram }: Instruments): KindMetrics {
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
  const noUsageHelp = 'Model calls that succeeded and reported no usage, so their tokens and cost are not counted.';
  const noUsage = counter('agent_calls_without_usage_total', noUsageHelp);
  const duration = histogram('agent_model_duration_seconds', 'How long model calls took.', CALL_SECONDS);
  const firstChunkHelp = 'How long streamed answers took to start.';
  const firstChunk = histogram('agent_model_time_to_first_chunk_seconds', firstChunkHelp, CALL_SECONDS);
  return {
    names: ['provider', 'model'],
    values: ({ service, agent = UNKNOWN, provider = UNKNOWN, model = UNKNOWN }) => [service, agent, provider, model],
    measure(action, target, sign, at, counted) {
      const { duration_ms = 0, time_to_first_chunk_ms: firstChunkMs, trace_id } = action;
      total.of(action.outcome).add(target, sign);
      if (isTimedCall(action) && !isTimedCall(counted))
        duration.observe(target, duration_ms / 1000, sign, trace_id, at);
      if (firstChunkMs !== undefined && counted?.time_to_first_chunk_ms === undefined) {
        firstChunk.observe(target, firstChunkMs / 1000, sign, trace_id, at);
      }
      if (action.outcome === 'blocked') return;
      if (action.input_tokens !== undefined) input.add(target, sign * action.input_tokens);
      if (action.output_tokens !== undefined) output.add(target, sign * action.output_tokens);
      if (action.cache_read_tokens) cacheRead.add(target, sign * action.cache_read_tokens);
      if (action.cache_write_tokens) cacheWrite.add(target, sign * action.cache_write_tokens);
      if (action.reasoning_tokens) reasoning.add(target, sign * action.reasoning_tokens);
      if (action.cost_usd !== undefined) cost.add(target, sign * action.cost_usd);
      if (action.unpriced) unpriced.add(target, sign);
      if (action.no_usage) noUsage.add(target, sign);
    },
  };
}

function toolCalls({ counterBy, histogram }: Instruments): KindMetrics {
  return {
    names: ['tool'],
    values: ({ service, agent = UNKNOWN, tool = UNKNOWN }) => [service, agent, tool],
    measure: byOutcomeAndDuration(
      counterBy('agent_tool_calls_total', 'Tool calls.', 'outcome', OUTCOMES),
      histogram('agent_tool_duration_seconds', 'How long tool calls took.', CALL_SECONDS),
    ),
  };
}

function escalations({ counter }: Instruments): KindMetrics {
  const total = counter('agent_escalations_total', 'Escalations.');
  return {
    names: [],
    values: ({ service, agent = UNKNOWN }) => [service, agent],
    measure: (_action, target, sign) => total.add(target, sign),
  };
}

function handoffs({ counter }: Instruments): KindMetrics {
  const total = counter('agent_handoffs_total', 'Handoffs from this agent to another.');
  return {
    names: ['to'],
    values: ({ service, agent = UNKNOWN, to = UNKNOWN }) => [service, agent, to],
    measure: (_action, target, sign) => total.add(target, sign),
  };
}

function evaluations({ counter, histogram }: Instruments): KindMetrics {
  const total = counter('agent_evaluations_total', 'Evaluation results, with or without a score.');
  const scores = histogram('agent_evaluation_score', 'Evaluation scores.', SCORES);
  return {
    names: ['evaluation'],
    values: ({ service, agent = UNKNOWN, evaluation }) => [service, agent, evaluation?.name ?? UNKNOWN],
    measure({ evaluation, trace_id }, target, sign, at, counted) {
      total.add(target, sign);
      if (evaluation?.score === undefined || counted?.evaluation?.score !== undefined) return;
      scores.observe(target, evaluation.score, sign, trace_id, at);
    },
  };
}

const isUnderWay = (action: Action): boolean =>
  action.kind === 'agent' && action.outcome === 'pending' && action.duration_ms === undefined;

/** Undefined for an action that no metric counts, or not yet. */
export const meterOf = (meters: Meters, action: Action): Meter | undefined =>
  isUnderWay(action) ? undefined : meters.get(action.kind);

export function createMeters(
  instruments: Instruments,
  { labels, series_limit }: Pick<PrometheusSettings, 'labels' | 'series_limit'>,
  onOverflow: () => void,
): Meters {
  function toMeter(kind: ActionKind, { names, values, measure }: KindMetrics): Meter {
    const resolve = createLabelSets([...names, ...labels], series_limit, onOverflow);
    const resolvePending = createLabelSets([...names, ...labels], series_limit, () => {});
    function valuesOf(action: Action): string[] {
      const all = values(action);
      for (const name of labels) all.push(action.labels?.[name] ?? UNKNOWN);
      return all;
    }
    return {
      kind,
      measure,
      cells: instruments.takeCells(),
      resolve,
      resolvePending,
      labelSet: (action) => resolve(valuesOf(action)),
      pendingSet: (action) => resolvePending(valuesOf(action)),
    };
  }

  const meters = [
    toMeter('agent', invocations(instruments)),
    toMeter('model_call', modelCalls(instruments)),
    toMeter('tool_call', toolCalls(instruments)),
    toMeter('escalation', escalations(instruments)),
    toMeter('handoff', handoffs(instruments)),
    toMeter('evaluation', evaluations(instruments)),
  ];
  return new Map(meters.map((meter) => [meter.kind, meter]));
}
