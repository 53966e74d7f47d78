// What every ledger must do, whichever database holds it.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { PART_OBSERVATIONS } from '../../src/ledger/head/parts.js';
import { BadQuery } from '../../src/ledger/ledger.js';
import { stepBefore } from '../../src/ledger/waiting.js';
import { compareTests } from '../insights/compare.js';
import { patternTests } from '../insights/patterns.js';
import { captureNames, loadCapture } from '../support/captures.js';
import { contentsOf, NOON, newTrace, scratchDirectory, startLedger } from '../support/ledger.js';
import { traces } from '../support/otlp.js';
import { allPages, answerTests } from './answers.js';
import { feedbackTests } from './feedback.js';
import { longTraceTests } from './long-traces.js';
import { runningTotalTests } from './running-totals.js';
import { scoreTests } from './scores.js';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const CAPTURE = { default: 'SPAN_AND_EVENT' };

/** A run of one model call and one tool call, whose content names the user. */
export function smallRun({
  time = NOON,
  agent = 'support',
  session = 's',
  user = 'u',
  tool = 'search',
  model,
  failed,
  ms = 1000,
} = {}) {
  const trace = newTrace(time);
  const root = trace.agent(agent, {
    ms,
    status: { code: failed ? 2 : 0 },
    attributes: { 'gen_ai.conversation.id': session, 'user.id': user, 'agentcol.invocation.id': `e-${trace.traceId}` },
  });
  const spans = [
    trace.model(100, 10, {
      parent: root,
      model,
      attributes: { 'gen_ai.input.messages': `question of ${user}`, 'gen_ai.request.temperature': 0.5 },
    }),
    trace.tool(tool, { parent: root, at: 20, attributes: { 'gen_ai.tool.call.result': `{"answer":"for ${user}"}` } }),
    root,
  ];
  return Object.assign(spans, { id: trace.traceId, trace, root });
}

/** `newStorage` gives the `storage` settings of an empty ledger. */
export function ledgerSuite(newStorage: () => Promise<object>) {
  async function start({ storage, ...options } = {}) {
    const settings = { ...options, storage: { directory: scratchDirectory(), ...(await newStorage()), ...storage } };
    const started = await startLedger(settings);
    const restart = async (changes = {}) => {
      await started.ledger.close();
      return startLedger({ ...settings, clock: started.clock, ...changes });
    };
    return { ...started, restart };
  }

  answerTests(start);
  scoreTests(start);
  describe('running totals', () => runningTotalTests(start));
  describe('feedback', () => feedbackTests(start));
  compareTests(start);
  patternTests(start);

  describe('commits', () => {
    test('give the recordings the same record as in memory', async () => {
      const [stored, temporary] = [await start(), await startLedger({ temporary: true })];
      for (const name of captureNames) {
        for (const request of loadCapture(name).requests)
          for (const { commit } of [stored, temporary]) await commit(request);
      }
      expect(await contentsOf(stored.ledger)).toEqual(await contentsOf(temporary.ledger));
    });

    test('keep the cursor, the prices and unfinished runs over a restart', async () => {
      const first = await start({ prices: [{ model: 'gpt-4o-mini', input: 1000, output: 0 }] });
      const run = smallRun();
      await first.send(run.slice(0, 1));
      const { ledger, send } = await first.restart({ prices: [] });
      expect([await ledger.cursor('test'), await ledger.cursor('other')]).toEqual([1, 0]);
      await send(run);
      expect(await ledger.summary()).toMatchObject({ runs: 1, model_calls: 1, cost_usd: 0.1 });
      expect(await ledger.run(run.id)).toMatchObject({ in_progress: false, cost_usd: 0.1 });
    });

    test('are all or nothing', async () => {
      const { ledger, send } = await start({ capture: CAPTURE });
      const heard = [];
      let fails = true;
      ledger.onCommit((changes) => heard.push(...changes));
      ledger.onReview(async (_changes, sql) => {
        await sql.insert('cursors', ['source', 'position'], [['review', 7]]);
        if (fails) throw new Error('no room');
      });
      const run = smallRun();
      await expect(send(run)).rejects.toThrow('no room');
      expect([await ledger.cursor('test'), (await ledger.summary()).runs, heard]).toEqual([0, 0, []]);
      fails = false;
      await send(run);
      expect(heard).toMatchObject([{ run: { id: run.id }, revisions: [{}, {}, {}] }]);
      expect((await ledger.run(run.id)).actions[1].content).toMatchObject([{ text: 'question of u' }]);
    });

    test('build a long run from many chunks', async () => {
      const { ledger, send } = await start();
      const trace = newTrace();
      const agent = trace.agent('a', { ms: 10_000 });
      for (let piece = 0; piece < 40; piece++) {
        const calls = Array.from({ length: 25 }, (_, index) =>
          trace.model(2, 1, { parent: agent, at: piece * 25 + index }),
        );
        const [change] = await send(calls);
        expect([change.revisions.length, change.run.model_calls]).toEqual([25, 25 * (piece + 1)]);
      }
      await send([agent]);
      expect(await ledger.summary({ agent: 'a' })).toMatchObject({ runs: 1, model_calls: 1000, input_tokens: 2000 });
      expect((await ledger.report()).map((line) => line.agent)).toEqual(['a']);
    });

    test("keep each span's own service when two of them add to a long run at once", async () => {
      const { send, commit, restart } = await start();
      const trace = newTrace();
      const calls = (from, count) => Array.from({ length: count }, (_, at) => trace.tool('t', { at: from + at }));
      await send(calls(0, 300));
      const from = (service, spans) => ({
        signal: 'traces',
        bytes: traces(spans, { resource: { 'service.name': service } }),
      });
      await commit(from('one', calls(300, 2)), from('two', calls(302, 1)), from('one', calls(303, 1)));
      const { actions } = await (await restart()).ledger.run(trace.traceId);
      expect(actions.slice(300).map(({ service }) => service)).toEqual(['one', 'one', 'two', 'one']);
    });

    test('carry on in a further part when a trace never ends, and still count once', async () => {
      const { ledger, toBatch } = await start();
      const trace = newTrace();
      const agent = trace.agent('a', { ms: 10 * PART_OBSERVATIONS, attributes: { 'user.id': 'olga' } });
      const calls = (from, count) =>
        Array.from({ length: count }, (_, at) => trace.tool('t', { parent: agent, at: from + at }));
      const [full, more] = [calls(0, PART_OBSERVATIONS), [...calls(PART_OBSERVATIONS, 5), agent]];
      for (const spans of [full, more, [...full.slice(-3), ...more]]) {
        await ledger.commit('test', [toBatch({ signal: 'traces', bytes: traces(spans) })]);
      }
      expect((await ledger.summary()).tool_calls).toEqual({ t: PART_OBSERVATIONS + 5 });
      const [later] = (await ledger.runs({ user: 'olga' })).runs;
      expect(await ledger.run(later.id)).toMatchObject({ trace_id: trace.traceId, action_count: 6 });
      expect(await ledger.erase({ users: ['olga'] })).toMatchObject({ runs: 2, traceIds: [trace.traceId] });
      expect((await ledger.summary()).tool_calls).toEqual({});
    });

    test('keep the values that new spans share with resent ones, however long or far back', async () => {
      const [{ ledger, send }, atOnce] = [await start(), await startLedger({ temporary: true })];
      const trace = newTrace();
      const attributes = (at) => ({
        'gen_ai.agent.name': `agent-${at % 3}`,
        'gen_ai.conversation.id': 's'.repeat(250 + (at % 8)),
        'gen_ai.request.temperature': 0.25,
        ...(at % 400 === 0 && { 'gen_ai.provider.name': 'seldom' }),
      });
      const calls = Array.from({ length: 801 }, (_, at) => trace.model(at, 1, { at, attributes: attributes(at) }));
      await send(calls.filter((_, at) => at % 5 === 0));
      await send([...calls, ...calls]);
      await atOnce.send(calls);
      const { actions } = await ledger.run(trace.traceId);
      expect(actions.map(({ agent, provider, settings }) => [agent, provider, settings.temperature])).toEqual(
        calls.map((_, at) => [`agent-${at % 3}`, at % 400 === 0 ? 'seldom' : 'openai', 0.25]),
      );
      expect(await contentsOf(ledger)).toEqual(await contentsOf(atOnce.ledger));
    });

    test('take any text as a name', async () => {
      const { ledger, send } = await start();
      const name = 'a\ufffd%_!"\'\\?\u{1f600}';
      const run = smallRun({ session: name.replace('\ufffd', '\0'), user: name, tool: name });
      await send([
        ...run,
        run.trace.action('state_change', { 'agentcol.state.tracked.current_step': 'X' }, { parent: run.root }),
      ]);
      await send(smallRun({ tool: 'aXY' }));
      for (const filter of [{ session: name }, { user: name }, { tool: name }]) {
        expect((await ledger.runs(filter)).runs).toMatchObject([{ id: run.id }]);
      }
      expect(await ledger.waitingSessions()).toMatchObject([{ session_id: name }]);
    });
  });

  describe('long traces', () => longTraceTests(start));

  describe('queries', () => {
    async function filled() {
      const started = await start();
      const runs = Array.from({ length: 60 }, (_, index) =>
        smallRun({
          time: NOON - index * 37 * MINUTE,
          agent: `agent${index % 2}`,
          session: `s${index % 20}`,
          user: `u${index % 3}`,
          tool: `tool${index % 4}`,
          model: index % 5 === 0 ? 'claude-haiku-4-5' : undefined,
          failed: index % 6 === 0,
          ms: 100 * (index + 1),
        }),
      );
      for (const run of runs.toReversed()) await started.send(run, { service: runs.indexOf(run) < 10 ? 'new' : 'old' });
      return { ...started, runs };
    }

    test('page through runs, newest first, under every filter', async () => {
      const { ledger, runs } = await filled();
      const cases = [
        [{}, () => true],
        [{ service: 'new' }, (index) => index < 10],
        [{ agent: 'agent1', tool: 'tool3' }, (index) => index % 4 === 3],
        [{ session: 's7' }, (index) => index % 20 === 7],
        [{ user: 'u1', outcome: 'ok' }, (index) => index % 3 === 1],
        [{ model: 'claude-haiku-4-5' }, (index) => index % 5 === 0],
        [{ outcome: 'error' }, (index) => index % 6 === 0],
        [{ since: NOON - 370 * MINUTE, until: NOON }, (index) => index >= 1 && index <= 10],
        [{ search: runs[8].id.toUpperCase() }, (index) => index === 8],
        [{ search: `e-${runs[9].id}` }, (index) => index === 9],
        [{ search: 'u2' }, (index) => index % 3 === 2],
        [{ tool: 'tool' }, () => false],
        [{ escalated: true }, () => false],
      ];
      for (const [filter, expected] of cases) {
        const ids = runs.filter((_, index) => expected(index)).map(({ id }) => id);
        const found = await allPages((cursor) => ledger.runs({ ...filter, limit: 7, cursor }), 'runs');
        expect(
          found.map(({ id }) => id),
          JSON.stringify(filter),
        ).toEqual(ids);
        expect((await ledger.summary(filter)).runs, JSON.stringify(filter)).toBe(ids.length);
      }
      await expect(ledger.runs({ cursor: 'nonsense' })).rejects.toThrow(BadQuery);
      expect(await ledger.run('unheard-of')).toBeUndefined();
    });

    test('list each session once', async () => {
      const { ledger } = await filled();
      const sessions = await allPages((cursor) => ledger.sessions({ limit: 3, cursor }), 'sessions');
      expect(sessions.map(({ id, run_count }) => [id, run_count])).toEqual(
        Array.from({ length: 20 }, (_, index) => [`s${index}`, 3]),
      );
    });

    test('find a user and a session that every run has', async () => {
      const { ledger, send } = await start();
      const roots = Array.from({ length: 3500 }, (_, index) => smallRun({ time: NOON + 2000 * index }).root);
      await send(roots);
      const { runs } = await ledger.runs({ user: 'u', limit: 2 });
      expect(runs.map(({ id }) => id)).toEqual([roots[3499].traceId, roots[3498].traceId]);
      const session = await ledger.session('s');
      expect([session.run_count, session.active_ms, session.runs.length]).toEqual([3500, 3_500_000, 1000]);
      expect(session.runs.at(-1)).toMatchObject({ id: runs[0].id, sentence: runs[0].sentence });
    });

    test('add up any stretch of time', async () => {
      const { ledger, runs } = await filled();
      for (let from = 0; from < 2300; from += 173) {
        for (const minutes of [1, 38, 400, 1441]) {
          const since = NOON - from * MINUTE;
          const until = since + minutes * MINUTE;
          const count = runs.filter(({ root }) => root.start >= since && root.start < until).length;
          expect(await ledger.summary({ since, until })).toMatchObject({ runs: count, input_tokens: 100 * count });
        }
      }
      const points = await ledger.series({ stepMs: 7 * HOUR, by: 'model' });
      expect(points.every(({ time }) => time % (7 * HOUR) === 0)).toBe(true);
      expect(
        points.filter(({ group }) => group === 'claude-haiku-4-5').reduce((sum, point) => sum + point.model_calls, 0),
      ).toBe(12);
      for (const point of await ledger.series({ stepMs: 3 * HOUR })) {
        expect(point).toEqual({
          time: point.time,
          ...(await ledger.summary({ since: point.time, until: point.time + 3 * HOUR })),
        });
      }
    });

    test('report on each agent', async () => {
      const { ledger } = await filled();
      const [line] = await ledger.report({ service: 'old', agent: 'agent0' });
      expect(line).toMatchObject({
        invocations: 25,
        error_rate: 8 / 25,
        avg_duration_ms: 3500,
        avg_model_duration_ms: 10,
        tool_calls: { tool0: 12, tool2: 13 },
      });
      expect(Math.abs(line.p95_duration_ms / 5700 - 1)).toBeLessThan(0.06);
    });

    test('feed again the earlier actions of traces that were assembled again', async () => {
      const { ledger, send } = await start();
      const [trace, other] = [newTrace(), newTrace()];
      const agent = trace.agent('late');
      await send([trace.model(7, 0, { parent: agent }), other.agent('late')]);
      const from = await ledger.head();
      await send([agent]);
      const { entries } = await ledger.feed({ agent: 'late', after: 0, revised: { from, to: await ledger.head() } });
      expect(entries).toMatchObject([{ action: { input_tokens: 7, agent: 'late' } }]);
    });

    test('feed each action once, from any point', async () => {
      const { ledger, send, clock } = await filled();
      const seen = [];
      let page = { next: 0, more: true };
      while (page.more) {
        page = await ledger.feed({ after: page.next, limit: 7 });
        seen.push(...page.entries);
      }
      expect(new Set(seen.map(({ action }) => action.id)).size).toBe(180);
      expect(seen).toHaveLength(180);
      expect((await ledger.feed({ after: seen[99].seq })).entries).toEqual(seen.slice(100));
      expect((await ledger.feed({ after: 0, kind: 'tool_call', tool: 'tool1' })).entries).toHaveLength(15);

      const after = await ledger.head();
      const [late, lost] = [smallRun(), smallRun()];
      await send([late[0], lost[0]]);
      const settled = async () =>
        (await ledger.feed({ after, settleMs: MINUTE })).entries.map(({ action }) => action.author);
      expect(await settled()).toEqual([]);
      await send([late.root]);
      expect(await settled()).toEqual(['support']);
      clock.now += MINUTE;
      expect(await settled()).toEqual(['support', 'unknown', 'support']);
    });
  });

  test('a session sleeps for weeks, over restarts', async () => {
    let started = await start();
    const { restart } = started;
    const wake = async (day, ...actions) => {
      const run = smallRun({ time: NOON + day * DAY, session: 'hire' });
      const spans = actions.map(([kind, attributes], index) =>
        run.trace.action(kind, attributes, { parent: run.root, at: 100 + index }),
      );
      await started.send([...run, ...spans]);
      return run.id;
    };
    const step = (name) => ['state_change', { 'agentcol.state.tracked.current_step': name }];
    const order = { 'gen_ai.tool.name': 'order_hardware', 'gen_ai.tool.call.id': 'c1' };
    const signals = (...names) => ['state_change', { 'agentcol.state.tracked.pending_signals': names }];
    await wake(0, step('START'), step('WELCOME_SENT'), signals('documents_signed'));
    expect((await started.ledger.session('hire')).waiting).toMatchObject({
      for: 'signal',
      signals: ['documents_signed'],
    });
    expect(await started.ledger.waitingByStep()).toEqual([
      { service: 'shop', agent: 'support', step: 'WELCOME_SENT', sessions: 1, since: NOON + 102 },
    ]);

    started = await restart();
    const { ledger } = started;
    const ordered = await wake(
      5,
      step('ORDERED'),
      ['tool_call', { ...order, 'agentcol.action.outcome': 'pending' }],
      signals(),
    );
    const waiting = { step: 'ORDERED', for: 'long_running', tool: 'order_hardware', run_id: ordered };
    expect((await ledger.session('hire')).waiting.signals).toBeUndefined();
    expect(await ledger.waitingSessions({ before: NOON + 6 * DAY })).toMatchObject([
      { session_id: 'hire', ...waiting },
    ]);
    expect(await ledger.waitingSessions({ before: NOON + 4 * DAY })).toEqual([]);
    expect((await ledger.sessions({ waiting: true })).sessions).toMatchObject([{ waiting }]);
    expect(await stepBefore(ledger.database, 'hire', NOON + 5 * DAY)).toBe('WELCOME_SENT');

    const delivered = await wake(20, ['tool_result', order], step('COMPLETED'));
    const session = await ledger.session('hire');
    expect(session.path.map((change) => change.step)).toEqual(['START', 'WELCOME_SENT', 'ORDERED', 'COMPLETED']);
    expect(session).toMatchObject({
      run_count: 3,
      active_ms: 3000,
      dormant_ms: 20 * DAY - 2000,
      cost_usd: 0.000063,
      waits: [{ tool: 'order_hardware', run_id: ordered, answered_in_run: delivered }],
      waiting: undefined,
    });
    expect(await ledger.waitingSessions()).toEqual([]);
  });

  describe('content', () => {
    test('is given by role, or its absence is explained', async () => {
      const { ledger, send, clock } = await start({ capture: { services: { locked: { max: 'NO_CONTENT' } } } });
      const resource = { 'agentcol.capture.mode': 'SPAN_ONLY' };
      const [kept, plain, refused] = [smallRun(), smallRun(), smallRun()];
      await send(kept, { resource });
      await send(plain);
      await send(refused, { resource, service: 'locked' });
      const call = async ({ id }) => (await ledger.run(id)).actions[1];
      expect((await ledger.run(`e-${kept.id}`)).actions).toMatchObject([
        { content: [] },
        { content: [{ role: 'input', text: 'question of u' }], settings: { model: 'gpt-4o-mini', temperature: 0.5 } },
        { content: [{ role: 'result', text: '{"answer":"for u"}' }] },
      ]);
      expect(await call(plain)).toMatchObject({
        content_absent: 'not_captured',
        content_removed: ['gen_ai.input.messages'],
      });
      expect(await call(refused)).toMatchObject({ content_absent: 'not_permitted' });
      clock.now += DAY;
      expect(await call(kept)).toMatchObject({ content: [], content_absent: 'expired', input_tokens: 100 });
    });

    test("comes from a span's events and log records too", async () => {
      const { ledger, send, sendLogs } = await start({ capture: { default: 'EVENT_ONLY' } });
      const name = 'gen_ai.client.inference.operation.details';
      const call = newTrace().model(1, 1, { events: [{ name, attributes: { 'gen_ai.output.messages': 'hello' } }] });
      const { traceId, spanId } = call;
      await sendLogs([{ traceId, spanId, time: NOON, eventName: 'gen_ai.user.message', body: { content: 'hi' } }]);
      await send([call]);
      expect((await ledger.run(traceId)).actions).toMatchObject([
        {
          content: [
            { role: 'output', text: 'hello' },
            { role: 'input', text: '{"content":"hi"}' },
          ],
        },
      ]);
    });

    test('that a span and its event both hold is given once', async () => {
      const { ledger, send } = await start({ capture: CAPTURE });
      const attributes = { 'gen_ai.input.messages': 'hello' };
      const call = newTrace().model(1, 1, {
        attributes,
        events: [{ name: 'gen_ai.client.inference.operation.details', attributes }],
      });
      await send([call]);
      expect((await ledger.run(call.traceId)).actions[0].content).toHaveLength(1);
    });

    test('that shares its beginning with earlier content comes back as it was sent', async () => {
      const { ledger, send } = await start({ capture: CAPTURE });
      const change = fc.record({
        keep: fc.oneof(fc.constant(1), fc.double({ min: 0, max: 1, noNaN: true })),
        add: fc.nat(300),
      });
      const comesBack = fc.asyncProperty(fc.array(change, { minLength: 2, maxLength: 8 }), async (changes) => {
        const trace = newTrace();
        let text = '';
        const texts = changes.map(({ keep, add }, at) => {
          text = `${text.slice(0, Math.round(keep * text.length))}${`word ${'é'.repeat(at)} `.repeat(add)}.`;
          return [text, `be brief ${'please '.repeat(40 + (add % 2))}`];
        });
        const attributes = ([input, system]) => ({
          'gen_ai.input.messages': input,
          'gen_ai.system_instructions': system,
        });
        await send(texts.map((pair, at) => trace.model(1, 1, { at, attributes: attributes(pair) })));
        const { actions } = await ledger.run(trace.traceId);
        expect(actions.map(({ content }) => content.map((part) => part.text))).toEqual(texts);
      });
      await fc.assert(comesBack, { seed: 9, numRuns: 40 });
    });

    test('that is long is cut in the run and whole on its own', async () => {
      const { ledger, send } = await start({ capture: CAPTURE });
      const text = 'many words '.repeat(70_000);
      const trace = newTrace();
      const calls = [0, 20, 40].map((at) => trace.model(1, 1, { at, attributes: { 'gen_ai.input.messages': text } }));
      await send(calls);
      expect((await ledger.run(trace.traceId)).actions[2].content[0].truncated).toBe(true);
      expect((await ledger.content(trace.traceId, calls[2].spanId))[0].text === text).toBe(true);
    });
  });

  test("retention goes by the collector's clock", async () => {
    const { ledger, send, clock } = await start({ capture: CAPTURE });
    const future = smallRun({ time: NOON + 900 * DAY, session: 'future' });
    await send([
      ...future,
      future.trace.action('state_change', { 'agentcol.state.tracked.current_step': 'X' }, { parent: future.root }),
    ]);
    clock.now += 30 * DAY;
    const past = smallRun({ time: NOON - 900 * DAY });
    await send(past);
    const left = async (days) => {
      clock.now = NOON + days * DAY;
      await ledger.expire();
      const { runs } = await ledger.runs();
      expect(await ledger.summary()).toMatchObject({ runs: runs.length, model_calls: runs.length });
      return runs.map(({ id }) => id);
    };
    expect(await left(89.9)).toEqual([future.id, past.id]);
    expect(await left(91)).toEqual([past.id]);
    expect([await ledger.run(future.id), await ledger.session('future'), await ledger.waitingSessions()]).toEqual([
      undefined,
      undefined,
      [],
    ]);
    const head = await ledger.head();
    expect(await left(121)).toEqual([]);
    await send(smallRun());
    expect((await ledger.feed({ after: head })).entries).toHaveLength(3);
  });

  test.each([{ users: ['olga'] }, { sessions: ['hers'] }])(
    'erasing %o takes whole traces and keeps late spans out',
    async (subject) => {
      const first = await start({ capture: CAPTURE });
      const [hers, nested, other] = [smallRun({ user: 'olga', session: 'hers' }), smallRun(), smallRun()];
      const attributes = { 'user.id': 'olga', 'gen_ai.conversation.id': 'hers' };
      await first.send([
        ...hers.slice(1),
        ...other,
        ...nested,
        nested.trace.agent('inner', { parent: nested.root, attributes }),
      ]);
      const forgotten = [];
      const sessions = [];
      first.ledger.onForget(async ({ traceIds, sessionIds }) => {
        forgotten.push(...traceIds);
        sessions.push(...sessionIds);
      });
      const erasure = await first.ledger.erase(subject);
      expect(erasure).toMatchObject({ runs: 2, actions: 6 });
      expect(sessions).toContain('hers');
      for (const ids of [erasure.traceIds, forgotten]) expect(ids.toSorted()).toEqual([hers.id, nested.id].sort());

      const { ledger, send } = await first.restart();
      expect(await send(hers)).toEqual([]);
      expect((await ledger.runs()).runs).toMatchObject([{ id: other.id }]);
      expect(await ledger.summary()).toMatchObject({ runs: 1, model_calls: 1, tool_calls: { search: 1 } });
      expect((await ledger.run(other.id)).actions[1].content).toHaveLength(1);
      const again = await ledger.erase(subject);
      expect([again.runs, again.traceIds.toSorted()]).toEqual([0, erasure.traceIds.toSorted()]);
    },
  );

  test('a newer format is refused', async () => {
    const { ledger, restart } = await start();
    await ledger.database.run('UPDATE format SET version = version + 1');
    await expect(restart()).rejects.toThrow(/format 3 and this agentcol reads up to format 2/);
  });
}
