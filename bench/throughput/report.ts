import { figure, markdownTable, median } from '../figures.js';
import type { Cell } from './cells.js';
import type { Round } from './trial.js';

export const SUBJECTS = ['agentcol', 'peer', 'relay'] as const;
export type SubjectName = (typeof SUBJECTS)[number];

const MEMORY_GOAL_MB = 350;
/** The most that a span of a long run should cost, in times that of a short run's. */
const LENGTH_GOAL = 2;

export interface CellResult {
  cell: Cell;
  /** A subject's rounds, or the reason why they do not count. */
  outcomes: Partial<Record<SubjectName, Round[] | Error>>;
}

const medianOf = (rounds: Round[], key: keyof Round): number => median(rounds.map((round) => round[key]));

/** The median, and half the distance from the slowest round to the fastest. */
export function rate(outcome?: Round[] | Error): string {
  if (!outcome) return '';
  if (outcome instanceof Error) return 'invalid';
  const rates = outcome.map((round) => round.perCpuSecond);
  if (rates.length === 1) return figure(median(rates));
  const spread = (Math.max(...rates) - Math.min(...rates)) / 2 / median(rates);
  return `${figure(median(rates))} ±${Math.round(spread * 100)}%`;
}

function ratioRow({ cell, outcomes: { agentcol, peer, relay } }: CellResult): string[] {
  const compared = Array.isArray(agentcol) && Array.isArray(peer);
  const ratio = compared ? medianOf(agentcol, 'perCpuSecond') / medianOf(peer, 'perCpuSecond') : undefined;
  const missed = ratio !== undefined && ratio < (cell.goal ?? 0);
  const goal = cell.goal ? `${cell.goal}x${missed ? ', missed' : ''}` : '';
  return [cell.name, rate(agentcol), rate(peer), ratio ? `${figure(ratio)}x` : '', goal, rate(relay)];
}

function detailRows({ cell, outcomes }: CellResult): string[][] {
  return SUBJECTS.flatMap((subject) => {
    const rounds = outcomes[subject];
    if (!Array.isArray(rounds)) return [];
    const peak = Math.max(...rounds.map((round) => round.peakMegabytes));
    const figures = [medianOf(rounds, 'perSecond'), medianOf(rounds, 'p99AcknowledgeMs')].map(figure);
    const memory = `${figure(peak)}${subject === 'agentcol' && peak > MEMORY_GOAL_MB ? ', missed' : ''}`;
    // Go moves its work between threads, so only Node's main thread says anything.
    const mainThread = subject === 'agentcol' ? `${Math.round(medianOf(rounds, 'mainThreadShare') * 100)}%` : '';
    return [[cell.name, subject, ...figures, memory, mainThread]];
  });
}

/** What a span costs in long runs, beside what it costs in short ones. Empty unless both were measured. */
function lengthTable(results: CellResult[]): string[] {
  const [short, long] = ['long/short', 'long/http'].map((name) => results.find(({ cell }) => cell.name === name));
  if (!short || !long) return [];
  const rows = SUBJECTS.flatMap((subject) => {
    const [shortUs, longUs] = [short, long].map(({ outcomes: { [subject]: rounds } }) =>
      Array.isArray(rounds) ? 1e6 / medianOf(rounds, 'perCpuSecond') : undefined,
    );
    if (!shortUs || !longUs) return [];
    const ratio = longUs / shortUs;
    const goal = subject === 'agentcol' ? `at most ${LENGTH_GOAL}x${ratio > LENGTH_GOAL ? ', missed' : ''}` : '';
    return [[subject, figure(shortUs), figure(longUs), `${figure(ratio)}x`, goal]];
  });
  const lengths = [short, long].map(({ cell }) => `Runs of ${cell.length?.toLocaleString('en-US')} spans`);
  return [
    'CPU microseconds a span, by the length of its run:',
    markdownTable(['Subject', ...lengths, 'Ratio', 'Goal'], rows),
  ];
}

export function throughputReport(results: CellResult[]): string {
  return [
    'Records per CPU-second:',
    markdownTable(['Cell', 'agentcol', 'Same-job peer', 'Ratio', 'Goal', 'Bare relay'], results.map(ratioRow)),
    ...lengthTable(results),
    markdownTable(
      ['Cell', 'Subject', 'Records per second', 'p99 acknowledgement, ms', 'Peak memory, MB', 'CPU on the main thread'],
      results.flatMap(detailRows),
    ),
  ].join('\n\n');
}
