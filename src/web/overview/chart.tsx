import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import { clock, DAY, day, dayAndClock, NONE, orUnknown, sum } from '../format.js';

/** Mid tones, which stand out on both themes: a canvas cannot follow the style sheet. */
export const SERIES_COLOURS = ['#5b76e8', '#19a393', '#d98a1f', '#c45fb0', '#6ba539', '#8a909c'];
const AXIS_COLOUR = '#7c838f';
const GRID_COLOUR = '#80808022';
const FONT = '11px Inter, system-ui, sans-serif';
const HEIGHT = 132;

export interface Series {
  readonly name: string;
  /** One for each step, or null where nothing happened. */
  readonly values: readonly (number | null)[];
  /** For each step, how many calls are missing from its value. */
  readonly missing?: readonly number[];
}

export interface ChartProps {
  readonly label: string;
  /** When each step begins. */
  readonly times: readonly number[];
  readonly stepMs: number;
  /** Each has the colour at its place in `SERIES_COLOURS`. */
  readonly series: readonly Series[];
  /** Amounts are stacked bars. Rates and latencies do not add up, so they are lines. */
  readonly isAmount: boolean;
  readonly format: (value: number) => string;
  /** The least that the scale reaches. */
  readonly top: number;
}

/** A row for each colour. Each bar reaches to the sum of those after it, and is drawn behind them. */
function dataOf({ times, series, isAmount }: ChartProps): uPlot.AlignedData {
  const heightAt = (first: number, step: number): number | null =>
    isAmount
      ? sum(series.slice(first).map(({ values }) => values[step] ?? 0)) || null
      : (series[first]?.values[step] ?? null);
  return [[...times], ...SERIES_COLOURS.map((_, first) => times.map((_, step) => heightAt(first, step)))];
}

function optionsFor(props: () => ChartProps): Omit<uPlot.Options, 'width'> {
  const axis = { stroke: AXIS_COLOUR, font: FONT, ticks: { show: false }, gap: 4 };
  const tickText = (tick: number): string => (props().stepMs * props().times.length > 3 * DAY ? day : clock)(tick);
  const bars = uPlot.paths.bars?.({ size: [0.72, 18] });
  return {
    height: HEIGHT,
    ms: 1,
    padding: [8, 12, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    scales: {
      x: { range: (_, first, last) => [first - props().stepMs / 2, last + props().stepMs / 2] },
      y: { range: (_, __, most) => [0, Math.max(props().top, (most ?? 0) * 1.08)] },
    },
    axes: [
      { ...axis, size: 22, space: 64, grid: { show: false }, values: (_, ticks) => ticks.map(tickText) },
      {
        ...axis,
        size: 50,
        space: 22,
        grid: { stroke: GRID_COLOUR, width: 1 },
        values: (_, ticks) => ticks.map((tick) => (tick === 0 ? '0' : props().format(tick))),
      },
    ],
    series: [
      {},
      ...SERIES_COLOURS.map(
        (colour): uPlot.Series =>
          props().isAmount
            ? { fill: colour, width: 0, paths: bars, points: { show: false } }
            : { stroke: colour, width: 1.5, spanGaps: true, points: { show: true, size: 4, fill: colour } },
      ),
    ],
  };
}

function stepText(time: number, stepMs: number): string {
  if (stepMs < DAY) return dayAndClock(time);
  return stepMs > DAY ? `${day(time)} – ${day(time + stepMs - DAY / 2)}` : day(time);
}

/** New data is drawn into the same plot, which so stays under the pointer. */
export function Chart(props: ChartProps) {
  const { label, times, stepMs, series, isAmount, format } = props;
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(undefined);
  const latest = useRef(props);
  latest.current = props;
  const [step, setStep] = useState<number>();

  useLayoutEffect(() => {
    const holder = box.current;
    if (!holder) return;
    const hooks: uPlot.Hooks.Arrays = { setCursor: [({ cursor }) => setStep(cursor.idx ?? undefined)] };
    const made = new uPlot(
      { ...optionsFor(() => latest.current), hooks, width: holder.clientWidth },
      dataOf(props),
      holder,
    );
    const observer = new ResizeObserver(() => made.setSize({ width: holder.clientWidth, height: HEIGHT }));
    observer.observe(holder);
    plot.current = made;
    return () => {
      observer.disconnect();
      made.destroy();
    };
  }, [isAmount]);
  useEffect(() => plot.current?.setData(dataOf(props)), [JSON.stringify([times, series])]);

  const time = step === undefined ? undefined : times[step];
  return (
    <div class="chart">
      <div ref={box} class="chart-canvas" role="img" aria-label={label} />
      {step !== undefined && time !== undefined && (
        <div class={step > times.length / 2 ? 'chart-tip left' : 'chart-tip'}>
          <b>{stepText(time, stepMs)}</b>
          {series.map(({ name, values, missing }, index) => (
            <div key={name} class="row">
              <span class="swatch" style={{ background: SERIES_COLOURS[index] }} />
              <span class="name">{name}</span>
              <span class="end">
                {values[step] === null ? NONE : orUnknown(values[step] ?? 0, format, missing?.[step] ?? 0)}
              </span>
            </div>
          ))}
        </div>
      )}
    </div>
  );
}
