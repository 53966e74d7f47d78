import fc from 'fast-check';
import { expect, it } from 'vitest';
import { foldRepeats } from '../../src/actions/path.js';
import { summariseRun } from '../../src/actions/summarise.js';
import { parseBaseline } from '../../src/insights/check/baseline.js';
import { judge } from '../../src/insights/check/judge.js';
import { NEW_BASELINE, updateBaseline } from '../../src/insights/check/update.js';
import { writeBaseline } from '../../src/insights/check/write.js';

const name = fc.oneof(
  { weight: 6, arbitrary: fc.constantFrom('a', 'b', 'c') },
  fc.constantFrom('1.10', 'true', '<<', '~', 'a: b', 'line\nbreak', ' a ', 'constructor'),
  fc.string({ minLength: 1, unit: 'grapheme' }),
);

const runs = fc
  .array(
    fc.record({
      agent: name,
      session_id: fc.option(fc.constantFrom('s1', 's2'), { nil: undefined }),
      outcome: fc.constantFrom('ok', 'ok', 'error'),
      path: fc.array(name, { maxLength: 3 }).map(foldRepeats),
      steps: fc.array(name, { maxLength: 1 }),
      cost_usd: fc.integer({ min: 1000, max: 1e10 }).map((units) => units / 1e10),
    }),
    { minLength: 1, maxLength: 8 },
  )
  .map((list) =>
    list.map(({ steps, ...own }, time) => ({
      ...summariseRun({ id: `run-${time}`, time, in_progress: false }, []),
      ...own,
      steps: steps.map((step) => ({ step, time })),
    })),
  );

const EARLIER = [
  '',
  'scenarios: { a: { match: subsequence, path: [a] }, b: { match: any_order, path: [a, b], max: { cost_usd: 0 } } }',
  `scenarios:
  a: &shared
    outcome: ok
    max: { cost_usd: 0.1 }
    variants: [{ path: [a] }, { path: [b], optional: true }, { steps: [c], max: { cost_usd: 0 } }]
  b: *shared
  c: { <<: *shared, per: session }`,
];

const read = (text) => parseBaseline(text, 'baseline.yaml');
const update = (text, given) => writeBaseline(updateBaseline(text ? read(text) : NEW_BASELINE, given).baseline, text);

it('makes any baseline pass on the runs that it was last updated with', () => {
  fc.assert(
    fc.property(fc.constantFrom(...EARLIER), runs, runs, (earlier, first, second) => {
      const once = update(earlier, first);
      expect(judge(read(once), first).verdict).toBe('pass');
      expect(judge(read(update(once, second)), second).verdict).toBe('pass');
    }),
    { seed: 1, numRuns: 100 },
  );
}, 60_000);

it('writes a new baseline that a second update leaves alone, and that twice the cost fails', () => {
  fc.assert(
    fc.property(runs, (given) => {
      const written = update('', given);
      expect(update(written, given)).toBe(written);
      const doubled = given.map((run) => ({ ...run, cost_usd: 2 * run.cost_usd }));
      expect(judge(read(written), doubled).verdict).toBe('fail');
    }),
    { seed: 1, numRuns: 100 },
  );
}, 60_000);
