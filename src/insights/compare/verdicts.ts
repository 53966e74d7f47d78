// From samples to changes, with a verdict on each.
import { isLowerBetter, type ScoreSettings } from '../../config/scores.js';
import { sum } from '../../ledger/query/summary.js';
import type { Change, Verdict } from '../answers.js';
import { MEANINGS } from './measures.js';
import type { Sample } from './samples.js';
import { bySide } from './sides.js';
import { type Interval, intervalOf, RISK_SHARES, ratioOf } from './statistics.js';

const SIGNIFICANT_DIGITS = 10;
const round = (value: number): number => Number(value.toPrecision(SIGNIFICANT_DIGITS));

export type Measured = Omit<Sample, 'showing'>;

const EARLY_NOTE = 'The change may only be that of the share of runs that end early.';

/**
 * A release that fails at once is not cheap, and the one that mends it is not dear. True if the change could be that alone,
 * and the other runs do not show it. `interval` leaves out zero.
 */
function isDueToEarlyRuns({ measure, sums, completed }: Measured, [low, high]: Interval, risk: number): boolean {
  if (!completed || !MEANINGS[measure].isEffort) return false;
  const share = bySide((side) => sum(completed[side], ({ base }) => base) / sum(sums[side], ({ base }) => base));
  const ofRun = Math.max(...[sums.a, sums.b, completed.a, completed.b].map((groups) => ratioOf(groups) ?? 0));
  // The change if a run that ends early took nothing.
  const shift = (share.b - share.a) * ofRun;
  const [lowOfCompleted = 0, highOfCompleted = 0] = intervalOf(completed.a, completed.b, risk, false) ?? [];
  return low > 0 ? shift >= low && lowOfCompleted <= 0 : shift <= high && highOfCompleted >= 0;
}

function verdictOf({ measure, name }: Measured, rose: boolean, scores: ScoreSettings): Verdict {
  const better = measure === 'score' && isLowerBetter(scores, name) ? 'less' : MEANINGS[measure].better;
  if (better === undefined) return 'unclear';
  return rose === (better === 'more') ? 'better' : 'worse';
}

function toChange(sample: Measured, scores: ScoreSettings, risk: number): Change {
  const { measure, name, label, sums, isLogarithm, isBiased } = sample;
  const { a, b } = bySide((side) => {
    const ratio = ratioOf(sums[side]);
    return ratio === undefined ? undefined : round(isLogarithm ? Math.exp(ratio) : ratio);
  });
  const found = isBiased ? undefined : intervalOf(sums.a, sums.b, risk, MEANINGS[measure].unit === 'rate');
  const ends = found?.map((end) => round(isLogarithm ? (a as number) * Math.expm1(end) : end));
  const interval = ends?.every(Number.isFinite) ? (ends as unknown as Interval) : undefined;
  const differs = interval !== undefined && (interval[0] > 0 || interval[1] < 0);
  const isExplained = differs && isDueToEarlyRuns(sample, found as Interval, risk);
  const verdict = differs && !isExplained ? verdictOf(sample, interval[0] > 0, scores) : 'unclear';
  const note = [sample.note, isExplained && EARLY_NOTE].filter(Boolean).join(' ') || undefined;
  return { measure, name, label, a, b, interval, differs, verdict, note };
}

/** As a share of the larger value, so that a rise from zero has a size too. */
export const sizeOf = ({ a = 0, b = 0 }: Change): number =>
  a === b ? 0 : Math.abs(b - a) / Math.max(Math.abs(a), Math.abs(b));

/** Verdicts first, then other differences, each by their size. Sizes that are about equal keep the order of the measures. */
function rankOf(change: Change): number {
  if (!change.differs) return 0;
  return (change.verdict === 'unclear' ? 1 : 100) + Math.round(10 * sizeOf(change));
}

/** `risk` is the whole comparison's chance of a false difference. */
export function judge(samples: readonly Measured[], scores: ScoreSettings, risk: number): Change[] {
  const isNamed = ({ name }: Measured): boolean => name !== undefined;
  const known = samples.filter(
    (sample) => !isNamed(sample) || (ratioOf(sample.sums.a) ?? ratioOf(sample.sums.b)) !== undefined,
  );
  // What happened on neither side cannot differ, and takes no share of the risk (Tarone).
  const happened = known.filter(({ sums }) => ratioOf(sums.a) || ratioOf(sums.b));
  const named = happened.filter(isNamed).length;
  const shareOf = (sample: Measured): number =>
    isNamed(sample) ? RISK_SHARES.toolsAndScores / (named || 1) : RISK_SHARES.runs / (happened.length - named || 1);
  return known
    .map((sample) => toChange(sample, scores, risk * shareOf(sample)))
    .sort((left, right) => rankOf(right) - rankOf(left));
}
