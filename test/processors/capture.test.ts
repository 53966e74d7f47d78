import { describe, expect, it } from 'vitest';
import { defaultMode, processorsSchema } from '../../src/config/processors.js';
import { makeBoundary, pass } from '../support/boundary.js';
import { keyValues, logs, recordsOf, request, traces } from '../support/otlp.js';

const MODE = 'agentcol.capture.mode';
const REMOVED = 'agentcol.content.removed';
const KEPT = 'agentcol.content.kept';
const chat = { 'gen_ai.operation.name': 'chat', 'gen_ai.request.model': 'gpt-4o', 'gen_ai.usage.input_tokens': 500 };
const content = { 'gen_ai.input.messages': 'hello there' };
const jwt = ['{"alg":"HS256"}', '{"sub":"1234567890"}', 'a signature of some length']
  .map((part) => Buffer.from(part).toString('base64url'))
  .join('.');

const passSpan = (span, capture = {}, options = {}) => pass('traces', traces([span], options), capture)[0];

/** Which of a span, its event and a log record keep their content. */
function places(capture, { record = {}, ...options } = {}) {
  const span = passSpan(
    { attributes: { ...chat, ...content, ...record }, events: [{ name: 'e', attributes: content }] },
    capture,
    options,
  );
  const [log] = pass(
    'logs',
    logs([{ eventName: 'gen_ai.choice', body: 'hello', attributes: record }], options),
    capture,
  );
  const kept = {
    span: span.attributes['gen_ai.input.messages'],
    event: span.events[0].attributes['gen_ai.input.messages'],
    log: log.body,
  };
  return Object.keys(kept).filter((place) => kept[place] !== undefined);
}

describe('capture modes', () => {
  it.each([
    [undefined, []],
    ['NO_CONTENT', []],
    ['SPAN_ONLY', ['span']],
    ['event_only', ['event', 'log']],
    ['true', ['event', 'log']],
    [true, ['event', 'log']],
    [1, ['event', 'log']],
    ['Span_And_Event', ['span', 'event', 'log']],
  ])('%s keeps content in %j, as a default, on a resource or on a record', (mode, expected) => {
    const asked = mode === undefined ? {} : { [MODE]: mode };
    expect(places({ default: mode })).toEqual(expected);
    expect(places({}, { resource: asked })).toEqual(expected);
    expect(places({}, { record: asked })).toEqual(expected);
  });

  it('lets the record beat the resource, and the resource the default', () => {
    expect(places({ default: 'SPAN_AND_EVENT' }, { resource: { [MODE]: 'SPAN_ONLY' } })).toEqual(['span']);
    expect(places({}, { resource: { [MODE]: 'SPAN_AND_EVENT' }, record: { [MODE]: 'NO_CONTENT' } })).toEqual([]);
  });

  it('takes an unknown mode in telemetry for NO_CONTENT, and in the configuration for an error', () => {
    expect(places({ default: 'SPAN_AND_EVENT' }, { record: { [MODE]: 'everything' } })).toEqual([]);
    expect(() => makeBoundary({ capture: { default: 'everything' } })).toThrow(/write one of NO_CONTENT/);
  });

  it('intersects what is asked for with max', () => {
    expect(places({ max: 'SPAN_ONLY' }, { record: { [MODE]: 'SPAN_AND_EVENT' } })).toEqual(['span']);
    expect(places({ max: 'SPAN_ONLY' }, { record: { [MODE]: 'EVENT_ONLY' } })).toEqual([]);
  });

  it('applies a service’s own settings to that service alone', () => {
    const capture = { services: { dev: { default: 'SPAN_ONLY' }, bank: { max: 'NO_CONTENT' } } };
    expect(places(capture, { service: 'dev' })).toEqual(['span']);
    expect(places(capture, { service: 'constructor' })).toEqual([]);
    expect(places(capture, { service: 'bank', record: { [MODE]: 'SPAN_AND_EVENT' } })).toEqual([]);
  });

  it('takes the default from the environment only where the file gives none', () => {
    const modeOf = (capture, environment) => defaultMode(processorsSchema.parse({ capture }).capture, environment);
    const older = { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' };
    expect(modeOf({}, older)).toBe('EVENT_ONLY');
    expect(modeOf({}, { ...older, OTEL_INSTRUMENTATION_GENAI_CAPTURE_CONTENT: 'span_only' })).toBe('SPAN_ONLY');
    expect(modeOf({ default: 'NO_CONTENT' }, older)).toBe('NO_CONTENT');
    expect(() => modeOf({}, { OTEL_INSTRUMENTATION_GENAI_CAPTURE_CONTENT: 'all' })).toThrow(
      /CAPTURE_CONTENT names no mode/,
    );
  });

  it('marks where kept content lies and its role', () => {
    const span = passSpan(
      {
        attributes: { 'openinference.span.kind': 'TOOL', 'input.value': '{"a":1}', note: 'x' },
        status: { code: 2, message: 'it broke' },
      },
      { default: 'SPAN_ONLY' },
    );
    expect(span.attributes[KEPT]).toEqual(['arguments:input.value', 'other:note', 'error:@status']);
  });

  it('narrows to what both modes allow, whatever the settings have become', () => {
    const bytes = traces([{ attributes: { ...chat, ...content }, events: [{ name: 'e', attributes: content }] }]);
    const { batch } = makeBoundary({ capture: { default: 'SPAN_AND_EVENT' } }).process({
      stage: 'raw',
      signal: 'traces',
      bytes,
    });
    const [span] = recordsOf('traces', makeBoundary().narrow(batch, 'EVENT_ONLY').bytes);
    expect(span.attributes[REMOVED]).toEqual(['gen_ai.input.messages']);
    expect(span.attributes[KEPT]).toBeUndefined();
    expect(span.events[0].attributes).toMatchObject(content);
  });
});

describe('content fails closed', () => {
  it('removes unknown values, lists their keys and rebuilds a prose name', () => {
    const span = passSpan({
      name: 'search: divorce lawyer near me',
      attributes: { ...chat, salary: 91000, question: 'chlamydia' },
    });
    expect(span.name).toBe('chat gpt-4o');
    expect(span.attributes).toEqual({
      ...chat,
      'gen_ai.provider.name': 'openai',
      'agentcol.action.kind': 'model_call',
      [REMOVED]: ['@name', 'salary', 'question'],
    });
  });

  it.each([
    ['invoke_agent Travel Planner', 'invoke_agent Travel Planner'],
    ['ChatAnthropic', 'ChatAnthropic'],
    ['message user', 'message user'],
    ['invoke_agent plan my divorce', 'invoke_agent Travel Planner'],
    ['我想找离婚律师', 'invoke_agent Travel Planner'],
    ['https://shop.example/q', 'invoke_agent Travel Planner'],
  ])('names the span %s %s', (name, expected) => {
    const attributes = { 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': 'Travel Planner' };
    expect(passSpan({ name, attributes }).name).toBe(expected);
  });

  it('removes an error’s text and keeps its code, type and frames', () => {
    const frame = '    at chargeCard (app/tools.js:12:9)';
    const stack = `Error: my prompt\n    at the doctor's I said my prompt\n${frame}`;
    const exception = {
      'exception.type': 'RateLimitError',
      'exception.message': 'my prompt',
      'exception.stacktrace': stack,
    };
    const span = passSpan({
      attributes: chat,
      status: { code: 2, message: 'my prompt' },
      events: [{ name: 'exception', attributes: exception }],
    });
    expect(JSON.stringify(span)).not.toContain('my prompt');
    expect(span.status).toEqual({ code: 2 });
    expect(span.attributes['error.type']).toBe('RateLimitError');
    expect(span.events[0].attributes).toMatchObject({
      'exception.type': 'RateLimitError',
      'exception.stacktrace': frame,
    });
  });

  it('keeps only the File lines of a chained Python traceback', () => {
    const stack =
      'Traceback (most recent call last):\n  File "/app/a.py", line 3, in pay\n    ask("secret")\nValueError: secret\n\nDuring handling:\n  File "/app/b.py", line 9, in <module>\nKeyError: secret';
    const span = passSpan({
      attributes: chat,
      events: [{ name: 'exception', attributes: { 'exception.stacktrace': stack } }],
    });
    expect(span.events[0].attributes['exception.stacktrace']).toBe(
      '  File "/app/a.py", line 3, in pay\n  File "/app/b.py", line 9, in <module>',
    );
  });

  it.each(['traceloop.entity.input', 'gen_ai.completion.0.content', 'prompt', 'input.value', 'acme.llm.question'])(
    'takes a span with %s for agent telemetry',
    (key) => {
      const span = passSpan({ attributes: { [key]: 'private', 'acme.note': 'private', 'http.route': '/ask' } });
      expect(span.attributes).toEqual({
        'http.route': '/ask',
        'agentcol.action.kind': 'step',
        [REMOVED]: [key, 'acme.note'],
      });
    },
  );

  it('does so by an event, a link, a scope or a field of a log’s body', () => {
    const note = { note: 'private' };
    const records = [
      passSpan({ attributes: note, events: [{ name: 'gen_ai.content.prompt', attributes: note }] }),
      passSpan({ attributes: note, links: [{ attributes: { prompt: 'private' } }] }),
      passSpan({ attributes: note }, {}, { scope: 'opentelemetry.instrumentation.OpenAI' }),
      ...pass('logs', logs([{ body: 'LLM request: private' }], { scope: 'google_adk.models.google_llm' })),
      ...pass('logs', logs([{ body: { msg: 'asking', prompt: 'private' } }])),
    ];
    expect(JSON.stringify(records)).not.toContain('private');
  });

  it('takes prose under a label’s or a count’s key for content', () => {
    const attributes = {
      'agentcol.reason.code': 'she is very ill',
      'gen_ai.usage.note': 'ill',
      'error.type': 'is ill',
      'gen_ai.request.seed': '7',
    };
    expect(passSpan({ attributes }).attributes[REMOVED]).toEqual([
      'agentcol.reason.code',
      'gen_ai.usage.note',
      'error.type',
    ]);
  });

  it('keeps policy, reason code, state keys and tracked state, but nothing of temp: state', () => {
    const safe = {
      'agentcol.policy.name': 'refund limit',
      'agentcol.reason.code': 'high_value_refund',
      'agentcol.state.tracked.amount': 150,
    };
    const temporary = { 'agentcol.state.keys': ['amount', 'temp:x'], 'agentcol.state.tracked.temp:x': 1, 'temp:y': 2 };
    const span = passSpan({ attributes: { ...safe, ...temporary } });
    expect(span.attributes).toEqual({ ...safe, 'agentcol.state.keys': ['amount'], 'agentcol.action.kind': 'step' });
  });

  it('keeps what `keep` names, still redacted, and lets `drop` win everywhere', () => {
    const capture = { default: 'NO_CONTENT', keep: ['acme.*'], drop: ['acme.secret_*', 'host.name', 'enduser.id'] };
    const attributes = {
      ...chat,
      'acme.tier': 'gold',
      'acme.who': 'ann@example.com',
      'acme.secret_plan': 'x',
      'enduser.id': 'u1',
    };
    const span = passSpan({ attributes }, capture, { resource: { 'host.name': 'box' } });
    expect(span.attributes).toMatchObject({
      'acme.tier': 'gold',
      'acme.who': '[REDACTED:email]',
      [REMOVED]: ['acme.secret_plan', 'enduser.id'],
    });
    expect(span.attributes['user.id']).toBeUndefined();
    expect(span.resource).toEqual({ 'service.name': 'shop' });
  });
});

describe('other telemetry', () => {
  const baggage = {
    'gen_ai.conversation.id': 's1',
    'gen_ai.agent.name': 'a',
    'user.id': 'u1',
    'session.id': 's1',
    [MODE]: 'NO_CONTENT',
  };
  const query = {
    name: 'SELECT all the orders',
    attributes: { ...baggage, 'db.query.text': 'SELECT 1' },
    status: { code: 2, message: 'no such table' },
  };

  it.each([{ redact_only: true }, { strict: true, services: { shop: { redact_only: true } } }])(
    'is only redacted with %j, even with context from baggage',
    (capture) => {
      const bytes = traces([query], { resource: { 'process.command_line': 'app --for ann' } });
      expect(makeBoundary({ capture }).process({ stage: 'raw', signal: 'traces', bytes }).batch.bytes).toEqual(bytes);
      const [log] = pass('logs', logs([{ body: 'mail ann@example.com now', attributes: baggage }]), capture);
      expect(log).toMatchObject({ body: 'mail [REDACTED:email] now', attributes: baggage });
      expect(
        passSpan(query, capture, { service: 'shop', scope: 'gen_ai' }).attributes['db.query.text'],
      ).toBeUndefined();
    },
  );

  it('is left with its values only for the service that asks', () => {
    const capture = { services: { bank: { redact_only: true } } };
    const textFor = (service) => passSpan(query, capture, { service }).attributes['db.query.text'];
    expect([textFor('bank'), textFor('shop')]).toEqual(['SELECT 1', 'SELECT ?']);
  });

  it('fails closed too under `strict`', () => {
    const capture = { services: { shop: { strict: true } } };
    const span = passSpan(query, capture, { resource: { 'process.command_line': 'app --for ann' } });
    expect(span).toMatchObject({ name: 'span', status: { code: 2 }, resource: { 'service.name': 'shop' } });
    expect(span.attributes).toEqual({ ...baggage, [REMOVED]: ['@name', 'db.query.text', '@status'] });
    expect(span.resource['process.command_line']).toBeUndefined();
  });
});

describe('in every mode', () => {
  it('masks a JWT wherever it stands', () => {
    const held = { where: jwt, nested: { list: [{ deep: jwt }] }, [jwt]: 1 };
    const options = { resource: held, scopeAttributes: held, scope: `lib ${jwt}` };
    const point = { attributes: keyValues(held), asInt: 1, exemplars: [{ filteredAttributes: keyValues(held) }] };
    const requests = {
      traces: traces(
        [
          {
            name: `GET ${jwt}`,
            traceState: `a=${jwt}`,
            attributes: held,
            events: [{ name: jwt, attributes: held }],
            links: [{ attributes: held }],
            status: { message: jwt },
          },
        ],
        options,
      ),
      logs: logs([{ body: held, severityText: jwt, eventName: jwt, attributes: held }], options),
      metrics: request(
        'metrics',
        [{ name: 'm', description: jwt, metadata: keyValues(held), sum: { dataPoints: [point] } }],
        options,
      ),
    };
    for (const [signal, bytes] of Object.entries(requests)) {
      const { batch } = makeBoundary({ capture: { redact_only: true } }).process({ stage: 'raw', signal, bytes });
      expect(batch.records).toBe(1);
      expect(batch.bytes.includes(jwt.slice(-20))).toBe(false);
      expect(batch.bytes.includes('[REDACTED:jwt]')).toBe(true);
    }
  });

  it('keeps a token count and masks a token beside it, noting that on the span', () => {
    const span = passSpan({ attributes: { ...chat, access_token: 'abc' } }, { default: 'SPAN_ONLY' });
    expect(span.attributes).toMatchObject({
      'gen_ai.usage.input_tokens': 500,
      access_token: '[REDACTED:credential]',
      'agentcol.credentials.masked': ['credential'],
    });
  });

  it('hashes an id that is personal data, so that users stay apart', () => {
    const idOf = (user) => passSpan({ attributes: { ...chat, 'enduser.id': user } }).attributes['user.id'];
    expect(idOf('ann@example.com')).not.toContain('ann');
    expect(idOf('ann@example.com')).toBe(idOf('ann@example.com'));
    expect(idOf('ann@example.com')).not.toBe(idOf('bob@example.com'));
  });

  it('removes reasoning under its own key or beside a flattened marker, unless asked to keep it', () => {
    const part = 'llm.output_messages.0.message.contents';
    const attributes = {
      [`${part}.0.message_content.text`]: 'hmm',
      [`${part}.0.message_content.type`]: 'reasoning',
      [`${part}.1.message_content.text`]: 'answer',
      'gen_ai.completion.0.role': 'thinking',
      'gen_ai.completion.0.content': 'hmm',
      'ai.response.reasoning': 'hmm',
    };
    const values = (capture) => Object.values(passSpan({ attributes }, capture).attributes);
    expect(values({ default: 'SPAN_ONLY' })).toContain('answer');
    expect(values({ default: 'SPAN_ONLY' })).not.toContain('hmm');
    expect(values({ keep: ['*'] })).not.toContain('hmm');
    expect(values({ default: 'SPAN_ONLY', reasoning: true }).filter((value) => value === 'hmm')).toHaveLength(3);
  });
});

describe('a tool call without content', () => {
  const toolCall = (args, more = {}) =>
    passSpan({ attributes: { 'gen_ai.operation.name': 'execute_tool', 'gen_ai.tool.call.arguments': args, ...more } })
      .attributes;
  const fingerprint = (args, more?) => toolCall(args, more)['agentcol.tool.arguments.fingerprint'];

  it('shows its arguments’ names and types', () => {
    const args = { city: 'Oslo', days: 3, api_key: 'abc', tags: [], none: null, 'temp:x': 1, 'ann@example.com': true };
    const types = [
      'city:string',
      'days:number',
      'api_key:string',
      'tags:array',
      'none:null',
      '[REDACTED:email]:boolean',
    ];
    expect(toolCall(JSON.stringify(args))['agentcol.tool.arguments.types']).toEqual(types);
    expect(toolCall({ args: [], kwargs: args })['agentcol.tool.arguments.types']).toEqual(types);
  });

  it('has a fingerprint that is equal for equal arguments only', () => {
    expect(fingerprint('{"a":1,"b":{"c":2,"d":3}}')).toMatch(/^[\da-f]{8}f[\da-f]{7}$/);
    expect(fingerprint('{"a":1,"b":{"c":2,"d":3}}')).toBe(fingerprint({ b: { d: 3, c: 2 }, a: 1 }));
    expect(fingerprint('{"a":1}')).not.toBe(fingerprint('{"a":"1"}'));
  });

  it('keeps the hooks’ fingerprint, and gives a placeholder none', () => {
    expect(fingerprint('{"a":1}', { 'agentcol.tool.arguments.fingerprint': 'abc123' })).toBe('abc123');
    expect(['{}', '{ }', '<not specified>', ''].map((args) => fingerprint(args))).toEqual(Array(4).fill(undefined));
  });
});
