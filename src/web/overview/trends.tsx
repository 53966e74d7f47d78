// The six figures of the overview, each over time.
import type { Point, Summary } from '../../actions/action.js';
import { compact, cost, count, dollars, duration, NONE, percent, sum, whole } from '../format.js';
import { Chart, SERIES_COLOURS, type Series } from './chart.js';

interface Measure {
  readonly name: string;
  readonly of: (totals: Summary) => number | undefined;
  readonly format: (value: number) => string;
  readonly note: (totals: Summary) => string;
  readonly isAmount: boolean;
  readonly top: number;
}

const rate = (part: number, all: number): number | undefined => (all > 0 ? part / all : undefined);

const OF_RUNS: readonly Measure[] = [
  {
    name: 'Runs',
    of: (totals) => totals.runs,
    format: compact,
    note: (totals) => count(sum(Object.values(totals.tool_calls)), 'tool call'),
    isAmount: true,
    top: 4,
  },
  {
    name: 'Error rate',
    of: (totals) => rate(totals.run_errors, totals.runs - totals.partial_runs),
    format: percent,
    note: (totals) =>
      `${whole(totals.run_errors)} failed${totals.partial_runs > 0 ? `; ${whole(totals.partial_runs)} partial left out` : ''}`,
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
    note: (totals) => `${duration(totals.avg_duration_ms)} on average`,
    isAmount: false,
    top: 4,
  },
];

/** A run may ask several models, so a split by model counts calls. */
const OF_MODEL_CALLS: readonly Measure[] = [
  {
    name: 'Model calls',
    of: (totals) => totals.model_calls,
    format: compact,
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
    note: () => 'on average',
    isAmount: false,
    top: 0.0004,
  },
];

const unpriced = ({ unpriced_calls: calls }: Summary): string[] =>
  calls > 0 ? [`${count(calls, 'call')} without a known price`] : [];
const withoutUsage = ({ calls_without_usage: calls }: Summary): string[] =>
  calls > 0 ? [`${count(calls, 'call')} without usage`] : [];

const OF_SPEND: readonly Measure[] = [
  {
    name: 'Tokens',
    of: (totals) => totals.input_tokens + totals.output_tokens,
    format: compact,
    note: (totals) =>
      [`${compact(totals.input_tokens)} in, ${compact(totals.output_tokens)} out`, ...withoutUsage(totals)].join('; '),
    isAmount: true,
    top: 4,
  },
  {
    name: 'Cost',
    of: (totals) => totals.cost_usd,
    format: dollars,
    note: (totals) =>
      [...unpriced(totals), ...withoutUsage(totals)].join('; ') || count(totals.model_calls, 'model call'),
    isAmount: true,
    top: 0.0004,
  },
];

const OTHERS = 'All others';

/** The busiest groups, by name so that each keeps its colour, and whether there are more. */
function groupsIn(points: readonly Point[]): { named: (string | undefined)[]; hasOthers: boolean } {
  const weights = new Map<string | undefined, number>();
  for (const { group, runs, model_calls } of points) weights.set(group, (weights.get(group) ?? 0) + runs + model_calls);
  const busiest = [...weights].sort(([, a], [, b]) => b - a).map(([group]) => group);
  const hasOthers = busiest.length > SERIES_COLOURS.length;
  return { named: busiest.slice(0, SERIES_COLOURS.length - Number(hasOthers)).sort(), hasOthers };
}

interface TrendsProps {
  readonly summary: Summary;
  readonly points: readonly Point[];
  readonly times: readonly number[];
  readonly stepMs: number;
  readonly by: string | undefined;
}

export function Trends({ summary, points, times, stepMs, by }: TrendsProps) {
  const { named, hasOthers } = groupsIn(points);
  const names = [...named, ...(hasOthers ? [OTHERS] : [])];

  function seriesOf(measure: Measure): Series[] {
    const rows = names.map(() => times.map((): number | null => null));
    for (const point of points) {
      const isNamed = named.includes(point.group);
      const row = rows[isNamed ? named.indexOf(point.group) : named.length];
      const step = Math.floor((point.time - (times[0] ?? 0)) / stepMs);
      const value = measure.of(point);
      // Rates and percentiles of several groups do not add up.
      if (row?.[step] !== undefined && value !== undefined && (isNamed || measure.isAmount))
        row[step] = (row[step] ?? 0) + value;
    }
    return rows.map((values, index) => ({
      name: names[index] ?? measure.name,
      colour: SERIES_COLOURS[index] ?? '',
      values,
    }));
  }

  return (
    <>
      {named[0] !== undefined && (
        <ul class="legend" aria-label="Colours of the charts">
          {names.map((name, index) => (
            <li key={name}>
              <span class="swatch" style={{ background: SERIES_COLOURS[index] }} />
              <span class="cut">{name}</span>
            </li>
          ))}
        </ul>
      )}
      <div class="trends">
        {[...(by === 'model' ? OF_MODEL_CALLS : OF_RUNS), ...OF_SPEND].map((measure) => {
          const value = measure.of(summary);
          const figure = value === undefined ? NONE : measure.name === 'Cost' ? cost(summary) : measure.format(value);
          return (
            <section key={measure.name} class="trend">
              <h2>{measure.name}</h2>
              <p>
                <span class="trend-figure">{figure}</span> <span class="soft small">{measure.note(summary)}</span>
              </p>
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
