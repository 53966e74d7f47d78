import { setImmediate as turn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { trace } from '@opentelemetry/api';
import { logs } from '@opentelemetry/api-logs';
import { describe, expect, test, vi } from 'vitest';
import { ATTR, CONTENT } from '../../../src/conventions.js';
import { AgentcolPlugin, block, createHooks, record } from '../../../src/hooks/index.js';
import { agent, call, converse, say, tool } from '../adk/script.js';
import { capturing, useWire } from '../wire.js';

const wire = useWire();
const hooks = createHooks();
const inRun = (work, mode = 'SPAN_ONLY') => hooks.run({ runConfig: capturing(mode) }, work);
const echo = (result) => hooks.tool({ name: 'echo' }, () => result);
const echoed = async () => (await wire.actions('tool_call'))[0][CONTENT.result];

describe('a text that was written under a temp: key', () => {
  const long = `${'a long document '.repeat(6000)}SECRET_END`;
  const rows = Array.from({ length: 5000 }, (_, index) => `customer-${index}`);

  test.each([
    ['longer than a piece of content', long, `Read: ${long}.`, 'Read: [temp].'],
    ['among thousands', rows, 'customer-0, customer-4999 and others', '[temp], [temp] and others'],
    ['that starts like another', ['session-', 'session-SECRET'], 'use session-SECRET', 'use [temp]'],
    ['with JSON escapes', 'line "one"\nSECRET', JSON.stringify({ a: 'line "one"\nSECRET' }), '{"a":"[temp]"}'],
    ['used as a key', new Map([['id', 'SECRET_KEY']]), { SECRET_KEY: 1 }, '{"[temp]":1}'],
  ])('is masked: %s', async (_name, value, result, expected) => {
    await inRun(() => {
      record.stateDelta({ 'temp:value': value });
      return echo(result);
    });
    expect(await echoed()).toBe(expected);
  });

  test('is masked in a run that starts inside its own', async () => {
    await inRun(() => {
      record.stateDelta({ 'temp:value': 'SECRET_TOKEN' });
      return inRun(() => echo('use SECRET_TOKEN'));
    }, 'NO_CONTENT');
    expect(await echoed()).toBe('use [temp]');
  });

  test('is masked in the answer that an outputKey saves', async () => {
    const { send } = await converse(agent('a', [say('SECRET_DRAFT')], { outputKey: 'temp:draft' }));
    await send('Draft it', { runConfig: capturing('SPAN_ONLY') });
    expect(await wire.text()).toContain('[temp]');
    expect(await wire.text()).not.toContain('SECRET');
  });
});

test("temp: entries go from the application's own spans and logs, and nothing else does", async () => {
  const state = { step: 1, 'temp:code': 'SECRET' };
  const attributes = { state: JSON.stringify(state), weather: 'temp: 21' };
  await inRun(() => {
    trace.getTracer('app').startSpan('save', { attributes }).end();
    logs.getLogger('app').emit({ body: { state }, attributes });
  }, 'NO_CONTENT');

  const kept = { state: '{"step":1}', weather: 'temp: 21' };
  expect((await wire.spans()).find(({ name }) => name === 'save').attributes).toMatchObject(kept);
  expect(await wire.logs()).toMatchObject([{ attributes: kept }]);
  expect(await wire.text()).not.toContain('SECRET');
  expect(state['temp:code']).toBe('SECRET');
});

test("a judge's prose and retrieved documents are content", async () => {
  await inRun(() => {
    record.evaluation({ name: 'tone', score: 0, label: 'Rude to CANARY about the loan' });
    const attributes = { 'retrieval.documents.0.document.content': 'CANARY', 'reranker.query': 'CANARY' };
    trace.getTracer('other').startSpan('retrieve', { attributes }).end();
  }, 'NO_CONTENT');
  expect(await wire.actions('evaluation')).toMatchObject([{ [ATTR.evaluationName]: 'tone' }]);
  expect(await wire.text()).not.toContain('CANARY');
});

test("an earlier run's unanswered question stays out of a later call", async () => {
  const messages = [
    { role: 'assistant', content: 'CANARY_OLD' },
    { role: 'user', content: 'CANARY_UNANSWERED' },
    { role: 'user', content: 'New question' },
  ];
  await inRun(async () => {
    await hooks.model({ model: 'router', messages: 'Classify' }, () => 'billing');
    await hooks.model({ model: 'gpt-4o', messages }, () => 'Answer');
  });
  expect(await wire.text()).toContain('New question');
  expect(await wire.text()).not.toContain('CANARY');
});

describe.each([undefined, null, false, 0, ''])('block(%j) stops', (value) => {
  const guard = () => block(value, { policy: 'never' });
  const blocked = [{ [ATTR.outcome]: 'blocked', [ATTR.policy]: 'never' }];

  test('a wrapped tool', async () => {
    const work = vi.fn();
    await createHooks({ beforeTool: guard }).tool({ name: 'wipe' }, work);
    expect(work).not.toHaveBeenCalled();
    expect(await wire.actions('tool_call')).toMatchObject(blocked);
  });

  test.each(['beforeRun', 'beforeAgent', 'beforeModel', 'beforeTool'])('ADK in %s', async (callback) => {
    const work = vi.fn();
    const root = agent('a', [call('wipe'), say('Done')], { tools: [tool('wipe', work)] });
    await (await converse(root, { plugins: [new AgentcolPlugin({ [callback]: guard })] })).send();
    expect(work).not.toHaveBeenCalled();
    const actions = (await wire.spans()).map(({ attributes }) => attributes);
    expect(actions.filter((action) => action[ATTR.policy])).toMatchObject(blocked);
  });
});

test('spans that wait for the collector do not keep their run alive', async () => {
  setFlagsFromString('--expose-gc');
  const collectGarbage = runInNewContext('gc');
  async function finishedRun() {
    const trackState = ['step'];
    await createHooks({ trackState }).run({}, () => echo('result'));
    return new WeakRef(trackState);
  }
  const heldByRun = await finishedRun();
  await turn();
  collectGarbage();
  expect(heldByRun.deref()).toBeUndefined();
  expect(await wire.actions('tool_call')).toHaveLength(1);
});
