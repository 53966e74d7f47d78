// A breakdown as a file for a spreadsheet.
import type { Breakdown, Measure, Measures, Scores } from '../../actions/action.js';
import { formatLabelCounts } from '../../actions/score-text.js';
import { csvCell } from '../../inert.js';
import { scoreIn, scoreNamesIn } from '../scores/score.js';
import { MEASURES } from './measures.js';

/** Without it, Excel reads the file in the system's own encoding. */
const BYTE_ORDER_MARK = '\ufeff';
/** A spreadsheet keeps no more digits of a number. */
const MAX_DIGITS = 15;

/** Version 1.10 must not become 1.1, nor a long id lose its last digits. */
function keyCell(text = ''): string {
  const number = Number(text);
  const wouldChange =
    text.trim() !== '' && Number.isFinite(number) && (String(number) !== text || text.length > MAX_DIGITS);
  return wouldChange ? `'${text}` : text;
}

/** Empty where nothing is known, so that it is not taken for zero. */
function amountCell(line: Measures, measure: Measure): number | undefined {
  const unpriced = measure === 'cost_usd' ? line.unpriced_calls : 0;
  const isUsage = measure === 'cost_usd' || measure.endsWith('_tokens');
  return isUsage && line[measure] === 0 && unpriced + line.calls_without_usage > 0 ? undefined : line[measure];
}

/** `groups` is 1 in each row but the last, which sums the groups that are not listed and has no key. */
export function toCsv(by: readonly string[], { groups, rest }: Breakdown): string {
  const names = scoreNamesIn(groups);
  const amounts = (line: Measures) => MEASURES.map((measure) => amountCell(line, measure));
  const scoreCells = (scores: Scores) =>
    names.map((name) => scoreIn(scores, name)).flatMap((one) => [one?.count, one?.avg, one && formatLabelCounts(one)]);
  const rows = [
    [
      ...by,
      'groups',
      ...MEASURES,
      ...names.flatMap((name) => ['count', 'avg', 'labels'].map((of) => `score.${name}.${of}`)),
    ],
    ...groups.map((group) => [
      ...by.map((of) => keyCell(group.key[of])),
      1,
      ...amounts(group),
      ...scoreCells(group.scores),
    ]),
    ...(rest.groups > 0 ? [[...by.map(() => ''), rest.groups, ...amounts(rest), ...scoreCells({})]] : []),
  ];
  return BYTE_ORDER_MARK + rows.map((row) => `${row.map(csvCell).join(',')}\r\n`).join('');
}
