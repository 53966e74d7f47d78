import type { Run, Session, Wait, Waiting } from './action.js';
import { answers, roundUsd } from './summarise.js';

const SUMS = [
  'model_calls',
  'model_errors',
  'input_tokens',
  'output_tokens',
  'cache_read_tokens',
  'cache_write_tokens',
  'reasoning_tokens',
  'cost_usd',
  'unpriced_calls',
  'tool_errors',
  'blocked',
  'escalations',
  'handoffs',
] as const;

/** Whether the run can change where its session stands or what it waits for. */
export const movesSession = (run: Run): boolean =>
  run.session_id !== undefined && run.steps.length + run.pending_tools.length + run.tool_results.length > 0;

function pairWaits(runs: readonly Run[]): Wait[] {
  const waits = runs.flatMap((run) => run.pending_tools.map((call): Wait => ({ ...call, run_id: run.id })));
  for (const run of runs) {
    for (const result of run.tool_results) {
      const index = waits.findIndex((wait) => wait.answered_at === undefined && answers(result, wait));
      const wait = waits[index];
      if (wait) waits[index] = { ...wait, answered_at: result.time, answered_in_run: run.id };
    }
  }
  return waits;
}

function pathOf(runs: readonly Run[]): Session['path'] {
  return runs
    .flatMap((run) => run.steps.map((change) => ({ ...change, run_id: run.id })))
    .sort((left, right) => left.time - right.time)
    .filter((change, index, all) => change.step !== all[index - 1]?.step);
}

function waitingOf(
  runs: readonly Run[],
  path: Session['path'],
  waits: readonly Wait[],
  finalSteps: readonly string[],
): Waiting | undefined {
  const last = path.at(-1);
  // A final step also ends the waits before it that were never answered.
  const finished = last && finalSteps.some((step) => step.toLowerCase() === last.step.toLowerCase());
  const open = waits.find((wait) => wait.answered_at === undefined && !(finished && wait.time <= last.time));
  const cause = open ?? (finished ? undefined : last);
  if (!cause) return undefined;
  return {
    // A step that was entered later shows that the session has moved on since the call.
    since: Math.max(cause.time, finished ? 0 : (last?.time ?? 0)),
    for: open ? (open.waits_for ?? 'long_running') : 'signal',
    step: last?.step,
    tool: open?.tool,
    run_id: cause.run_id,
    trace_id: (runs.find((run) => run.id === cause.run_id) as Run).trace_id,
  };
}

/** `runs` are the session's, oldest first, and at least one. */
export function describeSession(id: string, runs: readonly Run[], finalSteps: readonly string[]): Session {
  const first = runs[0] as Run;
  const sums = Object.fromEntries(SUMS.map((key) => [key, runs.reduce((sum, run) => sum + run[key], 0)]));
  const tools = new Map<string, number>();
  let active = 0;
  let end = first.time;
  for (const run of runs) {
    active += Math.max(0, run.time + run.duration_ms - Math.max(run.time, end));
    end = Math.max(end, run.time + run.duration_ms);
    for (const [tool, calls] of Object.entries(run.tool_calls)) tools.set(tool, (tools.get(tool) ?? 0) + calls);
  }
  const path = pathOf(runs);
  const waits = pairWaits(runs);
  return {
    id,
    service: first.service,
    agent: runs.find((run) => run.agent !== undefined)?.agent,
    user_id: runs.find((run) => run.user_id !== undefined)?.user_id,
    run_count: runs.length,
    time: first.time,
    last_active: end,
    active_ms: Math.round(active),
    dormant_ms: Math.round(end - first.time) - Math.round(active),
    ...(sums as Record<(typeof SUMS)[number], number>),
    cost_usd: roundUsd(sums.cost_usd as number),
    tool_calls: Object.fromEntries(tools),
    current_step: path.at(-1)?.step,
    path,
    waits,
    waiting: waitingOf(runs, path, waits, finalSteps),
  };
}
