// Where a session stands, and what it waits for.
import type { Run, Session, ToolMark, Wait, Waiting } from './action.js';
import { answers, areSameSignals, isResume } from './summarise.js';

/** What a run did to its session's progress. */
export type Move = Pick<
  Run,
  | 'id'
  | 'trace_id'
  | 'service'
  | 'agent'
  | 'labels'
  | 'time'
  | 'steps'
  | 'pending_signals'
  | 'pending_tools'
  | 'tool_results'
>;
export type Progress = Pick<Session, 'current_step' | 'path' | 'waits' | 'waiting'>;

/** Whether the run can change where its session stands or what it waits for. */
export const movesSession = (run: Run): boolean =>
  run.session_id !== undefined &&
  (run.pending_signals !== undefined || run.steps.length + run.pending_tools.length + run.tool_results.length > 0);

const oldestFirst = (left: Move, right: Move): number => left.time - right.time || (left.id < right.id ? -1 : 1);

/** Those of the `open` places in `waits` that the result ends. */
function answeredBy(result: ToolMark, open: readonly number[], waits: readonly Wait[]): number[] {
  const isConfirmed = ({ waits_for, time }: Wait): boolean => waits_for === 'confirmation' && time < result.time;
  if (isResume(result)) return open.filter((index) => isConfirmed(waits[index] as Wait));
  const first = open.find((index) => answers(result, waits[index] as Wait));
  return first === undefined ? [] : [first];
}

function pairWaits(runs: readonly Move[]): Wait[] {
  const waits: Wait[] = [];
  const open: number[] = [];
  for (const run of runs) {
    for (const call of run.pending_tools) open.push(waits.push({ ...call, run_id: run.id }) - 1);
    for (const result of run.tool_results) {
      for (const index of answeredBy(result, open, waits)) {
        open.splice(open.indexOf(index), 1);
        waits[index] = { ...(waits[index] as Wait), answered_at: result.time, answered_in_run: run.id };
      }
    }
  }
  return waits;
}

/** Where a session stands, from those of its runs that move it. */
export function progressOf(moves: readonly Move[], finalSteps: readonly string[]): Progress {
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
  // A reminder that restates the signals does not begin the wait again.
  const asked = runs
    .flatMap((run) => (run.pending_signals ? [{ ...run.pending_signals, run_id: run.id }] : []))
    .findLast(({ names }, index, all) => !areSameSignals(names, all[index - 1]?.names));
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
    trace_id: (runs.find((run) => run.id === cause.run_id) as Move).trace_id,
  };
  return { current_step: last?.step, path, waits, waiting };
}
