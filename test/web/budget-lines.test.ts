import { expect, test } from 'vitest';
import { inPlace, linesOf } from '../../src/web/overview/budget-lines.js';

const use = (id, more = {}) => ({ id, used: 2, level: 'exceeded', paused: true, ...more });
const budget = (each, uses, more = {}) => ({ each, unit: 'usd', limit: 1, per_ms: 1000, use: uses, ...more });
const pause = (scope, id, more = {}) => ({ scope, id, reason: 'budget_exceeded', since: 0, ...more });
const brief = (lines) =>
  lines.map(({ target, reasons, spends }) => [target.id, target.service, ...reasons, spends.length]);

test('what several budgets and pauses name is listed once, with each reason', () => {
  const lines = linesOf({
    budgets: [
      budget('run', [use('trace', { pause_id: 'invocation' })]),
      budget('agent', [use('a')]),
      budget('agent', [use('a')], { unit: 'tokens', service: 'shop' }),
    ],
    pauses: [
      pause('run', 'invocation'),
      pause('agent', 'a'),
      pause('agent', 'a', { service: 'shop' }),
      pause('agent', 'a', { reason: 'paused_by_operator' }),
      pause('agent', 'b', { service: 'shop', reason: 'paused_by_operator' }),
    ],
  });
  expect(brief(lines)).toEqual([
    ['invocation', undefined, 'budget_exceeded', 1],
    ['a', undefined, 'budget_exceeded', 'paused_by_operator', 2],
    ['b', 'shop', 'paused_by_operator', 0],
  ]);
});

test('a row keeps its place when it is resumed, and a new one comes last', () => {
  const paused = (ids) => linesOf({ budgets: [], pauses: [...ids].map((id) => pause('user', id)) });
  expect(inPlace(paused('abc'), paused('dca')).map(({ target, reasons }) => target.id + reasons.length)).toEqual([
    'a1',
    'b0',
    'c1',
    'd1',
  ]);
});
