// Labels, users and sessions on a whole collector: where they come from, and all that reads them.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseMetrics } from './metrics/exposition.js';
import { foundOnDisk, startTestCollector, temporaryDirectory } from './support/collector.js';
import { newTrace } from './support/ledger.js';
import { traces } from './support/otlp.js';

const MINUTE = 60_000;
const FAILED = { status: { code: 2 } };
/** A dollar for each input token. */
const SETTINGS = { labels: { tenant: 'tenant.id' }, prices: [{ model: 'gpt-4o-mini', input: 1_000_000, output: 0 }] };

async function start(settings = {}, options = {}) {
  const collector = await startTestCollector({ ...SETTINGS, ...settings }, options);
  const headers = { 'content-type': 'application/json' };
  return {
    ...collector,
    send: (spans, options?) => collector.send({ body: traces(spans, options) }),
    metrics: async () => parseMetrics(await collector.scrape()),
    erase: async (body) =>
      (await fetch(`${collector.ui}/api/erase`, { method: 'POST', headers, body: JSON.stringify(body) })).json(),
    /** Dollars by the values of the dimensions. */
    async costs(by, filter = '') {
      const { groups } = await collector.api(`breakdown?by=${by}&${filter}`);
      return Object.fromEntries(groups.map(({ key, cost_usd }) => [Object.values(key).join(' '), cost_usd]));
    },
    async restart() {
      await collector.close();
      return start({ ...settings, storage: { directory: collector.directory } }, options);
    },
  };
}

/** A request whose HTTP span alone has the attributes, with an agent and a model call below it. */
function request(usd, attributes, trace = newTrace(Date.now())) {
  const http = trace.http({ ms: 2000, attributes });
  const agent = trace.agent('support', { parent: http });
  const call = trace.model(usd, 0, { parent: agent });
  return { trace, http, agent, call, spans: [call, agent, http] };
}

test("a label, user or session is the span's own, else that of the nearest span above, else the resource's", async () => {
  const { send, costs } = await start();
  const named = (name) => ({ 'tenant.id': name, 'enduser.id': name, 'session.id': name });
  const { trace, agent, spans } = request(1, named('http'));
  const inner = trace.agent('inner', { parent: agent, attributes: named('agent') });
  const below = [trace.model(2, 0, { parent: inner }), trace.model(4, 0, { parent: inner, attributes: named('own') })];
  await send([...spans, inner, ...below, ...request(8, {}).spans], { resource: named('resource') });
  await send(request(16, {}).spans);
  for (const by of ['label.tenant', 'user', 'session']) {
    expect(await costs(by), by).toEqual({ http: 1, agent: 2, own: 4, resource: 8, unknown: 16 });
  }
});

test('version and environment need no declaring, and a label may have several attributes', async () => {
  const { send, costs } = await start({ labels: { tenant: ['tenant.id', 'org'] } });
  await send(request(1, { org: 'b' }).spans, {
    resource: { 'service.version': '1.3', 'deployment.environment': 'staging' },
  });
  await send(request(2, { org: 'b', 'tenant.id': 7 }).spans, {
    resource: { 'deployment.environment.name': 'production' },
  });
  expect(await costs('label.version,label.environment,label.tenant')).toEqual({
    '1.3 staging b': 1,
    'unknown production 7': 2,
  });
});

test.each([{ default: 'NO_CONTENT' }, { default: 'SPAN_AND_EVENT' }, { strict: true }])(
  'with capture %j a label is kept, redacted, and found as it was sent',
  async (capture) => {
    const { send, api, costs, directory } = await start({ processors: { capture } });
    await send([
      ...request(1, { 'tenant.id': 'ann@example.com' }).spans,
      ...request(2, { 'tenant.id': 'bob@example.com' }).spans,
    ]);
    const [[recorded, usd], ...others] = Object.entries(await costs('label.tenant', 'label.tenant=ann@example.com'));
    expect([recorded, usd, others]).toEqual([expect.stringContaining('[HASH:email:'), 1, []]);
    expect(await api(`summary?label.tenant=${encodeURIComponent(recorded)}`)).toMatchObject({ runs: 1, cost_usd: 1 });
    expect(foundOnDisk(directory, ['ann@example.com'])).toEqual([]);
  },
);

test.each(['label.tenant=acme', 'error_type=Timeout'])('%s narrows every answer', async (filter) => {
  const { send, api, costs, ui } = await start();
  const [wanted, other] = ['acme', 'other'].map((name, index) =>
    request(index + 1, { 'tenant.id': name, 'session.id': name }),
  );
  Object.assign(wanted.call, FAILED).attributes['error.type'] = 'Timeout';
  await send([...other.spans, ...wanted.spans]);
  expect(await api(`summary?${filter}`)).toMatchObject({ runs: 1, cost_usd: 1 });
  expect((await api(`series?${filter}`)).points).toMatchObject([{ cost_usd: 1 }]);
  expect((await api(`report?${filter}`)).agents).toMatchObject([{ cost_usd: 1 }]);
  expect(await costs('agent', filter)).toEqual({ support: 1 });
  expect((await api(`runs?${filter}`)).runs).toMatchObject([{ labels: { tenant: 'acme' } }]);
  expect((await api(`sessions?${filter}`)).sessions).toMatchObject([{ id: 'acme' }]);
  expect((await api(`actions?kind=model_call&${filter}`)).actions).toMatchObject([{ cost_usd: 1 }]);
  let events = '';
  for await (const chunk of (await fetch(`${ui}/api/stream?after=0&kind=model_call&${filter}`)).body) {
    events += Buffer.from(chunk);
    if (events.includes('cost_usd')) break;
  }
  expect(events.match(/"cost_usd":\d+/g)).toEqual(['"cost_usd":1']);
});

test('a filtered stream gives an action once a later span makes it match, also after a resume', async () => {
  const { send, api, ui } = await start();
  async function watch(after) {
    const { body } = await fetch(`${ui}/api/stream?kind=model_call&label.tenant=acme&after=${after}`);
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    let text = '';
    return async (count) => {
      const costs = () => Array.from(text.matchAll(/"cost_usd":(\d+)/g), ([, usd]) => Number(usd));
      while (costs().length < count || !/\n\nid: \d+\n\n$/.test(text)) text += (await reader.read()).value;
      return { costs: costs(), lastId: /(\d+)\n\n$/.exec(text)[1] };
    };
  }
  const of = (tenant, ...costs) => costs.map((usd) => request(usd, { 'tenant.id': tenant }));
  const [[late, later, whole, last], [other]] = [of('acme', 1, 2, 3, 4), of('other', 9)];
  const read = await watch(0);
  await send([late.call, later.call, other.call, ...whole.spans]);
  expect((await read(1)).costs).toEqual([3]);
  const lateSpan = whole.trace.tool('slow', { parent: whole.agent });
  await send([late.agent, late.http, other.agent, other.http, lateSpan]);
  await api('summary');
  await send(last.spans);
  const { costs, lastId } = await read(3);
  expect(costs).toEqual([3, 1, 4]);

  const resumed = await watch(lastId);
  await send(of('acme', 5)[0].spans);
  await resumed(1);
  await send([later.agent, later.http, last.trace.tool('slow', { parent: last.agent })]);
  expect((await resumed(2)).costs).toEqual([5, 2]);
});

test('the metrics count the actions that waited for a parent at a restart, each once', async () => {
  const clock = { now: Date.now() };
  let collector = await start({}, { now: () => clock.now });
  const [counted, orphan, adopted] = [1, 2, 4].map((usd) => request(usd, {}, newTrace(clock.now + 10 * MINUTE)));
  const cost = async () =>
    (await collector.scrape())
      .match(/^agent_cost_usd_total.*/gm)
      ?.map((line) => /agent="(\w+)".* (\d+)$/.exec(line).slice(1).join(' '));
  await collector.send([counted.call]);
  expect(await cost()).toBeUndefined();
  clock.now += 16 * MINUTE;
  await collector.send([orphan.call, adopted.call]);
  expect(await cost()).toEqual(['unknown 1']);

  collector = await (await collector.restart()).restart();
  await collector.send([adopted.agent, adopted.http]);
  expect(await cost()).toEqual(['support 4']);
  clock.now += 16 * MINUTE;
  expect(await cost()).toEqual(['support 4', 'unknown 2']);
  collector = await collector.restart();
  clock.now += 16 * MINUTE;
  expect(await cost()).toBeUndefined();
});

test('runs are sorted by cost and duration, and a breakdown sums the rest', async () => {
  const { send, api } = await start();
  const sent = [2, 4, 1].map((usd) => request(usd, { 'tenant.id': `t${usd}` }));
  for (const [index, { agent }] of sent.entries()) agent.end += index;
  await send(sent.flatMap(({ spans }) => spans));
  const listed = async (sort) => (await api(`runs?sort=${sort}`)).runs.map(({ cost_usd }) => cost_usd);
  expect([await listed('cost_usd'), await listed('duration_ms')]).toEqual([
    [4, 2, 1],
    [1, 4, 2],
  ]);
  expect(await api('breakdown?by=label.tenant,model&sort=input_tokens&limit=1')).toMatchObject({
    groups: [{ key: { 'label.tenant': 't4', model: 'gpt-4o-mini' }, runs: 1, model_calls: 1, cost_usd: 4 }],
    rest: { groups: 2, runs: 2, model_calls: 2, cost_usd: 3 },
  });
});

test("a sub-agent's filter gives its own invocations", async () => {
  const { send, api, costs } = await start();
  const { trace, agent, spans } = request(1, {});
  const invocations = [
    trace.agent('lookup', { parent: agent, ms: 100 }),
    trace.agent('lookup', { parent: agent, at: 200, ms: 300, ...FAILED }),
  ];
  await send([...spans, ...invocations, ...invocations.map((parent) => trace.model(2, 0, { parent }))]);
  expect(await api('summary?agent=lookup')).toMatchObject({
    runs: 2,
    run_errors: 1,
    cost_usd: 4,
    avg_duration_ms: 200,
  });
  expect(await costs('outcome', 'agent=lookup')).toEqual({ ok: 4 });
  expect(await api('summary')).toMatchObject({ runs: 1, run_errors: 0, cost_usd: 5 });
});

test('rules, budgets, metrics and the action log get a label and a user that only a late HTTP span has', async () => {
  const path = join(temporaryDirectory(), 'actions.jsonl');
  const { send, api, metrics } = await start({
    exporters: { prometheus: { labels: ['tenant'] }, action_log: { path } },
    alerts: {
      rules: [{ name: 'Acme', when: "action.kind == 'model_call' && action.labels.tenant == 'acme'" }],
      budgets: [
        { each: 'label.tenant', usd: 5 },
        { each: 'user', usd: 5 },
      ],
    },
  });
  const logged = () =>
    existsSync(path)
      ? readFileSync(path, 'utf8')
          .trim()
          .split('\n')
          .map((line) => JSON.parse(line))
      : [];
  const [dear, cheap] = [
    request(6, { 'tenant.id': 'acme', 'enduser.id': 'ann' }),
    request(1, { 'tenant.id': 'thrift', 'enduser.id': 'bob' }),
  ];
  await send(cheap.spans);
  await send([dear.call, dear.agent]);
  await expect.poll(() => logged().length).toBe(2);
  await send([dear.http]);

  const paused = async () => (await api('budgets')).pauses.map(({ scope, id }) => `${scope} ${id}`).sort();
  await expect.poll(paused).toEqual(['label.tenant acme', 'user ann']);
  expect((await api('alerts?name=Acme')).alerts).toMatchObject([{ trace_id: dear.trace.traceId }]);
  const spent = (await metrics()).series('agent_cost_usd_total').map(({ labels, value }) => [labels.tenant, value]);
  expect(Object.fromEntries(spent)).toEqual({ acme: 6, thrift: 1 });
  await expect.poll(() => logged().map(({ labels }) => labels?.tenant)).toEqual(['thrift', 'thrift', 'acme', 'acme']);
});

test('metrics take only the labels that are named for them, within the series limit', async () => {
  const { send, metrics } = await start({ exporters: { prometheus: { labels: ['tenant'], series_limit: 3 } } });
  const spans = Array.from({ length: 10 }, (_, index) => request(1, { 'tenant.id': `t${index}` }).spans);
  await send(spans.flat(), { resource: { 'service.version': '1.3' } });
  const { series, sum, text } = await metrics();
  expect([sum('agent_cost_usd_total'), series('agent_cost_usd_total').length]).toEqual([10, 4]);
  expect(text).not.toContain('version="1.3"');
});

test('a call waits minutes for its agent before it is in the metrics, and not at all if it has no parent', async () => {
  let now = Date.now();
  const { send, api, metrics } = await start({ alerts: { budgets: [{ each: 'run', usd: 2 }] } }, { now: () => now });
  const costOf = async (agent) => (await metrics()).sum('agent_cost_usd_total', { agent });
  const [slow, lost] = [request(2, {}), request(4, {})];
  await send([slow.call, lost.call, newTrace(now).model(1, 0)]);
  expect([await costOf('unknown'), (await api('budgets')).pauses.length]).toEqual([1, 2]);
  now += 14 * MINUTE;
  await send([slow.agent, slow.http]);
  expect([await costOf('support'), await costOf('unknown')]).toEqual([2, 1]);
  now += 2 * MINUTE;
  await expect.poll(() => costOf('unknown')).toBe(5);
});

const ordersOf = (names) =>
  names.length === 0
    ? [[]]
    : names.flatMap((name) => ordersOf(names.filter((other) => other !== name)).map((rest) => [name, ...rest]));

test('links through other spans hold in every order of arrival, with a restart after each span', async () => {
  const sent = ordersOf(['http', 'agent', 'link', 'inner']).map((order) => {
    const { trace, http, agent } = request(0, { 'tenant.id': 'acme', 'enduser.id': 'ann' });
    const link = trace.http({ parent: agent, ms: 500 });
    // It begins after the outer agent has ended, so only the link can join the two.
    const inner = trace.agent('inner', { parent: link, at: 5000 });
    const spans = {
      http: [http],
      agent: [agent],
      link: [link],
      inner: [inner, trace.model(1, 0, { parent: inner, at: 5000 })],
    };
    return order.map((name) => spans[name]);
  });
  let collector = await start();
  for (let step = 0; step < 4; step++) {
    await collector.send(sent.flatMap((spans) => spans[step]));
    await collector.api('summary');
    collector = await collector.restart();
  }
  const run = { agent: 'support', user_id: 'ann', labels: { tenant: 'acme' }, action_count: 3, in_progress: false };
  expect((await collector.api('runs')).runs).toMatchObject(Array(24).fill(run));
  expect(await collector.costs('agent,label.tenant,user')).toEqual({ 'inner acme ann': 24, 'support acme ann': 0 });
});

describe.each([false, true])('erasure, with a restart before it: %s', (restarts) => {
  test('tells trace ids apart by all of their bytes', async () => {
    let collector = await start();
    // These two agree in a 47-bit hash.
    const ids = { ann: 'a4d8fadc5fe769045889192b839ba477', bob: '3cb198040abb719f79e3972782ba5d9e' };
    const spansOf = (user) => request(1, { 'user.id': user }).spans.map((span) => ({ ...span, traceId: ids[user] }));
    const [late, ...early] = spansOf('bob');
    await collector.send([...spansOf('ann'), ...early]);
    if (restarts) collector = await collector.restart();
    expect(await collector.erase({ user: 'ann' })).toMatchObject({ runs: 1, trace_ids: [ids.ann] });
    await collector.send([late]);
    expect((await collector.api('runs')).runs).toMatchObject([{ id: ids.bob, user_id: 'bob', cost_usd: 1 }]);
  });

  test('follows users who are named only on an HTTP span, and keeps their late spans out', async () => {
    let collector = await start({ processors: { capture: { default: 'SPAN_ONLY' } } });
    const [whole, early, kept] = ['user-whole', 'user-early', 'user-kept'].map((user) => {
      const sent = request(1, { 'enduser.id': user });
      sent.call.attributes['gen_ai.input.messages'] = `question ${user.toUpperCase()}`;
      return sent;
    });
    await collector.send([...whole.spans, early.http, ...kept.spans]);
    if (restarts) collector = await collector.restart();
    const { runs, trace_ids } = await collector.erase({ users: ['user-whole', 'user-early'] });
    expect([runs, trace_ids.sort()]).toEqual([1, [whole.trace.traceId, early.trace.traceId].sort()]);
    await collector.send([early.call, early.agent]);
    expect(await collector.costs('user')).toEqual({ 'user-kept': 1 });
    const texts = ['user-whole', 'user-early', 'USER-WHOLE', 'USER-EARLY', 'user-kept'];
    expect(foundOnDisk(collector.directory, texts)).toEqual(['user-kept']);
  });
});
