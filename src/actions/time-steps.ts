// Steps of time by the clocks of a time zone, so that a day runs from midnight to midnight there, also when the clocks
// change. The page imports this file: no Node here.

const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
const WEEK_MS = 7 * 24 * HOUR_MS;
/** Changes of the clocks are looked for this far from now. Beyond, the nearest offset stands. */
const REACH_MS = 520 * WEEK_MS;

/** From this time on, the zone's clocks are ahead of UTC by so much. */
interface Offset {
  readonly from: number;
  readonly ms: number;
}

export interface TimeSteps {
  /** In order of time. The first also holds for all time before it. */
  readonly offsets: readonly [Offset, ...Offset[]];
  /** The number of the step that holds the time. */
  stepAt(time: number): number;
  startOf(step: number): number;
}

/** Throws a `RangeError` for a name that is no time zone. */
function offsetReader(timeZone: string): (time: number) => number {
  const { format } = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  return (time) => {
    const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d+):(\d+)/.exec(format(time)) ?? [];
    return (sign === '-' ? -1 : 1) * (Number(hours) * HOUR_MS + Number(minutes) * MINUTE_MS);
  };
}

function offsetsIn(timeZone: string, since: number, until: number): TimeSteps['offsets'] {
  const offsetAt = offsetReader(timeZone);
  const offsets: [Offset, ...Offset[]] = [{ from: since, ms: offsetAt(since) }];
  for (let week = since; week < until; week += WEEK_MS) {
    const before = offsetAt(week);
    if (offsetAt(week + WEEK_MS) === before) continue;
    let [low, high] = [week, week + WEEK_MS];
    while (high - low > 1) {
      const middle = Math.floor((low + high) / 2);
      if (offsetAt(middle) === before) low = middle;
      else high = middle;
    }
    offsets.push({ from: high, ms: offsetAt(high) });
  }
  return offsets;
}

export function timeSteps(stepMs: number, timeZone: string, range: { since?: number; until?: number }): TimeSteps {
  const now = Date.now();
  const inReach = (time: number): number => Math.round(Math.max(now - REACH_MS, Math.min(now + REACH_MS, time)));
  const until = inReach(range.until ?? now);
  // Steps of an hour or less keep one offset, or the hour that comes twice in autumn would be a single step.
  const since = stepMs > HOUR_MS ? inReach((range.since ?? 0) - stepMs) : until;
  const offsets = offsetsIn(timeZone, since, until);
  const latest = (holds: (offset: Offset) => boolean): Offset => offsets.findLast(holds) ?? offsets[0];
  return {
    offsets,
    stepAt: (time) => Math.floor((time + latest(({ from }) => from <= time).ms) / stepMs),
    startOf: (step) => step * stepMs - latest(({ from, ms }) => from + ms <= step * stepMs).ms,
  };
}
