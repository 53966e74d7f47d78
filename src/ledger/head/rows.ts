// From assembled runs to the rows of the two tables.
import type { Action } from '../../actions/action.js';
import type { AssembledRun } from '../../actions/assemble.js';
import { isFeedback } from '../../actions/feedback.js';
import { RunPattern } from '../../actions/pattern.js';
import { describeRun } from '../../actions/sentence.js';
import type { RunFrame } from '../../actions/summarise.js';
import type { Node } from '../../actions/tree.js';
import type { ActionRow, RunRow } from '../columns.js';
import type { OpenRun } from './open-trace.js';

const isEvaluation = ({ kind }: Action): boolean => kind === 'evaluation';

export function toRunRow(assembled: AssembledRun, revision: number): OpenRun {
  const { run, actions, primaries, nodes } = assembled;
  let receivedAt = 0;
  // Feedback does not keep a run for longer.
  for (const { observation } of nodes)
    if (!isFeedback(observation)) receivedAt = Math.max(receivedAt, observation.receivedAt);
  return {
    run,
    runKey: ((primaries[0] ?? nodes[0]) as Node).observation.seq,
    revision,
    receivedAt,
    sentence: describeRun(actions, run),
    pattern: new RunPattern(assembled),
    isCounted: run.action_count === 0 || !actions.every(isEvaluation),
    isTimed:
      !run.in_progress &&
      run.outcome !== 'partial' &&
      (run.duration_ms > 0 || actions.some((action) => action.duration_ms === 0)),
  };
}

/** An escalation is that of its agent's invocation above it, or else of the latest before it. */
function findEscalated(actions: readonly Action[]): Set<Action | undefined> {
  const invocations = new Map<string | undefined, Action | undefined>();
  const latest = new Map<string | undefined, Action>();
  const escalated = new Set<Action | undefined>();
  for (const action of actions) {
    if (action.kind === 'agent') latest.set(action.agent, action);
    const above = invocations.get(action.parent_id);
    const own = action.kind !== 'agent' && above && above.agent === action.agent ? above : latest.get(action.agent);
    invocations.set(action.id, own);
    if (action.kind === 'escalation' && action.outcome !== 'blocked') escalated.add(own);
  }
  return escalated;
}

export function addActionRows(rows: ActionRow[], { actions, primaries }: AssembledRun<RunFrame>, of: RunRow): void {
  const escalated = of.run.escalations > 0 ? findEscalated(actions) : undefined;
  for (let index = 0; index < actions.length; index++) {
    const { observation, group } = primaries[index] as Node;
    let first = observation;
    if (group) for (const member of group) if (member.observation.seq < first.seq) first = member.observation;
    const action = actions[index] as Action;
    const { receivedAt } = isFeedback(first) ? of : first;
    rows.push({ action, seq: first.seq, receivedAt, of, isEscalated: escalated?.has(action) });
  }
}
