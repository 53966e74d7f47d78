// Scores in the answers of either store.
import { expect, test } from 'vitest';
import { NOON, newTrace } from '../support/ledger.js';

const HOUR = 3_600_000;

function scoredRun({ start = NOON, user, model, scores = [] }) {
  const trace = newTrace(start);
  const root = trace.agent('desk', { attributes: { 'user.id': user } });
  const helper = trace.agent('billing', { parent: root, at: 100, ms: 100 });
  const evaluations = scores.map(([name, score, label, ofHelper], index) =>
    trace.action(
      'evaluation',
      {
        'gen_ai.evaluation.name': name,
        ...(score !== undefined && { 'gen_ai.evaluation.score.value': score }),
        ...(label && { 'gen_ai.evaluation.score.label': label }),
      },
      { parent: ofHelper ? helper : root, at: 5 * HOUR + index },
    ),
  );
  return [
    root,
    helper,
    trace.model(100, 10, { parent: root, model }),
    trace.model(1, 1, { parent: root, model }),
    ...evaluations,
  ];
}

export function scoreTests(start) {
  async function filled() {
    const started = await start();
    await started.send([
      ...scoredRun({
        user: 'ann',
        model: 'a',
        scores: [
          ['stars', 5],
          ['stars', 1],
          ['thumbs', 0, 'down'],
        ],
      }),
      ...scoredRun({
        user: 'bob',
        model: 'b',
        scores: [
          ['stars', 4.5, undefined, true],
          ['thumbs', undefined, 'up'],
        ],
      }),
      ...scoredRun({ user: 'cy', model: 'b', start: NOON + HOUR }),
    ]);
    return started.ledger;
  }

  test("the scores' names are listed, and a group's key finds the runs that it counts", async () => {
    const ledger = await filled();
    expect((await ledger.names()).score).toEqual(['stars', 'thumbs']);
    const usersIn = async (group, filter = {}) =>
      (await ledger.runs({ group, ...filter })).runs.map(({ user_id }) => user_id).sort();
    // Only a run's last score of a name decides its group.
    expect(await usersIn({ 'score.stars': '5' })).toEqual([]);
    expect(await usersIn({ 'score.stars': 'unknown', model: 'b' })).toEqual(['cy']);
    expect(await usersIn({ agent: 'billing', outcome: 'ok' }, { score: 'thumbs' })).toEqual(['ann', 'bob']);
    for (const by of [['provider'], ['agent'], ['agent', 'model'], ['error_type'], ['score.thumbs', 'label.version']]) {
      const { groups } = await ledger.breakdown({ by });
      expect(groups.length).toBeGreaterThan(0);
      for (const { key, runs } of groups) expect(await usersIn(key), JSON.stringify(key)).toHaveLength(runs);
    }
  });

  test('scores are summed up by name, under the time of their run and the agent that was scored', async () => {
    const ledger = await filled();
    const scores = {
      stars: { count: 3, scored: 3, avg: 3.5, min: 1, max: 5, labels: {} },
      thumbs: { count: 2, scored: 1, avg: 0, min: 0, max: 0, labels: { down: 1, up: 1 } },
    };
    expect((await ledger.summary()).scores).toEqual(scores);
    expect((await ledger.summary({ user: 'bob' })).scores.thumbs).toEqual({ count: 1, scored: 0, labels: { up: 1 } });
    expect((await ledger.summary({ since: NOON + HOUR })).scores).toEqual({});
    expect(Object.keys((await ledger.summary({ agent: 'billing' })).scores)).toEqual(['stars']);
    expect((await ledger.series({ stepMs: HOUR })).map((point) => point.scores)).toEqual([scores, {}]);
    const report = await ledger.report();
    expect(Object.fromEntries(report.map((line) => [line.agent, line.scores.stars.avg]))).toEqual({
      desk: 3,
      billing: 4.5,
    });
    expect((await ledger.runs({ user: 'bob' })).runs[0].scores).toEqual([
      { name: 'stars', score: 4.5, agent: 'billing' },
      { name: 'thumbs', label: 'up' },
    ]);
  });

  test('a filter finds the runs with such a score', async () => {
    const ledger = await filled();
    const users = async (score) => (await ledger.runs({ score })).runs.map((run) => run.user_id).sort();
    expect(await users('stars')).toEqual(['ann', 'bob']);
    expect(await users('stars < 4.5')).toEqual(['ann']);
    expect(await users('stars<=4.5')).toEqual(['ann', 'bob']);
    expect(await users('stars>5')).toEqual([]);
    expect(await users('thumbs=0')).toEqual(['ann']);
    expect(await users('thumbs=up')).toEqual(['bob']);
    expect(await users("star' OR '?")).toEqual([]);
    expect(await ledger.summary({ score: 'thumbs=down' })).toMatchObject({ runs: 1, input_tokens: 101 });
    expect((await ledger.feed({ after: 0, score: 'thumbs=up', kind: 'model_call' })).entries).toHaveLength(2);
    for (const score of ['', '<3', 'stars<', 'stars<many', 'stars==3'])
      await expect(ledger.runs({ score }), score).rejects.toThrow('score: write a name');
  });

  test("a breakdown has each group's scores, and groups by a run's last score", async () => {
    const ledger = await filled();
    const groups = async (by, of) =>
      Object.fromEntries(
        (await ledger.breakdown({ by })).groups.map((group) => [Object.values(group.key).join(), of(group)]),
      );
    const stars = ({ scores }) => scores.stars && [scores.stars.count, scores.stars.avg];
    expect(await groups(['user'], stars)).toEqual({ ann: [2, 3], bob: [1, 4.5], cy: undefined });
    expect(await groups(['agent'], stars)).toEqual({ desk: [2, 3], billing: [1, 4.5] });
    expect(await groups(['model'], stars)).toEqual({ a: [2, 3], b: [1, 4.5] });
    const size = ({ runs, input_tokens }) => [runs, input_tokens];
    expect(await groups(['score.stars'], size)).toEqual({ 1: [1, 101], 4.5: [1, 101], unknown: [1, 101] });
    expect(await groups(['score.thumbs', 'score.stars', 'model'], stars)).toEqual({
      'down,1,a': [2, 3],
      'up,4.5,b': [1, 4.5],
      'unknown,unknown,b': undefined,
    });
    expect(await groups(["score.it's?", 'outcome'], size)).toEqual({ 'unknown,ok': [3, 303] });
  });
}
