import { AgentTool } from '@google/adk';
import { SpanStatusCode, trace } from '@opentelemetry/api';
import { logs } from '@opentelemetry/api-logs';
import { expect, test, vi } from 'vitest';
import {
  ATTR,
  CAPTURE_MODES,
  CAPTURE_VARIABLES,
  CONTENT,
  capturesInEvents,
  capturesInSpans,
} from '../../../src/conventions.js';
import { AgentcolPlugin } from '../../../src/hooks/index.js';
import { capturing, useWire } from '../wire.js';
import { agent, call, converse, reply, say, tool } from './script.js';

const wire = useWire();

/** Plants a canary wherever content can be. */
function leakyAgent() {
  const lookUp = tool('look_up', (_args, context) => {
    context.state.update({
      note: 'CANARY_STATE',
      escalation_reason: 'CANARY_REASON in prose',
      'temp:token': 'TEMP_SECRET_1',
    });
    context.actions.escalate = true;
    const span = trace.getTracer('other').startSpan('chat', {
      attributes: { [ATTR.operation]: 'chat', 'gen_ai.prompt.0.content': 'CANARY_FOREIGN' },
    });
    span.recordException(new Error('CANARY_EXCEPTION\n    at CANARY_LINE'));
    span.setStatus({ code: SpanStatusCode.ERROR, message: 'CANARY_STATUS' }).end();
    logs.getLogger('other').emit({ eventName: 'gen_ai.user.message', body: { content: 'CANARY_LOG' } });
    return { found: 'CANARY_RESULT', used: 'TEMP_SECRET_1', nested: JSON.stringify({ 'temp:key': 'TEMP_SECRET_2' }) };
  });
  const fails = tool('fails', () => Promise.reject(new Error('CANARY_TOOL_ERROR')), { description: 'CANARY_HELP' });
  const helper = new AgentTool({ agent: agent('helper', [say('CANARY_SUB_REPLY')], { instruction: 'CANARY_SUB' }) });
  const calls = reply(
    { text: 'CANARY_THOUGHT', thought: true },
    { functionCall: { name: 'look_up', args: { query: 'CANARY_ARGUMENT' } } },
    { functionCall: { name: 'fails', args: {} } },
    { functionCall: { name: 'helper', args: { request: 'CANARY_REQUEST' } } },
  );
  const turns = [calls, [{ ...say('CANARY_REPLY'), partial: true }, new Error('CANARY_MODEL_ERROR')]];
  return agent('leaky', turns, { tools: [lookUp, fails, helper], instruction: 'CANARY_SYSTEM {temp:token?}' });
}

const stateDelta = { hook: 'CANARY_WEBHOOK', 'temp:hook': 'TEMP_SECRET_3' };

test.each([
  ['with the plugin', () => [new AgentcolPlugin()]],
  ['without it', () => []],
])('by default no canary leaves the process, %s', async (_name, plugins) => {
  await (await converse(leakyAgent(), { plugins: plugins() })).send('CANARY_USER', { stateDelta });

  const text = await wire.text();
  expect(text).toContain('look_up');
  expect(text).toContain('query:string');
  expect(text.match(/CANARY\w*|TEMP_SECRET\w*/g)).toBeNull();
});

test('with content, everything leaves but temp values', async () => {
  await (await converse(leakyAgent())).send('CANARY_USER', { stateDelta, runConfig: capturing('SPAN_AND_EVENT') });

  const text = await wire.text();
  const planted = 'USER SYSTEM ARGUMENT RESULT STATE REASON WEBHOOK REPLY TOOL_ERROR MODEL_ERROR SUB_REPLY FOREIGN LOG';
  for (const name of planted.split(' ')) expect(text).toContain(`CANARY_${name}`);
  expect(text.match(/TEMP_SECRET\w*/g)).toBeNull();
  expect(await wire.logs()).toMatchObject([{ attributes: { [ATTR.captureMode]: 'SPAN_AND_EVENT' } }]);
});

test("without the plugin, ADK's own content follows the environment and loses its temp keys", async () => {
  vi.stubEnv(CAPTURE_VARIABLES[0], 'span_only');
  await (await converse(leakyAgent(), { plugins: [] })).send('CANARY_USER');

  const text = await wire.text();
  expect(text).toContain('CANARY_USER');
  expect(text).not.toMatch(/temp:(token|key)|TEMP_SECRET_2/);
});

test('without the plugin, cached and thought tokens survive the content', async () => {
  const usageMetadata = {
    promptTokenCount: 9,
    candidatesTokenCount: 1,
    thoughtsTokenCount: 5,
    cachedContentTokenCount: 7,
  };
  await (await converse(agent('a', [{ ...say('Hi'), usageMetadata }]), { plugins: [] })).send();

  const { attributes } = (await wire.spans()).find((span) => span.name === 'call_llm');
  expect(attributes).toMatchObject({ [ATTR.correctedOutputTokens]: 6, [ATTR.cacheReadTokens]: 7 });
});

test.each([
  [{}, undefined, 'NO_CONTENT'],
  [{ [CAPTURE_VARIABLES[1]]: 'true' }, undefined, 'EVENT_ONLY'],
  [{ [CAPTURE_VARIABLES[0]]: 'SPAN_ONLY', [CAPTURE_VARIABLES[1]]: 'true' }, undefined, 'SPAN_ONLY'],
  [{ [CAPTURE_VARIABLES[0]]: 'SPAN_ONLY' }, 'NO_CONTENT', 'NO_CONTENT'],
  [{ [CAPTURE_VARIABLES[0]]: 'SPAN_ONLY' }, 'everything', 'NO_CONTENT'],
  [{ ADK_TELEMETRY_IGNORE_RUN_CONFIG: 'True' }, 'SPAN_AND_EVENT', 'NO_CONTENT'],
])('the environment %o and the RunConfig %s give %s', async (variables, asked, mode) => {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  await (await converse(agent('a', [say('Hi')]))).send('Hello', { runConfig: capturing(asked) });

  expect(new Set((await wire.spans()).map((span) => span.attributes[ATTR.captureMode]))).toEqual(new Set([mode]));
});

test("a run that opts in does not replay the session's earlier runs", async () => {
  const helper = new AgentTool({ agent: agent('helper', [say('CANARY_SUB'), say('Open answer')]) });
  const turns = [
    call('helper', { request: 'CANARY_ASK' }),
    say('CANARY_REPLY'),
    call('helper', { request: 'Open' }),
    say('Bye'),
  ];
  const { send } = await converse(agent('a', turns, { tools: [helper] }));
  await send('CANARY_USER');
  await send('Open question', { runConfig: capturing('SPAN_ONLY') });

  expect((await wire.actions('model_call'))[3][CONTENT.input]).toContain('Open question');
  expect(await wire.text()).not.toContain('CANARY');
});

test('200 interleaved runs each keep exactly their own mode', async () => {
  const echo = tool('echo', ({ text }) => {
    trace.getTracer('http').startSpan('GET').end();
    return { text };
  });
  const script = ({ contents }) => {
    const { text, functionResponse } = contents.at(-1).parts[0];
    return functionResponse ? say(functionResponse.response.text) : call('echo', { text });
  };
  const shared = agent('a', script, { tools: [echo] });
  const plugins = [new AgentcolPlugin()];
  const modeOf = (index) => CAPTURE_MODES[(index * 7 + (index >> 3)) % 4];
  const ids = await Promise.all(
    Array.from({ length: 200 }, async (_, index) => {
      const { send } = await converse(shared, { plugins });
      return (await send(`<${index}>`, { runConfig: capturing(modeOf(index)) }))[0].invocationId;
    }),
  );

  const spans = await wire.spans();
  expect(spans).toHaveLength(200 * 8);
  const marksIn = (value) => [...new Set(JSON.stringify(value).match(/<\d+>/g))];
  for (const [index, id] of ids.entries()) {
    const own = spans.filter((span) => span.attributes[ATTR.invocationId] === id);
    const mode = modeOf(index);
    expect(own.map((span) => span.attributes[ATTR.captureMode])).toEqual(Array(8).fill(mode));
    expect(marksIn(own.map((span) => span.attributes))).toEqual(capturesInSpans(mode) ? [`<${index}>`] : []);
    expect(marksIn(own.map((span) => span.events))).toEqual(capturesInEvents(mode) ? [`<${index}>`] : []);
  }
  const fingerprints = (await wire.actions('tool_call')).map((one) => one[ATTR.argumentFingerprint]);
  expect(new Set(fingerprints).size).toBe(200);
});
