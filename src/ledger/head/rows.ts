// From assembled runs to the rows of the two tables.
import type { Action } from '../../actions/action.js';
import type { AssembledRun } from '../../actions/assemble.js';
import { describeRun } from '../../actions/sentence.js';
import type { Node } from '../../actions/tree.js';
import type { ActionRow, RunRow } from '../columns.js';
import type { OpenRun } from './open-trace.js';

const isEvaluation = ({ kind }: Action): boolean => kind === 'evaluation';

export function toRunRow({ run, actions, primaries, nodes }: AssembledRun, revision: number): OpenRun {
  let receivedAt = 0;
  for (const { observation } of nodes) receivedAt = Math.max(receivedAt, observation.receivedAt);
  return {
    run,
    runKey: ((primaries[0] ?? nodes[0]) as Node).observation.seq,
    revision,
    receivedAt,
    sentence: describeRun(actions),
    isCounted: actions.length === 0 || !actions.every(isEvaluation),
    isTimed: !run.in_progress && (run.duration_ms > 0 || actions.some((action) => action.duration_ms === 0)),
  };
}

export function addActionRows(rows: ActionRow[], { actions, primaries }: AssembledRun, of: RunRow): void {
  for (let index = 0; index < actions.length; index++) {
    const { observation, group } = primaries[index] as Node;
    let first = observation;
    if (group) for (const member of group) if (member.observation.seq < first.seq) first = member.observation;
    rows.push({ action: actions[index] as Action, seq: first.seq, receivedAt: first.receivedAt, of });
  }
}
