// A session on one line, to scale: its steps above, its runs as dots, its sleeps between them, and its wait below.
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Run, SessionDetail } from '../../actions/action.js';
import { toWords } from '../../actions/sentence.js';
import { runPath } from '../address.js';
import { capitalised, clock, count, DAY, day, dayAndClock, period } from '../format.js';
import { marksOf } from '../parts/badge.js';
import { sentenceOf } from '../parts/sentence.js';

const TICKS = [0, 0.25, 0.5, 0.75, 1];
const CHARACTER_WIDTH = 7;
const LABEL_PADDING = 14;

export const endOf = (run: Run): number => run.time + run.duration_ms;

/** About how many pixels a label takes. */
const widthOf = (label: string): number => label.length * CHARACTER_WIDTH + LABEL_PADDING;

function useWidth() {
  const box = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 0));
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  return { box, width };
}

export function Timeline({ session, now }: { session: SessionDetail; now: number }) {
  const { runs, path, waiting, time: start } = session;
  const { box, width } = useWidth();
  const end = Math.max(start + 1, session.last_active, waiting ? now : 0);
  const share = (from: number, to: number): number => (to - Math.max(start, from)) / (end - start);
  const stretch = (from: number, to: number) => ({
    left: `${Math.max(0, share(start, from)) * 100}%`,
    width: `${share(from, to) * 100}%`,
  });
  /** The first of the labels that has room. A label is never cut. */
  const fitting = (from: number, to: number, ...labels: string[]): string | undefined =>
    labels.find((label) => widthOf(label) <= share(from, to) * width);
  const steps = path.map(({ step, time }, index) => ({
    step,
    number: index + 1,
    from: time,
    to: path[index + 1]?.time ?? end,
  }));
  const earlier = session.run_count - runs.length;
  const first = runs[0]?.time ?? start;
  const gaps = runs.map((run, index) => {
    const [from, to] = [endOf(run), runs[index + 1]?.time ?? end];
    return { from, to, label: fitting(from, to, `asleep ${period(to - from)}`, period(to - from)) };
  });
  if (earlier > 0)
    gaps.unshift({ from: start, to: first, label: fitting(start, first, count(earlier, 'earlier run')) });

  return (
    <div ref={box} class="timeline" aria-hidden="true">
      {steps.length > 0 && (
        <div class="timeline-steps">
          {steps.map(({ step, number, from, to }) => (
            <span key={number} style={stretch(from, to)} title={step}>
              {fitting(from, to, capitalised(toWords(step)), String(number))}
            </span>
          ))}
        </div>
      )}
      <div class="timeline-line">
        {gaps.map(
          ({ from, to, label }) =>
            label && (
              <span key={from} class="timeline-sleep" style={stretch(from, to)}>
                <span>{label}</span>
              </span>
            ),
        )}
        {runs.map((run) => (
          <a
            key={run.id}
            class={`timeline-run ${marksOf(run)[0]?.tone}`}
            style={stretch(run.time, endOf(run))}
            href={runPath(run.id)}
            tabIndex={-1}
            title={`${dayAndClock(run.time)}: ${sentenceOf(run)}`}
          >
            <span class="unseen">{sentenceOf(run)}</span>
          </a>
        ))}
      </div>
      {waiting && (
        <div class="timeline-wait">
          <span>waiting {period(Math.max(0, now - waiting.since))}</span>
          <span style={{ width: stretch(Math.min(waiting.since, end), end).width }} />
        </div>
      )}
      <div class="timeline-ticks">
        {TICKS.map((tick) => (
          <span key={tick} style={{ left: `${tick * 100}%` }}>
            {tick === 1 && waiting
              ? 'Now'
              : (end - start > 4 * DAY ? day : end - start > DAY / 2 ? dayAndClock : clock)(
                  start + tick * (end - start),
                )}
          </span>
        ))}
      </div>
    </div>
  );
}
