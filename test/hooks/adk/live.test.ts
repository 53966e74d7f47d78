// ADK's own Gemini client, against a local stand-in for the Live API and the collector's budget.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Gemini, InMemoryRunner, LiveRequestQueue, LlmAgent } from '@google/adk';
import { afterAll, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { WebSocketServer } from 'ws';
import { ATTR } from '../../../src/conventions.js';
import { AgentcolPlugin, createHooks } from '../../../src/hooks/index.js';
import { useWire } from '../wire.js';
import { tool } from './script.js';

const MODEL = 'gemini-live-2.5-flash';
const wire = useWire();
let pauses = [];
/** The messages with which the model answers each request. */
let turns;
let requests;
const server = createServer((_request, response) => response.end(JSON.stringify({ pauses })));
const sockets = new WebSocketServer({ server }).on('connection', (socket) => {
  socket.on('message', (data) => {
    const isSetup = 'setup' in JSON.parse(String(data));
    if (!isSetup) requests++;
    for (const message of isSetup ? [{ setupComplete: {} }] : (turns.shift() ?? []))
      socket.send(JSON.stringify(message));
  });
});

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  vi.stubEnv('AGENTCOL_HTTP_ENDPOINT', url);
  vi.stubEnv('GOOGLE_GEMINI_BASE_URL', url);
});
beforeEach(() => {
  requests = 0;
});
afterAll(() => server.close().closeAllConnections());

const usage = (input, output) => ({ usageMetadata: { promptTokenCount: input, responseTokenCount: output } });
const text = (words) => ({ serverContent: { modelTurn: { role: 'model', parts: [{ text: words }] } } });
const END = { serverContent: { turnComplete: true } };
const calls = (name, args = {}) => ({ toolCall: { functionCalls: [{ id: name, name, args }] } });

const liveAgent = (name, config = {}) =>
  new LlmAgent({ name, model: new Gemini({ model: MODEL, apiKey: 'unused' }), ...config });

/** Speaks once at the start, and calls `onTurn` at the end of each of the model's turns. */
async function talk(agent, onTurn) {
  const runner = new InMemoryRunner({ agent, plugins: [new AgentcolPlugin({ guardBudget: true })] });
  const queue = new LiveRequestQueue();
  const speak = () => queue.sendContent({ role: 'user', parts: [{ text: 'Hello' }] });
  const events = [];
  speak();
  for await (const event of runner.runLive({ userId: 'u', sessionId: 's', liveRequestQueue: queue })) {
    events.push(event);
    if (event.turnComplete) await onTurn({ speak, queue });
  }
  await expect.poll(() => sockets.clients.size).toBe(0);
  return events;
}

const untilScriptEnds = ({ speak, queue }) => (turns.length > 0 ? speak() : queue.close());
const recorded = async (...keys) => (await wire.actions('model_call')).map((call) => keys.map((key) => call[key]));

async function pause(agent) {
  pauses = [{ scope: 'agent', id: agent, reason: 'budget_exceeded' }];
  const hooks = createHooks({ guardBudget: true });
  const ask = () => hooks.agent(agent, () => hooks.model({ model: 'probe' }, () => false)).catch(() => true);
  await expect.poll(ask, { timeout: 20_000 }).toBe(true);
}

test('each turn is one model call, whether its usage comes with its end, after it or never', async () => {
  turns = [
    [text('One'), text(' more'), { ...END, ...usage(100, 10) }],
    [text('Two'), END, usage(200, 20)],
    [text('Three'), END],
    [text('Four'), usage(400, 40), END],
  ];
  await talk(liveAgent('voice'), untilScriptEnds);

  expect(await recorded(ATTR.agent, ATTR.requestModel, ATTR.inputTokens, ATTR.outputTokens)).toEqual([
    ['voice', MODEL, 100, 10],
    ['voice', MODEL, 200, 20],
    ['voice', MODEL, undefined, undefined],
    ['voice', MODEL, 400, 40],
  ]);
});

test('after a handoff, tokens count once and for the agent that spent them', async () => {
  turns = [
    [calls('transfer_to_agent', { agentName: 'billing' }), { ...END, ...usage(100, 10) }],
    [],
    [text('Paid'), { ...END, ...usage(7, 3) }],
  ];
  await talk(liveAgent('desk', { subAgents: [liveAgent('billing')] }), ({ queue }) => queue.close());

  expect(await recorded(ATTR.agent, ATTR.inputTokens)).toEqual([
    ['desk', 100],
    ['billing', 7],
  ]);
});

test('a pause closes the session before the next request reaches the model, and refuses a new one', async () => {
  turns = [[text('One'), { ...END, ...usage(100, 10) }]];
  const agent = liveAgent('spender');
  const events = await talk(agent, async ({ speak }) => {
    await pause('spender');
    speak();
  });

  expect(events.at(-1)).toMatchObject({ author: 'spender', errorCode: 'AGENT_PAUSED' });
  expect(await talk(agent, expect.unreachable)).toMatchObject([{ errorCode: 'AGENT_PAUSED' }]);
  expect(requests).toBe(1);
  expect((await recorded(ATTR.requestModel, ATTR.outcome)).filter(([model]) => model === MODEL)).toEqual([
    [MODEL, undefined],
    [MODEL, 'blocked'],
    [MODEL, 'blocked'],
  ]);
});

test('a pause stops a model that only calls tools', async () => {
  turns = Array(1000).fill([calls('again'), { ...END, ...usage(1, 1) }]);
  const events = await talk(liveAgent('circler', { tools: [tool('again', () => pause('circler'))] }), () => {});

  expect(events.at(-1)).toMatchObject({ errorCode: 'AGENT_PAUSED' });
  expect(requests).toBeLessThan(10);
});
