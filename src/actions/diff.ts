import { isDeepStrictEqual } from 'node:util';
import type { Action } from './action.js';
import type { AssembledRun } from './assemble.js';
import type { Revision } from './change.js';
import type { Observation } from './observation.js';
import type { RunFrame } from './summarise.js';
import type { Node } from './tree.js';

const NO_NODES: readonly Node[] = [];

export interface RunDiff {
  readonly after: AssembledRun;
  readonly revisions: Revision[];
  readonly absorbed: Action[];
}

function isSame(left: Action, right: Action): boolean {
  // What the span of its agent tells an action, which is the usual reason for a revision.
  if (left.parent_id !== right.parent_id || left.agent !== right.agent) return false;
  for (const key in left) {
    const [value, other] = [left[key as keyof Action], right[key as keyof Action]];
    if (value !== other && !isDeepStrictEqual(value, other)) return false;
  }
  return true;
}

/** The runs as they were, without the trees that they came from. Each action is taken once, by any of its observations. */
export class EarlierRuns {
  readonly frames: RunFrame[] = [];
  readonly actions: Action[] = [];
  private readonly byObservation = new Map<Observation, Action>();
  /** Only of the actions that had several observations. */
  private readonly groups = new Map<Action, readonly Node[]>();

  add(runs: readonly AssembledRun<RunFrame>[]): void {
    for (const { run, actions, primaries } of runs) {
      this.frames.push(run);
      for (let index = 0; index < actions.length; index++) {
        const action = actions[index] as Action;
        const { observation, group } = primaries[index] as Node;
        this.actions.push(action);
        this.byObservation.set(observation, action);
        if (!group) continue;
        this.groups.set(action, group);
        for (const member of group) this.byObservation.set(member.observation, action);
      }
    }
  }

  get allTaken(): boolean {
    return this.byObservation.size === 0;
  }

  take(observation: Observation): Action | undefined {
    const action = this.byObservation.get(observation);
    if (!action) return undefined;
    this.byObservation.delete(observation);
    if (this.groups.size > 0)
      for (const member of this.groups.get(action) ?? []) this.byObservation.delete(member.observation);
    return action;
  }
}

function diffRun(earlier: EarlierRuns | undefined, after: AssembledRun): RunDiff {
  const diff: RunDiff = { after, revisions: [], absorbed: [] };
  for (let index = 0; index < after.actions.length; index++) {
    const action = after.actions[index] as Action;
    const { observation, group, replaces } = after.primaries[index] as Node;
    let previous = earlier?.take(observation);
    if (replaces) for (const version of replaces) previous ??= earlier?.take(version);
    for (const member of group ?? NO_NODES) {
      const other = earlier?.take(member.observation);
      if (other && previous) diff.absorbed.push(other);
      previous ??= other;
    }
    if (!previous || !isSame(previous, action)) diff.revisions.push({ action, previous });
  }
  return diff;
}

/** Pairs each action with what it was before, by the observations that they share. */
export function diffRuns(earlier: EarlierRuns | undefined, after: readonly AssembledRun[]): RunDiff[] {
  const diffs = after.map((run) => diffRun(earlier, run));
  if (!earlier || earlier.allTaken) return diffs;
  // What is left turned out to be no action: a wrapper that only repeated the usage of its calls, for one.
  for (const diff of diffs) {
    for (const { observation } of diff.after.nodes) {
      const action = earlier.take(observation);
      if (action) diff.absorbed.push(action);
    }
  }
  return diffs;
}
