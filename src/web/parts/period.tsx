// The stretch of time that a view covers: `since` and `until` in the address.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { changed, currentQuery, go } from '../address.js';
import { dayAndClock, MINUTE } from '../format.js';
import { Select } from './filters.js';

const DATES = 'dates';
const PERIODS = [
  ['', 'Any time'],
  ['1h', 'Last hour'],
  ['24h', 'Last 24 hours'],
  ['7d', 'Last 7 days'],
  ['30d', 'Last 30 days'],
  [DATES, 'Between dates'],
] as const;

/** Undefined for an age, such as `24h`. */
export function instantOf(text = ''): number | undefined {
  const time = /^\d{12,}$/.test(text) ? Number(text) : /^\d{4}-/.test(text) ? Date.parse(text) : Number.NaN;
  return Number.isNaN(new Date(time).getTime()) ? undefined : time;
}

const localDate = (time: number): string =>
  new Date(time - new Date(time).getTimezoneOffset() * MINUTE).toISOString().slice(0, 10);

/** The reader's days run from their own midnight, and the last day of a range is part of it. */
function DateInput({ name, label }: { name: 'since' | 'until'; label: string }) {
  const input = useRef<HTMLInputElement>(null);
  const isEnd = name === 'until';
  const time = instantOf(currentQuery()[name]);
  const date = time === undefined ? '' : localDate(time - Number(isEnd));
  // Set only when it changes, so that a date that is half typed stays.
  useLayoutEffect(() => {
    if (input.current && input.current.value !== date) input.current.value = date;
  }, [date]);

  function choose({ value, validity }: HTMLInputElement): void {
    if (!validity.valid) return;
    const midnight = new Date(`${value}T00:00`);
    midnight.setDate(midnight.getDate() + Number(isEnd));
    const { since } = currentQuery();
    const range = { since: instantOf(since) === undefined ? undefined : since };
    go(changed({ ...range, [name]: value && midnight.toISOString() }), { replace: true });
  }
  return (
    <label class={date ? 'date chosen' : 'date'} title={time === undefined ? undefined : dayAndClock(time)}>
      {label}
      <input
        ref={input}
        type="date"
        min="2000-01-01"
        max="2999-12-31"
        onChange={(event) => choose(event.currentTarget)}
      />
    </label>
  );
}

export const DateRange = () => (
  <span class="dates">
    <DateInput name="since" label="From" />
    <DateInput name="until" label="To" />
  </span>
);

/** The last hours or days, or a range of dates. */
export function Period() {
  const { since = '', until } = currentQuery();
  const [wantsDates, setWantsDates] = useState(false);
  const hasDates = instantOf(since) !== undefined || Boolean(until);
  const value = wantsDates || hasDates ? DATES : since;
  function choose(chosen: string): void {
    setWantsDates(chosen === DATES);
    go(changed({ since: chosen === DATES ? undefined : chosen, until: undefined }));
  }
  return (
    <>
      <Select label="Time" options={PERIODS} value={value} onChoose={choose} />
      {value === DATES && <DateRange />}
    </>
  );
}
