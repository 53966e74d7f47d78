// Comparisons in either store.
import { describe, expect, test } from 'vitest';
import { compare } from '../../src/insights/compare/compare.js';
import { attachAlerts } from '../alerts/rig.js';
import { NOON } from '../support/ledger.js';
import { DAY, ofVersion, runOf, runsOf, SCORES } from './runs.js';

const PRICES = [{ model: 'gpt-4o-mini', input: 1000, output: 0 }];
const sides = (by, a, b) => ({ by, a: { value: a }, b: { value: b } });
const VERSIONS = sides('label.version', '1.3', '1.4');
const keyOf = ({ measure, name, label }) => [measure, name, label].filter(Boolean).join(' ');
const changeIn = ({ changes }, key) => changes.find((change) => keyOf(change) === key);
const differences = ({ changes }) =>
  Object.fromEntries(
    changes.filter(({ differs }) => differs).map((change) => [keyOf(change), [change.a, change.b, change.verdict]]),
  );
const cached = (tokens) => ({ call: { 'gen_ai.usage.cache_read.input_tokens': tokens } });
const idsOf = (runs) => expect.toBeOneOf(runs.map(({ id }) => id));

export function compareTests(start) {
  async function withVersions(before, after) {
    const started = await start({ prices: PRICES });
    await started.send(before.flat(), ofVersion('1.3'));
    await started.send(after.flat(), ofVersion('1.4'));
    return { ...started, answer: await compare(started.ledger, VERSIONS, SCORES) };
  }

  describe('a comparison', () => {
    test('finds what changed and nothing else, and leads with the largest change', async () => {
      const before = runsOf(200, (index) => ({ tools: ['find', 'pay'], error: index < 4 && 'Boom', ms: 4000 }));
      const after = runsOf(200, (index) => ({
        tools: ['find', 'pay'],
        error: index < 60 && 'Boom',
        ms: 3000,
        tokens: 2000,
      }));
      const { answer } = await withVersions(before, after);
      expect(differences(answer)).toEqual({
        error_rate: [0.02, 0.3, 'worse'],
        cost_per_run: [1, 2, 'worse'],
        tokens_per_run: [1000, 2000, 'worse'],
        avg_duration_ms: [4000, 3000, 'better'],
        typical_duration_ms: [4000, 3000, 'better'],
      });
      expect(answer.summary).toBe(
        'From version 1.3 to 1.4, the error rate rose from 2% to 30%, which is worse. 2 other measures are worse. 2 other measures are better.',
      );
      expect(changeIn(answer, 'model_calls_per_run').interval).toEqual([0, 0]);
      expect(answer.changes[0].interval).toEqual([expect.closeTo(0.17, 1), expect.closeTo(0.39, 1)]);
      expect(answer.a).toEqual({
        value: '1.3',
        runs: 200,
        left_out: 0,
        examples: Array(3).fill(idsOf(before.slice(4))),
      });
      expect(answer.b.examples).toEqual(Array(3).fill(idsOf(after.slice(0, 60))));
    });

    test('measures the tools of a large side in an even sample', { timeout: 60_000 }, async () => {
      const plan = (index) => ({ calls: 0, tools: [index % 4 === 0 ? 'pay!' : 'pay'] });
      const { answer } = await withVersions(runsOf(24_000, plan), runsOf(100, plan));
      expect(changeIn(answer, 'tool_error_rate pay')).toMatchObject({
        a: expect.closeTo(0.25, 2),
        b: 0.25,
        note: 'From a sample of about 20000 runs of a side.',
      });
      expect(changeIn(answer, 'tool_calls_per_run pay')).toMatchObject({ a: 1, b: 1 });
    });

    test("tells each tool's use and failures, and the paths", async () => {
      const before = runsOf(100, () => ({ tools: ['find', 'pay'] }));
      const after = runsOf(100, (index) => ({
        tools: index < 50 ? ['pay!', 'find'] : ['pay', 'find', 'find', 'find'],
      }));
      after.push(runOf({ tools: ['rare'] }));
      const { answer } = await withVersions(before, after);
      expect(differences(answer)).toEqual({
        'tool_error_rate pay': [0, 0.5, 'worse'],
        'tool_calls_per_run find': [1, expect.closeTo(200 / 101), 'unclear'],
      });
      expect(changeIn(answer, 'tool_error_rate rare')).toMatchObject({ a: undefined, b: 0, verdict: 'unclear' });
      expect(answer.b.examples).toEqual(Array(3).fill(idsOf(after.slice(0, 50))));
      expect(answer.vanished).toEqual([
        { path: ['find', 'pay'], runs: 100, share: 1, differs: true, example: idsOf(before) },
      ]);
      expect(answer.appeared).toMatchObject([
        { path: ['pay', 'find'], runs: 100, differs: true },
        { path: ['rare'], differs: false },
      ]);
      expect(answer.summary).toContain('The path pay → find appeared (99% of the runs).');
    });

    test.each([
      ['tool_calls_per_run find', { tools: ['find'] }, { tools: ['find', 'find', 'find'] }, [1, 2, 'unclear']],
      ['score stars', { scores: { stars: 5 } }, { scores: { stars: 1 } }, [5, 3, 'worse']],
      [
        'score_label_rate thumbs down',
        { scores: { thumbs: 'up' } },
        { scores: { thumbs: 'down' } },
        [0, 0.5, 'unclear'],
      ],
      ['score Toxicity', { scores: { Toxicity: 0 } }, { scores: { Toxicity: 1 } }, [0, 0.5, 'worse']],
      ['cache_hit_rate', cached(0), cached(500), [0, 0.25, 'better']],
      ['block_rate', {}, { attributes: { 'agentcol.action.outcome': 'blocked' } }, [0, 0.5, 'worse']],
    ])('finds a change in %s, with runs that show it', async (key, usual, changed, expected) => {
      const after = runsOf(100, (index) => (index % 2 ? usual : changed));
      const { answer } = await withVersions(
        runsOf(100, () => usual),
        after,
      );
      expect([keyOf(answer.changes[0]), differences(answer)[key]]).toEqual([key, expected]);
      expect(answer.b.examples).toEqual(Array(3).fill(idsOf(after.filter((_, index) => index % 2 === 0))));
    });

    test('takes many runs of few sessions for little evidence', async () => {
      const side = (name, failing) =>
        runsOf(300, (index) => ({ session: `${name}-${index % 3}`, error: index % 3 < failing && 'Boom' }));
      const { answer } = await withVersions(side('old', 0), side('new', 2));
      expect(changeIn(answer, 'error_rate')).toMatchObject({ a: 0, b: expect.closeTo(2 / 3), verdict: 'unclear' });
    });

    test('never takes an unknown cost for a saving', async () => {
      const plan = (model) => (index) => (index % 2 ? { tokens: 9000, model } : {});
      const { answer } = await withVersions(runsOf(100, plan(undefined)), runsOf(100, plan('home-made')));
      expect(differences(answer)).toEqual({});
      expect(changeIn(answer, 'cost_per_run').note).toBe(
        'Leaves out 0 and 50 runs with a call of unknown price or usage.',
      );
      expect(answer.summary).toContain('The cost could not be compared');
    });

    test.each([
      ['neither side reports it', undefined, undefined, { a: undefined, b: undefined, verdict: 'unclear' }],
      ['a side does not report it', 500, undefined, { a: 0.5, b: undefined, verdict: 'unclear' }],
      ['a side reports none', 500, 0, { a: 0.5, b: 0, verdict: 'worse' }],
    ])('tells an unknown cache hit rate from zero: %s', async (_, before, after, expected) => {
      const side = (tokens) => runsOf(50, () => (tokens === undefined ? {} : cached(tokens)));
      const { answer } = await withVersions(side(before), side(after));
      expect(changeIn(answer, 'cache_hit_rate')).toMatchObject(expected);
    });

    describe('of runs that end early', () => {
      const EFFORT = [
        'cost_per_run',
        'tokens_per_run',
        'model_calls_per_run',
        'avg_duration_ms',
        'typical_duration_ms',
      ];
      const verdicts = (answer) => EFFORT.map((measure) => differences(answer)[measure]?.[2]);
      const whole = () => runsOf(200, () => ({ calls: 6, ms: 6000 }));
      const halfEnding = (ending, others = { calls: 6, ms: 6000 }) =>
        runsOf(200, (index) => (index % 2 ? others : { ms: 100, ...ending }));

      test.each([
        ['fail', { error: 'Boom' }],
        ['are blocked', { attributes: { 'agentcol.action.outcome': 'blocked' } }],
        ['escalate', { escalates: true }],
      ])('sees no saving where they %s', async (_, ending) => {
        const { answer } = await withVersions(whole(), halfEnding(ending));
        expect(verdicts(answer)).toEqual(Array(5).fill('unclear'));
        expect(changeIn(answer, 'cost_per_run')).toMatchObject({
          a: 6,
          b: 3.5,
          note: expect.stringContaining('early'),
        });
        expect(answer.summary).not.toContain('better');
      });

      test('sees no waste in the release that mends them', async () => {
        const { answer } = await withVersions(halfEnding({ error: 'Boom' }), whole());
        expect(verdicts(answer)).toEqual(Array(5).fill('unclear'));
      });

      test.each([
        ['a saving in the other runs too', halfEnding({ error: 'Boom' }, { calls: 1, ms: 100 }), 'better'],
        ['failures that take long', halfEnding({ error: 'Boom', calls: 20, ms: 20_000 }), 'worse'],
      ])('still judges %s', async (_, after, verdict) => {
        const { answer } = await withVersions(whole(), after);
        expect(verdicts(answer)).toEqual(Array(5).fill(verdict));
      });
    });

    test('leaves out runs that are going, and counts them once they have gone quiet', async () => {
      const after = runsOf(100).map((run, index) => (index < 50 ? run.slice(0, -1) : run));
      const { answer, ledger, clock } = await withVersions(runsOf(100), after);
      expect([answer.b.runs, answer.b.left_out, differences(answer)]).toEqual([50, 50, {}]);
      clock.now += DAY;
      expect(differences(await compare(ledger, VERSIONS, SCORES))).toEqual({ unfinished_rate: [0, 0.5, 'worse'] });
    });

    describe('raises an alert', () => {
      const release = (rig, version, time, failing, more = {}, count = 100) =>
        rig.send(
          runsOf(count, (index) => ({ time, error: index < failing && 'Boom', ...more.run })).flat(),
          ofVersion(version, more.resource),
        );
      const raised = async (rig) => {
        await rig.pass(1000);
        return rig.listed({ name: 'WorseVersion' });
      };

      test('once for a worse new version, also after a restart', async () => {
        const started = await start();
        const first = await attachAlerts(started);
        await release(first, '1.9', NOON - DAY, 2);
        expect(await raised(first)).toEqual([]);
        await first.alerts.close();
        const rig = await attachAlerts(await started.restart());
        await release(rig, '1.10', NOON, 2, {}, 20);
        expect(await raised(rig)).toEqual([]);
        await release(rig, '1.10', NOON, 58);
        const [alert] = await raised(rig);
        expect(alert).toMatchObject({
          summary: 'Version 1.10 of shop is worse than 1.9: the error rate rose from 2% to 50%.',
          labels: { version: '1.10', previous_version: '1.9' },
        });
        expect((await rig.ledger.run(alert.run_id)).outcome).toBe('error');
        await rig.pass(3 * DAY);
        await release(rig, '1.9', NOON, 2);
        await release(rig, '1.10', NOON, 60);
        expect(await raised(rig)).toHaveLength(1);
      });

      test.each([
        [['risk'], 1],
        [[], 0],
      ])('for a score that rose, if it is among %j', async (lower_is_better, alerts) => {
        const rig = await attachAlerts(await start(), {}, { scores: { lower_is_better } });
        await release(rig, '1.3', NOON - DAY, 0, { run: { scores: { risk: 0.1 } } });
        await release(rig, '1.4', NOON, 0, { run: { scores: { risk: 0.9 } } });
        expect(await raised(rig)).toHaveLength(alerts);
      });

      test.each([
        ['a better one', 0, {}, {}],
        ['a small change', 50, { run: { ms: 1050 } }, {}],
        ['an ignored measure', 100, {}, { ignore: ['error_rate'] }],
        ['one in another environment', 100, { resource: { 'deployment.environment.name': 'staging' } }, {}],
        ['a worse one when it is off', 100, {}, false],
      ])('not for %s', async (_, failing, more, WorseVersion) => {
        const rig = await attachAlerts(await start(), { builtin: { WorseVersion } });
        await release(rig, '1.3', NOON - DAY, 50);
        await release(rig, '1.4', NOON, failing, more);
        expect(await raised(rig)).toEqual([]);
        expect(rig.logged.filter(({ level, alert }) => level >= 50 && !alert)).toEqual([]);
      });
    });

    test('takes any dimension, stretches of time and filters', async () => {
      const { ledger, send } = await start();
      const plan = (name, time, more) => () => ({
        time,
        model: name,
        tools: [name],
        scores: { mood: name },
        attributes: { 'user.id': name },
        call: { 'gen_ai.provider.name': name },
        ...more,
      });
      await send(runsOf(30, plan('x', NOON - DAY)).flat(), { service: 'x' });
      await send(runsOf(20, plan('y', NOON, { error: 'Boom' })).flat(), { service: 'y' });
      const queries = ['service', 'model', 'provider', 'tool', 'user', 'score.mood'].map((by) => sides(by, 'x', 'y'));
      const byTime = { by: 'time', a: { value: 'before', until: NOON }, b: { value: 'after', since: NOON } };
      for (const query of [...queries, sides('outcome', 'ok', 'error'), byTime]) {
        const answer = await compare(ledger, query, SCORES);
        expect([query.by, answer.a.runs, answer.b.runs, differences(answer).error_rate]).toEqual([
          query.by,
          30,
          20,
          [0, 1, 'worse'],
        ]);
      }
      const filtered = await compare(ledger, { ...byTime, service: 'x' }, SCORES);
      expect(filtered.summary).toBe('There is nothing to compare: no finished run matches time after.');
      expect(changeIn(filtered, 'error_rate')).toMatchObject({ a: 0, b: undefined, verdict: 'unclear' });
    });
  });
}
