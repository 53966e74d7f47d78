// Counters and histograms for the derived metrics. prom-client hashes the labels at every observation, which costs
// more than all else that is done with an action, so here a label set is resolved once and then holds its series.

export type Labels = Readonly<Record<string, string | number | undefined>>;

export interface Exemplar {
  traceId: string;
  value: number;
  /** Milliseconds since the epoch. */
  at: number;
}

export interface Series {
  /** In the exposition's syntax, without the braces. */
  readonly labels: string;
  /** The series of a process are numbered in the order of their first observation, from 1. */
  readonly serial: number;
  /** A counter's value or a histogram's sum. */
  sum: number;
  /** The highest value of a counter that a scrape has shown. It never shows less, even while `sum` is corrected down. */
  shown: number;
  /** Observations per bucket, not cumulative. The last is the bucket without a bound. */
  readonly counts: number[];
  readonly exemplars: (Exemplar | undefined)[];
  /** When each exemplar may be replaced. */
  readonly exemplarsDue: number[];
}

export interface Family {
  readonly name: string;
  readonly help: string;
  /** Upper bounds of a histogram's buckets. A counter has none. */
  readonly bounds?: readonly number[];
  readonly series: Series[];
}

export interface LabelSet {
  readonly values: readonly string[];
  readonly labels: string;
  /** By instrument. */
  readonly series: (Series | undefined)[];
}

/** One number of each label set: a counter, or a histogram's bucket or sum. */
export interface Cell {
  add(set: LabelSet, amount: number): void;
}

/** Measurements whose label set is not known yet, in the order of their cells. */
export type Sums = number[];
export type Target = LabelSet | Sums;

/** A scrape shows one exemplar per bucket, so replacing it more often than this is wasted work. */
const EXEMPLAR_LIFE_MS = 1000;

const ESCAPED = /["\\\n]/g;
const escapeValue = (value: string): string =>
  value.replace(ESCAPED, (found) => (found === '\n' ? '\\n' : `\\${found}`));

export function formatLabels(labels: Labels): string {
  return Object.entries(labels)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}="${escapeValue(String(value))}"`)
    .join(',');
}

export interface Instruments {
  readonly families: ReadonlyMap<string, Family>;
  /** The serial number of the newest series. */
  newestSerial(): number;
  counter(name: string, help: string, moreLabels?: Labels): Counter;
  /** A counter with one more label, such as `outcome`, whose values are fixed. */
  counterBy<Value extends string>(
    name: string,
    help: string,
    label: string,
    values: readonly Value[],
  ): { of(value: Value): Counter };
  histogram(name: string, help: string, bounds: readonly number[]): Histogram;
  /** The cells of the instruments that were made since the last call. Those instruments can share `Sums`. */
  takeCells(): Cell[];
  /** Within `correct`, counters take negative amounts too. What a scrape has shown stays, and is not counted again. */
  revise(correct: () => void): void;
}

/** The net change of each series of one quantity. */
type Corrections = Map<Series, number>;

/** A counter never falls below what a scrape has shown. Such an amount stays, and is not added to the series it moved to. */
function applyCorrections(corrections: Corrections): void {
  let gained = 0;
  for (const change of corrections.values()) gained += Math.max(change, 0);
  let withheld = 0;
  for (const [series, change] of corrections) {
    if (change >= 0) continue;
    const alreadyShown = Math.min(-change, Math.max(series.shown - (series.sum + change), 0));
    const stays = Math.min(alreadyShown, gained - withheld);
    withheld += stays;
    series.sum += change + stays;
  }
  for (const [series, change] of corrections) {
    if (change <= 0) continue;
    const share = Math.min(change, withheld);
    withheld -= share;
    series.sum += change - share;
  }
}

/** Where an instrument's series lies in each label set, and how to begin it there. */
interface Slot {
  readonly index: number;
  open(set: LabelSet): Series;
}

export class Counter {
  private readonly cell: number;

  constructor(
    private readonly slot: Slot,
    cells: Cell[],
    private readonly corrections: Corrections,
    private readonly state: { readonly revising: boolean },
  ) {
    this.cell = cells.push(this) - 1;
  }

  add(target: Target, amount: number): void {
    if (Array.isArray(target)) {
      (target[this.cell] as number) += amount;
      return;
    }
    const series = target.series[this.slot.index] ?? this.slot.open(target);
    if (this.state.revising) this.corrections.set(series, (this.corrections.get(series) ?? 0) + amount);
    else series.sum += amount;
  }
}

export class Histogram {
  /** The cell of the sum, which those of the buckets follow. */
  private readonly cell: number;

  constructor(
    private readonly slot: Slot,
    cells: Cell[],
    private readonly bounds: readonly number[],
  ) {
    this.cell = cells.length;
    cells.push({
      add: (set, amount) => {
        this.seriesOf(set).sum += amount;
      },
    });
    for (let bucket = 0; bucket <= bounds.length; bucket++) {
      cells.push({
        add: (set, amount) => {
          (this.seriesOf(set).counts[bucket] as number) += Math.max(amount, 0);
        },
      });
    }
  }

  private seriesOf(set: LabelSet): Series {
    return set.series[this.slot.index] ?? this.slot.open(set);
  }

  /** With a `sign` of -1 it takes the value out of sums. A series keeps what it has observed. */
  observe(target: Target, value: number, sign: 1 | -1, traceId: string, at: number): void {
    const { bounds } = this;
    let bucket = 0;
    while (bucket < bounds.length && value > (bounds[bucket] as number)) bucket++;
    if (Array.isArray(target)) {
      (target[this.cell] as number) += sign * value;
      (target[this.cell + 1 + bucket] as number) += sign;
      return;
    }
    if (sign < 0) return;
    const series = this.seriesOf(target);
    series.sum += value;
    (series.counts[bucket] as number)++;
    if (at < (series.exemplarsDue[bucket] as number)) return;
    series.exemplars[bucket] = { traceId, value, at };
    series.exemplarsDue[bucket] = at + EXEMPLAR_LIFE_MS;
  }
}

export function createInstruments(): Instruments {
  const families = new Map<string, Family>();
  const quantities: Corrections[] = [];
  const cells: Cell[] = [];
  const state = { revising: false };
  let slots = 0;
  let serial = 0;

  function familyOf(name: string, help: string, bounds?: readonly number[]): Family {
    const family = families.get(name) ?? { name, help, bounds, series: [] };
    families.set(name, family);
    return family;
  }

  function newQuantity(): Corrections {
    const corrections: Corrections = new Map();
    quantities.push(corrections);
    return corrections;
  }

  function newSlot(family: Family, moreLabels?: Labels): Slot {
    const index = slots++;
    const buckets = family.bounds ? family.bounds.length + 1 : 0;
    function open(set: LabelSet): Series {
      const series: Series = {
        labels: moreLabels ? [set.labels, formatLabels(moreLabels)].join() : set.labels,
        serial: ++serial,
        sum: 0,
        shown: 0,
        counts: new Array(buckets).fill(0),
        exemplars: new Array(buckets).fill(undefined),
        exemplarsDue: new Array(buckets).fill(Number.NEGATIVE_INFINITY),
      };
      family.series.push(series);
      set.series[index] = series;
      return series;
    }
    return { index, open };
  }

  return {
    families,
    newestSerial: () => serial,
    counter: (name, help, moreLabels) =>
      new Counter(newSlot(familyOf(name, help), moreLabels), cells, newQuantity(), state),
    counterBy(name, help, label, values) {
      const [family, corrections] = [familyOf(name, help), newQuantity()];
      const counters = values.map(
        (value) => new Counter(newSlot(family, { [label]: value }), cells, corrections, state),
      );
      return { of: (value) => counters[values.indexOf(value)] as Counter };
    },
    histogram: (name, help, bounds) => new Histogram(newSlot(familyOf(name, help, bounds)), cells, bounds),
    takeCells: () => cells.splice(0),
    revise(correct) {
      state.revising = true;
      correct();
      state.revising = false;
      for (const corrections of quantities) {
        if (corrections.size === 0) continue;
        applyCorrections(corrections);
        corrections.clear();
      }
    },
  };
}
