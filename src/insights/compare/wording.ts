// A comparison in plain words.
import type { Change, Comparison } from '../answers.js';
import { MEANINGS } from './measures.js';

const figure = (value: number): string => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });

export const formatShare = (share: number): string => `${figure(100 * share)}%`;
export const formatPath = (path: readonly string[]): string => path.join(' → ') || '(no tool)';

export function formatValue({ measure }: Change, value: number): string {
  switch (MEANINGS[measure].unit) {
    case 'rate':
      return formatShare(value);
    case 'usd':
      return `${value < 0 ? '-' : ''}$${figure(Math.abs(value))}`;
    case 'ms':
      return Math.abs(value) < 1000 ? `${figure(value)} ms` : `${figure(value / 1000)} s`;
    case 'number':
      return figure(value);
  }
}

export const nameOf = ({ name, label }: Change): string | undefined =>
  label === undefined ? name : `${name}=${label}`;

/** Such as "the error rate rose from 2% to 11%". */
export function describeChange(change: Change): string {
  const { measure, a = 0, b = 0 } = change;
  const subject = [MEANINGS[measure].words, nameOf(change)].filter(Boolean).join(' ');
  return `${subject} ${b > a ? 'rose' : 'fell'} from ${formatValue(change, a)} to ${formatValue(change, b)}`;
}

type Findings = Omit<Comparison, 'summary'>;

function describeOthers(others: readonly Change[]): string[] {
  return ['worse', 'better'].flatMap((verdict) => {
    const { length } = others.filter((change) => change.verdict === verdict);
    return length === 0 ? [] : `${length} other ${length === 1 ? 'measure is' : 'measures are'} ${verdict}.`;
  });
}

function describePaths({ appeared, vanished }: Findings): string[] {
  return Object.entries({ appeared, vanished }).flatMap(([verb, paths]) => {
    const found = paths.find(({ differs }) => differs);
    return found ? `The path ${formatPath(found.path)} ${verb} (${formatShare(found.share)} of the runs).` : [];
  });
}

/** Without this, "no measure differs" would read as "the cost is the same". */
function describeGaps(changes: readonly Change[]): string[] {
  const isJudged = ({ interval }: Change): boolean => interval !== undefined;
  const cost = changes.find(({ measure }) => measure === 'cost_per_run');
  if (!cost?.note || isJudged(cost) || !changes.some(isJudged)) return [];
  return ['The cost could not be compared, since calls lack a price or usage.'];
}

export function summarise(findings: Findings): string {
  const { by, a, b, changes } = findings;
  const named = (value: string): string => `${by.replace(/^label\./, '')} ${value}`;
  const empty = [a, b].filter(({ runs }) => runs === 0).map(({ value }) => named(value));
  if (empty.length > 0) return `There is nothing to compare: no finished run matches ${empty.join(' or ')}.`;
  const [first, ...others] = changes;
  const rest = [...describePaths(findings), ...describeGaps(changes)];
  if (first?.differs) {
    const judged = first.verdict === 'unclear' ? '' : `, which is ${first.verdict}`;
    const lead = `From ${named(a.value)} to ${b.value}, ${describeChange(first)}${judged}.`;
    return [lead, ...describeOthers(others), ...rest].join(' ');
  }
  const lead = changes.some(({ interval }) => interval)
    ? `No measure clearly differs between ${named(a.value)} and ${b.value}, in ${a.runs} and ${b.runs} runs.`
    : `There are too few sessions to tell ${named(a.value)} from ${b.value}.`;
  return [lead, ...rest].join(' ');
}
