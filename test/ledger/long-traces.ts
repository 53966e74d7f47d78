// Traces that are too long to be assembled with every commit.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { seededRandom } from '../../bench/traffic/random.js';
import { contentsOf, newTrace, startLedger } from '../support/ledger.js';

const DAY = 86_400_000;

/** Spans in the order in which they end: calls, sub-agents, HTTP spans, and calls that two instrumentations report. */
function longRun(random, name) {
  const trace = newTrace();
  const request = trace.http({ ms: 900_001, attributes: { 'user.id': `user of ${name}` } });
  const root = trace.agent(name, { parent: request, ms: 900_000, attributes: { 'gen_ai.conversation.id': name } });
  const spans = [];
  for (let step = 0; step < 60; step++) {
    const [at, tokens] = [1 + 3000 * step, random.between(1, 999)];
    const helper = trace.agent(`helper of ${name}`, { parent: root, at, ms: 200 });
    const outer = trace.model(tokens, 1, { parent: root, at, ms: 30 });
    const client = trace.http({ parent: root, at, ms: 40 });
    const attributes = { 'gen_ai.response.id': `${name}-${step}` };
    spans.push(
      ...random.pick([
        [outer],
        [trace.tool('search', { parent: root, at })],
        [trace.model(tokens, 1, { parent: outer, at }), outer],
        [trace.model(tokens, 1, { parent: helper, at }), trace.tool('read', { parent: helper, at: at + 20 }), helper],
        [trace.model(tokens, 1, { parent: client, at }), client],
        [
          trace.model(tokens, 1, { parent: root, at, attributes }),
          trace.model(tokens, 1, { parent: root, at, attributes }),
        ],
      ]),
    );
  }
  return random.fraction() < 0.3 ? [request, root, ...spans] : [...spans, root, request];
}

const tokensOf = (actions) => actions.reduce((sum, action) => sum + (action?.input_tokens ?? 0), 0);

export function longTraceTests(start) {
  test.each([1, 2, 3])(
    'long runs in small commits, over resends, days and restarts, count as at once (%d)',
    async (seed) => {
      const random = seededRandom(seed);
      const runs = ['a', 'b', 'c'].map((name) => longRun(random, name));
      const atOnce = await startLedger({ temporary: true });
      await atOnce.send(runs.flat());
      const expected = await contentsOf(atOnce.ledger);

      /** By agent, as a budget is charged. */
      const charged = {};
      const charge = (action, sign) => {
        if (action?.input_tokens) charged[action.agent] = (charged[action.agent] ?? 0) + sign * action.input_tokens;
      };
      let most = 0;
      const listen = ({ ledger }) =>
        ledger.onCommit((changes) => {
          for (const { revisions, absorbed } of changes) {
            for (const { action, previous } of revisions) [charge(action, 1), charge(previous, -1)];
            for (const action of absorbed) charge(action, -1);
          }
          most = Math.max(
            most,
            Object.values(charged).reduce((sum, tokens) => sum + tokens, 0),
          );
        });
      let started = await start();
      const { restart, clock } = started;
      listen(started);
      const sent = [];
      const fed = [];
      let after = 0;
      while (runs.some((spans) => spans.length > 0)) {
        const next = runs.flatMap((spans) => spans.splice(0, random.between(0, 3)));
        sent.push(...next);
        await started.send(random.fraction() < 0.2 && sent.length > 0 ? [...next, random.pick(sent)] : next);
        const event = random.between(0, 19);
        if (event === 0) clock.now += DAY;
        if (event === 1) {
          await started.ledger.close();
          started = await restart();
          listen(started);
        }
        if (event > 4) continue;
        const page = await started.ledger.feed({ after });
        fed.push(...page.entries.map(({ action }) => action));
        after = page.next;
      }
      await started.ledger.settle();
      fed.push(...(await started.ledger.feed({ after })).entries.map(({ action }) => action));

      expect(await contentsOf(started.ledger)).toEqual(expected);
      const byAgent = Object.fromEntries(expected.report.map(({ agent, input_tokens }) => [agent, input_tokens]));
      expect(charged).toEqual({ ...byAgent, ...(charged.undefined === 0 && { undefined: 0 }) });
      expect([most, tokensOf(fed)]).toEqual([expected.summary.input_tokens, expected.summary.input_tokens]);
    },
  );

  test('settling waits for a trace that is being assembled in the background', async () => {
    const started = await start();
    const trace = newTrace();
    await started.send([trace.model(1, 1, { parent: trace.agent('a') })]);
    const { ledger } = await started.restart();
    const events = [];
    ledger.onCommit(() => events.push('committed'));
    const reviewing = new Promise((resolve) => ledger.onReview(() => sleep(50, resolve(undefined))));
    await ledger.cursor('test');
    await reviewing;
    await ledger.settle();
    expect(events).toEqual(['committed']);
  });

  test('a span that is added to a long run is counted without the others, and the run stays whole', async () => {
    const { ledger, send, clock } = await start();
    const trace = newTrace();
    const root = trace.agent('a', { ms: 9000 });
    await send(Array.from({ length: 3000 }, (_, at) => trace.model(1, 1, { parent: root, at })));
    const changes = await send([trace.tool('search', { parent: root, at: 3000 })]);
    expect(changes).toMatchObject([{ isWhole: false, actions: [{ tool: 'search' }], run: { action_count: 3001 } }]);
    const open = [{ id: trace.traceId, in_progress: true, model_calls: 3000, tool_calls: { search: 1 } }];
    expect((await ledger.runs({ tool: 'search' })).runs).toMatchObject(open);

    clock.now += DAY;
    await ledger.expire();
    expect((await ledger.runs()).runs).toMatchObject(open);
    await send([root]);
    expect(await ledger.summary({ agent: 'a' })).toMatchObject({
      runs: 1,
      model_calls: 3000,
      tool_calls: { search: 1 },
    });
  });
}
