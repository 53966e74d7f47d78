// The table `totals`: a tally for each minute, and for five longer stretches, so that a summary reads few rows.
// A commit only appends its own tallies. Every so often they are folded into the stretches.
import { Tally } from '../actions/tally.js';
import { periodOf } from './periods.js';
import type { Sql } from './sql.js';

export const MINUTE_MS = 60_000;
/** In minutes, each a multiple of the one before. Level 0 holds what is not folded yet. */
const WIDTHS = [1, 1, 5, 15, 60, 360, 1440];
/** A slot is a level and a minute. Minutes stay below this, since OTLP's time has 64 bits. */
export const MINUTES = 2 ** 32;
const FOLD_AT_ROWS = 24;
/** So many of the latest minutes are still being added to, so their rows are only merged. */
const OPEN_MINUTES = 2;
const COLUMNS = ['slot', 'period', 'part', 'tally'];
const EMPTY = new Tally().toText();

type Row = [slot: number, period: number, part: number, tally: string];

export interface TotalsRow {
  readonly slot: number;
  readonly period: number;
  readonly tally: string;
}

export const minuteOf = (slot: number): number => slot % MINUTES;
export const widthOf = (slot: number): number => WIDTHS[Math.floor(slot / MINUTES)] as number;

/** Tallies by period and slot. */
export class Tallies {
  private readonly periods = new Map<number, Map<number, Tally>>();

  private last: { period: number; slot: number; tally: Tally } | undefined;

  /** For what arrived as `seq` and happened at `time`. */
  for(seq: number, time: number): Tally {
    const period = periodOf(seq);
    const slot = Math.max(0, Math.floor(time / MINUTE_MS));
    if (this.last?.slot !== slot || this.last.period !== period)
      this.last = { period, slot, tally: this.at(period, slot) };
    return this.last.tally;
  }

  at(period: number, slot: number): Tally {
    let tally = this.periods.get(period)?.get(slot);
    if (!tally) {
      tally = new Tally();
      this.periods.set(period, (this.periods.get(period) ?? new Map()).set(slot, tally));
    }
    return tally;
  }

  has({ period, slot }: TotalsRow): boolean {
    return this.periods.get(period)?.has(slot) ?? false;
  }

  slots(): number[] {
    return [...this.periods.values()].flatMap((slots) => [...slots.keys()]);
  }

  rows(part: number): Row[] {
    return [...this.periods].flatMap(([period, slots]) =>
      [...slots].map(([slot, tally]): Row => [slot, period, part, tally.toText()]),
    );
  }
}

/** `part` must differ from 0 and from that of every other call since the last fold. */
export async function addTotals(sql: Sql, tallies: Tallies, part: number): Promise<void> {
  await sql.insert('totals', COLUMNS, tallies.rows(part));
  const [waiting] = await sql.all<{ count: number }>('SELECT COUNT(*) AS count FROM totals WHERE slot < ?', [MINUTES]);
  if ((waiting?.count ?? 0) >= FOLD_AT_ROWS) await foldTotals(sql, OPEN_MINUTES);
}

export async function foldTotals(sql: Sql, openMinutes = 0): Promise<void> {
  const minutes = new Tallies();
  for (const row of await sql.all<TotalsRow>('SELECT * FROM totals WHERE slot < ?', [MINUTES])) {
    minutes.at(row.period, row.slot).addText(row.tally);
  }
  const merged = minutes.rows(0).sort(([left], [right]) => right - left);
  const open = merged.splice(0, openMinutes);
  const folded = new Tallies();
  for (const [minute, period, , text] of merged) {
    for (let level = 1; level < WIDTHS.length; level++) {
      folded.at(period, level * MINUTES + minute - (minute % (WIDTHS[level] as number))).addText(text);
    }
  }
  const slots = folded.slots();
  for (const row of await sql.all<TotalsRow>('SELECT * FROM totals WHERE slot IN (?)', [slots])) {
    if (folded.has(row)) folded.at(row.period, row.slot).addText(row.tally);
  }
  const rows = folded.rows(0);
  await sql.insert('totals', COLUMNS, rows, 'ON CONFLICT (slot, period, part) DO UPDATE SET tally = excluded.tally');
  await sql.run('DELETE FROM totals WHERE slot < ?', [MINUTES]);
  await sql.insert('totals', COLUMNS, open);
  if (rows.some((row) => row[3] === EMPTY))
    await sql.run('DELETE FROM totals WHERE slot IN (?) AND tally = ?', [slots, EMPTY]);
}

const RANGE = 'SELECT slot, period, tally FROM totals WHERE slot >= ? AND slot < ?';
/** One statement, so that a fold cannot come between two reads. */
const COVER = new Array(2 * WIDTHS.length - 1).fill(RANGE).join(' UNION ALL ');

/** The fewest rows that hold exactly the minutes from `from` and before `to`, none wider than a divisor of `step`. */
export function readTotals(sql: Sql, from: number, to: number, step = 1440): Promise<TotalsRow[]> {
  const ranges = [from, to];
  let [low, high] = [from, to];
  for (let level = 1; level < WIDTHS.length; level++) {
    const wider = WIDTHS[level + 1];
    const usable = wider !== undefined && step % wider === 0;
    const innerLow = usable ? Math.min(high, Math.ceil(low / wider) * wider) : high;
    const innerHigh = usable ? Math.max(innerLow, Math.floor(high / wider) * wider) : high;
    ranges.push(...[low, innerLow, innerHigh, high].map((minute) => level * MINUTES + minute));
    [low, high] = [innerLow, innerHigh];
  }
  return sql.all<TotalsRow>(COVER, ranges);
}
