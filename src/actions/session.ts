import type { Run, Session, Wait, Waiting } from './action.js';
import { answers, roundUsd } from './summarise.js';

const noSums = () => ({
  model_calls: 0,
  model_errors: 0,
  input_tokens: 0,
  output_tokens: 0,
  cache_read_tokens: 0,
  cache_write_tokens: 0,
  reasoning_tokens: 0,
  cost_usd: 0,
  unpriced_calls: 0,
  tool_errors: 0,
  blocked: 0,
  escalations: 0,
  handoffs: 0,
});
const SUMS = Object.keys(noSums()) as (keyof ReturnType<typeof noSums>)[];

/** Whether the run can change where its session stands or what it waits for. */
export const movesSession = (run: Run): boolean =>
  run.session_id !== undefined &&
  (run.pending_signals !== undefined || run.steps.length + run.pending_tools.length + run.tool_results.length > 0);

export const oldestFirst = (left: Run, right: Run): number => left.time - right.time || (left.id < right.id ? -1 : 1);

function pairWaits(runs: readonly Run[]): Wait[] {
  const waits: Wait[] = [];
  const open: number[] = [];
  for (const run of runs) {
    for (const call of run.pending_tools) open.push(waits.push({ ...call, run_id: run.id }) - 1);
    for (const result of run.tool_results) {
      const position = open.findIndex((index) => answers(result, waits[index] as Wait));
      for (const index of position < 0 ? [] : open.splice(position, 1)) {
        waits[index] = { ...(waits[index] as Wait), answered_at: result.time, answered_in_run: run.id };
      }
    }
  }
  return waits;
}

/** Where a session stands, from those of its runs that move it. */
export function progressOf(
  moves: readonly Run[],
  finalSteps: readonly string[],
): Pick<Session, 'current_step' | 'path' | 'waits' | 'waiting'> {
  const runs = moves.toSorted(oldestFirst);
  const path = runs
    .flatMap((run) => run.steps.map((change) => ({ ...change, run_id: run.id })))
    .sort((left, right) => left.time - right.time)
    .filter((change, index, all) => change.step !== all[index - 1]?.step);
  const waits = pairWaits(runs);
  const last = path.at(-1);
  // A final step also ends the waits before it that were never answered.
  const finished = last && finalSteps.some((step) => step.toLowerCase() === last.step.toLowerCase());
  const open = waits.find((wait) => wait.answered_at === undefined && !(finished && wait.time <= last.time));
  const asked = runs.flatMap((run) => (run.pending_signals ? [{ ...run.pending_signals, run_id: run.id }] : [])).at(-1);
  const signals = asked?.names.length && !finished ? asked : undefined;
  const cause = open ?? signals ?? (finished ? undefined : last);
  const waiting: Waiting | undefined = cause && {
    // A step that was entered later shows that the session has moved on since the call.
    since: Math.max(cause.time, last?.time ?? 0),
    for: open ? (open.waits_for ?? 'long_running') : 'signal',
    step: last?.step,
    tool: open?.tool,
    signals: signals?.names,
    run_id: cause.run_id,
    trace_id: (runs.find((run) => run.id === cause.run_id) as Run).trace_id,
  };
  return { current_step: last?.step, path, waits, waiting };
}

/** Adds up a session's runs in any order, and keeps little of each, since a sender may use one session for ever. */
export class SessionSum {
  private readonly sums = noSums();
  private readonly tools = new Map<string, number>();
  private readonly starts: number[] = [];
  private readonly ends: number[] = [];
  private readonly moves: Run[] = [];
  /** The first run, and the first that names its agent and its user. */
  private readonly firsts: Partial<Record<'id' | 'agent' | 'user_id', Run>> = {};

  add(run: Run): void {
    for (const key of SUMS) this.sums[key] += run[key];
    for (const [tool, calls] of Object.entries(run.tool_calls))
      this.tools.set(tool, (this.tools.get(tool) ?? 0) + calls);
    this.starts.push(run.time);
    this.ends.push(run.time + run.duration_ms);
    if (movesSession(run)) this.moves.push(run);
    for (const key of ['id', 'agent', 'user_id'] as const) {
      const first = this.firsts[key];
      if (run[key] !== undefined && (!first || oldestFirst(run, first) < 0)) this.firsts[key] = run;
    }
  }

  /** Undefined without a run. */
  describe(id: string, finalSteps: readonly string[]): Session | undefined {
    const first = this.firsts.id;
    if (!first) return undefined;
    // Sorted apart, a start that comes after the end before it still marks a time when no run was going.
    const [starts, ends] = [Float64Array.from(this.starts).sort(), Float64Array.from(this.ends).sort()];
    const dormant = starts.reduce((sum, start, index) => sum + Math.max(0, start - (ends[index - 1] ?? start)), 0);
    const end = ends.at(-1) as number;
    return {
      id,
      service: first.service,
      agent: this.firsts.agent?.agent,
      user_id: this.firsts.user_id?.user_id,
      run_count: starts.length,
      time: first.time,
      last_active: end,
      active_ms: Math.round(end - first.time - dormant),
      dormant_ms: Math.round(dormant),
      ...this.sums,
      cost_usd: roundUsd(this.sums.cost_usd),
      tool_calls: Object.fromEntries(this.tools),
      ...progressOf(this.moves, finalSteps),
    };
  }
}
