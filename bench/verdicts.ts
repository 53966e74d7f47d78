// `npx tsx bench/verdicts.ts [trials]`: how often a comparison finds a difference that is not there, and one that is.
import type { ComparedMeasure } from '../src/conventions.js';
import { markdownTable } from './figures.js';
import { positive } from './flags.js';
import { differs, isWorseIn, type Shift, shareFinding, TRAFFIC } from './verdicts/simulate.js';

const trials = positive(process.argv[2] ?? '1000');
// biome-ignore format: a list of pairs
const SIZES = [[10, 10], [50, 50], [1000, 20], [1000, 200], [1000, 1000]] as const;
const RUNS = [50, 200, 1000];
const CHANGES: [string, ComparedMeasure, Shift][] = [
  ['Errors from 5% to 20%', 'error_rate', { errors: 4 }],
  ['Twice the cost', 'cost_per_run', { tokens: 2 }],
  ['Half as slow again', 'typical_duration_ms', { duration: 1.5 }],
  ["A tool's errors from 3% to 30%", 'tool_error_rate', { toolErrors: 10 }],
];
const percent = (share: number): string => `${Number((100 * share).toFixed(1))}%`;

console.log(`Equal behaviours, comparisons of ${trials} with any difference:\n`);
const ofEqual = Object.entries(TRAFFIC).map(([name, traffic]) => [
  name,
  ...SIZES.map((sizes) => percent(shareFinding({ traffic, sizes, trials }, differs))),
]);
console.log(markdownTable(['Traffic', ...SIZES.map((sizes) => `${sizes.join(' and ')} runs`)], ofEqual));

const kinds = ['even', 'skewed', 'sessions of 1 to 9 runs'] as const;
console.log(`\nA real change, found with ${RUNS.join(', ')} runs a side:\n`);
const ofChanged = CHANGES.map(([name, measure, shift]) => [
  name,
  ...kinds.map((kind) => {
    const trial = { traffic: TRAFFIC[kind], shift, trials: Math.ceil(trials / 5) };
    return RUNS.map((runs) => percent(shareFinding({ ...trial, sizes: [runs, runs] }, isWorseIn(measure)))).join(', ');
  }),
]);
console.log(markdownTable(['Change', ...kinds], ofChanged));
