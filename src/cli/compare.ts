import type { Change, Comparison, PathChange } from '../insights/answers.js';
import { formatPath, formatShare, formatValue, nameOf } from '../insights/compare/wording.js';
import { connect, type FilterOptions, queryOf } from './client.js';
import { plural } from './format.js';
import { type Cell, print, printJson, printTable } from './output.js';

interface Options extends FilterOptions {
  readonly by: string;
  readonly all?: boolean;
}

function cellsOf(change: Change): Cell[] {
  const { measure, a, b, interval, differs, verdict } = change;
  const signed = (end: number): string => `${end > 0 ? '+' : ''}${formatValue(change, end)}`;
  return [
    [measure, nameOf(change)].filter(Boolean).join(' '),
    ...[a, b].map((value) => (value === undefined ? undefined : formatValue(change, value))),
    interval?.map(signed).join(' to '),
    differs && verdict === 'unclear' ? 'differs' : verdict,
  ];
}

function printPaths(heading: string, paths: readonly PathChange[]): void {
  if (paths.length === 0) return;
  print('', heading);
  printTable([
    ['RUNS', 'SHARE', 'BY CHANCE', 'EXAMPLE', 'PATH'],
    ...paths.map(({ runs, share, differs, example, path }) => [
      runs,
      formatShare(share),
      differs ? 'no' : 'maybe',
      example,
      formatPath(path),
    ]),
  ]);
}

export async function compare(a: string, b: string, { all, ...options }: Options): Promise<void> {
  const api = await connect(options);
  const answer = await api.get<Comparison>('/api/compare', { ...queryOf(options), a, b });
  if (options.json) return printJson(answer);
  print(answer.summary);
  if (answer.a.runs === 0 || answer.b.runs === 0) return;
  print('');
  printTable(
    [answer.a, answer.b].map(({ value, runs, left_out, examples }) => [
      value,
      `${plural(runs, 'run')}${left_out > 0 ? ` (and ${left_out} partial or still going)` : ''}`,
      examples.length > 0 ? `such as ${examples.join(' ')}` : '',
    ]),
  );
  const shown = answer.changes.filter(({ measure, differs }) => all || differs || !measure.startsWith('tool_'));
  print('');
  printTable([['MEASURE', answer.a.value, answer.b.value, 'CHANGE', 'VERDICT'], ...shown.map(cellsOf)]);
  print(
    ...shown
      .flatMap(({ measure, note }) => (note ? `${measure}: ${note}` : []))
      .filter((line, index, lines) => lines.indexOf(line) === index),
  );
  const hidden = answer.changes.length - shown.length;
  if (hidden > 0) print(`--all also shows ${plural(hidden, 'measure')} of tools without a clear change.`);
  printPaths(`Paths that appeared in ${answer.b.value}:`, answer.appeared);
  printPaths(`Paths that vanished in ${answer.b.value}:`, answer.vanished);
}
