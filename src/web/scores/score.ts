// Scores by their names, and as the filter `score`.
import type { Scores, ScoreTotals } from '../../actions/action.js';

export const OPERATORS = ['=', '<', '<=', '>', '>='];
const FILTER = /^([^<>=]*?)\s*(?:(<=?|>=?|=)\s*(.*))?$/s;

/** A recorded name may be one that every object has, such as `constructor`. */
export const scoreIn = (scores: Scores, name: string): ScoreTotals | undefined =>
  Object.hasOwn(scores, name) ? scores[name] : undefined;

export const scoreNamesIn = (groups: readonly { scores: Scores }[]): string[] =>
  [...new Set(groups.flatMap(({ scores }) => Object.keys(scores)))].sort();

export function parseScoreFilter(filter: string): { name: string; operator: string; value: string } {
  const [, name = '', operator = '', value = ''] = FILTER.exec(filter) ?? [];
  return { name, operator, value };
}

/** Undefined for a name or label that the filter would read as a comparison. */
export function scoreFilter(name: string, value?: string | number): string | undefined {
  if (/[<>=]/.test(name) || /^[<>=]/.test(String(value))) return undefined;
  return value === undefined ? name : `${name}=${value}`;
}
