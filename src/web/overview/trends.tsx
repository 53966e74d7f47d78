// The six figures of the overview, each over time.
import type { Point, Summary } from '../../actions/action.js';
import { compact, cost, count, dollars, duration, NONE, percent, sum, tokens, whole } from '../format.js';
import { Chart, SERIES_COLOURS, type Series } from './chart.js';

interface Measure {
  readonly name: string;
  readonly of: (totals: Summary) => number | undefined;
  readonly format: (value: number) => string;
  /** Where the period's figure says more than `format` does. */
  readonly figure?: (totals: Summary) => string;
  /** How many calls the value leaves out. */
  readonly missing?: (totals: Summary) => number;
  readonly note: (totals: Summary) => string;
  readonly isAmount: boolean;
  readonly top: number;
}

const rate = (part: number, all: number): number | undefined => (all > 0 ? part / all : undefined);

const some = (amount: number, noun: string, words: string): string | false =>
  amount > 0 && `${count(amount, noun)} ${words}`;
const partial = (totals: Summary) => some(totals.partial_runs, 'partial run', 'left out');
const unpriced = (totals: Summary) => some(totals.unpriced_calls, 'call', 'without a known price');
const withoutUsage = (totals: Summary) => some(totals.calls_without_usage, 'call', 'without usage');
const notes = (...all: (string | false)[]): string => all.filter(Boolean).join('; ');

const OF_RUNS: readonly Measure[] = [
  {
    name: 'Runs',
    of: (totals) => totals.runs,
    format: whole,
    note: (totals) =>
      notes(
        `with ${count(sum(Object.values(totals.tool_calls)), 'tool call')}`,
        some(totals.partial_runs, 'run', 'known only in part'),
      ),
    isAmount: true,
    top: 4,
  },
  {
    name: 'Error rate',
    of: (totals) => rate(totals.run_errors, totals.runs - totals.partial_runs),
    format: percent,
    note: (totals) => notes(`${whole(totals.run_errors)} failed`, partial(totals)),
    isAmount: false,
    top: 0.1,
  },
  {
    name: 'Escalation rate',
    of: (totals) => rate(totals.escalated_runs, totals.runs),
    format: percent,
    note: (totals) => `${whole(totals.escalated_runs)} escalated`,
    isAmount: false,
    top: 0.1,
  },
  {
    name: 'Latency, 95th percentile',
    of: (totals) => totals.p95_duration_ms,
    format: duration,
    note: (totals) => notes(`${duration(totals.avg_duration_ms)} on average`, partial(totals)),
    isAmount: false,
    top: 4,
  },
];

/** A run may ask several models, so a split by model counts calls. */
const OF_MODEL_CALLS: readonly Measure[] = [
  {
    name: 'Model calls',
    of: (totals) => totals.model_calls,
    format: whole,
    note: (totals) => `in ${count(totals.runs, 'run')}`,
    isAmount: true,
    top: 4,
  },
  {
    name: 'Error rate of calls',
    of: (totals) => rate(totals.model_errors, totals.model_calls),
    format: percent,
    note: (totals) => `${whole(totals.model_errors)} failed`,
    isAmount: false,
    top: 0.1,
  },
  {
    name: 'Latency of calls',
    of: (totals) => totals.avg_model_duration_ms,
    format: duration,
    note: () => 'on average',
    isAmount: false,
    top: 4,
  },
  {
    name: 'Cost per call',
    of: (totals) => rate(totals.cost_usd, totals.model_calls - totals.unpriced_calls - totals.calls_without_usage),
    format: dollars,
    note: (totals) =>
      notes('on average', some(totals.unpriced_calls + totals.calls_without_usage, 'call', 'of unknown cost left out')),
    isAmount: false,
    top: 0.0004,
  },
];

const OF_SPEND: readonly Measure[] = [
  {
    name: 'Tokens',
    of: (totals) => totals.input_tokens + totals.output_tokens,
    format: compact,
    figure: tokens,
    missing: (totals) => totals.calls_without_usage,
    note: (totals) =>
      notes(`${compact(totals.input_tokens)} in, ${compact(totals.output_tokens)} out`, withoutUsage(totals)),
    isAmount: true,
    top: 4,
  },
  {
    name: 'Cost',
    of: (totals) => totals.cost_usd,
    format: dollars,
    figure: cost,
    missing: (totals) => totals.unpriced_calls + totals.calls_without_usage,
    note: (totals) => notes(`for ${count(totals.model_calls, 'model call')}`, unpriced(totals), withoutUsage(totals)),
    isAmount: true,
    top: 0.0004,
  },
];

const OTHERS = 'All others';

/** The groups with the largest share of the cost or of the work, by name so that each keeps its colour. */
function groupsIn(points: readonly Point[], summary: Summary): { named: (string | undefined)[]; hasOthers: boolean } {
  const work = ({ runs, model_calls }: Summary): number => runs + model_calls;
  const weights = new Map<string | undefined, number>();
  for (const point of points) {
    const weight = (rate(work(point), work(summary)) ?? 0) + (rate(point.cost_usd, summary.cost_usd) ?? 0);
    weights.set(point.group, (weights.get(point.group) ?? 0) + weight);
  }
  const largest = [...weights].sort(([, a], [, b]) => b - a).map(([group]) => group);
  const hasOthers = largest.length > SERIES_COLOURS.length;
  return { named: largest.slice(0, SERIES_COLOURS.length - Number(hasOthers)).sort(), hasOthers };
}

// biome-ignore format: a list of names
const COUNTS = [
  'runs', 'run_errors', 'partial_runs', 'escalated_runs', 'model_calls', 'model_errors', 'input_tokens', 'output_tokens',
  'cost_usd', 'unpriced_calls', 'calls_without_usage',
] as const;

/** Rates follow from the sums of the counts. Latencies do not add up, and become unknown. */
function added(left: Summary | undefined, right: Summary): Summary {
  if (!left) return right;
  const { p95_duration_ms, avg_duration_ms, avg_model_duration_ms, ...totals } = left;
  return { ...totals, ...Object.fromEntries(COUNTS.map((name) => [name, left[name] + right[name]])) };
}

interface TrendsProps {
  readonly summary: Summary;
  /** Undefined until they are loaded. */
  readonly points: readonly Point[] | undefined;
  readonly times: readonly number[];
  readonly stepMs: number;
  readonly by: string | undefined;
}

export function Trends({ summary, points, times, stepMs, by }: TrendsProps) {
  const { named, hasOthers } = groupsIn(points ?? [], summary);
  const names = [...named, ...(hasOthers ? [OTHERS] : [])];

  const cells = names.map(() => times.map((): Summary | undefined => undefined));
  for (const point of points ?? []) {
    const row = cells[named.includes(point.group) ? named.indexOf(point.group) : named.length] ?? [];
    const step = Math.max(
      0,
      times.findLastIndex((time) => time <= point.time),
    );
    row[step] = added(row[step], point);
  }
  const seriesOf = (measure: Measure): Series[] =>
    cells.map((row, index) => ({
      name: names[index] ?? measure.name,
      values: row.map((totals) => (totals && measure.of(totals)) ?? null),
      missing: row.map((totals) => (totals && measure.missing?.(totals)) ?? 0),
    }));

  return (
    <>
      {named[0] !== undefined && (
        <ul class="legend" aria-label="Colours of the charts">
          {names.map((name, index) => (
            <li key={name}>
              <span class="swatch" style={{ background: SERIES_COLOURS[index] }} />
              <span class="name">{name}</span>
            </li>
          ))}
        </ul>
      )}
      <div class="trends" aria-busy={!points}>
        {[...(by === 'model' ? OF_MODEL_CALLS : OF_RUNS), ...OF_SPEND].map((measure) => {
          const value = measure.of(summary);
          const figure = value === undefined ? NONE : (measure.figure?.(summary) ?? measure.format(value));
          return (
            <section key={measure.name} class="trend">
              <h2>{measure.name}</h2>
              <p class="trend-figure">{figure}</p>
              <p class="trend-note soft small">{measure.note(summary)}</p>
              <Chart
                {...measure}
                label={`${measure.name} over time`}
                times={times}
                stepMs={stepMs}
                series={seriesOf(measure)}
              />
            </section>
          );
        })}
      </div>
    </>
  );
}
