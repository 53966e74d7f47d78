// A token for some services neither speaks for another nor learns anything of it.
import { randomUUID } from 'node:crypto';
import { expect, test } from 'vitest';
import { startTestCollector } from '../support/collector.js';
import { newTrace } from '../support/ledger.js';
import { traces } from '../support/otlp.js';
import { get, post } from '../support/receivers.js';

const JSON_TYPE = { 'content-type': 'application/json' };
const PROTOBUF = { 'content-type': 'application/x-protobuf' };
const SHOP = "shop's ?";
const [shop, all] = [randomUUID(), randomUUID()].map((token) => ({ 'x-api-key': token }));
const tokens = [
  { name: 'shop', token: shop['x-api-key'], roles: ['admin'], services: [SHOP] },
  { name: 'all', token: all['x-api-key'], roles: ['admin', 'ingest', 'metrics'] },
];

/** Every name and text in it holds `mark`. */
function runOf(service, mark, inputTokens) {
  const { agent, model, tool, traceId } = newTrace(Date.now() - 5000);
  const root = agent(`${mark}-agent`, { attributes: { 'user.id': `${mark}-user`, 'session.id': `${mark}-session` } });
  const call = tool(`${mark}-tool`, { parent: root, attributes: { 'gen_ai.tool.call.arguments': `"${mark}-text"` } });
  const resource = { 'service.name': service, 'service.version': `${mark}-1` };
  return { traceId, call, body: traces([model(inputTokens, 0, { parent: root }), call, root], { resource }) };
}

async function startTwoTeams() {
  const collector = await startTestCollector({
    access: { tokens, mcp_content: true },
    processors: { capture: { default: 'SPAN_ONLY' } },
    alerts: {
      rules: [{ name: 'Any', when: "action.kind == 'tool_call'" }],
      budgets: [{ each: 'agent', tokens: 500, per: '24h' }],
    },
  });
  const [own, other] = [runOf(SHOP, 'own', 10), runOf('hidden', 'hidden', 7700)];
  expect((await post(`${collector.http}/v1/traces`, own.body, { ...PROTOBUF, ...shop })).status).toBe(200);
  await post(`${collector.http}/v1/traces`, other.body, { ...PROTOBUF, ...all });
  await post(`${collector.ui}/api/captures`, '{"user":"hidden-user","service":"hidden"}', { ...JSON_TYPE, ...all });
  const read = async (path, as) => JSON.parse((await get(`${collector.ui}/api/${path}`, as)).text);
  await expect.poll(async () => (await read('summary', all)).runs).toBe(2);
  return { ...collector, own, other, read };
}

test('no endpoint tells of another service', async () => {
  const { ui, own, other, read } = await startTwoTeams();
  const QUERIES = { '/api/breakdown': '?by=user,tool', '/api/compare': '?by=outcome&a=ok&b=error' };
  const paths = Object.entries((await read('openapi.json', all)).paths).filter(
    ([path, { get }]) => get && path !== '/api/stream',
  );
  const telling = [];
  for (const [template] of paths) {
    const id = template.startsWith('/api/sessions') ? 'hidden-session' : other.traceId;
    const path = template.replace('{id}', id).replace('{action}', other.call.spanId) + (QUERIES[template] ?? '');
    const tells = async (as) =>
      new RegExp(`hidden|${other.traceId}|\\b77[01]0\\b`).test((await get(ui + path, as)).text);
    expect([path, await tells(shop)]).toEqual([path, false]);
    if (await tells(all)) telling.push(template);
  }
  expect(telling.length).toBeGreaterThan(12);
  expect(await read('summary', shop)).toMatchObject({ runs: 1, input_tokens: 10 });
  expect((await read('summary?service=hidden', shop)).runs).toBe(0);
  expect((await read('alerts', shop)).alerts).toHaveLength(1);
  expect(JSON.stringify(await read(`runs/${own.traceId}`, shop))).toContain('own-text');
});

test("it can neither open nor acknowledge another service's alert, nor close its run", async () => {
  const { ui, other, read } = await startTwoTeams();
  const act = async (path) => (await post(`${ui}/api/${path}`, '{"name":"Ada"}', { ...JSON_TYPE, ...shop })).status;
  const [[hidden], [own]] = [(await read('alerts?service=hidden', all)).alerts, (await read('alerts', shop)).alerts];
  expect((await get(`${ui}/api/alerts/${hidden.id}`, shop)).status).toBe(404);
  expect(await read('alerts/counts', shop)).toEqual({ critical: 0, warning: 1, info: 0 });
  expect(await act(`alerts/${hidden.id}/acknowledge`)).toBe(404);
  expect(await act(`escalations/${other.traceId}/close`)).toBe(404);
  expect(await act(`alerts/${own.id}/acknowledge`)).toBe(200);
  expect((await read('alerts?acknowledged=true', all)).alerts).toMatchObject([
    { acknowledged: { name: 'Ada', token: 'shop' } },
  ]);
});

test("a call that a gateway reports too shows none of the gateway's content", async () => {
  const { ui, http, read } = await startTwoTeams();
  const { agent, model, traceId } = newTrace(Date.now() - 5000);
  const root = agent('support');
  const call = model(10, 0, { parent: root });
  const attributes = { 'gen_ai.input.messages': '[{"role":"user","parts":[{"type":"text","content":"hidden-text"}]}]' };
  const bodies = [
    traces([call, root], { service: SHOP }),
    traces([model(10, 0, { parent: call, attributes })], { service: 'gateway' }),
  ];
  await post(`${http}/v1/traces`, Buffer.concat(bodies), { ...PROTOBUF, ...all });
  await expect.poll(async () => JSON.stringify(await read(`runs/${traceId}`, all))).toContain('hidden-text');
  for (const path of ['', '/conversation'])
    expect(await get(`${ui}/api/runs/${traceId}${path}`, shop)).toMatchObject({
      status: 200,
      text: expect.not.stringContaining('hidden'),
    });
});

test('nor do the stream and MCP', async () => {
  const { ui, other } = await startTwoTeams();
  let streamed = '';
  for await (const piece of (await fetch(`${ui}/api/stream?after=0`, { headers: shop })).body) {
    streamed += Buffer.from(piece);
    if (/event: action[\s\S]*\n\nid: \d+\n\n$/.test(streamed)) break;
  }
  expect(streamed).toContain('own-tool');
  expect(streamed).not.toContain('hidden');

  async function call(name, given) {
    const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: given } });
    return (await post(`${ui}/mcp`, body, { ...JSON_TYPE, ...shop, accept: 'application/json, text/event-stream' }))
      .text;
  }
  expect(await call('list_runs', {})).toContain('own-agent');
  expect((await call('list_runs', {})) + (await call('get_run', { id: other.traceId }))).not.toContain('hidden');
});

test('it cannot send for another service, nor pause, resume, erase or scrape it', async () => {
  const { ui, http, prometheus, own, other, read } = await startTwoTeams();
  const send = async (path, body, type = JSON_TYPE) => (await post(http + path, body, { ...type, ...shop })).status;
  expect(await send('/v1/traces', Buffer.concat([own.body, other.body]), PROTOBUF)).toBe(403);
  const names = [SHOP, 'hidden'].map((stringValue) => ({ key: 'service.name', value: { stringValue } }));
  for (const attributes of [[], names, names.toReversed()])
    expect(await send('/v1/traces', JSON.stringify({ resourceSpans: [{ resource: { attributes } }] }))).toBe(403);
  const large = {
    resource: { attributes: [names[1], { key: 'a', value: { stringValue: 'a'.repeat(3e6) } }] },
    scopeLogs: [{ logRecords: [{}] }],
  };
  expect(await send('/v1/logs', JSON.stringify({ resourceLogs: [large] }))).toBe(403);
  expect(await send('/events', '{"agent_id":"hidden","event_type":"tool_call"}')).toBe(403);
  expect(await send('/feedback', JSON.stringify({ trace_id: other.traceId, name: 'a', score: 0 }))).toBe(403);

  expect((await get(`${http}/budget?service=hidden`, shop)).status).toBe(403);
  const spend = async (as) => JSON.parse((await get(`${http}/budget?agent=hidden-agent`, as)).text).total_cost_24h;
  expect(await spend(shop)).toBe(0);
  expect(await spend(all)).toBeGreaterThan(0);

  const ask = (path, body) => post(`${ui}/api/${path}`, JSON.stringify(body), { ...JSON_TYPE, ...shop });
  expect((await ask('pause', { agent: 'a', service: 'hidden' })).status).toBe(403);
  expect((await ask('resume', { agent: 'hidden-agent' })).text).toBe('{"resumed":false}');
  expect((await ask('erase', { user: 'hidden-user' })).status).toBe(403);
  await ask('pause', { agent: 'a' });
  expect((await read('budgets', all)).pauses.map(({ id, service }) => [id, service]).sort()).toEqual([
    ['a', SHOP],
    ['hidden-agent', undefined],
  ]);
  expect((await get(`${prometheus}/metrics`, shop)).status).toBe(403);
});

test('a smaller report of the call that paused an agent does not lift the pause', async () => {
  const collector = await startTestCollector({ alerts: { budgets: [{ agent: 'support', tokens: 500, per: '24h' }] } });
  const { agent, model } = newTrace(Date.now() - 5000);
  const root = agent('support');
  const costly = model(1000, 0, { parent: root });
  await collector.send({ body: traces([costly, root]) });
  await expect.poll(async () => (await collector.api('budgets')).pauses).toHaveLength(1);
  await collector.send({ body: traces([model(1, 0, { parent: costly })]) });
  await expect.poll(async () => (await collector.api('summary')).input_tokens).toBe(1);
  expect((await collector.api('budgets')).pauses).toHaveLength(1);
});

test.each([false, true])("its score joins its services' runs, and no other's (strict: %s)", async (strict) => {
  const judge = { 'x-api-key': randomUUID() };
  const team = { name: 'judge', token: judge['x-api-key'], roles: ['ingest'], services: ['judge', SHOP] };
  const { ui, http } = await startTestCollector({
    access: { tokens: [...tokens, team] },
    processors: { capture: { strict, drop: ['agentcol.state.*'] } },
  });
  const [own, other] = [runOf(SHOP, 'own', 10), runOf('hidden', 'hidden', 10)];
  const score = (name, { traceId }, as) =>
    post(`${http}/feedback`, JSON.stringify({ run_id: traceId, service: 'judge', name, score: 0 }), as);
  await score('early', other, judge);
  await post(`${http}/v1/traces`, Buffer.concat([own.body, other.body]), { ...PROTOBUF, ...all });
  for (const run of [own, other]) await score('team', run, judge);
  for (const run of [own, other]) await score('operator', run, all);

  const read = async ({ traceId }) => JSON.parse((await get(`${ui}/api/runs/${traceId}`, all)).text);
  const scores = async (run) => (await read(run)).scores?.map(({ name }) => name);
  await expect.poll(() => scores(other)).toEqual(['operator']);
  expect(await scores(own)).toEqual(['team', 'operator']);
  expect(JSON.stringify(await read(own))).not.toContain('"state"');
});

test("its spend under another's names pauses only its own service", async () => {
  const budgets = [{ agent: 'hidden-agent' }, { each: 'user' }, { agent: 'hidden-too' }].map((whose) => ({
    ...whose,
    tokens: 500,
    per: '24h',
  }));
  const { ui, http, reload } = await startTestCollector({ alerts: { budgets } });
  await reload({ access: { tokens }, alerts: { budgets } });
  const send = (service, inputTokens, as) =>
    post(`${http}/v1/traces`, runOf(service, 'hidden', inputTokens).body, { ...PROTOBUF, ...as });
  const isPaused = async (service) =>
    JSON.parse((await get(`${http}/budget?service=${service}&agent=hidden-agent&user=hidden-user`, all)).text).paused;
  const report = async (as) => JSON.parse((await get(`${ui}/api/budgets`, as)).text);

  await send(SHOP, 1000, shop);
  await send('other', 300, all);
  await expect.poll(async () => (await report(all)).budgets[0].use[0].used).toBe(300);
  expect([await isPaused(encodeURIComponent(SHOP)), await isPaused('other')]).toEqual([true, false]);
  expect((await report(shop)).budgets).toMatchObject([{ use: [{ used: 1000 }] }, { use: [{ used: 1000 }] }]);
  await send('third', 300, all);
  await expect.poll(() => isPaused('other')).toBe(true);
});

test("the answer to its events leaves out what another service's agent of that name has spent", async () => {
  const team = { 'x-api-key': randomUUID() };
  const token = { name: 'team', token: team['x-api-key'], roles: ['ingest'], services: ['hidden-agent'] };
  const { http } = await startTestCollector({ access: { tokens: [...tokens, token] } });
  await post(`${http}/v1/traces`, runOf('hidden', 'hidden', 7700).body, { ...PROTOBUF, ...all });
  const event = JSON.stringify({ agent_id: 'hidden-agent', event_type: 'llm_call', model: 'gpt-4o', input_tokens: 4 });
  const answer = JSON.parse((await post(`${http}/events`, event, team)).text);
  expect(answer).toMatchObject({ cost_usd: 0.00001, total_cost_24h: 0.00001 });
});
