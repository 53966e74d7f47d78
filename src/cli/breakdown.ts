import type { Breakdown, Measure, Measures, Scores, ScoreTotals } from '../actions/action.js';
import { formatScoreTotals } from '../actions/score-text.js';
import { connect, type FilterOptions, queryOf } from './client.js';
import { formatCost } from './format.js';
import { type Cell, print, printJson, printTable } from './output.js';

interface Options extends FilterOptions {
  readonly by: readonly string[];
  readonly sort: Measure;
}

/** The measure that is sorted by is shown too. */
const SHOWN: Measure[] = [
  'runs',
  'run_errors',
  'model_calls',
  'tool_calls',
  'input_tokens',
  'output_tokens',
  'cost_usd',
];

const headingOf = (name: string): string => (name === 'cost_usd' ? 'COST' : name.replaceAll('_', ' ').toUpperCase());

export async function breakdown(options: Options): Promise<void> {
  const api = await connect(options);
  const answer = await api.get<Breakdown>('/api/breakdown', { ...queryOf(options), by: options.by.join() });
  if (options.json) return printJson(answer);
  const { groups, rest } = answer;
  if (groups[0] === undefined) return print('No actions.');
  const dimensions = Object.keys(groups[0].key);
  const measures = [...new Set([...SHOWN, options.sort])];
  const cellsOf = (sums: Measures): Cell[] =>
    measures.map((name) => (name === 'cost_usd' ? formatCost(sums) : sums[name]));
  const restKey = dimensions.map((_, index) => (index === 0 ? `(${rest.groups} more)` : ''));
  const scoreNames = [...new Set(groups.flatMap(({ scores }) => Object.keys(scores)))].sort();
  const scoreCells = (scores: Scores): Cell[] =>
    scoreNames.map((name) =>
      Object.hasOwn(scores, name) ? formatScoreTotals(scores[name] as ScoreTotals) : undefined,
    );
  printTable([
    [...dimensions.map((name) => name.replace(/^label\./, '')), ...measures, ...scoreNames].map(headingOf),
    ...groups.map((group) => [...Object.values(group.key), ...cellsOf(group), ...scoreCells(group.scores)]),
    ...(rest.groups > 0 ? [[...restKey, ...cellsOf(rest)]] : []),
  ]);
}
