import { useEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import { clock, DAY, day, dayAndClock, HOUR, NONE } from '../format.js';

/** Mid tones, which stand out on both themes: a canvas cannot follow the style sheet. */
export const SERIES_COLOURS = ['#5b76e8', '#19a393', '#d98a1f', '#c45fb0', '#6ba539', '#8a909c'];
const AXIS_COLOUR = '#7c838f';
const GRID_COLOUR = '#80808022';
const FONT = '11px Inter, system-ui, sans-serif';
const HEIGHT = 132;

export interface Series {
  readonly name: string;
  readonly colour: string;
  /** One for each step, or null where nothing happened. */
  readonly values: readonly (number | null)[];
}

export interface ChartProps {
  readonly label: string;
  readonly times: readonly number[];
  readonly stepMs: number;
  readonly series: readonly Series[];
  /** Amounts are stacked bars. Rates and latencies do not add up, so they are lines. */
  readonly isAmount: boolean;
  readonly format: (value: number) => string;
  /** The least that the scale reaches. */
  readonly top: number;
}

/** Each bar reaches to the sum of those after it, and is drawn behind them. */
function stacked(series: readonly Series[]): (number | null)[][] {
  return series.map((_, first) =>
    (series[first]?.values ?? []).map(
      (_, step) => series.slice(first).reduce((total, { values }) => total + (values[step] ?? 0), 0) || null,
    ),
  );
}

function optionsFor({ times, stepMs, series, isAmount, format, top }: ChartProps): Omit<uPlot.Options, 'width'> {
  const axis = { stroke: AXIS_COLOUR, font: FONT, ticks: { show: false }, gap: 4 };
  const isDays = stepMs * times.length > 2 * DAY;
  const bars = uPlot.paths.bars?.({ size: [0.72, 18] });
  return {
    height: HEIGHT,
    ms: 1,
    padding: [8, 12, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: {
      x: { range: (_, first, last) => [first - stepMs / 2, last + stepMs / 2] },
      y: { range: (_, __, most) => [0, Math.max(top, (most ?? 0) * 1.08)] },
    },
    axes: [
      { ...axis, size: 22, space: 64, grid: { show: false }, values: (_, ticks) => ticks.map(isDays ? day : clock) },
      {
        ...axis,
        size: 50,
        space: 22,
        grid: { stroke: GRID_COLOUR, width: 1 },
        values: (_, ticks) => ticks.map((tick) => (tick === 0 ? '0' : format(tick))),
      },
    ],
    series: [
      {},
      ...series.map(
        ({ colour }): uPlot.Series =>
          isAmount
            ? { fill: colour, width: 0, paths: bars, points: { show: false } }
            : { stroke: colour, width: 1.5, spanGaps: true, points: { show: true, size: 4, fill: colour } },
      ),
    ],
  };
}

export function Chart(props: ChartProps) {
  const { label, times, stepMs, series, isAmount, format } = props;
  const box = useRef<HTMLDivElement>(null);
  const [step, setStep] = useState<number>();
  const drawing = JSON.stringify([times, series]);

  useEffect(() => {
    const holder = box.current;
    if (!holder) return;
    const values = isAmount ? stacked(series) : series.map((one) => [...one.values]);
    const hooks: uPlot.Hooks.Arrays = { setCursor: [({ cursor }) => setStep(cursor.idx ?? undefined)] };
    const plot = new uPlot({ ...optionsFor(props), hooks, width: holder.clientWidth }, [[...times], ...values], holder);
    const observer = new ResizeObserver(() => plot.setSize({ width: holder.clientWidth, height: HEIGHT }));
    observer.observe(holder);
    return () => {
      observer.disconnect();
      plot.destroy();
    };
  }, [drawing]);

  const time = step === undefined ? undefined : times[step];
  return (
    <div class="chart">
      <div ref={box} class="chart-canvas" role="img" aria-label={label} />
      {step !== undefined && time !== undefined && (
        <div class={step > times.length / 2 ? 'chart-tip left' : 'chart-tip'}>
          <b>{stepMs > 12 * HOUR ? day(time) : dayAndClock(time)}</b>
          {series.map(({ name, colour, values }) => (
            <div key={name} class="row">
              <span class="swatch" style={{ background: colour }} />
              <span class="cut">{name}</span>
              <span class="end">{values[step] === null ? NONE : format(values[step] ?? 0)}</span>
            </div>
          ))}
        </div>
      )}
    </div>
  );
}
