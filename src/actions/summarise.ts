import {
  type Action,
  type Labels,
  type Run,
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

const markOf = ({ id, time, tool, tool_call_id, waits_for }: Action): ToolMark => ({
  action_id: id,
  time,
  tool,
  tool_call_id,
  waits_for,
});

function note(names: string[], name: string | undefined): void {
  if (name !== undefined && name !== names.at(-1)) names.push(name);
}

function addsLabel(labels: Labels | undefined, known: Labels | undefined): boolean {
  for (const name in labels) if (!known || !Object.hasOwn(known, name)) return true;
  return false;
}

const distinct = (names: string[]): string[] => (names.length > 2 ? [...new Set(names)] : names);

/** Whether the late result is that of the pending call. */
export const answers = (result: ToolMark, call: ToolMark): boolean =>
  result.tool_call_id !== undefined && call.tool_call_id !== undefined
    ? result.tool_call_id === call.tool_call_id && result.time >= call.time
    : result.tool === call.tool && result.time >= call.time;

export function summariseRun(frame: RunFrame, actions: readonly Action[]): Run {
  const run = {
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
    action_count: actions.length,
    model_calls: 0,
    model_errors: 0,
    input_tokens: 0,
    output_tokens: 0,
    cache_read_tokens: 0,
    cache_write_tokens: 0,
    reasoning_tokens: 0,
    cost_usd: 0,
    unpriced_calls: 0,
    // No prototype, since a tool may be named `constructor`.
    tool_calls: Object.create(null) as Record<string, number>,
    tool_errors: 0,
    blocked: 0,
    escalations: 0,
    handoffs: 0,
    agents: [] as string[],
    models: [] as string[],
    escalation_reasons: [] as string[],
    steps: [] as StepChange[],
    pending_signals: undefined as Run['pending_signals'],
    pending_tools: [] as ToolMark[],
    tool_results: [] as ToolMark[],
  };
  let lastCall: Action | undefined;
  let failed = false;
  for (const action of actions) {
    const { kind, outcome } = action;
    const step = action.state?.[STEP_KEY];
    const signals = action.state?.[SIGNALS_KEY];
    if (signals !== undefined) run.pending_signals = { names: [signals].flat().map(String), time: action.time };
    if (action.labels !== run.labels && addsLabel(action.labels, run.labels))
      run.labels = { ...action.labels, ...run.labels };
    note(run.agents, action.agent);
    if (step !== undefined && String(step) !== run.steps.at(-1)?.step) {
      run.steps.push({ step: String(step), time: action.time });
    }
    if (kind === 'model_call') {
      lastCall = action;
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
    }
    if (outcome === 'blocked') run.blocked++;
    else if (kind === 'tool_call') {
      const tool = action.tool ?? UNKNOWN;
      run.tool_calls[tool] = (run.tool_calls[tool] ?? 0) + 1;
      run.tool_errors += Number(outcome === 'error');
      if (outcome === 'pending') run.pending_tools.push(markOf(action));
    } else if (kind === 'tool_result') run.tool_results.push(markOf(action));
    else if (kind === 'handoff') run.handoffs++;
    else if (kind === 'error') failed = true;
    else if (kind === 'escalation') {
      run.escalations++;
      note(run.escalation_reasons, action.reason ?? UNSPECIFIED_REASON);
    }
  }
  run.agents = distinct(run.agents);
  run.models = distinct(run.models);
  run.escalation_reasons = distinct(run.escalation_reasons);
  run.cost_usd = roundUsd(run.cost_usd);
  if (run.outcome === 'ok') {
    const waits = run.pending_tools.some((call) => !run.tool_results.some((result) => answers(result, call)));
    // Many frameworks end the agent's span as if all were well when its last model call failed or was refused.
    const ending = lastCall?.outcome === 'error' || lastCall?.outcome === 'blocked' ? lastCall.outcome : undefined;
    run.outcome = failed ? 'error' : run.in_progress ? 'pending' : (ending ?? (waits ? 'pending' : 'ok'));
  }
  return run;
}
