import { setTimeout as sleep } from 'node:timers/promises';
import {
  AgentTool,
  BaseAgent,
  BasePlugin,
  EXIT_LOOP,
  LoopAgent,
  ParallelAgent,
  SecurityPlugin,
  StreamingMode,
  Workflow,
} from '@google/adk';
import { describe, expect, test } from 'vitest';
import { ATTR, CONTENT, TRACKED_STATE_PREFIX } from '../../../src/conventions.js';
import { AgentcolPlugin, allow, block, record } from '../../../src/hooks/index.js';
import { capturing, ofKind, useWire } from '../wire.js';
import { agent, call, converse, reply, say, tool } from './script.js';

const wire = useWire();
const withContent = { runConfig: capturing('SPAN_ONLY') };

test("tells the whole story in order, on ADK's own spans where it has them", async () => {
  const refund = tool('refund', async (_args, context) => {
    context.state.update({ current_step: 'review', escalation_reason: 'high_value_refund', note: 'private' });
    await context.saveArtifact('receipt.txt', { text: 'receipt' });
    context.actions.escalate = true;
    record.evaluation({ name: 'risk', score: 0.25 });
    return { status: 'held' };
  });
  const billing = agent('billing', [call('refund', { amount: 150 }), say('Held.')], { tools: [refund] });
  const desk = agent('desk', [call('transfer_to_agent', { agentName: 'billing' })], { subAgents: [billing] });
  const { send, sessionId } = await converse(desk);
  const [{ invocationId }] = await send();

  const spans = await wire.spans();
  expect(spans.map(({ name, attributes }) => `${attributes[ATTR.agent]}: ${name}`)).toEqual([
    'desk: invocation',
    'desk: message user',
    'desk: invoke_agent desk',
    'desk: call_llm',
    'desk: execute_tool transfer_to_agent',
    'desk: handoff billing',
    'billing: invoke_agent billing',
    'billing: call_llm',
    'billing: execute_tool refund',
    'billing: evaluation risk',
    'billing: state_change',
    'billing: artifact',
    'billing: escalation',
    'billing: call_llm',
    'billing: message agent',
  ]);
  const ids = new Set(spans.map((span) => span.spanId));
  expect(spans.filter((span) => !ids.has(span.parentSpanId))).toEqual([spans[0]]);
  for (const { attributes } of spans) {
    expect(attributes).toMatchObject({
      [ATTR.invocationId]: invocationId,
      [ATTR.session]: sessionId,
      [ATTR.user]: 'user-1',
      [ATTR.captureMode]: 'NO_CONTENT',
    });
  }
  const [transfer, refunded] = await wire.actions('tool_call');
  expect(transfer[ATTR.handsOff]).toBe(true);
  expect(refunded[ATTR.argumentTypes]).toEqual(['amount:number']);
  expect(await wire.actions('handoff')).toMatchObject([{ [ATTR.toolCallId]: transfer[ATTR.toolCallId] }]);
  expect(await wire.actions('escalation')).toMatchObject([{ [ATTR.reasonCode]: 'high_value_refund' }]);
  expect(await wire.actions('artifact')).toMatchObject([
    { [ATTR.artifactNames]: ['receipt.txt'], [ATTR.artifactVersions]: [0] },
  ]);
  expect(await wire.actions('state_change')).toMatchObject([
    {
      [ATTR.stateKeys]: ['current_step', 'escalation_reason', 'note'],
      [`${TRACKED_STATE_PREFIX}current_step`]: 'review',
    },
  ]);
});

describe('model calls', () => {
  test('have their own duration and their full usage', async () => {
    const usageMetadata = {
      promptTokenCount: 100,
      candidatesTokenCount: 10,
      thoughtsTokenCount: 30,
      cachedContentTokenCount: 80,
    };
    const turns = [{ ...call('slow'), usageMetadata }, say('Done.')];
    await (await converse(agent('a', turns, { tools: [tool('slow', () => sleep(30, {}))] }))).send();

    const spans = await wire.spans();
    const [model] = ofKind(spans, 'model_call');
    const secondsUntilTool =
      Number(BigInt(ofKind(spans, 'tool_call')[0].startTimeUnixNano) - BigInt(model.startTimeUnixNano)) / 1e9;
    expect(model.attributes[ATTR.duration]).toBeLessThanOrEqual(secondsUntilTool);
    expect(model.attributes).toMatchObject({
      [ATTR.inputTokens]: 100,
      [ATTR.correctedOutputTokens]: 40,
      [ATTR.reasoningTokens]: 30,
      [ATTR.cacheReadTokens]: 80,
    });
  });

  test('count a stream once', async () => {
    const stream = [{ ...say('Hel'), partial: true }, { ...say('lo'), partial: true }, say('Hello')];
    const runConfig = { ...capturing('SPAN_ONLY'), streamingMode: StreamingMode.SSE };
    await (await converse(agent('a', [stream]))).send('Hi', { runConfig });

    const [model] = await wire.actions('model_call');
    expect(model).toMatchObject({ [ATTR.inputTokens]: 100, [ATTR.outputTokens]: 10 });
    expect(model[ATTR.timeToFirstChunk]).toBeLessThan(model[ATTR.duration]);
    expect(JSON.parse(model[CONTENT.output])).toEqual([
      { role: 'assistant', parts: [{ type: 'text', content: 'Hello' }] },
    ]);
    expect(await wire.actions('message')).toHaveLength(2);
  });

  test.each([
    ['throws', new RangeError('quota'), 'RangeError'],
    ['breaks off', [{ ...say('Hel'), partial: true }, new TypeError('reset')], 'TypeError'],
    ['answers with an error', { errorCode: 'SAFETY', errorMessage: 'refused' }, 'SAFETY'],
  ])('are errors, once, when the model %s', async (_name, turn, type) => {
    await (await converse(agent('a', [turn]))).send();

    const failed = (await wire.spans()).filter((span) => span.status?.code === 2);
    expect(failed.map((span) => span.name)).toEqual(['invocation', 'invoke_agent a', 'call_llm']);
    expect(failed[2].attributes).toMatchObject({ [ATTR.errorType]: type, [ATTR.requestModel]: 'gemini-2.5-flash' });
  });

  test('report a state change once, however many responses they stream', async () => {
    const beforeModelCallback = ({ context }) => context.state.set('current_step', 'asking');
    await (await converse(agent('a', [[say('One.'), say('Two.')]], { beforeModelCallback }))).send();

    expect(await wire.actions('state_change')).toHaveLength(1);
  });

  test('are not blamed for a tool that does not exist', async () => {
    await (await converse(agent('a', [call('missing'), say('Sorry.')]))).send();

    expect((await wire.actions('model_call')).map((model) => model[ATTR.outcome])).toEqual([undefined, undefined]);
    expect(await wire.actions('error')).toMatchObject([{ [ATTR.agent]: 'a', [ATTR.outcome]: 'error' }]);
  });

  test('arrive when the caller stops reading early', async () => {
    const { start } = await converse(agent('a', [say('Done.')]));
    for await (const _event of start()) break;

    const [model] = await wire.actions('model_call');
    expect(model[ATTR.inputTokens]).toBe(100);
    expect(model[ATTR.outcome]).toBeUndefined();
    expect(await wire.actions('run')).toHaveLength(1);
  });
});

describe('tools', () => {
  test('that throw, or report an error, are errors', async () => {
    const tools = [
      tool('throws', () => Promise.reject(new Error('no stock'))),
      tool('reports', () => ({ error: 'gone' })),
    ];
    const both = reply(...tools.map(({ name }) => ({ functionCall: { name, args: { id: 1 } } })));
    await (await converse(agent('a', [both, say('Sorry.')], { tools }))).send('Hi', withContent);

    const calls = ofKind(await wire.spans(), 'tool_call');
    expect(
      calls.map(({ status, attributes }) => [attributes[ATTR.tool], attributes[ATTR.outcome], status.message]),
    ).toEqual([
      ['throws', 'error', "Error in tool 'throws': no stock"],
      ['reports', 'error', 'gone'],
    ]);
    expect((await wire.actions('run'))[0][ATTR.outcome]).toBeUndefined();
  });

  test('stay pending until a later run brings the result, with its state', async () => {
    const order = tool('order', () => undefined, { isLongRunning: true });
    const { send } = await converse(agent('a', [call('order'), say('Arrived.')], { tools: [order] }));
    await send();
    const [pending] = await wire.actions('tool_call');
    const id = pending[ATTR.toolCallId];
    await send(
      { functionResponse: { id, name: 'order', response: {} } },
      { stateDelta: { current_step: 'delivered' } },
    );

    expect(pending).toMatchObject({ [ATTR.outcome]: 'pending', [ATTR.waitsFor]: 'long_running' });
    expect(await wire.actions('tool_result')).toMatchObject([{ [ATTR.toolCallId]: id, [ATTR.tool]: 'order' }]);
    expect(await wire.actions('state_change')).toMatchObject([
      { [`${TRACKED_STATE_PREFIX}current_step`]: 'delivered' },
    ]);
  });

  const requestIn = (events, name) =>
    events.flatMap((event) => event.content?.parts ?? []).find((part) => part.functionCall?.name === name).functionCall;

  test.each([
    [true, undefined],
    [false, 'blocked'],
  ])('wait for confirmation (given: %s)', async (confirmed, outcome) => {
    const pay = tool('pay', () => ({ paid: true }), { requireConfirmation: true });
    const { send } = await converse(agent('a', [call('pay'), say('Done.')], { tools: [pay] }));
    const { id, name } = requestIn(await send(), 'adk_request_confirmation');
    await send({ functionResponse: { id, name, response: { confirmed } } });

    const [asked, repeated] = await wire.actions('tool_call');
    expect(asked).toMatchObject({ [ATTR.outcome]: 'pending', [ATTR.waitsFor]: 'confirmation' });
    expect(await wire.actions('tool_result')).toMatchObject([
      { [ATTR.tool]: 'pay', [ATTR.toolCallId]: asked[ATTR.toolCallId] },
    ]);
    expect(repeated[ATTR.outcome]).toBe(outcome);
  });

  test('wait for authentication, and the credentials never leave', async () => {
    const config = {
      credentialKey: 'calendar',
      authScheme: { type: 'apiKey', in: 'header', name: 'key' },
      rawAuthCredential: { authType: 'apiKey', apiKey: 'CANARY_CLIENT' },
    };
    const calendar = tool('calendar', (_args, context) => {
      if (context.getAuthResponse(config)) return { free: true };
      context.requestCredential(config);
      return { needs: config };
    });
    const turns = [call('calendar'), say('Please sign in.'), say('You are free.')];
    const { send } = await converse(agent('a', turns, { tools: [calendar] }));
    const runConfig = capturing('SPAN_AND_EVENT');
    const { id, name } = requestIn(await send('Hi', { runConfig }), 'adk_request_credential');
    const response = { ...config, exchangedAuthCredential: { authType: 'apiKey', apiKey: 'CANARY_USER' } };
    await send({ functionResponse: { id, name, response } }, { runConfig });

    const [asked] = await wire.actions('tool_call');
    expect(asked).toMatchObject({ [ATTR.outcome]: 'pending', [ATTR.waitsFor]: 'authentication' });
    expect(await wire.actions('tool_result')).toMatchObject([
      { [ATTR.tool]: 'calendar', [ATTR.toolCallId]: asked[ATTR.toolCallId] },
    ]);
    expect(await wire.text()).not.toContain('CANARY');
  });

  test('that end a loop are no escalation', async () => {
    const loop = new LoopAgent({ name: 'loop', subAgents: [agent('a', [call('exit_loop')], { tools: [EXIT_LOOP] })] });
    await (await converse(loop)).send();

    expect(await wire.actions('tool_call')).toMatchObject([{ [ATTR.skipSummarization]: true }]);
    expect(await wire.actions('escalation')).toEqual([]);
  });
});

describe('overrides are blocked actions', () => {
  const blocked = async () =>
    (await wire.spans())
      .filter(({ attributes }) => attributes[ATTR.outcome] === 'blocked')
      .map(({ attributes }) => [attributes[ATTR.kind], attributes[ATTR.policy], attributes[ATTR.reasonCode]]);
  const refusal = { role: 'model', parts: [{ text: 'No.' }] };
  const shop = (config = {}) =>
    agent('a', [call('pay'), say('Done.')], { tools: [tool('pay', () => ({ paid: true }))], ...config });

  function noPayments() {
    return { error: 'refused' };
  }

  test.each([
    ['a named tool callback', { beforeToolCallback: noPayments }, ['tool_call', 'noPayments', 'overridden']],
    [
      'a tool callback that names its policy',
      { beforeToolCallback: () => block({}, { policy: 'limit', reason: 'too_high' }) },
      ['tool_call', 'limit', 'too_high'],
    ],
    [
      'a model callback',
      { beforeModelCallback: () => ({ content: refusal }) },
      ['model_call', 'before_model_callback', 'overridden'],
    ],
    ['an agent callback', { beforeAgentCallback: () => refusal }, ['agent', 'before_agent_callback', 'overridden']],
  ])('by %s', async (_name, config, expected) => {
    const { start } = await converse(shop(config));
    for await (const event of start()) if (event.content?.parts?.[0]?.text) break;

    expect(await blocked()).toEqual([expected]);
  });

  test.each([
    ['beforeRun', 'run'],
    ['beforeAgent', 'agent'],
    ['beforeModel', 'model_call'],
    ['beforeTool', 'tool_call'],
  ])("by the plugin's %s", async (hook, kind) => {
    const endings = [];
    const plugin = new AgentcolPlugin({
      [hook]: () => block('Refused.', { policy: 'house_rules', reason: 'closed' }),
      [hook.replace('before', 'after')]: ({ outcome }) => endings.push(outcome),
    });
    const events = await (await converse(shop(), { plugins: [plugin] })).send();

    expect(JSON.stringify(events)).toContain('Refused.');
    expect(await blocked()).toEqual([[kind, 'house_rules', 'closed']]);
    expect(endings).toEqual(['blocked']);
  });

  test('by a plugin that comes first', async () => {
    const security = new SecurityPlugin({ policyEngine: { evaluate: async () => ({ outcome: 'DENY' }) } });
    class Rewriter extends BasePlugin {
      async onEventCallback({ event }) {
        return event;
      }
    }
    await (await converse(shop(), { plugins: [security, new Rewriter('rewriter'), new AgentcolPlugin()] })).send();

    expect(await blocked()).toEqual([['tool_call', 'security_plugin', 'overridden']]);
    expect(await wire.actions('message')).toHaveLength(2);
  });

  test('and a policy that allows a call is named on that call alone', async () => {
    await (await converse(shop({ beforeToolCallback: () => allow('limit') }))).send();

    const named = (await wire.spans()).filter(({ attributes }) => attributes[ATTR.policy] === 'limit');
    expect(named.map((span) => span.name)).toEqual(['execute_tool pay']);
    expect(await blocked()).toEqual([]);
  });
});

describe('other ways to run agents', () => {
  test('an AgentTool stays in its run, with its mode, guardrails and changes', async () => {
    const note = tool('note', (_args, context) => context.state.set('current_step', 'noted') ?? {});
    const tools = [note, tool('wipe', () => ({}))];
    const helper = agent('helper', [call('note'), call('wipe'), say('Found.')], { tools });
    const lead = agent('lead', [call('helper', { request: 'Look.' }), say('Done.')], {
      tools: [new AgentTool({ agent: helper })],
    });
    const plugin = new AgentcolPlugin({ beforeTool: ({ name }) => (name === 'wipe' ? { refused: true } : undefined) });
    const [{ invocationId }] = await (await converse(lead, { plugins: [plugin] })).send('Hi', withContent);

    for (const { attributes } of await wire.spans()) {
      expect(attributes).toMatchObject({ [ATTR.invocationId]: invocationId, [ATTR.captureMode]: 'SPAN_ONLY' });
    }
    expect(
      (await wire.actions('tool_call')).map((one) => [one[ATTR.agent], one[ATTR.tool], one[ATTR.outcome]]),
    ).toEqual([
      ['lead', 'helper', undefined],
      ['helper', 'note', undefined],
      ['helper', 'wipe', 'blocked'],
    ]);
    expect(await wire.actions('state_change')).toMatchObject([{ [ATTR.agent]: 'helper' }]);
    expect(await wire.actions('run')).toHaveLength(1);
    expect(await wire.actions('model_call')).toHaveLength(5);
  });

  test('a Runner without the plugin, started by a tool, keeps the mode and is not misread', async () => {
    const inner = agent('inner', [call('step'), say('CANARY')], { tools: [tool('step', () => ({}))] });
    const delegate = tool('delegate', async () => ({
      events: (await (await converse(inner, { plugins: [] })).send()).length,
    }));
    await (await converse(agent('outer', [call('delegate'), say('Done.')], { tools: [delegate] }))).send();

    const spans = await wire.spans();
    expect(spans.filter((span) => span.name === 'call_llm')).toHaveLength(4);
    expect(spans.filter(({ attributes }) => attributes[ATTR.outcome])).toEqual([]);
    expect(await wire.text()).not.toContain('CANARY');
  });

  test('a model call that hands off is exported while the next agent works', async () => {
    const peek = tool('peek', async () => ({ seen: (await wire.actions('model_call')).map((one) => one[ATTR.agent]) }));
    const second = agent('second', [call('peek'), say('Done.')], { tools: [peek] });
    const first = agent('first', [call('transfer_to_agent', { agentName: 'second' })], { subAgents: [second] });
    const events = await (await converse(first)).send();

    expect(events.at(-2).content.parts[0].functionResponse.response).toEqual({ seen: ['first'] });
    expect(await wire.actions('model_call')).toHaveLength(3);
  });

  test('parallel agents keep their actions apart', async () => {
    const worker = (name) =>
      agent(name, [call(`${name}_tool`), say(name)], { tools: [tool(`${name}_tool`, () => sleep(1, {}))] });
    await (await converse(new ParallelAgent({ name: 'both', subAgents: [worker('left'), worker('right')] }))).send();

    const calls = (await wire.actions('tool_call')).map((one) => [one[ATTR.agent], one[ATTR.tool], one[ATTR.outcome]]);
    expect(calls.sort()).toEqual([
      ['left', 'left_tool', undefined],
      ['right', 'right_tool', undefined],
    ]);
  });

  test("a workflow's agents are covered", async () => {
    const writer = agent('writer', [call('draft'), say('Done.')], {
      tools: [tool('draft', () => ({ error: 'no ink' }))],
    });
    await (await converse(new Workflow({ name: 'flow', edges: [['START', writer]] }))).send('CANARY');

    expect(await wire.actions('tool_call')).toMatchObject([{ [ATTR.agent]: 'writer', [ATTR.outcome]: 'error' }]);
    expect(await wire.actions('model_call')).toHaveLength(2);
    expect(await wire.text()).not.toContain('CANARY');
  });

  test("a custom agent's error passes through, and fails the agent and the run", async () => {
    const error = new SyntaxError('broken');
    class Broken extends BaseAgent {
      async *runAsyncImpl() {
        yield await Promise.reject(error);
      }
    }
    await expect((await converse(new Broken({ name: 'broken' }))).send()).rejects.toBe(error);

    expect(await wire.actions('agent')).toMatchObject([{ [ATTR.errorType]: 'SyntaxError' }]);
    expect(await wire.actions('run')).toMatchObject([{ [ATTR.outcome]: 'error' }]);
  });
});

test('awkward values and throwing observers change no event', async () => {
  const fail = () => {
    throw new Error('observer');
  };
  async function run(plugins) {
    const odd = tool('odd', () => ({ count: 10n, blob: 'x'.repeat(2_000_000) }));
    const { send } = await converse(agent('a', [call('odd'), say('Done.')], { tools: [odd] }), { plugins });
    const events = await send('Hi', withContent);
    return events.map(({ content }) => content.parts[0].text ?? content.parts[0].functionResponse?.response);
  }
  const hooks = ['Run', 'Agent', 'Model', 'Tool'].map((step) => `after${step}`);
  const observed = await run([new AgentcolPlugin(Object.fromEntries(hooks.map((hook) => [hook, fail])))]);

  const [{ [CONTENT.result]: result }] = await wire.actions('tool_call');
  expect(JSON.parse(result).count).toBe('10');
  expect(result.length).toBeLessThan(70_000);
  expect(observed).toEqual(await run([]));
});
