import { describe, expect, test } from 'vitest';
import { NOON, newTrace, startLedger } from '../support/ledger.js';
import { traces } from '../support/otlp.js';

const HOUR = 3_600_000;
const start = (options = {}) => startLedger({ temporary: true, ...options });
const withId = (id, options = {}) => ({ ...options, attributes: { 'gen_ai.response.id': id, ...options.attributes } });

function* orders(items) {
  if (items.length <= 1) yield items;
  else
    for (const item of items) for (const rest of orders(items.filter((other) => other !== item))) yield [item, ...rest];
}

/** Sends the spans one by one in every order, each twice, and gives the ledger's runs, which must never differ. */
async function inEveryOrder(spans) {
  let first;
  for (const order of orders(spans)) {
    const { ledger, send } = await start();
    for (const { origin, ...span } of [...order, ...order]) await send([span], origin);
    const { runs } = await ledger.runs();
    const seen = { summary: await ledger.summary(), runs: await Promise.all(runs.map(({ id }) => ledger.run(id))) };
    first ??= seen;
    expect(seen).toEqual(first);
    await ledger.close();
  }
  return first;
}

const kindsOf = (run) => run.actions.map((action) => action.kind);

test('an evaluation counts as no run, whether or not its run arrives', async () => {
  const [judged, other] = [newTrace(), newTrace()];
  const score = (trace) => ({
    ...trace.agent('judge', { at: 5 }),
    attributes: { 'agentcol.action.kind': 'evaluation' },
  });
  const agent = judged.agent('a');
  const { summary } = await inEveryOrder([agent, { ...score(judged), parentSpanId: agent.spanId }, score(other)]);
  expect(summary.runs).toBe(1);
});

describe('usage is counted once', () => {
  test.each(['agent', 'model call'])('when a parent %s repeats the sum of its calls', async (kind) => {
    const trace = newTrace();
    const usage = { 'gen_ai.usage.input_tokens': 113 };
    const parent = kind === 'agent' ? trace.agent('a', { attributes: usage }) : trace.model(113, 2, { ms: 100 });
    const { summary } = await inEveryOrder([
      parent,
      trace.model(56, 1, { parent }),
      trace.model(57, 1, { parent, at: 20 }),
    ]);
    expect(summary).toMatchObject({ runs: 1, model_calls: 2, input_tokens: 113 });
  });

  test('when one call is a parent and its child, merging their fields', async () => {
    const trace = newTrace();
    const agent = trace.agent('a');
    const outer = trace.model(100, 10, {
      parent: agent,
      ms: 500,
      attributes: { 'gen_ai.usage.cache_read.input_tokens': 40 },
    });
    const { runs } = await inEveryOrder([
      agent,
      outer,
      trace.model(100, 10, withId('r', { parent: outer, at: 1, ms: 20 })),
    ]);
    expect(runs[0].actions.slice(1)).toMatchObject([
      { input_tokens: 100, cache_read_tokens: 40, response_id: 'r', duration_ms: 20, parent_id: agent.spanId },
    ]);
  });

  test('when two instrumentations report it in different traces, leaving no phantom run', async () => {
    const [trace, other] = [newTrace(), newTrace()];
    const agent = trace.agent('a');
    const client = { ...other.model(100, 10, withId('r', { at: 1, ms: 8 })), origin: { scope: 'client' } };
    const { runs, summary } = await inEveryOrder([agent, trace.model(100, 10, withId('r', { parent: agent })), client]);
    expect(summary).toMatchObject({ runs: 1, model_calls: 1, input_tokens: 100 });
    expect(runs).toMatchObject([{ id: trace.traceId, agent: 'a' }]);
  });

  test('when it is a span and a log record', async () => {
    const { ledger, send, sendLogs } = await start();
    const call = newTrace().model(100, 10);
    const eventName = 'gen_ai.client.inference.operation.details';
    await sendLogs([
      { traceId: call.traceId, spanId: call.spanId, eventName, time: call.end, attributes: call.attributes },
    ]);
    expect(await ledger.summary()).toMatchObject({ runs: 1, model_calls: 1, input_tokens: 100 });
    await send([call]);
    expect(await ledger.summary()).toMatchObject({ runs: 1, model_calls: 1, input_tokens: 100 });
  });

  test('for a client that sends only logs, without a trace', async () => {
    const { ledger, sendLogs } = await start();
    const record = (prompt, at) => ({
      time: NOON + at,
      attributes: {
        'event.name': 'api_request',
        'prompt.id': prompt,
        model: 'claude-sonnet-4-5',
        input_tokens: 5,
        output_tokens: 1,
      },
    });
    const records = [record('p1', 0), record('p1', 5), record('p2', 9)];
    for (const _ of [1, 2]) await sendLogs(records, { scope: 'com.anthropic.claude_code.events' });
    expect(await ledger.summary()).toMatchObject({ runs: 2, model_calls: 3, input_tokens: 15 });
    expect(await ledger.run('p1')).toMatchObject({ model_calls: 2, in_progress: false });
  });

  test("when a tool call is a client's span and a server's", async () => {
    const trace = newTrace();
    const client = trace.tool('search');
    const server = { ...trace.tool('search', { parent: client, status: { code: 2 } }), origin: { service: 'tools' } };
    const { summary } = await inEveryOrder([client, server]);
    expect(summary).toMatchObject({ tool_calls: { search: 1 }, tool_errors: 1 });
  });
});

describe('calls stay apart', () => {
  test.each([
    ['minutes apart', 180_000, {}],
    ['in different services', 1, { service: 'other' }],
  ])('with one response id %s', async (_name, at, origin) => {
    const second = { ...newTrace().model(2, 1, withId('r', { at })), origin: { scope: 'client', ...origin } };
    const { summary } = await inEveryOrder([newTrace().model(1, 1, withId('r')), second]);
    expect(summary).toMatchObject({ model_calls: 2, input_tokens: 3 });
  });

  test('when a mock server gives each the same id, and two instrumentations report them', async () => {
    const { ledger, send } = await start();
    const trace = newTrace();
    const agent = trace.agent('a');
    const calls = (options) => [0, 11, 22].map((at) => trace.model(10, 1, withId('mock', { at, ...options })));
    await send([agent, ...calls({ parent: agent })]);
    await send(calls({ parent: agent, ms: 9 }), { scope: 'client' });
    expect(await ledger.summary()).toMatchObject({ model_calls: 3, input_tokens: 30 });
  });

  test("when a guard asks another model within a call's span", async () => {
    const trace = newTrace();
    const call = trace.model(100, 10, { ms: 100 });
    const { summary } = await inEveryOrder([call, trace.model(7, 1, { parent: call, model: 'claude-haiku-4-5' })]);
    expect(summary).toMatchObject({ model_calls: 2, input_tokens: 107 });
  });

  test("when tools and another agent's calls lie below a model call", async () => {
    const trace = newTrace();
    const call = trace.model(100, 10, { ms: 184 });
    const agent = trace.agent('helper', { parent: call, at: 30, ms: 100 });
    const spans = [
      call,
      trace.tool('t', { parent: call, at: 20 }),
      agent,
      trace.model(100, 10, { parent: agent, at: 31 }),
    ];
    const { summary, runs } = await inEveryOrder(spans);
    expect(summary).toMatchObject({ model_calls: 2, input_tokens: 200 });
    expect(runs.flatMap((run) => run.actions).find(({ id }) => id === call.spanId).duration_ms).toBe(20);
  });
});

describe('runs', () => {
  test('are completed by spans that come an hour later', async () => {
    const { ledger, send, clock } = await start();
    const trace = newTrace();
    const agent = trace.agent('a', { ms: HOUR, attributes: { 'gen_ai.conversation.id': 's', 'user.id': 'u' } });
    await send([trace.model(5, 1, { parent: agent })]);
    expect((await ledger.runs()).runs).toMatchObject([{ id: trace.traceId, in_progress: true, outcome: 'pending' }]);
    clock.now += HOUR;
    const [change] = await send([trace.tool('t', { parent: agent, at: HOUR - 20, status: { code: 2 } }), agent]);
    expect(change.revisions.map(({ previous }) => previous?.kind)).toEqual([undefined, 'model_call', undefined]);
    expect((await ledger.runs()).runs).toMatchObject([
      { in_progress: false, outcome: 'ok', tool_errors: 1, duration_ms: HOUR },
    ]);
    for (const action of (await ledger.run(trace.traceId)).actions) {
      expect(action).toMatchObject({ author: 'a', session_id: 's', user_id: 'u' });
    }
    expect(await send([agent])).toEqual([]);
  });

  test('reach through spans that are no agent telemetry, and hold nested agents', async () => {
    const trace = newTrace();
    const agent = trace.agent('outer');
    const request = trace.http({ parent: agent, at: 1, ms: 500 });
    const remote = trace.agent('remote', { parent: request, at: 2, ms: 400 });
    const { runs } = await inEveryOrder([agent, request, remote, trace.model(1, 1, { parent: remote, at: 3 })]);
    expect(runs).toMatchObject([{ agent: 'outer', agents: ['outer', 'remote'], model_calls: 1 }]);
  });

  test('can be several in one trace', async () => {
    const trace = newTrace();
    const request = trace.http({ ms: 5000 });
    const [first, second] = [
      trace.agent('a', { parent: request }),
      trace.agent('b', { parent: request, at: 5, ms: 9 }),
    ];
    const { runs } = await inEveryOrder([request, first, second, trace.model(1, 1, { parent: request, at: 2000 })]);
    expect(runs.map((run) => [run.agent, kindsOf(run)])).toEqual([
      [undefined, ['model_call']],
      ['b', ['agent']],
      ['a', ['agent']],
    ]);
    expect(new Set(runs.map((run) => run.id)).size).toBe(3);
  });

  test('are bracketed by a start and an end', async () => {
    const trace = newTrace();
    const bracket = (side, at, more = {}) =>
      trace.agent('a', { at, ms: 0, attributes: { 'agentcol.action.bracket': side, ...more } });
    const spans = [
      bracket('start', 0),
      trace.model(1, 1, { at: 5, ms: 0 }),
      bracket('end', 70, { 'error.type': 'Boom' }),
    ];
    const { runs, summary } = await inEveryOrder(spans);
    expect(runs).toMatchObject([
      { outcome: 'error', duration_ms: 70, actions: [{ kind: 'agent', duration_ms: 70 }, { author: 'a' }] },
    ]);
    expect(summary.run_errors).toBe(1);
    expect((await inEveryOrder(spans.slice(0, 2))).runs).toMatchObject([{ in_progress: true, model_calls: 1 }]);
  });

  test('are not made by traces without agent telemetry', async () => {
    const { ledger, send } = await start();
    const trace = newTrace();
    expect(await send([trace.http({ attributes: { 'gen_ai.conversation.id': 'from-baggage' } })])).toEqual([]);
    expect(await ledger.head()).toBe(0);
  });

  test('survive parents in a circle and very long chains', async () => {
    const { ledger, send } = await start();
    const trace = newTrace();
    const [first, second] = [trace.agent('a'), trace.agent('b')];
    await send([
      { ...first, parentSpanId: second.spanId },
      { ...second, parentSpanId: first.spanId },
    ]);
    const long = newTrace();
    const chain = [long.agent('deep')];
    for (let at = 1; at < 15_000; at++) chain.push(long.action('message', {}, { parent: chain.at(-1), at }));
    await send(chain.toReversed());
    expect((await ledger.runs()).runs.map((run) => run.action_count).sort()).toEqual([15_000, 2]);
  });
});

describe('actions', () => {
  test('of every kind keep their facts, and blocked calls count as blocked alone', async () => {
    const { ledger, send } = await start();
    const trace = newTrace();
    const agent = trace.agent('a');
    let at = 0;
    const next = (attributes = {}) => ({ parent: agent, at: ++at, attributes });
    const blocked = { 'agentcol.action.outcome': 'blocked', 'agentcol.policy.name': 'refund_limit' };
    const transfer = { 'gen_ai.tool.call.id': 'c1', 'gen_ai.transfer.target.name': 'billing' };
    const rating = { 'gen_ai.evaluation.name': 'relevance', 'gen_ai.evaluation.score.value': 0.25 };
    await send([
      {
        ...agent,
        events: [{ name: 'gen_ai.evaluation.result', timeUnixNano: `${NOON + 900}000000`, attributes: rating }],
      },
      trace.action('message', { 'agentcol.message.role': 'user' }, next()),
      trace.tool('refund', next(blocked)),
      trace.action(
        'state_change',
        { 'agentcol.state.keys': ['amount'], 'agentcol.state.tracked.amount': 1500.5 },
        next(),
      ),
      trace.action('artifact', { 'agentcol.artifact.names': ['a.pdf'], 'agentcol.artifact.versions': [2] }, next()),
      trace.tool('transfer', next({ ...transfer, 'agentcol.tool.hands_off': true })),
      trace.action('handoff', transfer, next()),
      trace.action('escalation', { 'agentcol.reason.code': 'high_value_refund' }, next()),
    ]);
    expect((await ledger.run(trace.traceId)).actions).toMatchObject([
      { kind: 'agent' },
      { kind: 'message', author: 'user', agent: 'a' },
      { kind: 'tool_call', outcome: 'blocked', policy: 'refund_limit' },
      { kind: 'state_change', state_keys: ['amount'], state: { amount: 1500.5 } },
      { kind: 'artifact', artifacts: [{ name: 'a.pdf', version: 2 }] },
      { kind: 'tool_call', untrusted_source: 'tool:transfer' },
      { kind: 'handoff', to: 'billing' },
      { kind: 'escalation', reason: 'high_value_refund' },
      { kind: 'evaluation', evaluation: { name: 'relevance', score: 0.25 } },
    ]);
    const summary = await ledger.summary();
    expect(summary).toMatchObject({ blocked: 1, handoffs: 1, escalation_reasons: { high_value_refund: 1 } });
    expect(summary.tool_calls).toEqual({ transfer: 1 });
  });

  test('take counts that were sent as text, and names that objects have too', async () => {
    const { ledger, send } = await start();
    const trace = newTrace();
    const call = trace.model('12', '1970', { attributes: { 'gen_ai.usage.reasoning.output_tokens': '956' } });
    await send([call, trace.tool('__proto__'), trace.tool('constructor')]);
    const [run] = (await ledger.runs()).runs;
    for (const totals of [run, await ledger.summary()]) {
      expect(totals).toMatchObject({ input_tokens: 12, output_tokens: 1970, reasoning_tokens: 956 });
      expect(Object.entries(totals.tool_calls).sort()).toEqual([
        ['__proto__', 1],
        ['constructor', 1],
      ]);
    }
  });

  test('of ten thousand models add up exactly, and are unpriced', async () => {
    const { ledger, commit } = await start();
    const calls = Array.from({ length: 10_000 }, (_, index) => newTrace().model(3, 1, { model: `mine-${index}` }));
    await commit({ signal: 'traces', bytes: traces(calls) });
    expect(await ledger.summary()).toMatchObject({ model_calls: 10_000, input_tokens: 30_000, unpriced_calls: 10_000 });
    const { actions } = await ledger.run(calls[0].traceId);
    expect(actions).toMatchObject([{ unpriced: true, cost_usd: undefined }]);
  });
});

test.each([HOUR, -HOUR])('a service whose clock is %d ms off changes no count and no duration', async (at) => {
  const trace = newTrace();
  const agent = trace.agent('a');
  const client = trace.tool('search', { parent: agent });
  const server = { ...trace.tool('search', { parent: client, at }), origin: { service: 'tools' } };
  const { summary, runs } = await inEveryOrder([agent, client, server]);
  expect(summary).toMatchObject({ runs: 1, tool_calls: { search: 1 }, avg_duration_ms: 1000 });
  expect(runs).toMatchObject([{ time: NOON, duration_ms: 1000 }]);
});

test('a call that is reported as an instant pulls no average down', async () => {
  const { summary } = await inEveryOrder([
    newTrace().model(1, 1, { ms: 0 }),
    newTrace().model(1, 1, { at: 1, ms: 40 }),
  ]);
  expect(summary).toMatchObject({ runs: 2, model_calls: 2, avg_duration_ms: 40, avg_model_duration_ms: 40 });
});
