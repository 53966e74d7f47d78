import { MAX_SCORE, type Outcome, RESUME_REASON } from '../conventions.js';
import {
  type Action,
  type Labels,
  type Run,
  type Score,
  SIGNALS_KEY,
  STEP_KEY,
  type StepChange,
  type ToolMark,
  UNKNOWN,
} from './action.js';

/** What is known of a run before its actions are. Its outcome is that of the outermost span. */
export type RunFrame = Pick<
  Run,
  | 'id'
  | 'trace_id'
  | 'invocation_id'
  | 'session_id'
  | 'user_id'
  | 'labels'
  | 'service'
  | 'agent'
  | 'outcome'
  | 'in_progress'
  | 'time'
  | 'duration_ms'
>;

export const UNSPECIFIED_REASON = 'unspecified';

/** Sums of prices differ in their last bits with the order of adding. */
export const roundUsd = (usd: number): number => Math.round(usd * 1e10) / 1e10;

export const toMicroseconds = (ms: number): number => Math.round(ms * 1000) / 1000;

const markOf = ({ id, time, tool, tool_call_id, waits_for }: Action): ToolMark => ({
  action_id: id,
  time,
  tool,
  tool_call_id,
  waits_for,
});

/** A run lists only so many names of one sort, since a sender may make up a new one for every action. */
export const MAX_LISTED_NAMES = 1000;

function note(names: string[], name: string | undefined): void {
  if (name !== undefined && names.length < MAX_LISTED_NAMES && !names.includes(name)) names.push(name);
}

function addsLabel(labels: Labels | undefined, known: Labels | undefined): boolean {
  for (const name in labels) if (!known || !Object.hasOwn(known, name)) return true;
  return false;
}

/** Whether the mark stands for an agent that was resumed, which answers every confirmation asked for before it. */
export const isResume = (result: ToolMark): boolean => result.waits_for === RESUME_REASON;

/** Whether the late result is that of the pending call. */
export const answers = (result: ToolMark, call: ToolMark): boolean =>
  result.tool_call_id !== undefined && call.tool_call_id !== undefined
    ? result.tool_call_id === call.tool_call_id && result.time >= call.time
    : result.tool === call.tool && result.time >= call.time;

export const areSameSignals = (left: readonly string[], right: readonly string[] | undefined): boolean =>
  right !== undefined && JSON.stringify(left.toSorted()) === JSON.stringify(right.toSorted());

/** A run that more actions can be added to. */
export type GrowingRun = ReturnType<typeof startRun>;

function startRun(frame: RunFrame) {
  return {
    id: frame.id,
    trace_id: frame.trace_id,
    invocation_id: frame.invocation_id,
    session_id: frame.session_id,
    user_id: frame.user_id,
    labels: frame.labels,
    service: frame.service,
    agent: frame.agent,
    outcome: frame.outcome,
    in_progress: frame.in_progress,
    time: frame.time,
    duration_ms: frame.duration_ms,
    action_count: 0,
    model_calls: 0,
    model_errors: 0,
    input_tokens: 0,
    output_tokens: 0,
    cache_read_tokens: 0,
    cache_write_tokens: 0,
    reasoning_tokens: 0,
    cost_usd: 0,
    unpriced_calls: 0,
    calls_without_usage: 0,
    // No prototype, since a tool may be named `constructor`.
    tool_calls: Object.create(null) as Record<string, number>,
    tool_errors: 0,
    blocked: 0,
    escalations: 0,
    handoffs: 0,
    agents: [] as string[],
    models: [] as string[],
    error_types: [] as string[],
    escalation_reasons: [] as string[],
    steps: [] as StepChange[],
    pending_signals: undefined as Run['pending_signals'],
    pending_tools: [] as ToolMark[],
    tool_results: [] as ToolMark[],
    scores: [] as Score[],
  };
}

export function scoreOf({ evaluation = {}, agent }: Action, run: Pick<Run, 'agent'>): Score {
  const { name = UNKNOWN, score, label } = evaluation;
  const isNumber = score !== undefined && Math.abs(score) <= MAX_SCORE;
  return { name, score: isNumber ? score : undefined, label, agent: agent === run.agent ? undefined : agent };
}

function addActions(run: GrowingRun, actions: readonly Action[]): void {
  run.action_count += actions.length;
  for (const action of actions) {
    const { kind, outcome } = action;
    const step = action.state?.[STEP_KEY];
    const signals = action.state?.[SIGNALS_KEY];
    if (signals !== undefined) {
      const names = [signals].flat().map(String);
      if (!areSameSignals(names, run.pending_signals?.names)) run.pending_signals = { names, time: action.time };
    }
    if (action.labels !== run.labels && addsLabel(action.labels, run.labels))
      run.labels = { ...action.labels, ...run.labels };
    note(run.agents, action.agent);
    note(run.error_types, action.error_type);
    if (step !== undefined && String(step) !== run.steps.at(-1)?.step) {
      run.steps.push({ step: String(step), time: action.time });
    }
    if (kind === 'model_call') {
      note(run.models, action.model);
      run.model_calls += Number(outcome !== 'blocked');
      run.model_errors += Number(outcome === 'error');
      run.input_tokens += action.input_tokens ?? 0;
      run.output_tokens += action.output_tokens ?? 0;
      run.cache_read_tokens += action.cache_read_tokens ?? 0;
      run.cache_write_tokens += action.cache_write_tokens ?? 0;
      run.reasoning_tokens += action.reasoning_tokens ?? 0;
      run.cost_usd += action.cost_usd ?? 0;
      run.unpriced_calls += Number(action.unpriced === true);
      run.calls_without_usage += Number(action.no_usage === true);
    }
    if (outcome === 'blocked') run.blocked++;
    else if (kind === 'tool_call') {
      const tool = action.tool ?? UNKNOWN;
      run.tool_calls[tool] = (run.tool_calls[tool] ?? 0) + 1;
      run.tool_errors += Number(outcome === 'error');
      if (outcome === 'pending') run.pending_tools.push(markOf(action));
    } else if (kind === 'tool_result') run.tool_results.push(markOf(action));
    else if (kind === 'agent' && action.reason === RESUME_REASON)
      run.tool_results.push({ ...markOf(action), waits_for: RESUME_REASON });
    else if (kind === 'handoff') run.handoffs++;
    else if (kind === 'evaluation') run.scores.push(scoreOf(action, run));
    else if (kind === 'escalation') {
      run.escalations++;
      note(run.escalation_reasons, action.reason ?? UNSPECIFIED_REASON);
    }
  }
  run.cost_usd = roundUsd(run.cost_usd);
}

/** An agent's usage that stands alone tells nothing of how its calls ended. */
const isReportedCall = ({ kind, aggregate_usage, duration_ms }: Action): boolean =>
  kind === 'model_call' && (!aggregate_usage || duration_ms !== undefined);

/** For a run whose outermost span reports no trouble. */
function outcomeOfActions(run: Run, actions: readonly Action[]): Outcome {
  if (actions.some(({ kind, outcome }) => kind === 'error' && outcome !== 'blocked')) return 'error';
  if (run.in_progress) return 'pending';
  // Many frameworks end the agent's span as if all were well when its last model call failed or was refused.
  const ending = actions.findLast(isReportedCall)?.outcome;
  if (ending === 'error' || ending === 'blocked') return ending;
  return run.pending_tools.some((call) => !run.tool_results.some((result) => answers(result, call))) ? 'pending' : 'ok';
}

export function summariseRun(frame: RunFrame, actions: readonly Action[]): GrowingRun {
  const run = startRun(frame);
  addActions(run, actions);
  if (run.outcome === 'ok') run.outcome = outcomeOfActions(run, actions);
  return run;
}

/** Adds actions that were assembled apart from the run, as the run `further`. */
export function extendRun(run: GrowingRun, further: RunFrame, actions: readonly Action[]): void {
  const end = Math.max(run.time + run.duration_ms, further.time + further.duration_ms);
  run.time = Math.min(run.time, further.time);
  run.duration_ms = toMicroseconds(end - run.time);
  run.agent ??= further.agent;
  run.session_id ??= further.session_id;
  run.user_id ??= further.user_id;
  run.invocation_id ??= further.invocation_id;
  addActions(run, actions);
}
