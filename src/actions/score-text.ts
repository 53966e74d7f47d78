// Scores in words, for the commands and the page: no Node here.
import type { Score, ScoreTotals } from './action.js';

export const formatAverage = ({ avg }: ScoreTotals): string | undefined =>
  avg === undefined ? undefined : String(Number(avg.toPrecision(4)));

/** The commonest first. */
export const formatLabelCounts = ({ labels }: ScoreTotals): string =>
  Object.entries(labels)
    .sort(([, left], [, right]) => right - left)
    .map(([label, count]) => `${label} ${count}`)
    .join(', ');

/** The average and how many it is of, or else the labels. */
export function formatScoreTotals(totals: ScoreTotals): string {
  return totals.scored > 0
    ? `${formatAverage(totals)} (${totals.scored})`
    : formatLabelCounts(totals) || `(${totals.count})`;
}

/** The last of each name. */
export const formatScores = (scores: readonly Score[]): string =>
  [...new Map(scores.map(({ name, score, label }) => [name, label ?? score]))]
    .map(([name, value]) => (value === undefined ? name : `${name}=${value}`))
    .join(', ');
