// Seeded simulations. bench/verdicts.ts runs more of them.
import { expect, test } from 'vitest';
import { seededRandom } from '../../bench/traffic/random.js';
import { differs, isWorseIn, shareFinding, TRAFFIC } from '../../bench/verdicts/simulate.js';
import { compare } from '../../src/insights/compare/compare.js';
import { startLedger } from '../support/ledger.js';
import { ofVersion, runsOf, SCORES } from './runs.js';

const PATIENCE_MS = 120_000;
const cases = Object.keys(TRAFFIC).flatMap((name) => [
  [name, 30, 30],
  [name, 300, 20],
]);

test.each(cases)(
  'equal behaviours differ less than one time in twenty: %s, %i and %i runs',
  (name, ...sizes) => {
    expect(shareFinding({ traffic: TRAFFIC[name], sizes, trials: 200 }, differs)).toBeLessThan(0.05);
  },
  PATIENCE_MS,
);

test.each([
  ['error_rate', { errors: 4 }, 'skewed', 300],
  ['cost_per_run', { tokens: 2 }, 'even', 20],
  ['cost_per_run', { tokens: 2 }, 'skewed', 300],
  ['typical_duration_ms', { duration: 1.5 }, 'very skewed', 400],
  ['tool_error_rate', { toolErrors: 10 }, 'sessions of 1 to 9 runs', 600],
])(
  'a worse %s is found nine times in ten: %j, %s, %i runs',
  (measure, shift, name, runs) => {
    const trial = { traffic: TRAFFIC[name], sizes: [runs, runs], shift, trials: 40 };
    expect(shareFinding(trial, isWorseIn(measure))).toBeGreaterThanOrEqual(0.9);
  },
  PATIENCE_MS,
);

test.each(['even', 'skewed'])(
  'a release whose runs only fail early is better less than one time in twenty: %s',
  (name) => {
    const trial = { traffic: TRAFFIC[name], sizes: [300, 300], shift: { errors: 10, failedEffort: 0.1 }, trials: 100 };
    expect(shareFinding(trial, ({ verdict }) => verdict === 'better')).toBeLessThan(0.05);
  },
  PATIENCE_MS,
);

test(
  'releases of one behaviour in a ledger do not differ, though each session has its own cost, path and luck',
  async () => {
    const { ledger, send } = await startLedger({ temporary: true });
    const random = seededRandom(1);
    const RELEASES = 21;
    for (let release = 0; release < RELEASES; release++) {
      const sessions = Array.from({ length: 8 }, (_, index) => ({
        session: `${release}-${index}`,
        tokens: Math.ceil(1000 * TRAFFIC.skewed.spread(random)),
        ms: 1000 * TRAFFIC.skewed.spread(random),
        error: random.fraction() < 0.3 && 'Boom',
        tools: [random.pick(['a', 'b', 'c', 'a!'])],
      }));
      await send(runsOf(80, (index) => sessions[index % 8]).flat(), ofVersion(String(release)));
    }
    const found = [];
    for (let release = 1; release < RELEASES; release++) {
      const [a, b] = [release - 1, release].map((value) => ({ value: String(value) }));
      const { changes, appeared, vanished } = await compare(ledger, { by: 'label.version', a, b }, SCORES);
      expect(changes.filter(({ interval }) => interval).length).toBeGreaterThan(10);
      found.push(...[...changes, ...appeared, ...vanished].filter(differs));
    }
    expect(found).toEqual([]);
  },
  PATIENCE_MS,
);

test(
  'the tools of a large side are measured in a sample, and all else in full',
  async () => {
    const { ledger, send } = await startLedger({ temporary: true });
    const plan = (index) => ({ tools: [index % 4 === 0 ? 'pay!' : 'pay'] });
    for (let sent = 0; sent < 24; sent++)
      await send(
        runsOf(1000, plan).flatMap((run) => run.slice(1)),
        ofVersion('1'),
      );
    await send(runsOf(100, () => ({ tools: ['pay'] })).flat(), ofVersion('2'));
    const { a, changes } = await compare(ledger, { by: 'label.version', a: { value: '1' }, b: { value: '2' } }, SCORES);
    expect(a.runs).toBe(24_000);
    expect(changes.filter(({ name }) => name === 'pay')).toMatchObject([
      {
        measure: 'tool_error_rate',
        a: expect.closeTo(0.25),
        b: 0,
        verdict: 'better',
        note: expect.stringContaining('sample'),
      },
      { measure: 'tool_calls_per_run', a: 1, b: 1, differs: false },
    ]);
  },
  PATIENCE_MS,
);
