import fc from 'fast-check';
import { expect, test } from 'vitest';
import { foldRepeats, type PathAction, pathOf } from '../../src/actions/path.js';

let ids = 0;
const action = (kind: PathAction['kind'], time: number, end: number, more: Partial<PathAction>): PathAction => ({
  id: String(ids++),
  kind,
  outcome: 'ok',
  time,
  duration_ms: end - time,
  ...more,
});
const tool = (name: string, time: number, end: number, more: Partial<PathAction> = {}) =>
  action('tool_call', time, end, { tool: name, ...more });
const agent = (id: string, time: number, end: number, parent_id?: string) =>
  action('agent', time, end, { id, parent_id });
const path = (...actions: PathAction[]) => pathOf(actions.toSorted((left, right) => left.time - right.time)).join(' ');

test.each([
  ['a a a b', 'a b'],
  ['a b a', 'a b a'],
  ['a b a b a b c', 'a b c'],
  ['a b b a b c c', 'a b c'],
])('%s is folded to %s', (names, folded) => {
  expect(foldRepeats(names.split(' ')).join(' ')).toBe(folded);
});

test('folding keeps every name, and a folded path folds no further', () => {
  const property = fc.property(fc.array(fc.constantFrom('a', 'b', 'c'), { maxLength: 40 }), (names) => {
    const folded = foldRepeats(names);
    expect(new Set(folded)).toEqual(new Set(names));
    expect(foldRepeats(folded)).toEqual(folded);
  });
  fc.assert(property, { seed: 1 });
});

test('calls in turn keep their order, and a blocked one is left out', () => {
  expect(path(tool('b', 0, 10), tool('x', 10, 10, { outcome: 'blocked' }), tool('a', 10, 20))).toBe('b a');
});

test('calls side by side give one path whichever began first', () => {
  expect(path(tool('z', 0, 5), tool('b', 10, 30), tool('a', 11, 15), tool('c', 20, 25), tool('a', 40, 41))).toBe(
    'z a b c a',
  );
  expect(path(tool('b', 5, 5), tool('a', 5, 5))).toBe('a b');
});

test('a start that was cut to the millisecond is no overlap', () => {
  expect(path(tool('b', 5, 6.7), tool('a', 6, 8))).toBe('b a');
  expect(path(tool('b', 5.1, 6.7), tool('a', 6.2, 8))).toBe('a b');
});

test('the calls of an agent that is a tool follow that tool', () => {
  const below = { parent_id: 'inner' };
  const research = tool('research', 0, 50, { id: 'research' });
  expect(path(research, agent('inner', 1, 49, 'research'), tool('b', 2, 5, below), tool('a', 6, 9, below))).toBe(
    'research b a',
  );
});

test('agents side by side each keep their own order', () => {
  const run = (shift: number) =>
    path(
      agent('one', 0, 100),
      agent('two', 0, 100),
      tool('y', 10, 12, { parent_id: 'one' }),
      tool('x', 20, 22, { parent_id: 'one' }),
      tool('b', shift, shift + 2, { parent_id: 'two' }),
      tool('a', shift + 10, shift + 12, { parent_id: 'two' }),
    );
  expect([run(1), run(15), run(50)]).toEqual(['b a y x', 'b a y x', 'b a y x']);
});

test('a handoff stands for its tool, and comes before what its target does', () => {
  expect(
    path(
      agent('triage', 0, 100),
      tool('lookup', 1, 5, { parent_id: 'triage' }),
      tool('transfer_to_agent', 10, 12, { parent_id: 'triage', tool_call_id: 'call' }),
      action('handoff', 12, 12, { parent_id: 'triage', tool_call_id: 'call', to: 'billing' }),
      agent('billing', 12, 99),
      tool('apply_credit', 20, 30, { parent_id: 'billing' }),
    ),
  ).toBe('lookup handoff:billing apply_credit');
});

test('a handoff stands for one call alone, also where all calls have one id', () => {
  const same = { tool_call_id: 'call_1' };
  const handoff = action('handoff', 21, 21, { ...same, to: 'billing' });
  expect(path(tool('b', 0, 5, same), tool('transfer', 20, 22, same), handoff, tool('a', 30, 35, same))).toBe(
    'b handoff:billing a',
  );
});

test('an agent that is listed before the tool or the handoff that began it still follows', () => {
  const inner = tool('a', 12, 14, { parent_id: 'inner' });
  expect(path(agent('inner', 10, 49, 'research'), tool('research', 10, 50, { id: 'research' }), inner)).toBe(
    'research a',
  );
  expect(path(agent('inner', 10, 49), action('handoff', 10, 10, { to: 'inner' }), inner)).toBe('handoff:inner a');
});

test('calls that are nested ten thousand deep have a path', () => {
  const nested = Array.from({ length: 10_000 }, (_, depth) =>
    tool('recurse', depth, 20_000 - depth, { id: `call${depth}`, parent_id: `call${depth - 1}` }),
  );
  expect(pathOf(nested)).toEqual(['recurse']);
});
