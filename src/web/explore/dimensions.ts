// What runs can be grouped by, and the way from a group to its runs.
import { type Names, UNKNOWN } from '../../actions/action.js';
import { labelOfScope } from '../../conventions.js';
import { type Query, withQuery } from '../address.js';
import { useStatus } from '../data/status.js';
import { capitalised } from '../format.js';

export type Key = Readonly<Record<string, string>>;

const SCORE_PREFIX = 'score.';
/** A filter of the same name finds exactly the runs that have such a value. */
const OF_RUNS = ['service', 'agent', 'user', 'session'];
const OF_CALLS = ['model', 'tool'];
const BUILT_IN = ['service', 'agent', 'model', 'provider', 'tool', 'user', 'session', 'outcome', 'error_type'];

export const scoreDimension = (name: string): string => SCORE_PREFIX + name;
export const scoreOf = (dimension: string): string | undefined =>
  dimension.startsWith(SCORE_PREFIX) ? dimension.slice(SCORE_PREFIX.length) : undefined;

export function nameOfDimension(dimension: string): string {
  const score = scoreOf(dimension);
  return score ? `Score ${score}` : capitalised(labelOfScope(dimension) ?? dimension.replace('_', ' '));
}

/** As options of a choice. A list of dimensions has commas between them, so a score with one in its name is left out. */
export const useDimensions = ({ score = [] }: Names): [dimension: string, name: string][] =>
  [
    ...useStatus().labels.map((label) => `label.${label}`),
    ...BUILT_IN,
    ...score.filter((name) => !name.includes(',')).map(scoreDimension),
  ].map((dimension) => [dimension, nameOfDimension(dimension)]);

/** By ordinary filters where those say the same, since the reader can then change them one by one. */
export function runsOfGroup(filter: Query, key: Key): string {
  const isExact = ([dimension, value]: [string, string]): boolean =>
    OF_CALLS.includes(dimension)
      ? value !== UNKNOWN && !('agent' in key || filter.agent)
      : OF_RUNS.includes(dimension) || labelOfScope(dimension) !== undefined;
  const isFilter = Object.entries(key).every((entry) => isExact(entry) && (filter[entry[0]] || entry[1]) === entry[1]);
  return withQuery('/runs', { ...filter, ...(isFilter ? key : { group: JSON.stringify(key) }) });
}

/** The address's `group` in words. The collector refuses one that is no key. */
export function describeGroup(group: string): string {
  try {
    return Object.entries(JSON.parse(group))
      .map(([dimension, value]) => `${nameOfDimension(dimension)} ${value}`)
      .join(', ');
  } catch {
    return group;
  }
}
