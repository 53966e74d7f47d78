// A session on one line, to scale: its steps above, its runs as dots, and its sleeps between them.
import type { Run, SessionDetail } from '../../actions/action.js';
import { toWords } from '../../actions/sentence.js';
import { runPath } from '../address.js';
import { capitalised, clock, DAY, day, dayAndClock, period } from '../format.js';
import { marksOf } from '../parts/badge.js';
import { sentenceOf } from '../parts/sentence.js';

const TICKS = [0, 0.25, 0.5, 0.75, 1];
/** A stretch shorter than this share of the line has no room for words. */
const LABELLED_SHARE = 0.08;

export const endOf = (run: Run): number => run.time + run.duration_ms;

export function Timeline({ session, now }: { session: SessionDetail; now: number }) {
  const { runs, path, waiting } = session;
  const start = runs[0]?.time ?? session.time;
  const end = Math.max(start + 1, session.last_active, waiting ? now : 0);
  const share = (from: number, to: number): number => (to - Math.max(start, from)) / (end - start);
  const stretch = (from: number, to: number) => ({
    left: `${Math.max(0, share(start, from)) * 100}%`,
    width: `${share(from, to) * 100}%`,
  });
  const steps = path.map((change, index) => ({ ...change, until: path[index + 1]?.time ?? end }));
  const sleeps = runs.map((run, index) => ({
    from: endOf(run),
    to: runs[index + 1]?.time ?? end,
    isLast: !runs[index + 1],
  }));

  return (
    <div class="timeline" aria-hidden="true">
      {steps.length > 0 && (
        <div class="timeline-steps">
          {steps
            .filter(({ time, until }) => share(time, until) > LABELLED_SHARE / 4)
            .map(({ step, time, until }) => (
              <span key={time} class="cut" style={stretch(time, until)} title={step}>
                {capitalised(toWords(step))}
              </span>
            ))}
        </div>
      )}
      <div class="timeline-line">
        {sleeps
          .filter(({ from, to }) => share(from, to) > LABELLED_SHARE)
          .map(({ from, to, isLast }) => (
            <span key={from} class={isLast ? 'timeline-sleep open' : 'timeline-sleep'} style={stretch(from, to)}>
              <span>
                <span class="extra">{isLast ? 'waiting' : 'asleep'} </span>
                {period(to - from)}
              </span>
            </span>
          ))}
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
