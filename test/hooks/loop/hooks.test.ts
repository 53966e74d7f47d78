import { setImmediate as turn } from 'node:timers/promises';
import { trace } from '@opentelemetry/api';
import { describe, expect, test } from 'vitest';
import { ATTR, CAPTURE_MODES, CONTENT, CONTENT_EVENT, TRACKED_STATE_PREFIX } from '../../../src/conventions.js';
import { allow, block, createHooks, record } from '../../../src/hooks/index.js';
import { capturing, useWire } from '../wire.js';

const wire = useWire();
const hooks = createHooks();
const inRun = (work, mode = 'NO_CONTENT', own = hooks) => own.run({ agent: 'a', runConfig: capturing(mode) }, work);
const MODEL = { provider: 'openai', model: 'gpt-4o' };

async function story() {
  record.userMessage('CANARY_USER');
  await hooks.model({ ...MODEL, system: 'CANARY_SYSTEM', messages: 'CANARY_PROMPT' }, () => 'CANARY_REPLY');
  await hooks.tool({ name: 'order', args: { item: 'CANARY_ITEM' }, callId: 'c1', longRunning: true }, () => {
    record.skipSummarization();
    record.stateDelta({ current_step: 'ordered', note: 'CANARY_NOTE', 'temp:key': 'TEMP_SECRET' });
    return 'CANARY_RESULT with TEMP_SECRET';
  });
  record.handoff('b', 'CANARY_WHY in prose');
  await hooks.agent('b', async () => {
    record.toolResult({ name: 'order', callId: 'c1', result: 'CANARY_LATE' });
    record.artifactDelta({ 'label.pdf': 2 });
    record.escalation('late_delivery');
    record.evaluation({ name: 'tone', score: 0.5, label: 'fair', explanation: 'CANARY_EXPLANATION' });
    await hooks.tool({ name: 'fails' }, () => Promise.reject(new TypeError('CANARY_ERROR'))).catch(() => {});
    record.agentMessage('CANARY_ANSWER');
  });
}

test('a run tells its story in order, and no content by default', async () => {
  await hooks.run({ agent: 'a', invocationId: 'run-1', session: 's', user: 'u' }, story);

  const spans = await wire.spans();
  expect(spans.map(({ attributes }) => attributes)).toMatchObject(
    [
      { [ATTR.kind]: 'run' },
      { [ATTR.kind]: 'agent', [ATTR.agent]: 'a' },
      { [ATTR.kind]: 'message', [ATTR.messageRole]: 'user' },
      { [ATTR.kind]: 'model_call', [ATTR.requestModel]: 'gpt-4o', [ATTR.provider]: 'openai' },
      { [ATTR.outcome]: 'pending', [ATTR.argumentTypes]: ['item:string'], [ATTR.skipSummarization]: true },
      { [ATTR.stateKeys]: ['current_step', 'note'], [`${TRACKED_STATE_PREFIX}current_step`]: 'ordered' },
      { [ATTR.kind]: 'handoff', [ATTR.agent]: 'a', [ATTR.handoffTarget]: 'b' },
      { [ATTR.kind]: 'agent', [ATTR.agent]: 'b' },
      { [ATTR.kind]: 'tool_result', [ATTR.toolCallId]: 'c1' },
      { [ATTR.artifactNames]: ['label.pdf'], [ATTR.artifactVersions]: [2] },
      { [ATTR.kind]: 'escalation', [ATTR.agent]: 'b', [ATTR.reasonCode]: 'late_delivery' },
      { [ATTR.evaluationName]: 'tone', [ATTR.evaluationScore]: 0.5, [ATTR.evaluationLabel]: 'fair' },
      { [ATTR.outcome]: 'error', [ATTR.errorType]: 'TypeError' },
      { [ATTR.kind]: 'message', [ATTR.messageRole]: 'agent' },
    ].map((own) => ({ ...own, [ATTR.invocationId]: 'run-1', [ATTR.session]: 's', [ATTR.user]: 'u' })),
  );
  expect(spans[12].events[0].attributes['exception.stacktrace']).toContain('hooks.test.ts');
  expect((await wire.text()).match(/CANARY\w*|TEMP_SECRET/g)).toBeNull();
});

test.each([
  ['SPAN_ONLY', 12, 0],
  ['EVENT_ONLY', 0, 12],
  ['SPAN_AND_EVENT', 12, 12],
])('%s puts content where it allows', async (mode, inSpans, inEvents) => {
  await inRun(story, mode);

  const spans = await wire.spans();
  const count = (value) => new Set(JSON.stringify(value).match(/CANARY\w*/g)).size;
  expect(count(spans.map(({ attributes, status }) => [attributes, status]))).toBe(inSpans);
  expect(count(spans.map((span) => span.events))).toBe(inEvents);
  expect(spans.some((span) => span.events.some(({ name }) => name === CONTENT_EVENT))).toBe(inEvents > 0);
  expect(await wire.text()).not.toContain('TEMP_SECRET');
});

test("interleaved runs keep their modes, on other libraries' spans too", async () => {
  const work = async () => {
    await turn();
    await trace.getTracer('http').startActiveSpan('GET', async (span) => {
      await hooks.tool({ name: 'inner', args: {} }, turn);
      span.end();
    });
  };
  const options = (index) => ({ invocationId: `${index}`, runConfig: capturing(CAPTURE_MODES[index % 4]) });
  await Promise.all(Array.from({ length: 200 }, (_, index) => hooks.run(options(index), work)));

  const spans = await wire.spans();
  expect(spans).toHaveLength(600);
  for (const { attributes } of spans) {
    expect(attributes[ATTR.captureMode]).toBe(CAPTURE_MODES[attributes[ATTR.invocationId] % 4]);
  }
});

test('a run that starts inside another does not inherit its mode', async () => {
  await inRun(() => hooks.run({}, () => record.userMessage('CANARY')), 'SPAN_ONLY');
  expect(await wire.text()).not.toContain('CANARY');
});

test("a run that opts in records none of the history's earlier messages", async () => {
  const messages = [
    { role: 'system', content: 'Be brief.' },
    { role: 'user', content: 'CANARY_1' },
    { role: 'assistant', content: 'CANARY_2' },
    { role: 'user', content: 'CANARY_3, which got no answer' },
    { role: 'user', content: 'Now' },
  ];
  await inRun(async () => {
    await hooks.model({ ...MODEL, messages }, () => Promise.reject(new Error('busy'))).catch(() => {});
    await hooks.model({ ...MODEL, messages }, () => 'Looking.');
    messages.push(
      { role: 'assistant', content: 'Looking.' },
      { role: 'tool', content: 'A' },
      { role: 'tool', content: 'B' },
    );
    await hooks.model({ ...MODEL, messages }, () => 'Done.');
  }, 'SPAN_ONLY');

  const calls = await wire.actions('model_call');
  const texts = calls.map((one) => JSON.parse(one[CONTENT.input]).map(({ parts }) => parts[0].content));
  expect(texts).toEqual([['Now'], ['Now'], ['A', 'B']]);
  expect(calls[0][CONTENT.system]).toContain('Be brief.');
});

test('fingerprints are equal for equal arguments within a run, and for nothing else', async () => {
  const long = 'x'.repeat(100_000);
  const all = [{ a: 1, b: [2] }, '{"b":[2],"a":1}', { a: 1, b: ['2'] }, { text: `${long}1` }, { text: `${long}2` }];
  const work = async () => {
    for (const args of all) await hooks.tool({ name: 't', args }, () => {});
  };
  await inRun(work);
  await inRun(work);

  const prints = (await wire.actions('tool_call')).map((one) => one[ATTR.argumentFingerprint]);
  // No row of digits is long enough to be masked as a card number.
  for (const print of prints) expect(print).toMatch(/^[\da-f]{8}f[\da-f]{7}$/);
  expect(prints.map((print) => prints.indexOf(print))).toEqual([0, 0, 2, 3, 4, 5, 5, 7, 8, 9]);
});

test('only tracked state shows its values, and reasons only as labels', async () => {
  const own = createHooks({ trackState: ['amount', 'signals', 'cleared', 'nested', 'escalation_reason', 'temp:x'] });
  const delta = {
    amount: 1.5,
    signals: ['a', 1],
    cleared: null,
    nested: { a: 1 },
    escalation_reason: 'in prose',
    'temp:x': 1,
    current_step: 'a',
  };
  await inRun(() => record.stateDelta(delta), 'NO_CONTENT', own);

  const [change] = await wire.actions('state_change');
  const tracked = Object.entries(change).filter(([key]) => key.startsWith(TRACKED_STATE_PREFIX));
  expect(tracked.map(([key, value]) => [key.slice(TRACKED_STATE_PREFIX.length), value])).toEqual([
    ['amount', 1.5],
    ['signals', ['a', '1']],
    ['cleared', []],
  ]);
});

describe('usage', () => {
  const full = { [ATTR.inputTokens]: 100, [ATTR.outputTokens]: 30, [ATTR.cacheReadTokens]: 60 };
  const anthropic = {
    input_tokens: 15,
    cache_read_input_tokens: 60,
    cache_creation_input_tokens: 25,
    output_tokens: 30,
  };
  const openAi = { prompt_tokens: 100, completion_tokens: 30, prompt_tokens_details: { cached_tokens: 60 } };
  const responses = { input_tokens: 100, output_tokens: 30, input_tokens_details: { cached_tokens: 60 } };
  const gemini = {
    promptTokenCount: 100,
    candidatesTokenCount: 10,
    thoughtsTokenCount: 20,
    cachedContentTokenCount: 60,
  };

  test.each([
    ['OpenAI chat', { choices: [{ message: { content: 'Hello' } }], usage: openAi }],
    [
      'OpenAI responses',
      { output: [{ type: 'message', content: [{ text: 'Hello' }] }], text: { format: {} }, usage: responses },
    ],
    ['Anthropic', { type: 'message', content: [{ type: 'text', text: 'Hello' }], usage: anthropic }],
    ['Gemini', { candidates: [{ content: { parts: [{ text: 'Hello' }] } }], usageMetadata: gemini }],
    [
      'Vercel AI',
      { text: 'Hello', usage: { inputTokens: 100, outputTokens: 30, inputTokenDetails: { cacheReadTokens: 60 } } },
    ],
  ])('is read from %s', async (_name, response) => {
    expect(await inRun(() => hooks.model(MODEL, async () => response), 'SPAN_ONLY')).toBe(response);

    const [model] = await wire.actions('model_call');
    expect(model).toMatchObject(full);
    expect(model[CONTENT.output]).toContain('Hello');
  });

  test.each([
    [
      'OpenAI chat',
      [
        { choices: [{ delta: { content: 'Hel' } }], usage: null },
        { choices: [{ delta: { content: 'lo' } }] },
        { choices: [], usage: openAi },
      ],
    ],
    [
      'OpenAI responses',
      [
        { type: 'response.output_text.delta', delta: 'Hello' },
        { type: 'response.output_text.done', text: 'Hello' },
        { type: 'response.completed', response: { usage: responses } },
      ],
    ],
    [
      'Anthropic',
      [
        { type: 'message_start', message: { content: [], usage: { ...anthropic, output_tokens: 1 } } },
        { type: 'content_block_delta', delta: { text: 'Hello' } },
        { type: 'message_delta', delta: {}, usage: { input_tokens: null, output_tokens: 30 } },
      ],
    ],
    [
      'Gemini',
      ['Hel', 'lo'].map((text) => ({ candidates: [{ content: { parts: [{ text }] } }], usageMetadata: gemini })),
    ],
  ])('is counted once in a stream from %s', async (_name, chunks) => {
    const seen = [];
    await inRun(async () => {
      const stream = async function* () {
        yield* chunks;
      };
      for await (const chunk of hooks.modelStream(MODEL, async () => stream())) seen.push(chunk);
    }, 'SPAN_ONLY');

    expect(seen).toEqual(chunks);
    const [model] = await wire.actions('model_call');
    expect(model).toMatchObject({ ...full, [ATTR.timeToFirstChunk]: expect.any(Number) });
    expect(JSON.parse(model[CONTENT.output])[0].parts).toEqual([{ type: 'text', content: 'Hello' }]);
  });
});

describe('callbacks', () => {
  const steps = {
    Run: (own, work) => own.run({}, work),
    Agent: (own, work) => own.agent('a', work),
    Model: (own, work) => own.model(MODEL, work),
    Tool: (own, work) => own.tool({ name: 't' }, work),
  };

  test.each(Object.keys(steps))('before%s overrides the step', async (step) => {
    const endings = [];
    const own = createHooks({
      [`before${step}`]: [() => allow('other'), async () => block(0, { policy: 'limit', reason: 'too_high' })],
      [`after${step}`]: (ending) => endings.push(ending),
    });
    expect(await steps[step](own, () => expect.unreachable())).toBe(0);

    expect(endings).toMatchObject([{ outcome: 'blocked', result: 0 }]);
    expect(await wire.spans()).toMatchObject([
      { attributes: { [ATTR.outcome]: 'blocked', [ATTR.policy]: 'limit', [ATTR.reasonCode]: 'too_high' } },
    ]);
  });

  test.each(Object.keys(steps))('that throw before a %s block it, with the error recorded', async (step) => {
    const error = new RangeError('CANARY');
    const moderation = () => Promise.reject(error);
    const own = createHooks({ [`before${step}`]: [moderation, () => allow('later')] });
    const settled = await Promise.allSettled([steps[step](own, () => expect.unreachable())]);

    expect(settled).toMatchObject([step === 'Tool' ? { value: { error: 'Blocked by a policy.' } } : { reason: error }]);
    expect((await wire.spans())[0].attributes).toMatchObject({
      [ATTR.outcome]: 'blocked',
      [ATTR.policy]: 'moderation',
      [ATTR.reasonCode]: 'guardrail_error',
      [ATTR.errorType]: 'RangeError',
    });
    expect(await wire.text()).not.toContain('CANARY');
  });

  test.each(Object.keys(steps))('that throw after a %s change neither its result nor its error', async (step) => {
    const broken = [() => JSON.parse('{'), () => Promise.reject(new Error('late'))];
    const own = createHooks({ [`after${step}`]: broken });
    const result = {};
    const error = Object.freeze(Object.create(null));

    expect(await steps[step](own, () => result)).toBe(result);
    await expect(steps[step](own, () => Promise.reject(error))).rejects.toBe(error);
    expect((await wire.spans()).map(({ attributes }) => attributes[ATTR.outcome])).toEqual([undefined, 'error']);
  });

  test('name the policy of each parallel call', async () => {
    const beforeTool = async ({ name }) => {
      const verdict = name === 'wipe' ? block('No.', { policy: 'deny' }) : allow('permit');
      await turn();
      return verdict;
    };
    const own = createHooks({ beforeTool });
    await inRun(() => Promise.all(['wipe', 'read'].map((name) => own.tool({ name }, () => {}))));

    expect((await wire.actions('tool_call')).map((one) => one[ATTR.policy])).toEqual(['deny', 'permit']);
  });
});

describe('the agent is not harmed', () => {
  test('by values that JSON cannot hold', async () => {
    const odd = {
      big: 10n,
      get broken() {
        throw new Error('getter');
      },
    };
    const circular = { odd, bytes: Buffer.alloc(9), huge: Array(100_000).fill('word') };
    Object.assign(circular, { self: circular });
    const { proxy, revoke } = Proxy.revocable({}, {});
    revoke();
    await inRun(async () => {
      for (const value of [circular, odd, { proxy }, Symbol('s'), null]) {
        expect(await hooks.tool({ name: 't', args: value }, () => value)).toBe(value);
        expect(await hooks.model({ ...MODEL, messages: [value] }, () => value)).toBe(value);
        record.stateDelta(value);
        record.userMessage(value);
      }
    }, 'SPAN_AND_EVENT');

    const calls = await wire.actions('tool_call');
    expect(calls).toHaveLength(5);
    expect(JSON.parse(calls[0][CONTENT.arguments]).bytes).toBe('[9 bytes]');
    expect(calls[0][CONTENT.arguments].length).toBeLessThan(80_000);
  });

  test('by leaving a stream early, which closes it and keeps its usage', async () => {
    let isClosed = false;
    async function* stream() {
      try {
        for (;;) yield { usage: { inputTokens: 7 } };
      } finally {
        isClosed = true;
      }
    }
    for await (const _chunk of hooks.modelStream(MODEL, stream)) break;

    expect(isClosed).toBe(true);
    expect(await wire.actions('model_call')).toMatchObject([{ [ATTR.inputTokens]: 7 }]);
  });

  test("when a stream fails: the error is the stream's own", async () => {
    const error = new RangeError('cut');
    async function* stream() {
      yield 'Hel';
      throw error;
    }
    const read = async () => {
      for await (const _chunk of hooks.modelStream({ ...MODEL, read: () => JSON.parse('{') }, stream));
    };
    await expect(read()).rejects.toBe(error);
    expect(await wire.actions('model_call')).toMatchObject([{ [ATTR.errorType]: 'RangeError' }]);
  });
});
