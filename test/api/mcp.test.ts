import { request } from 'node:http';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { expect, it, onTestFinished, vi } from 'vitest';
import { startTestCollector } from '../support/collector.js';
import { traces } from '../support/otlp.js';

vi.setConfig({ testTimeout: 60_000 });

const QUESTION = 'where is my parcel';
const TOKENS = ['view', 'view_content', 'metrics'].map((role) => ({
  name: role,
  token: role.padEnd(20, '0'),
  roles: [role],
}));
const bearer = (role) => ({ authorization: `Bearer ${role.padEnd(20, '0')}` });
const WITH_CONTENT = { processors: { capture: { default: 'SPAN_ONLY' } } };

let traceCount = 0;

function run(tools, { error = undefined, version = '1' } = {}) {
  const traceId = (++traceCount).toString(16).padStart(32, '0');
  const start = Date.now() - 60_000;
  const rootId = 'f'.repeat(16);
  const root = { 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': 'support' };
  const spans = [
    ...tools.map((tool, place) => ({
      traceId,
      spanId: (place + 1).toString(16).padStart(16, '0'),
      parentSpanId: rootId,
      start: start + 20 * (place + 1),
      attributes: {
        'gen_ai.operation.name': 'execute_tool',
        'gen_ai.tool.name': tool,
        'gen_ai.tool.call.result': QUESTION,
      },
    })),
    {
      traceId,
      spanId: rootId,
      start,
      end: start + 30_000,
      attributes: error ? { ...root, 'error.type': error } : root,
    },
  ];
  return { id: traceId, body: traces(spans, { resource: { 'service.version': version } }) };
}

async function connect({ ui }, headers = {}, options = {}) {
  const client = new Client({ name: 'test', version: '1' }, options);
  const errors = [];
  client.onerror = (error) => errors.push(error);
  await client.connect(new StreamableHTTPClientTransport(new URL(`${ui}/mcp`), { requestInit: { headers } }));
  onTestFinished(() => client.close());
  const call = (name, given = {}) => client.callTool({ name, arguments: given });
  return {
    client,
    errors,
    call,
    names: async () => (await client.listTools()).tools.map(({ name }) => name),
    ask: async (name, given = {}) => JSON.parse((await call(name, given)).content[0].text),
  };
}

it.each(['legacy', 'auto'])('lets a client find the commonest failure and open an example (%s)', async (mode) => {
  const collector = await startTestCollector();
  const timeouts = [1, 2, 3].map(() => run(['look_up', 'charge_card'], { error: 'TimeoutError', version: '2' }));
  const others = [run(['look_up'], { error: 'KeyError' }), ...[1, 2, 3, 4].map(() => run(['look_up']))];
  for (const each of [...others, ...timeouts]) await collector.send(each);
  const { ask, client, errors } = await connect(collector, {}, { versionNegotiation: { mode } });
  expect(client.getProtocolEra()).toBe(mode === 'auto' ? 'modern' : 'legacy');

  const { patterns, notice } = await ask('find_patterns', {
    outcome: 'error',
    since: '7d',
    escalated: false,
    tool: null,
  });
  expect(notice).toContain('untrusted');
  expect(patterns[0]).toMatchObject({ path: ['look_up', 'charge_card'], error_type: 'TimeoutError', runs: 3 });
  const example = await ask('get_run', { id: patterns[0].examples[0] });
  expect(timeouts.map(({ id }) => id)).toContain(example.id);
  expect(example.actions.map(({ tool }) => tool)).toEqual([undefined, 'look_up', 'charge_card']);

  expect(await ask('compare', { by: 'version', a: 1, b: 2 })).toMatchObject({ a: { runs: 5 }, b: { runs: 3 } });
  expect(await ask('get_summary', { 'label.version': '2' })).toEqual({
    notice,
    ...(await collector.api('summary?label.version=2')),
  });
  expect(errors).toEqual([]);
});

it('has only tools that read, and tells a model what is wrong with a call', async () => {
  const { client, call } = await connect(await startTestCollector({ access: { mcp_content: true } }));
  const { tools } = await client.listTools();
  expect(tools).toHaveLength(9);
  expect(tools.every(({ annotations, description }) => annotations.readOnlyHint && description)).toBe(true);
  expect(tools.find(({ name }) => name === 'compare').inputSchema.required).toEqual(['by', 'a', 'b']);
  expect(tools[0].inputSchema.properties.escalated.type).toBe('boolean');
  for (const [name, given, message] of [
    ['get_run', {}, 'id: this argument is required'],
    ['get_run', { id: 'nothing' }, 'nothing is recorded'],
    ['list_runs', { agnet: 'x' }, 'agnet: no such argument'],
    ['list_runs', { agent: ['x'] }, 'give one text'],
    ['list_runs', { since: 'soon' }, 'write a time'],
    ['get_breakdown', { by: 'colour' }, 'colour'],
  ])
    expect(await call(name, given)).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining(message) }],
    });
});

it.each([
  ['view', false, false],
  ['view', true, false],
  ['view_content', false, false],
  ['view_content', true, true],
])('with the role %s and mcp_content %s, content is returned: %s', async (role, mcp_content, isReturned) => {
  const collector = await startTestCollector({ ...WITH_CONTENT, access: { tokens: TOKENS, mcp_content } });
  const { id, body } = run(['look_up']);
  await collector.send({ body });
  const { ask, names } = await connect(collector, bearer(role));
  const opened = await ask('get_run', { id });
  const content = await ask('get_content', { id, action: opened.actions[1].id }).catch(() => 'refused');
  expect([opened, content].map((answer) => JSON.stringify(answer).includes(QUESTION))).toEqual([
    isReturned,
    isReturned,
  ]);
  expect((await names()).includes('get_content')).toBe(isReturned);
  expect(collector.logged.filter(({ msg }) => msg === 'content was read')).toHaveLength(isReturned ? 2 : 0);
});

it('withholds content by default where no token is needed, and follows a reload', async () => {
  const collector = await startTestCollector(WITH_CONTENT);
  const { id, body } = run(['look_up']);
  await collector.send({ body });
  const { ask } = await connect(collector);
  expect(JSON.stringify(await ask('get_run', { id }))).not.toContain(QUESTION);
  await collector.reload({ ...WITH_CONTENT, access: { mcp_content: true } });
  expect(JSON.stringify(await ask('get_run', { id }))).toContain(QUESTION);
});

it('checks tokens, Host and Origin as the API does', async () => {
  const { ui } = await startTestCollector({ access: { tokens: TOKENS } });
  const statusOf = (headers, body = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}') =>
    new Promise((resolve) => {
      const json = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
      const options = { method: 'POST', headers: { ...json, ...headers } };
      request(`${ui}/mcp`, options, (response) => resolve(response.resume().statusCode)).end(body);
    });
  expect(await statusOf(bearer('view'))).toBe(200);
  expect(await statusOf({})).toBe(401);
  expect(await statusOf(bearer('metrics'))).toBe(403);
  expect(await statusOf({ ...bearer('view'), origin: 'https://other.example' })).toBe(403);
  expect(await statusOf({ ...bearer('view'), host: 'other.example' })).toBe(403);
  for (const body of ['{', '{}', '[]', 'null', '']) expect(await statusOf(bearer('view'), body)).toBe(400);
  expect((await fetch(`${ui}/mcp`)).status).toBe(405);
});

it('gives a long run in parts, and shows invisible characters', async () => {
  const collector = await startTestCollector();
  const tools = Array.from({ length: 500 }, (_, index) => `tool_${index}`).with(0, 'a\u{e0041}\u200bb');
  const { id, body } = run(tools);
  await collector.send({ body });
  const { call } = await connect(collector);
  const seen = [];
  for (let offset = '0'; offset !== undefined; ) {
    const { text } = (await call('get_run', { id, offset })).content[0];
    expect(text.length).toBeLessThan(41_000);
    expect(text).not.toMatch(/\p{Cf}/u);
    const { actions, cut } = JSON.parse(text);
    seen.push(...actions.map(({ tool }) => tool));
    offset = cut?.match(/offset (\d+)/)[1];
  }
  expect(seen).toEqual([undefined, ...tools]);
});
