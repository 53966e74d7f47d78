// Numbers and times as people read them.

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Stands where there is no value. */
export const NONE = '–';

const numbers = (options: Intl.NumberFormatOptions): ((value: number) => string) =>
  new Intl.NumberFormat('en', options).format;

function times(options: Intl.DateTimeFormatOptions): (time: number) => string {
  const { format } = new Intl.DateTimeFormat('en', { hourCycle: 'h23', ...options });
  return (time) => (Number.isNaN(new Date(time).getTime()) ? NONE : format(time));
}

export const whole = numbers({ maximumFractionDigits: 0 });
export const compact = numbers({ notation: 'compact', maximumSignificantDigits: 3 });
export const percent = numbers({ style: 'percent', maximumFractionDigits: 1 });
const short = numbers({ maximumSignificantDigits: 3 });
const cents = numbers({ style: 'currency', currency: 'USD' });
const fractions = numbers({ style: 'currency', currency: 'USD', maximumSignificantDigits: 2 });

const DATE = { month: 'short', day: 'numeric' } as const;
const CLOCK = { hour: '2-digit', minute: '2-digit' } as const;
export const day = times(DATE);
export const clock = times(CLOCK);
export const dayAndClock = times({ ...DATE, ...CLOCK });
export const exactTime = times({ ...DATE, ...CLOCK, year: 'numeric', second: '2-digit', timeZoneName: 'short' });

export const count = (amount: number, one: string, many = `${one}s`): string =>
  `${whole(amount)} ${amount === 1 ? one : many}`;

/** A model call often costs a fraction of a cent, which must not read as nothing. */
export const dollars = (usd: number): string => (usd > 0 && usd < 0.1 ? fractions(usd) : cents(usd));

/** Never passes off the priced part as the whole. */
export function cost(totals: { cost_usd: number; unpriced_calls: number; calls_without_usage: number }): string {
  const { cost_usd: usd, unpriced_calls: unpriced, calls_without_usage: unknown } = totals;
  const missing = unknown > 0 ? 'unknown' : unpriced > 0 && 'unpriced';
  if (!missing) return dollars(usd);
  return usd === 0 ? missing : `${dollars(usd)} + ${missing}`;
}

export function duration(ms: number | undefined): string {
  if (ms === undefined) return NONE;
  if (ms < 1) return ms > 0 ? '<1 ms' : '0 ms';
  if (ms < SECOND - 0.5) return `${whole(ms)} ms`;
  return ms < MINUTE ? `${short(ms / SECOND)} s` : period(ms);
}

/** A stretch of time in its one largest unit. */
export function period(ms: number): string {
  if (ms < MINUTE) return count(Math.round(ms / SECOND), 'second');
  if (ms < 10 * MINUTE) return `${short(Math.round(ms / (MINUTE / 10)) / 10)} min`;
  if (ms < HOUR) return `${whole(ms / MINUTE)} min`;
  return ms < 2 * DAY ? count(Math.round(ms / HOUR), 'hour') : count(Math.round(ms / DAY), 'day');
}

export function ago(time: number, now: number): string {
  const age = now - time;
  if (age < -MINUTE || age > 7 * DAY) return dayAndClock(time);
  if (age < MINUTE) return 'just now';
  return `${period(Math.floor(age / MINUTE) * MINUTE)} ago`;
}

export function size(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${short(bytes / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB'][power]}`;
}

export const clip = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

export const capitalised = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

export const sum = (values: Iterable<number>): number => [...values].reduce((total, value) => total + value, 0);

export const largestFirst = (counts: Readonly<Record<string, number>>): [string, number][] =>
  Object.entries(counts).sort(([, a], [, b]) => b - a);
