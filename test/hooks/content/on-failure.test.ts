import { AsyncResource } from 'node:async_hooks';
import { AgentTool, node, Workflow } from '@google/adk';
import { describe, expect, test, vi } from 'vitest';
import { ATTR, CONTENT } from '../../../src/conventions.js';
import { AgentcolPlugin, block, createHooks, record } from '../../../src/hooks/index.js';
import { agent, call, converse, say, tool } from '../adk/script.js';
import { capturing, useWire } from '../wire.js';

const wire = useWire();

/** The spans that carry content, each with the name of its action's span. */
async function carried() {
  const spans = await wire.spans();
  return spans
    .filter(({ attributes }) => attributes[ATTR.captureTrigger])
    .map(({ parentSpanId, attributes }) => ({
      action: spans.find(({ spanId }) => `${spanId}` === `${parentSpanId}`)?.name,
      ...attributes,
    }));
}

describe('the wrappers', () => {
  const beforeTool = ({ name }) => (name === 'forbidden' ? block('no', { policy: 'p' }) : undefined);
  const hooks = createHooks({ captureOnFailure: true, beforeTool });
  const work = (text) => hooks.tool({ name: 'look', args: { text } }, () => `${text} found`);
  const fail = () => Promise.reject(new Error('CANARY error'));
  const failing = (options, before) =>
    expect(hooks.run(options, () => before().then(fail))).rejects.toThrow('CANARY error');

  test("a failure sends no good run of another user, nor one that starts later in the failed run's context", async () => {
    const good = (user) => hooks.run({ user }, () => work('GOOD'));
    let later;
    await failing({ user: 'ann' }, async () => {
      later = AsyncResource.bind(() => good('ann'));
      await Promise.all([good('bob'), work('BAD')]);
    });
    await later();
    expect(await wire.text()).toContain('BAD');
    expect(await wire.text()).not.toContain('GOOD');
  });

  test('a good run sends nothing, though a tool failed in it and runs beside it fail', async () => {
    await Promise.all([
      hooks.run({ agent: 'a' }, async () => {
        await work('GOOD');
        await hooks.tool({ name: 'flaky' }, () => Promise.reject(new Error('GOOD error'))).catch(() => {});
        await new Promise((resolve) => setTimeout(resolve, 20));
      }),
      failing({ agent: 'a' }, () => work('BAD')),
    ]);
    expect(await wire.text()).not.toContain('GOOD');
    expect(await carried()).toMatchObject([
      {
        action: 'execute_tool look',
        [ATTR.captureTrigger]: 'error',
        [CONTENT.arguments]: '{"text":"BAD"}',
        [CONTENT.result]: 'BAD found',
      },
      { action: 'invoke_agent a', 'exception.message': 'CANARY error' },
      { action: 'invoke_workflow a', 'exception.message': 'CANARY error' },
    ]);
  });

  test.each([
    ['escalation', () => record.escalation('why')],
    ['blocked', () => hooks.tool({ name: 'forbidden' }, () => {})],
  ])('%s sends what came before at once, and what follows', async (trigger, goWrong) => {
    await hooks.run({}, async () => {
      await work('BEFORE');
      expect(await wire.text()).not.toContain('BEFORE');
      await goWrong();
      expect(await wire.text()).toContain('BEFORE');
      await work('AFTER');
    });
    expect(await carried()).toContainEqual(
      expect.objectContaining({ [ATTR.captureTrigger]: trigger, [CONTENT.result]: 'AFTER found' }),
    );
  });

  test('a RunConfig that says NO_CONTENT wins, in the runs inside it too, and so does the lock', async () => {
    await failing({ runConfig: capturing('NO_CONTENT') }, () => hooks.run({}, () => work('CANARY').then(fail)));
    await failing({}, () => hooks.run({ runConfig: capturing('NO_CONTENT') }, () => work('INNER')));
    vi.stubEnv('ADK_TELEMETRY_IGNORE_RUN_CONFIG', '1');
    await failing({}, () => work('LOCKED'));
    expect(await wire.text()).not.toMatch(/CANARY found|INNER|LOCKED/);
  });

  test('a run with a mode of its own sends its content once', async () => {
    await failing({ runConfig: capturing('SPAN_ONLY') }, () => work('OWN'));
    expect(await carried()).toEqual([]);
    expect(await wire.text()).toContain('OWN found');
  });

  test("an inner run's content goes with the outer run, but its error sends only its own", async () => {
    await failing({}, () => hooks.run({}, () => work('PART')));
    await hooks.run({}, () => work('OUTER').then(() => failing({}, () => work('RETRIED'))));
    const text = await wire.text();
    expect(['PART', 'RETRIED', 'OUTER'].filter((word) => text.includes(word))).toEqual(['PART', 'RETRIED']);
  });

  test('holds content as it was, without temp: state', async () => {
    const args = { text: 'AT FIRST', 'temp:key': 'SECRET', repeated: 'SECRET-VALUE' };
    await failing({}, async () => {
      record.stateDelta({ 'temp:token': 'SECRET-VALUE' });
      await hooks.tool({ name: 'change', args }, () => Object.assign(args, { text: 'LATER' }) && undefined);
    });
    expect(await wire.text()).toContain('AT FIRST');
    expect(await wire.text()).not.toMatch(/SECRET|LATER/);
  });

  const long = (mark) => hooks.tool({ name: 'read' }, () => `${mark} ${'x'.repeat(40_000)}`);

  test('a long run keeps its newest content', async () => {
    await failing({}, async () => {
      for (let turn = 0; turn < 100; turn++) await long(`<${turn}>`);
    });
    const results = (await carried()).flatMap((content) => content[CONTENT.result] ?? []);
    expect(results.at(-1)).toContain('<99>');
    expect(results.join('').length).toBeGreaterThan(900_000);
    expect(results.join('').length).toBeLessThan(2 ** 20);
  });

  test('runs that never end cannot fill the memory', async () => {
    const fill = async () => {
      for (let turn = 0; turn < 25; turn++) await long('');
    };
    await failing({}, async () => {
      await work('OLDEST');
      const fillOne = (done) => hooks.run({}, () => fill().then(() => new Promise(done)));
      for (let run = 0; run < 35; run++) await new Promise((resolve) => fillOne(() => resolve(undefined)));
    });
    expect(await wire.text()).not.toContain('OLDEST');
    expect(await wire.text()).toContain('CANARY error');
  });
});

describe('ADK', () => {
  const plugins = [new AgentcolPlugin({ captureOnFailure: true })];

  test('a failing run sends its own content, that of an AgentTool too, and none of the run before it', async () => {
    const inner = agent('inner', [say('INNER answer')]);
    const turns = [say('EARLIER answer'), call('inner', { request: 'ASKED' }), new Error('CANARY error')];
    const { send } = await converse(agent('outer', turns, { tools: [new AgentTool({ agent: inner })] }), { plugins });
    await send('EARLIER question');
    await send('LATER question');

    expect(await wire.text()).not.toContain('EARLIER');
    expect(await carried()).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ action: 'message user', [CONTENT.input]: expect.stringContaining('LATER') }),
        expect.objectContaining({ action: 'call_llm', [CONTENT.output]: expect.stringContaining('INNER answer') }),
        expect.objectContaining({ action: 'execute_tool inner', [CONTENT.arguments]: '{"request":"ASKED"}' }),
        expect.objectContaining({ action: 'call_llm', 'exception.message': 'CANARY error' }),
      ]),
    );
  });

  test('a tool that throws, in a run that recovers, sends nothing', async () => {
    const tools = [tool('flaky', () => Promise.reject(new Error('CANARY')))];
    await (await converse(agent('a', [call('flaky'), say('CANARY')], { tools }), { plugins })).send('CANARY');
    expect(await wire.actions('tool_call')).toMatchObject([{ [ATTR.outcome]: 'error' }]);
    expect(await wire.text()).not.toContain('CANARY');
  });
});

test('an ADK workflow whose function throws has failed', async () => {
  const broken = node(() => Promise.reject(new RangeError('no')), { name: 'broken' });
  const flow = new Workflow({ name: 'flow', edges: [['START', agent('a', [say('Hi')]), broken]] });
  const { send } = await converse(flow, { plugins: [new AgentcolPlugin({ captureOnFailure: true })] });
  await expect(send('CANARY')).rejects.toThrow('no');

  expect(await wire.actions('run')).toMatchObject([{ [ATTR.outcome]: 'error' }]);
  expect(await wire.text()).toContain('CANARY');
});
