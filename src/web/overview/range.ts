// The stretch of time that the overview covers, and its steps.
import { timeSteps } from '../../actions/time-steps.js';
import { currentQuery } from '../address.js';
import { DAY, HOUR, MINUTE } from '../format.js';
import { instantOf } from '../parts/period.js';

export const USUAL_RANGE = '24h';
export const RANGES = new Map([
  ['1h', HOUR],
  [USUAL_RANGE, DAY],
  ['7d', 7 * DAY],
  ['30d', 30 * DAY],
  ['90d', 90 * DAY],
]);
const STEPS = [2 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, DAY, 3 * DAY];
const MAX_STEPS = 50;
/** The length of a range that has only an end. */
const OPEN_RANGE_MS = 30 * DAY;

export const TIME_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;

export interface Range {
  /** As the API takes them. */
  readonly since: string;
  readonly until?: string;
  /** Such as: in the last 24h. */
  readonly words: string;
  readonly stepMs: number;
  /** When each step begins. */
  readonly times: readonly number[];
}

function stepsOf(since: number, until: number): Pick<Range, 'stepMs' | 'times'> {
  const shortest = (until - since) / MAX_STEPS;
  const stepMs = STEPS.find((step) => step >= shortest) ?? Math.ceil(shortest / DAY) * DAY;
  const { stepAt, startOf } = timeSteps(stepMs, TIME_ZONE, { since, until });
  const first = stepAt(since);
  return { stepMs, times: Array.from({ length: stepAt(until - 1) - first + 1 }, (_, step) => startOf(first + step)) };
}

export function currentRange(now: number): Range {
  const query = currentQuery();
  const [from, to] = [instantOf(query.since), instantOf(query.until)];
  if (from === undefined && to === undefined) {
    const since = [query.range, query.since].find((name) => RANGES.has(name ?? '')) ?? USUAL_RANGE;
    return { since, words: `in the last ${since}`, ...stepsOf(now - (RANGES.get(since) ?? DAY), now) };
  }
  const until = to ?? new Date(now).setHours(24, 0, 0, 0);
  const since = from ?? until - OPEN_RANGE_MS;
  const written = (time: number): string => new Date(time).toISOString();
  return { since: written(since), until: written(until), words: 'on these dates', ...stepsOf(since, until) };
}
