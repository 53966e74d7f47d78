import { describe, expect, test } from 'vitest';
import { ATTR } from '../../src/conventions.js';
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

  test('keep every digit of a long number in state and in ids', async () => {
    const { ledger, send } = await start();
    const trace = newTrace();
    const long = 2n ** 53n + 1n;
    const tracked = { 'agentcol.state.tracked.order': long, 'agentcol.state.tracked.parts': [-long, 7] };
    await send([trace.action('state_change', { ...tracked, 'user.id': long })]);
    expect((await ledger.run(trace.traceId)).actions).toMatchObject([
      { state: { order: '9007199254740993', parts: ['-9007199254740993', 7] }, user_id: '9007199254740993' },
    ]);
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

describe("usage on an agent's span", () => {
  const usage = (tokens) => ({ attributes: { 'gen_ai.usage.input_tokens': tokens, 'gen_ai.request.model': 'gpt-4o' } });

  test('counts until a model call below it has some', async () => {
    const { ledger, send } = await start();
    const trace = newTrace();
    const agent = trace.agent('a', usage(1000));
    await send([agent]);
    expect(await ledger.summary()).toMatchObject({ input_tokens: 1000, cost_usd: 0.0025 });
    const [change] = await send([trace.model(400, 0, { parent: agent, model: 'gpt-4o' })]);
    expect(change.absorbed).toMatchObject([{ input_tokens: 1000, cost_usd: 0.0025, aggregate_usage: true }]);
    expect(await ledger.summary()).toMatchObject({ model_calls: 1, input_tokens: 400, cost_usd: 0.001 });
  });

  test('counts for the innermost agents that have some', async () => {
    const trace = newTrace();
    const parent = trace.agent('outer', usage(30));
    const inner = [10, 20].map((tokens) => trace.agent(`a${tokens}`, { parent, at: tokens, ms: 5, ...usage(tokens) }));
    expect((await inEveryOrder([parent, ...inner])).summary).toMatchObject({ runs: 1, input_tokens: 30 });
  });

  test('stands for the calls below it that have none', async () => {
    const trace = newTrace();
    const parent = trace.agent('a', { attributes: { 'gen_ai.usage.input_tokens': 1000 } });
    const { summary } = await inEveryOrder([parent, ...[1, 20].map((at) => trace.model(0, 0, { parent, at }))]);
    expect(summary).toMatchObject({ model_calls: 2, input_tokens: 1000, cost_usd: 0.00015, calls_without_usage: 0 });
  });

  test('does not count beside a call whose parent was lost', async () => {
    const trace = newTrace();
    const spans = [trace.agent('a', usage(50)), trace.model(50, 0, { parent: trace.http(), at: 5 })];
    expect((await inEveryOrder(spans)).summary).toMatchObject({ model_calls: 1, input_tokens: 50 });
  });
});

test.each(['nested', 'in two traces'])("a client and its gateway, %s, count one call as the client's", async (how) => {
  const trace = newTrace();
  const agent = trace.agent('a');
  const id = how === 'nested' ? {} : { 'gen_ai.response.id': 'r' };
  const client = trace.model(100, 10, { parent: agent, ms: 50, attributes: id });
  const own = how === 'nested' ? trace : newTrace();
  const request = own.http({ parent: how === 'nested' ? client : undefined, at: 1, ms: 45 });
  const served = own.model(100, 10, { parent: request, at: 2, ms: 40, attributes: { ...id, [ATTR.statedCost]: 3 } });
  const atGateway = [request, served].map((span) => ({ ...span, origin: { service: 'gateway' } }));
  const { runs, summary } = await inEveryOrder([agent, client, ...atGateway]);
  expect(summary).toMatchObject({ runs: 1, model_calls: 1, input_tokens: 100, cost_usd: 3 });
  expect(runs[0].actions[1]).toMatchObject({ service: 'shop', agent: 'a', duration_ms: 50 });
});

describe("a run's status", () => {
  const [LOCAL, REMOTE, SERVER] = [{ flags: 0x101 }, { flags: 0x301 }, { kind: 2 }];

  test.each([{}, LOCAL])('is in progress until the outermost span comes, with %o', async (flags) => {
    const trace = newTrace();
    const parent = trace.agent('pipeline');
    const stages = [1, 20, 40].map((at) => trace.agent(`stage${at}`, { parent, at, ms: 10, ...flags }));
    const call = trace.model(1, 1, { parent: stages[2], at: 41, ms: 2 });
    const { runs } = await inEveryOrder([...stages.slice(0, 2), call]);
    expect(runs).toMatchObject([{ id: trace.traceId, in_progress: true, outcome: 'pending', model_calls: 1 }]);
    const ended = await inEveryOrder([parent, ...stages.slice(0, 2)]);
    expect(ended.runs).toMatchObject([{ id: trace.traceId, in_progress: false, outcome: 'ok', agent: 'pipeline' }]);
  });

  test('ends with an agent whose caller is in another process, or is a request', async () => {
    const called = (options, trace = newTrace()) => trace.agent('a', { parent: trace.http(), ...options });
    const trace = newTrace();
    const request = trace.http({ parent: trace.http() });
    const { ledger, send } = await start();
    await send([called(REMOTE), called(SERVER), trace.agent('a', { parent: request, ...LOCAL })]);
    expect((await ledger.runs({ outcome: 'pending' })).runs).toMatchObject([{ id: trace.traceId }]);
    await send([request]);
    expect((await ledger.runs()).runs.map((run) => run.outcome)).toEqual(['ok', 'ok', 'ok']);
  });

  test('is partial while only log records of its spans have come', async () => {
    const { ledger, send, sendLogs } = await start();
    const trace = newTrace();
    const agent = trace.agent('a');
    const { traceId, spanId, ...call } = trace.model(100, 10, { parent: agent });
    const attributes = { ...call.attributes, 'gen_ai.agent.name': 'a' };
    const eventName = 'gen_ai.client.inference.operation.details';
    await sendLogs([{ traceId, spanId, eventName, time: call.end, attributes }]);
    expect((await ledger.runs({ outcome: 'partial' })).runs).toHaveLength(1);
    expect(await ledger.report()).toMatchObject([{ partial_runs: 1, input_tokens: 100, error_rate: undefined }]);
    await send([newTrace().agent('a', { ms: 30, status: { code: 2 } })]);
    expect(await ledger.report()).toMatchObject([{ runs: 2, error_rate: 1, avg_duration_ms: 30 }]);
    for (const by of ['agent', 'model'])
      expect((await ledger.breakdown({ by: [by] })).groups).toMatchObject([{ partial_runs: 1 }]);
    await send([agent, { traceId, spanId, ...call }]);
    expect(await ledger.summary()).toMatchObject({ runs: 2, partial_runs: 0, input_tokens: 100 });
  });
});

test('retrieval and memory are actions, with a duration and a sentence', async () => {
  const trace = newTrace();
  const parent = trace.agent('a');
  const { runs } = await inEveryOrder([
    parent,
    trace.action('retrieval', { [ATTR.dataSource]: 'help_pages' }, { parent, at: 1, ms: 7 }),
    trace.action('memory', { 'error.type': 'Timeout' }, { parent, at: 9, ms: 3 }),
  ]);
  expect(runs[0].sentence).toBe('Searched help pages → tried to use its memory but it failed (timeout)');
  expect(runs[0].actions.map((action) => action.duration_ms)).toEqual([1000, 7, 3]);
});
