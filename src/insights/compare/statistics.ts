// Whether two sides differ by more than chance. Each measure is a ratio of two sums, such as failed runs over runs. The
// runs of one session are alike, so chance is judged by how the ratio varies between groups of whole sessions.
import { studentt } from 'jstat';
import { SESSION_GROUPS } from '../../ledger/columns.js';
import { sum } from '../../ledger/query/summary.js';

/** How often a comparison of equal behaviours may find any difference. The promise is 0.05, and the formulas are approximate. */
export const FALSE_VERDICTS = 0.03;
/** How that chance is shared out (Bonferroni). A hundred tools must not hide a change in the error rate. */
export const RISK_SHARES = { runs: 0.5, toolsAndScores: 0.4, paths: 0.1 } as const;
/** Sums differ in their last bits with the order of adding, so a smaller share of a ratio is no difference. */
const ROUNDING = 1e-9;

/** The two sums of one group of sessions. */
export interface Sums {
  readonly amount: number;
  readonly base: number;
}

export type Interval = readonly [low: number, high: number];

/** Undefined where the base is zero. */
export function ratioOf(groups: readonly Sums[]): number | undefined {
  const base = sum(groups, (group) => group.base);
  return base > 0 ? sum(groups, ({ amount }) => amount) / base : undefined;
}

/** About how many sessions it takes to fill so many groups, by linear counting. Never more than `most`. */
export const sessionsIn = (groups: number, most: number): number =>
  Math.min(most, -SESSION_GROUPS * Math.log(1 - groups / SESSION_GROUPS));

/** The ratio, and its variance by the jackknife, which leaves out one group at a time. */
function estimate(groups: readonly Sums[]) {
  const base = sum(groups, (group) => group.base);
  const ratio = ratioOf(groups) as number;
  const shifts = sum(groups, (group) => ((group.amount - ratio * group.base) / (base - group.base)) ** 2);
  // Where a few large sessions make up most of a side, it counts as few groups.
  const effectiveGroups = base ** 2 / sum(groups, (group) => group.base ** 2);
  return {
    base,
    ratio,
    variance: (shifts * (groups.length - 1)) / groups.length,
    degrees: Math.max(1, effectiveGroups - 1),
    sessions: sessionsIn(groups.length, base),
  };
}

/**
 * Where the ratio of `b` less that of `a` lies, but for a chance of `risk`. Undefined with fewer than two groups on a side.
 * `isRate` says that the ratio lies between 0 and 1.
 */
export function intervalOf(
  ofA: readonly Sums[],
  ofB: readonly Sums[],
  risk: number,
  isRate: boolean,
): Interval | undefined {
  const sides = [ofA, ofB].map((groups) => groups.filter(({ base }) => base > 0));
  if (sides.some(({ length }) => length < 2)) return undefined;
  const [a, b] = sides.map(estimate) as [ReturnType<typeof estimate>, ReturnType<typeof estimate>];
  const difference = b.ratio - a.ratio;
  // A small side has mostly missed the rare, costly run, and looks steadier than it is. The other side's spread shows that.
  const pooled = (a.variance * a.base ** 2 + b.variance * b.base ** 2) / (a.base + b.base);
  const isPooled = pooled / a.base + pooled / b.base > a.variance + b.variance;
  // A side in which all runs were alike could still be a session away from looking otherwise.
  const surprise = isRate ? 1 : difference;
  const [varianceA, varianceB] = [a, b].map(
    ({ variance, base, sessions }) => (isPooled ? pooled / base : variance) + (surprise / sessions) ** 2,
  ) as [number, number];
  const variance = varianceA + varianceB;
  // Welch and Satterthwaite's.
  const degrees =
    variance > 0 ? 1 / ((varianceA / variance) ** 2 / a.degrees + (varianceB / variance) ** 2 / b.degrees) : 1;
  const margin = studentt.inv(1 - risk / 2, degrees) * Math.sqrt(variance);
  const limit = isRate ? 1 : Number.POSITIVE_INFINITY;
  const endAt = (end: number): number =>
    Math.abs(end) <= ROUNDING * Math.abs(a.ratio) ? 0 : Math.max(-limit, Math.min(limit, end));
  return [endAt(difference - margin), endAt(difference + margin)];
}
