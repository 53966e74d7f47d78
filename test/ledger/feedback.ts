// Feedback in either store.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createFeedback } from '../../src/receivers/feedback.js';
import { contentsOf, NOON, newTrace } from '../support/ledger.js';
import { traces } from '../support/otlp.js';

const HOUR = 3_600_000;
const DAY = 24 * HOUR;

/** The request that the receiver makes of this feedback at that time. */
export async function feedbackRequest(feedback, time) {
  let request;
  const ingest = async (raw) => {
    request = raw;
    return { rejected: 0 };
  };
  await createFeedback(ingest, () => time)(Buffer.from(JSON.stringify(feedback)));
  return request;
}

async function rate({ commit, clock, ledger }, feedback) {
  await commit(await feedbackRequest(feedback, ++clock.now));
  await ledger.settle();
}

function failedRun(invocation, user = 'ann') {
  const trace = newTrace();
  const attributes = { 'agentcol.invocation.id': invocation, 'user.id': user, 'gen_ai.conversation.id': `of-${user}` };
  const root = trace.agent('desk', { attributes: { ...attributes, 'error.type': 'Timeout' } });
  const below = { parent: root, attributes };
  return { id: trace.traceId, spans: [trace.model(100, 10, below), trace.tool('lookup', below), root] };
}

const scoresOf = async (ledger, id) => (await ledger.run(id)).scores.map(({ score, label }) => label ?? score);

/** Every answer, less the scores themselves. */
async function otherFigures(ledger) {
  const answers = {
    ...(await contentsOf(ledger)),
    series: await ledger.series({ stepMs: HOUR }),
    errors: await ledger.breakdown({ by: ['error_type', 'outcome'] }),
  };
  return JSON.parse(JSON.stringify(answers), (key, value) => {
    if (key === 'actions') return value.filter(({ kind }) => kind !== 'evaluation');
    return key === 'scores' ? undefined : value;
  });
}

export function feedbackTests(start) {
  const hexId = 'ABCDEF0123456789abcdef0123456789';
  const namings = [
    ['its run id', 'inv-1', (run) => ({ run_id: run.id.toUpperCase() })],
    ['its trace id', 'inv-1', (run) => ({ trace_id: run.id })],
    ['its invocation id', 'inv-1', () => ({ invocation_id: 'inv-1' })],
    ['its invocation id as run_id', 'inv-1', () => ({ run_id: 'inv-1' })],
    ['an invocation id that looks like a trace id', hexId, () => ({ run_id: hexId })],
  ];

  test.each(namings)('by %s joins a run days later, and changes no other figure', async (_, invocation, naming) => {
    const first = await start();
    const run = failedRun(invocation);
    await first.send(run.spans);
    const before = await otherFigures(first.ledger);
    first.clock.now += 2 * DAY;
    await first.ledger.expire();
    const second = await first.restart();
    await rate(second, { id: 'vote', ...naming(run), name: 'thumbs', score: 1, label: 'up' });
    expect(await scoresOf(second.ledger, invocation)).toEqual(['up']);
    await rate(second, { id: 'vote', ...naming(run), name: 'thumbs', score: 0 });
    await second.ledger.close();
    const { ledger } = await first.restart();
    expect((await ledger.run(run.id)).actions.at(-1)).toMatchObject({
      kind: 'evaluation',
      evaluation: { name: 'thumbs', score: 0 },
      agent: 'desk',
      user_id: 'ann',
      trace_id: run.id,
    });
    expect((await ledger.summary()).scores).toEqual({
      thumbs: { count: 1, scored: 1, avg: 0, min: 0, max: 0, labels: {} },
    });
    expect(await otherFigures(ledger)).toEqual(before);
  });

  test.each(namings)('by %s waits unseen for a run that comes days later', async (_, invocation, naming) => {
    const first = await start();
    const run = failedRun(invocation);
    const nothing = await contentsOf(first.ledger);
    await rate(first, { ...naming(run), name: 'stars', score: 2 });
    expect(await contentsOf(first.ledger)).toEqual(nothing);
    first.clock.now += 2 * DAY;
    await first.ledger.expire();
    const { ledger, send, observability } = await first.restart();
    const awaited = async () =>
      /^agentcol_ledger_runs_awaited_by_feedback (\d+)/m.exec(await observability.registry.metrics())[1];
    expect(await awaited()).toBe('1');
    for (const span of run.spans) await send([span]);
    await ledger.settle();
    expect(await ledger.summary()).toMatchObject({ runs: 1, run_errors: 1, scores: { stars: { count: 1, avg: 2 } } });
    expect(await awaited()).toBe('0');
  });

  test('gives the newest with each id to its run alone, in any order and sent twice', async () => {
    const runs = [failedRun('inv-0'), failedRun('inv-1', 'bob')];
    const vote = fc.record({ id: fc.constantFrom('a', 'b'), run: fc.nat(1), byTrace: fc.boolean() });
    const property = fc.asyncProperty(fc.array(vote, { minLength: 3, maxLength: 7 }), fc.gen(), async (votes, gen) => {
      const { ledger, commit } = await start();
      let counted = 0;
      ledger.onCommit((changes) => {
        const scores = (actions) => actions.reduce((sum, action) => sum + (action?.evaluation?.score ?? 0), 0);
        for (const { revisions, absorbed } of changes)
          counted +=
            scores(revisions.map((each) => each.action)) -
            scores([...absorbed, ...revisions.map((each) => each.previous)]);
      });
      const requests = runs.flatMap(({ spans }) => spans.map((span) => ({ signal: 'traces', bytes: traces([span]) })));
      for (const [index, { id, run, byTrace }] of votes.entries()) {
        const target = byTrace ? { trace_id: runs[run].id } : { invocation_id: `inv-${run}` };
        requests.push(await feedbackRequest({ id, ...target, name: 'n', score: 2 ** index }, NOON + index));
      }
      const order = gen(fc.shuffledSubarray, [...requests, ...requests], { minLength: 2 * requests.length });
      while (order.length > 0) await commit(...order.splice(0, gen(fc.integer, { min: 1, max: 3 })));
      await ledger.settle();
      const newest = [...votes.entries()].filter(
        ([index, { id }]) => index === votes.findLastIndex((each) => each.id === id),
      );
      const expected = runs.map((_, run) => newest.filter(([, each]) => each.run === run).map(([index]) => 2 ** index));
      expect(await Promise.all(runs.map(({ id }) => scoresOf(ledger, id)))).toEqual(expected);
      expect((await ledger.summary()).scores.n.count).toBe(newest.length);
      expect(counted).toBe(expected.flat().reduce((sum, score) => sum + score));
      await ledger.close();
    });
    await fc.assert(property, { numRuns: Number(process.env.PROPERTY_RUNS ?? 5), seed: 18, endOnFailure: true });
  });

  test('finds one of several runs in a trace, a long run that goes on, and the later of two with one invocation id', async () => {
    const started = await start();
    const { ledger, send } = started;
    const trace = newTrace();
    const [early, late] = ['early', 'late'].map((name, index) =>
      trace.agent(name, { at: 5000 * index, attributes: { 'agentcol.invocation.id': name } }),
    );
    await send([early, late]);
    await rate(started, [
      { trace_id: trace.traceId, name: 'n', score: 1 },
      { run_id: `${trace.traceId}-${late.spanId}`, name: 'n', score: 2 },
      { invocation_id: 'late', name: 'n', score: 3 },
    ]);
    expect([await scoresOf(ledger, 'early'), await scoresOf(ledger, 'late')]).toEqual([[1], [2, 3]]);

    const resumed = newTrace(NOON + HOUR);
    await send([resumed.agent('late', { attributes: { 'agentcol.invocation.id': 'early' } })]);
    await rate(started, { invocation_id: 'early', name: 'n', score: 4 });
    expect(await scoresOf(ledger, resumed.traceId)).toEqual([4]);

    const long = newTrace();
    const root = long.agent('long', { attributes: { 'agentcol.invocation.id': 'long' } });
    const calls = () =>
      Array.from({ length: 50 }, () =>
        long.model(1, 1, { parent: root, attributes: { 'agentcol.invocation.id': 'long' } }),
      );
    for (const target of [{ trace_id: long.traceId }, { invocation_id: 'long' }]) {
      await send(calls());
      await rate(started, { id: 'same', ...target, name: 'n', score: 5 });
    }
    await send([...calls(), root]);
    await ledger.settle();
    expect(await ledger.summary()).toMatchObject({ runs: 4, model_calls: 150, scores: { n: { count: 5 } } });
  });

  test("a comment expires as content, and a score does not outlast its run's retention", async () => {
    const started = await start({ storage: { retention: { actions: '16d', content: '1h' } } });
    const { ledger, clock } = started;
    const runs = [failedRun('inv-0'), failedRun('inv-1')];
    await started.send(runs.flatMap(({ spans }) => spans));
    clock.now += 10 * DAY;
    await ledger.expire();
    const comment = { name: 'thumbs', score: 0, capture_mode: 'EVENT_ONLY', id: 'vote' };
    await rate(started, { ...comment, invocation_id: 'inv-0', comment: 'first thoughts' });
    await rate(started, { ...comment, invocation_id: 'inv-0', comment: 'Write to ann@example.com' });
    await rate(started, { trace_id: runs[1].id, name: 'thumbs', score: 1 });
    const shown = async () => (await ledger.run('inv-0')).actions.at(-1);
    expect((await shown()).content.map(({ text }) => text)).toEqual([expect.stringMatching(/^Write to [^@]+$/)]);
    clock.now += 2 * DAY;
    await ledger.expire();
    expect(await shown()).toMatchObject({ content: [], content_absent: 'expired', evaluation: { score: 0 } });
    clock.now += 6 * DAY;
    await ledger.expire();
    expect(await contentsOf(ledger)).toMatchObject({ runs: [], summary: { runs: 0, model_calls: 0 } });
    expect((await ledger.feed({ after: 0 })).entries).toEqual([]);
    clock.now += 12 * DAY;
    await ledger.expire();
    expect(await ledger.database.all('SELECT 1 FROM feedback_places')).toEqual([]);
  });

  test("goes with its run's user, and none is added afterwards", async () => {
    const started = await start();
    const { ledger } = started;
    const [hers, his] = [failedRun('hers'), failedRun('his', 'bob')];
    await started.send([...hers.spans, ...his.spans]);
    const votes = [{ trace_id: hers.id }, { invocation_id: 'hers' }, { invocation_id: 'his' }];
    const rateAll = () =>
      rate(
        started,
        votes.map((target, id) => ({ id, ...target, name: 'n', score: id })),
      );
    await rateAll();
    expect(await ledger.erase({ users: ['ann'] })).toMatchObject({ runs: 1, actions: 5 });
    await rateAll();
    expect((await ledger.summary()).scores.n).toMatchObject({ count: 1, avg: 2 });
    expect(await ledger.database.all('SELECT 1 FROM waiting_feedback')).toEqual([]);
  });

  test('is not kept when it first comes after its run was erased', async () => {
    const started = await start();
    const { ledger } = started;
    const hers = failedRun('hers');
    await started.send(hers.spans);
    expect((await ledger.erase({ users: ['ann'] })).traceIds).toEqual([hers.id]);
    await rate(
      started,
      ['hers', 'to-come'].map((run_id) => ({ run_id, name: 'n', score: 0 })),
    );
    expect(await ledger.database.all('SELECT invocation_id FROM waiting_feedback')).toEqual([
      { invocation_id: 'to-come' },
    ]);
  });
}
