// Patterns in either store.
import { describe, expect, test } from 'vitest';
import { findPatterns, withPatternOf } from '../../src/insights/patterns.js';
import { foundOnDisk } from '../support/collector.js';
import { NOON, newTrace } from '../support/ledger.js';
import { DAY, runOf, runsOf } from './runs.js';

const stackAt = (name, line) =>
  `Declined: the card of Ann Lee\n    at ${name} (/srv/${line}/billing.js:${line}:3)\n    at main (/srv/main.js:1:1)`;
const brief = ({ patterns }) =>
  patterns.map(({ runs, path, outcome, error_type, error_frame }) =>
    [runs, path.join(' '), outcome, error_type, error_frame].join('|'),
  );

export function patternTests(start) {
  describe('patterns', () => {
    test('set a tool that failed without naming its error apart', async () => {
      const { ledger, send } = await start();
      const runs = runsOf(3, () => ({ tools: ['pay'] }));
      runs[0][1].status = { code: 2 };
      await send(runs.flat());
      expect(brief(await findPatterns(ledger))).toEqual(['2|pay|ok||', '1|pay|ok|unknown|']);
    });

    test('set runs that escalated apart, whenever the escalation arrives', async () => {
      const { ledger, send } = await start();
      const runs = runsOf(5, (index) => ({ tools: ['pay'], escalates: index < 2 }));
      const inPieces = runOf({ tools: ['pay'], escalates: true });
      await send([...runs.flat(), runOf({ tools: ['pay'] })].flat());
      await send(runOf({ tools: ['pay'], escalates: true }));
      for (const span of inPieces) await send([span]);
      const { patterns } = await findPatterns(ledger);
      expect(patterns.map(({ runs, escalated }) => [runs, escalated]).sort()).toEqual([
        [4, false],
        [4, true],
      ]);
    });

    test('name the target of a handoff that begins in the same millisecond', async () => {
      const { ledger, send } = await start();
      const trace = newTrace();
      const triage = trace.agent('triage');
      const billing = trace.agent('billing', { parent: triage, at: 50, ms: 100 });
      const handoff = trace.action('handoff', {}, { parent: triage, at: 50 });
      await send([handoff, trace.tool('credit', { parent: billing, at: 60 }), billing, triage]);
      expect(brief(await findPatterns(ledger))).toEqual(['1|handoff:billing credit|ok||']);
    });

    test.each(['NO_CONTENT', 'SPAN_AND_EVENT'])('group runs by path, outcome, error and frame, in %s', async (mode) => {
      const prices = [{ model: 'gpt-4o-mini', input: 1000, output: 0 }];
      const { ledger, send, clock, directory } = await start({ prices, capture: { default: mode } });
      const good = runsOf(5, (index) => ({ time: NOON - index, tools: [...Array(index + 1).fill('find'), 'pay'] }));
      const others = [
        ...runsOf(4, (index) => ({ tools: ['find', 'pay'], error: 'Declined', stack: stackAt('charge', index + 1) })),
        ...runsOf(3, () => ({ tools: ['find', 'pay'], error: 'Declined', stack: stackAt('refund', 1) })),
        ...runsOf(2, () => ({ tools: ['find!', 'find', 'pay'] })),
        runOf({ model: 'home-made' }),
      ];
      await send([...good, ...others].flat());
      const answer = await findPatterns(ledger);
      expect(brief(answer)).toEqual([
        '5|find pay|ok||',
        '4|find pay|error|Declined|charge (billing.js)',
        '3|find pay|error|Declined|refund (billing.js)',
        '2|find pay|ok|Timeout|',
        '1||ok||',
      ]);
      const examples = [good[4].id, good[0].id];
      expect(answer.patterns[0]).toMatchObject({
        share: 1 / 3,
        cost_usd: 5,
        first_seen: NOON - 4,
        last_seen: NOON,
        examples,
      });
      expect(answer.patterns[4]).toMatchObject({ cost_usd: 0, unpriced_calls: 1, examples: [others.at(-1).id] });
      expect(await findPatterns(ledger, { outcome: 'error', limit: 1 })).toMatchObject({
        patterns: [{ runs: 4, share: 4 / 7 }],
        rest: { patterns: 1, runs: 3 },
      });
      expect(await findPatterns(ledger, { tool: 'none' })).toEqual({ patterns: [], rest: { patterns: 0, runs: 0 } });

      const like = await withPatternOf(ledger, { like: others[0].id });
      expect((await ledger.runs(like)).runs.map(({ id }) => id).sort()).toEqual(
        others
          .slice(0, 4)
          .map(({ id }) => id)
          .sort(),
      );
      expect((await ledger.summary(like)).model_calls).toBe(4);
      expect((await ledger.feed({ ...like, after: 0, kind: 'agent' })).entries).toHaveLength(4);
      expect((await findPatterns(ledger, like)).patterns).toEqual([answer.patterns[1]]);

      clock.now += 2 * DAY;
      await ledger.expire();
      expect(brief(await findPatterns(ledger))).toEqual(brief(answer));
      expect(foundOnDisk(directory, ['Ann Lee'])).toEqual([]);
    });

    test('are new only if never seen before, and not for being unfinished', async () => {
      const { ledger, send } = await start();
      const at = (days, tool) => runOf({ time: NOON - days * DAY, tools: [tool] });
      await send(
        [
          at(20, 'old'),
          at(0.5, 'old'),
          at(3, 'week'),
          at(0.5, 'week'),
          at(0.1, 'day'),
          at(0, 'going').slice(0, -1),
        ].flat(),
      );
      const names = async (query) =>
        (await findPatterns(ledger, { ...query, new: true })).patterns.map(({ path }) => path[0]);
      expect(await names({})).toEqual(['day']);
      expect(await names({ since: NOON - 7 * DAY })).toEqual(['week', 'day']);
      const { patterns } = await findPatterns(ledger, { since: NOON - 7 * DAY });
      expect(
        patterns.map(({ path, runs, in_progress, is_new, first_seen }) => [
          ...path,
          runs,
          in_progress,
          is_new,
          (NOON - first_seen) / DAY,
        ]),
      ).toEqual([
        ['week', 2, 0, true, 3],
        ['going', 1, 1, false, 0],
        ['day', 1, 0, true, 0.1],
        ['old', 1, 0, false, 20],
      ]);
    });

    test('take the error that ended the run, also from a workflow, with the frame of the call below', async () => {
      const { ledger, send } = await start();
      const trace = newTrace();
      const failed = (type, more = {}) => ({ status: { code: 2 }, attributes: { 'error.type': type, ...more } });
      const root = trace.action('run', {}, { ms: 100, ...failed('Declined') });
      const pay = trace.tool('pay', {
        parent: root,
        at: 50,
        ...failed('Declined', { 'exception.stacktrace': stackAt('charge', 1) }),
      });
      await send([root, trace.tool('find', { parent: root, ...failed('Timeout') }), pay]);
      await send(runOf({ tools: ['find!'], error: 'MaxTurns' }));
      expect(brief(await findPatterns(ledger)).sort()).toEqual([
        '1|find pay|error|Declined|charge (billing.js)',
        '1|find|error|MaxTurns|',
      ]);
    });

    test('follow a long run while it is open, and never show a wrong path', async () => {
      const { ledger, send } = await start();
      const run = runOf({
        tools: [...Array(2500).fill('poll'), 'read', 'write!', 'read', 'write', 'send'],
        ms: 100_000,
      });
      const only = async () => brief(await findPatterns(ledger));
      await send(run.slice(0, 2400));
      for (const span of run.slice(2499, -1)) await send([span]);
      expect(await only()).toEqual(['1|poll read write send|pending|Timeout|']);
      await send([run.trace.tool('late', { parent: run.root, at: 12, ms: 1 })]);
      expect(await only()).toEqual(['1|…|pending|Timeout|']);
      await send([run.root]);
      await ledger.settle();
      expect(await only()).toEqual(['1|late poll read write send|ok|Timeout|']);
    });

    test('cut a long path, and are the same however the spans arrive', async () => {
      const { ledger, send } = await start();
      const [whole, piecemeal] = runsOf(2, () => ({
        tools: Array.from({ length: 70 }, (_, index) => `t${index}`),
        ms: 5000,
      }));
      await send(whole);
      for (const span of piecemeal.toReversed()) await send([span]);
      await ledger.settle();
      const { patterns } = await findPatterns(ledger);
      expect(patterns.map(({ runs, path }) => [runs, path.length, ...path.slice(-2)])).toEqual([[2, 65, 't63', '…']]);
    });
  });
}
