// Numbers and times as people read them.
import type { Totals } from '../actions/action.js';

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

const MAX_DECIMALS = 10;
/** Amounts are given exactly where so many decimals do. */
const EXACT_DECIMALS = 6;

/** The amounts and their total with equal decimals, rounded so that they add up as they are written. */
export function dollarsThatAddUp(amounts: readonly number[]): { parts: string[]; total: string } {
  const least = amounts.reduce((less, usd) => (usd > 0 ? Math.min(less, usd) : less), 1);
  const most = Math.min(MAX_DECIMALS, Math.max(EXACT_DECIMALS, Math.ceil(-Math.log10(least))));
  const isExact = (digits: number) =>
    amounts.every((usd) => usd.toFixed(MAX_DECIMALS) === Number(usd.toFixed(digits)).toFixed(MAX_DECIMALS));
  let decimals = 2;
  while (decimals < most && !isExact(decimals)) decimals++;
  const format = numbers({ style: 'currency', currency: 'USD', minimumFractionDigits: decimals });
  const unit = 10 ** decimals;
  let [exact, written] = [0, 0];
  const parts = amounts.map((usd) => {
    const before = written;
    exact += usd;
    written = Math.round(exact * unit);
    return format((written - before) / unit);
  });
  return { parts, total: format(written / unit) };
}

/** Never passes off the known part as the whole. */
export function orUnknown(
  amount: number,
  format: (amount: number) => string,
  missing: number,
  word = 'unknown',
): string {
  if (!missing) return format(amount);
  return amount === 0 ? word : `${format(amount)} + ${word}`;
}

export const cost = (
  totals: Pick<Totals, 'cost_usd' | 'unpriced_calls' | 'calls_without_usage'>,
  format = dollars,
): string =>
  totals.calls_without_usage > 0
    ? orUnknown(totals.cost_usd, format, totals.calls_without_usage)
    : orUnknown(totals.cost_usd, format, totals.unpriced_calls, 'unpriced');

export const tokens = (totals: Pick<Totals, 'input_tokens' | 'output_tokens' | 'calls_without_usage'>): string =>
  orUnknown(totals.input_tokens + totals.output_tokens, compact, totals.calls_without_usage);

export function duration(ms: number | undefined): string {
  if (ms === undefined) return NONE;
  if (ms < 1) return ms > 0 ? '<1 ms' : '0 ms';
  if (ms < SECOND - 0.5) return `${whole(ms)} ms`;
  return ms < MINUTE ? `${short(ms / SECOND)} s` : period(ms);
}

/** From this many of a unit on, the next smaller one adds too little to be named. */
const MANY = 10;

/** A stretch of time, to within 5%. */
export function period(ms: number): string {
  const [minutes, hours] = [Math.round(ms / MINUTE), Math.round(ms / HOUR)];
  if (ms < MINUTE) return count(Math.round(ms / SECOND), 'second');
  if (minutes < MANY) return `${short(Math.round(ms / (MINUTE / 10)) / 10)} min`;
  if (minutes < 60) return `${minutes} min`;
  if (minutes < MANY * 60 && minutes % 60 > 0) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  if (hours < 48) return count(hours, 'hour');
  if (hours < MANY * 24 && hours % 24 > 0) return `${Math.floor(hours / 24)} days ${hours % 24} h`;
  return count(Math.round(ms / DAY), 'day');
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
