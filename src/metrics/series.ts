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
  /** Observations per bucket, not cumulative. The last is the bucket without a bound. */
  readonly counts: number[];
  readonly exemplars: (Exemplar | undefined)[];
}

export interface Family {
  readonly name: string;
  readonly help: string;
  /** Upper bounds of a histogram's buckets. A counter has none. */
  readonly bounds?: readonly number[];
  readonly series: Series[];
}

export interface LabelSet {
  readonly labels: string;
  /** By instrument. */
  readonly series: (Series | undefined)[];
}

export type Add = (set: LabelSet, amount: number) => void;
export type Observe = (set: LabelSet, value: number, traceId: string, at: number) => void;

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
  readonly families: readonly Family[];
  /** The serial number of the newest series. */
  newestSerial(): number;
  counter(name: string, help: string): Add;
  /** One counter with a further label, which has a fixed list of values. */
  counterBy<Value extends string>(
    name: string,
    help: string,
    label: string,
    values: readonly Value[],
  ): Record<Value, Add>;
  histogram(name: string, help: string, bounds: readonly number[]): Observe;
}

export function createInstruments(): Instruments {
  const families: Family[] = [];
  let slots = 0;
  let serial = 0;

  function register(family: Family): Family {
    families.push(family);
    return family;
  }

  function open(family: Family, set: LabelSet, slot: number, moreLabels: string): Series {
    const buckets = family.bounds ? family.bounds.length + 1 : 0;
    const series: Series = {
      labels: set.labels + moreLabels,
      serial: ++serial,
      sum: 0,
      counts: new Array(buckets).fill(0),
      exemplars: new Array(buckets).fill(undefined),
    };
    family.series.push(series);
    set.series[slot] = series;
    return series;
  }

  function adder(family: Family, moreLabels: string): Add {
    const slot = slots++;
    return (set, amount) => {
      (set.series[slot] ?? open(family, set, slot, moreLabels)).sum += amount;
    };
  }

  return {
    families,
    newestSerial: () => serial,
    counter: (name, help) => adder(register({ name, help, series: [] }), ''),
    counterBy(name, help, label, values) {
      const family = register({ name, help, series: [] });
      const adders = values.map((value) => [value, adder(family, `,${formatLabels({ [label]: value })}`)]);
      return Object.fromEntries(adders);
    },
    histogram(name, help, bounds) {
      const family = register({ name, help, bounds, series: [] });
      const slot = slots++;
      return (set, value, traceId, at) => {
        const series = set.series[slot] ?? open(family, set, slot, '');
        let bucket = 0;
        while (bucket < bounds.length && value > (bounds[bucket] as number)) bucket++;
        series.sum += value;
        (series.counts[bucket] as number)++;
        // One exemplar per bucket and commit is all that a scrape could show.
        if (traceId && series.exemplars[bucket]?.at !== at) series.exemplars[bucket] = { traceId, value, at };
      };
    },
  };
}
