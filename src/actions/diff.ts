import { isDeepStrictEqual } from 'node:util';
import type { Action } from './action.js';
import type { AssembledRun } from './assemble.js';
import type { Revision } from './change.js';
import type { Report } from './report.js';

export interface RunDiff {
  readonly after: AssembledRun;
  readonly revisions: Revision[];
  readonly absorbed: Action[];
}

function isSame(left: Action, right: Action): boolean {
  for (const key in left) {
    const [value, other] = [left[key as keyof Action], right[key as keyof Action]];
    if (value !== other && !(typeof value === 'object' && isDeepStrictEqual(value, other))) return false;
  }
  return true;
}

/** Pairs each action with what it was before, by the reports that they share. */
export function diffRuns(before: readonly AssembledRun[], after: readonly AssembledRun[]): RunDiff[] {
  if (before.length === 0) {
    return after.map((run) => ({
      after: run,
      revisions: run.actions.map((action) => ({ action, previous: undefined })),
      absorbed: [],
    }));
  }
  const earlier = new Map<Report, Action>();
  const unclaimed = new Set<Action>();
  for (const { actions, speakers } of before) {
    for (const [index, action] of actions.entries()) {
      const speaker = speakers[index] as (typeof speakers)[number];
      for (const { report } of speaker.group ?? [speaker]) earlier.set(report, action);
      unclaimed.add(action);
    }
  }
  const claim = (report: Report): Action[] => {
    const action = earlier.get(report);
    return action && unclaimed.delete(action) ? [action] : [];
  };
  const diffs = after.map((run): RunDiff => {
    const diff: RunDiff = { after: run, revisions: [], absorbed: [] };
    for (const [index, action] of run.actions.entries()) {
      const speaker = run.speakers[index] as (typeof run.speakers)[number];
      const [previous, ...others] = speaker.group?.flatMap(({ report }) => claim(report)) ?? claim(speaker.report);
      if (!previous || !isSame(previous, action)) diff.revisions.push({ action, previous });
      diff.absorbed.push(...others);
    }
    return diff;
  });
  // What is left turned out to be no action: a wrapper that only repeated the usage of its calls.
  if (unclaimed.size > 0) {
    for (const diff of diffs) for (const { report } of diff.after.nodes) diff.absorbed.push(...claim(report));
  }
  return diffs;
}
