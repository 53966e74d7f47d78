import { hash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { createEvent, LoopAgent, node, Workflow } from '@google/adk';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { ATTR } from '../../../src/conventions.js';
import { AgentcolPlugin, AgentPausedError, createHooks, sendEvent } from '../../../src/hooks/index.js';
import { agent, converse, say } from '../adk/script.js';
import { capturing, useWire } from '../wire.js';

const wire = useWire();
const requests = [];
let answer;
const server = createServer(async (request, response) => {
  requests.push({ url: request.url, headers: request.headers, body: await text(request) });
  const { status = 200, body } = answer(request) ?? {};
  if (body) response.writeHead(status).end(JSON.stringify(body));
  else request.socket.destroy();
});

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  vi.stubEnv('AGENTCOL_HTTP_ENDPOINT', `http://127.0.0.1:${server.address().port}/`);
  vi.stubEnv('OTEL_EXPORTER_OTLP_HEADERS', 'x-team=a%20b');
});
beforeEach(() => {
  requests.length = 0;
});
afterAll(() => server.close().closeAllConnections());

describe('the budget guard', () => {
  const hooks = createHooks({ guardBudget: true });
  const ask = (options) =>
    hooks
      .run(options, () => hooks.agent('inner', () => hooks.model({ model: 'm' }, () => 'answered')))
      .catch((error) => error);
  const pauses = [
    { scope: 'agent', id: 'spender', reason: 'budget_exceeded' },
    { scope: 'session', id: hash('sha256', 'paused-session', 'hex'), reason: 'paused_by_operator' },
    { scope: 'run', id: hash('sha256', 'paused-run', 'hex'), reason: 'budget_exceeded' },
  ];
  beforeAll(() => {
    answer = () => ({ body: { pauses } });
  });

  test('refuses the first call of what is paused, and polls rather than asks', async () => {
    // A loaded machine can miss the first poll's deadline.
    await expect.poll(() => ask({ agent: 'spender' })).toBeInstanceOf(AgentPausedError);
    expect(await ask({ session: 'paused-session' })).toMatchObject({ reason: 'paused_by_operator' });
    expect(await ask({ invocationId: 'paused-run' })).toBeInstanceOf(AgentPausedError);
    for (let call = 0; call < 100; call++) expect(await ask({ agent: 'other', session: 'other' })).toBe('answered');

    expect(requests.length).toBeLessThan(50);
    expect(requests[0]).toMatchObject({ url: '/budget?service=test', headers: { 'x-team': 'a b' } });
    expect(await wire.actions('model_call')).toContainEqual(
      expect.objectContaining({
        [ATTR.outcome]: 'blocked',
        [ATTR.policy]: 'budget',
        [ATTR.reasonCode]: 'budget_exceeded',
      }),
    );
  });

  test('asks about each call while a pause has a redacted id', async () => {
    const redacted = { scope: 'session', id: 'unknowable', reason: 'budget_exceeded', redacted: true };
    const before = answer;
    onTestFinished(() => {
      answer = before;
    });
    answer = ({ url }) => ({ body: { paused: url.includes('session=ann%40'), pauses: [...pauses, redacted] } });
    await expect.poll(() => ask({ session: 'ann@example.com' })).toBeInstanceOf(AgentPausedError);
    expect(await ask({ session: 'bob@example.com' })).toBe('answered');
  });

  test('ends an ADK loop, with no escalation and no error', async () => {
    const loop = new LoopAgent({ name: 'loop', maxIterations: 5, subAgents: [agent('spender', () => say('Again.'))] });
    const events = await (await converse(loop, { plugins: [new AgentcolPlugin({ guardBudget: true })] })).send();

    expect(events).toMatchObject([{ errorCode: 'AGENT_PAUSED' }]);
    expect((await wire.spans()).map(({ attributes }) => [attributes[ATTR.kind], attributes[ATTR.outcome]])).toEqual([
      ['run', undefined],
      ['message', undefined],
      ['agent', undefined],
      ['agent', undefined],
      ['model_call', 'blocked'],
    ]);
  });

  test('ends a cycle in an ADK workflow', async () => {
    let rounds = 0;
    const writer = agent('spender', () => say('Again.'));
    const review = node(() => createEvent({ route: ++rounds < 5 ? 'again' : 'done' }), { name: 'review' });
    const edges = [
      ['START', writer, review],
      [review, { again: writer }],
    ];
    const plugins = [new AgentcolPlugin({ guardBudget: true })];
    const { send } = await converse(new Workflow({ name: 'flow', edges }), { plugins });

    await expect(send()).rejects.toThrow('AGENT_PAUSED');
    expect(rounds).toBe(1);
  });

  test('lets the agent carry on when the collector is gone', async () => {
    answer = () => undefined;
    await expect.poll(() => ask({ agent: 'spender' })).toBe('answered');
  });
});

describe('sendEvent', () => {
  const event = { agent_id: 'a', event_type: 'llm_call', model: 'm', input_tokens: 5 };
  const posted = () => requests.filter(({ url }) => url === '/events');

  test('retries once under the same key', async () => {
    answer = () => ({ status: posted().length === 1 ? 503 : 200, body: { ok: true, paused: true } });

    expect(await sendEvent(event)).toEqual({ ok: true, paused: true });
    const [first, second] = posted();
    expect(second.headers['idempotency-key']).toBe(first.headers['idempotency-key']);
    expect(JSON.parse(second.body)).toMatchObject(event);
  });

  test('sends metadata as the mode allows', async () => {
    answer = () => ({ body: { ok: true } });
    const metadata = { run_id: 'r', error: 'CANARY_ERROR', note: 'CANARY_NOTE', 'temp:key': 'SECRET', size: 1n };
    await sendEvent({ ...event, metadata });
    await createHooks().run({ runConfig: capturing('SPAN_ONLY') }, () => sendEvent({ ...event, metadata }));

    expect(posted().map(({ body }) => JSON.parse(body).metadata)).toEqual([
      { run_id: 'r', error: true, [ATTR.captureMode]: 'NO_CONTENT' },
      { run_id: 'r', error: 'CANARY_ERROR', note: 'CANARY_NOTE', size: '1', [ATTR.captureMode]: 'SPAN_ONLY' },
    ]);
  });

  test('reports a refusal or a dead collector, and never rejects', async () => {
    answer = () => ({ status: 400, body: { error: 'agent_id is required' } });
    expect(await sendEvent({})).toMatchObject({ ok: false, error: expect.stringContaining('agent_id is required') });
    answer = () => undefined;
    expect(await sendEvent(event)).toMatchObject({ ok: false, paused: false });
  });
});
