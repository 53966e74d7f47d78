import { expect, test } from 'vitest';
import { MEASURES } from '../../src/actions/action.js';
import { toCsv } from '../../src/web/explore/csv.js';

const NOTHING = Object.fromEntries(MEASURES.map((measure) => [measure, 0]));
const group = (user, more = {}) => ({ ...NOTHING, key: { user }, scores: {}, ...more });
const linesOf = (groups, rest = {}) =>
  toCsv(['user'], { groups, rest: { ...NOTHING, groups: 0, ...rest } })
    .trim()
    .split('\r\n');

function rowsOf(groups, rest) {
  const [names, ...lines] = linesOf(groups, rest).map((line) => line.split(','));
  return lines.map((line) => Object.fromEntries(names.map((name, index) => [name, line[index]])));
}

test.each([
  ['=1+1', "'=1+1"],
  [' @SUM(A1)', "' @SUM(A1)"],
  ['a;=1', `"a;'=1"`],
  ['say "hi",\n=1', '"say ""hi"",\\u000a=1"'],
  ['1.10', "'1.10"],
  ['007', "'007"],
  ['12e3', "'12e3"],
  ['1790123456789012345', "'1790123456789012345"],
  ['1.9', '1.9'],
  ['1.4.0', '1.4.0'],
  ['Zoë', 'Zoë'],
])('the name %j stays text in a spreadsheet', (name, cell) => {
  expect(linesOf([group(name)])[1].slice(0, cell.length + 3)).toBe(`${cell},1,`);
});

test('the file says that it is UTF-8', () => {
  expect(toCsv(['user'], { groups: [], rest: { groups: 0 } })).toMatch(/^\ufeffuser,groups,runs,/);
});

test('what is unknown is empty, and the last row sums the groups that are not listed', () => {
  const scores = { constructor: { count: 2, scored: 0, labels: { '=bad': 2 } } };
  expect(
    rowsOf([group('ann', { unpriced_calls: 1, scores }), group('bob', { calls_without_usage: 1 })], {
      groups: 7,
      cost_usd: 0.25,
    }),
  ).toMatchObject([
    {
      user: 'ann',
      cost_usd: '',
      input_tokens: '0',
      'score.constructor.avg': '',
      'score.constructor.labels': "'=bad 2",
    },
    { user: 'bob', cost_usd: '', input_tokens: '', 'score.constructor.count': '' },
    { user: '', groups: '7', cost_usd: '0.25' },
  ]);
});
