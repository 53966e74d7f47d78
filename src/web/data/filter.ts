// From the address to the filter that the API takes.
import type { Names } from '../../actions/action.js';
import { labelOfScope } from '../../conventions.js';
import { currentQuery, type Query, withQuery } from '../address.js';
import { useAnswer } from './use-answer.js';

// biome-ignore format: a list of names
const FILTERS = [
  'search', 'service', 'agent', 'tool', 'model', 'outcome', 'error_type', 'score', 'pattern', 'session', 'user',
  'since', 'until',
];
const NAMES_EVERY_MS = 15_000;

/** The values of `outcome` that only the page knows. Each finds the runs that bear one badge. */
const BADGE_FILTERS = new Map<string | undefined, Query>([
  ['done', { outcome: 'ok', escalated: 'false', tool_failed: 'false', blocked: 'false' }],
  ['escalated', { outcome: undefined, escalated: 'true' }],
  ['tool_failed', { outcome: undefined, tool_failed: 'true' }],
  ['call_blocked', { outcome: undefined, blocked: 'true' }],
]);

/** The labels in the address, with those of `names` that it gives, for a link to another view. */
export function pageFilter(names: readonly string[] = FILTERS): Record<string, string | undefined> {
  const given = Object.entries(currentQuery()).filter(([name]) => names.includes(name) || labelOfScope(name));
  return Object.fromEntries(given.map(([name, value]) => [name, name === 'search' ? value?.trim() : value]));
}

/** The same as the API takes it. */
export function currentFilter(names: readonly string[] = FILTERS): Query {
  const filter = pageFilter(names);
  return { ...filter, ...BADGE_FILTERS.get(filter.outcome) };
}

export const isFiltered = (filter: Query): boolean => Object.values(filter).some(Boolean);

/** What there is to choose from in this stretch of time. */
export const useNames = ({ since, until }: Query): Names =>
  useAnswer<{ names: Names }>(withQuery('/api/names', { since, until }), NAMES_EVERY_MS).value?.names ?? {};
