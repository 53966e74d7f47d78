// How one trajectory departs from one expectation.
import { foldRepeats } from '../../actions/path.js';
import { roundUsd } from '../../actions/summarise.js';
import { type Expectation, FIGURES, type Figure, toleranceAsFraction } from './baseline.js';
import type { Trajectory } from './trajectory.js';

type Names = readonly string[];
type Match = NonNullable<Expectation['match']>;

export type Difference =
  | { readonly key: 'path' | 'steps'; readonly match: Match; readonly expected: Names; readonly actual: Names }
  | { readonly key: 'outcome' | 'escalated'; readonly expected: string | boolean; readonly actual: string | boolean }
  | { readonly key: 'never'; readonly actual: Names }
  /** `limit` is the expected figure with the tolerance. */
  | { readonly key: Figure; readonly expected: number; readonly limit: number; readonly actual: number };

function isSubsequence(expected: Names, actual: Names): boolean {
  let found = 0;
  for (const name of actual) if (name === expected[found]) found++;
  return found === expected.length;
}

const areEqual = (expected: Names, actual: Names): boolean =>
  expected.length === actual.length && expected.every((name, index) => name === actual[index]);

export const distinctSorted = (names: Names): string[] => [...new Set(names)].sort();

const MATCHERS: Record<Match, (expected: Names, actual: Names) => boolean> = {
  exact: (expected, actual) => areEqual(foldRepeats(expected), actual),
  subsequence: (expected, actual) => isSubsequence(foldRepeats(expected), actual),
  any_order: (expected, actual) => areEqual(distinctSorted(expected), distinctSorted(actual)),
};

/** What the run did and how it ended, which is what tells a scenario's variants apart. */
export function behaviourDifferences(expectation: Expectation, trajectory: Trajectory): Difference[] {
  const { path, match = 'exact', steps } = expectation;
  const differences: Difference[] = [];
  if (path && !MATCHERS[match](path, trajectory.path))
    differences.push({ key: 'path', match, expected: path, actual: trajectory.path });
  if (steps && !areEqual(steps, trajectory.steps))
    differences.push({ key: 'steps', match: 'exact', expected: steps, actual: trajectory.steps });
  for (const key of ['outcome', 'escalated'] as const) {
    const expected = expectation[key];
    if (expected !== undefined && expected !== trajectory[key])
      differences.push({ key, expected, actual: trajectory[key] });
  }
  return differences;
}

/** A `*` stands for any text. Read as a letter, it would forbid nothing, and the check would always pass. */
const fits = (name: string, entry: string): boolean =>
  entry.includes('*')
    ? new RegExp(`^${entry.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, '.*')}$`, 's').test(name)
    : name === entry;

/** Forbidden tools and ceilings. More spans could not mend these, so they hold against an incomplete run too. */
export function limitDifferences({ never = [], max, tolerance }: Expectation, trajectory: Trajectory): Difference[] {
  const forbidden = [...trajectory.called].filter((name) => never.some((entry) => fits(name, entry))).sort();
  const differences: Difference[] = forbidden.length > 0 ? [{ key: 'never', actual: forbidden }] : [];
  for (const key of FIGURES) {
    const expected = max?.[key];
    if (expected === undefined) continue;
    const limit = roundUsd(expected * (1 + toleranceAsFraction(tolerance)));
    const actual = trajectory.figures[key];
    if (actual > limit) differences.push({ key, expected, limit, actual });
  }
  return differences;
}

/** Why the trajectory cannot be said to meet the expectation, even where it shows no difference. */
export function doubtsAbout({ path, never = [], max }: Expectation, { incomplete, gaps }: Trajectory): string[] {
  if (incomplete) return [incomplete];
  if (gaps.tool_calls && (path || never.length > 0)) return [`the path is not known: ${gaps.tool_calls}`];
  return FIGURES.flatMap((key) => (max?.[key] !== undefined && gaps[key] ? `${key} is not known: ${gaps[key]}` : []));
}
