// Small inputs that break collectors, from the receiver of a whole collector to its backend, API and metrics.
// A `kill -9` needs the built program, and is in test/faults/crashes.test.ts.
import { isUtf8 } from 'node:buffer';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parseMetrics } from './metrics/exposition.js';
import { startBackend } from './support/backend.js';
import { startTestCollector } from './support/collector.js';
import { newTrace } from './support/ledger.js';
import { keyValues, logs, recordsOf, request, SPAN_ID, TRACE_ID, traces } from './support/otlp.js';
import { exportGrpc, get, post } from './support/receivers.js';

const HOUR = 3_600_000;
const ADDRESS = 'ann@example.com';
const CAPTURE = { processors: { capture: { default: 'SPAN_AND_EVENT' } } };

async function start(settings = {}, options = {}) {
  const backend = await startBackend();
  onTestFinished(() => backend.close());
  const exporters = { 'otlp_grpc/backend': { endpoint: backend.grpcUrl } };
  const collector = await startTestCollector({ ...settings, exporters }, options);
  const received = (signal = 'traces') =>
    backend.accepted.filter((each) => each.signal === signal).flatMap(({ bytes }) => recordsOf(signal, bytes));
  return {
    ...collector,
    backend,
    received,
    /** Sends a request of one record, and gives that as the backend got it. */
    async forward(body, signal = 'traces', contentType = undefined) {
      const before = received(signal).length;
      await collector.send({ signal, body, contentType });
      await expect.poll(() => received(signal).length).toBe(before + 1);
      return received(signal).at(-1);
    },
    spans: (spans, more?) => collector.send({ body: traces(spans, more) }),
    summary: () => expect.poll(() => collector.api('summary')),
    metrics: async () => parseMetrics(await collector.scrape()),
  };
}

const chat = (attributes, rest = {}) =>
  traces([{ ...rest, attributes: { 'gen_ai.operation.name': 'chat', 'gen_ai.request.model': 'm', ...attributes } }]);

/** A tool's arguments as they are forwarded with capture on. */
async function forwardArguments(collector, text) {
  const key = 'gen_ai.tool.call.arguments';
  const span = newTrace(Date.now()).tool('lookup', { attributes: { [key]: text } });
  return (await collector.forward(traces([span]))).attributes[key];
}

describe('leaks', () => {
  test('a credential under a long key is masked, and the JSON stays whole', async () => {
    const sent = '{"city":"Oslo","_auth_prefix_vaf_X-API-Key":"abc123"}';
    expect(JSON.parse(await forwardArguments(await start(CAPTURE), sent))).toEqual({
      city: 'Oslo',
      '_auth_prefix_vaf_X-API-Key': '[REDACTED:credential]',
    });
  });

  test('an error that echoes the prompt keeps only its code and type', async () => {
    const message = 'rejected: my divorce';
    const events = [
      { name: 'exception', attributes: { 'exception.type': 'BadRequest', 'exception.message': message } },
    ];
    const span = await (await start()).forward(chat({}, { status: { code: 2, message }, events }));
    expect(span).toMatchObject({ status: { code: 2 }, events: [{ attributes: { 'exception.type': 'BadRequest' } }] });
    expect(JSON.stringify(span)).not.toContain('divorce');
  });

  test('content under older keys goes, and usage stays', async () => {
    const content = { 'traceloop.entity.input': 'my divorce', 'gen_ai.completion.0.content': 'your divorce' };
    const span = await (await start()).forward(chat({ ...content, 'gen_ai.usage.input_tokens': 5 }));
    expect(span.attributes['gen_ai.usage.input_tokens']).toBe(5);
    expect(JSON.stringify(span)).not.toContain('divorce');
  });

  test('a JWT is masked wherever it stands', async () => {
    const collector = await start(CAPTURE);
    const parts = ['{"alg":"HS256"}', '{"sub":"1234567890"}', 'a signature of thirty-two bytes!'];
    const jwt = parts.map((part) => Buffer.from(part).toString('base64url')).join('.');
    const attributes = { note: jwt };
    const span = {
      name: `GET ${jwt}`,
      attributes: { outer: { inner: attributes } },
      events: [{ name: 'retry', attributes }],
      links: [{ attributes }],
    };
    await collector.forward(traces([span], { resource: attributes }));
    const gauge = { dataPoints: [{ asInt: 1, attributes: keyValues(attributes) }] };
    await collector.send({ signal: 'metrics', body: request('metrics', [{ name: 'level', gauge }]) });
    // On a data point it is hashed, so that series stay apart.
    await expect.poll(() => collector.backend.text().match(/\[HASH:jwt:/g)).toHaveLength(1);
    expect(collector.backend.text().match(/\[REDACTED:jwt\]/g)).toHaveLength(5);
    expect(collector.backend.text()).not.toContain(jwt.split('.')[1]);
  });

  test('temp: state goes from JSON inside JSON inside JSON', async () => {
    const nested = (state_delta) =>
      JSON.stringify({ outer: JSON.stringify({ inner: JSON.stringify({ state_delta }) }) });
    expect(await forwardArguments(await start(CAPTURE), nested({ 'temp:auth': 'x', step: 2 }))).toBe(
      nested({ step: 2 }),
    );
  });

  test('an address is masked after an escape and with one', async () => {
    const sent = `{"a":"Hello\\n${ADDRESS}","b":"ann\\u0040example.com"}`;
    expect(JSON.parse(await forwardArguments(await start(CAPTURE), sent))).toEqual({
      a: 'Hello\n[REDACTED:email]',
      b: '[REDACTED:email]',
    });
  });

  test("cut-off JSON and Python's repr lose their address and temp: state", async () => {
    const collector = await start(CAPTURE);
    const cut = `{"city": "Oslo", "temp:auth": "hunter", "note": "write to ${ADDRESS} and th`;
    for (const sent of [cut, `${cut.replaceAll('"', "'")}en'}`]) {
      const forwarded = await forwardArguments(collector, sent);
      expect(forwarded).toContain('Oslo');
      expect(forwarded).not.toMatch(/temp:|hunter|ann@/);
    }
  });

  test('unknown attributes and a name in prose are content', async () => {
    const sent = chat({ salary: 91000, question: 'chlamydia' }, { name: 'search: divorce lawyer near me' });
    const span = await (await start()).forward(sent);
    expect(span.name).toBe('chat m');
    expect(span.attributes['agentcol.content.removed']).toEqual(expect.arrayContaining(['salary', 'question']));
    expect([span.attributes.salary, span.attributes.question]).toEqual([undefined, undefined]);
  });
});

describe('damage', () => {
  test('a conversation id from baggage makes no agent telemetry', async () => {
    const { forward } = await start();
    const baggage = { 'gen_ai.conversation.id': 'c1' };
    const span = {
      attributes: { ...baggage, 'db.query.text': 'SELECT name FROM orders' },
      status: { code: 2, message: 'no such table' },
    };
    expect(await forward(traces([span]))).toMatchObject(span);
    const record = await forward(logs([{ attributes: baggage, body: `sent a mail to ${ADDRESS}` }]), 'logs');
    expect(record.body).toBe('sent a mail to …');
  });

  test('versions, counters, times and ids stay as they are', async () => {
    const collector = await start(CAPTURE);
    const texts = ['Chrome/120.0.0.0', 'version 1.2.3.4', 'tool call 12345678', 'card added at 1767225600009'];
    for (const text of [...texts, '{"at":1767225600009}']) expect(await forwardArguments(collector, text)).toBe(text);
    const attributes = { 'session.id': '12345678-1234-4234-8234-123456789012' };
    expect(await collector.forward(chat(attributes))).toMatchObject({ attributes });
  });

  test('a count of tokens is no token', async () => {
    const span = await (await start(CAPTURE)).forward(chat({ 'gen_ai.usage.input_tokens': 500, access_token: 'abc' }));
    expect(span.attributes).toMatchObject({ 'gen_ai.usage.input_tokens': 500, access_token: '[REDACTED:credential]' });
  });
});

describe('counting', () => {
  const cached = (read, write = 0) => ({
    'gen_ai.usage.cache_read.input_tokens': read,
    'gen_ai.usage.cache_creation.input_tokens': write,
  });

  test("a parent's sum of its children counts once, in any order and resent", async () => {
    const collector = await start();
    const orders = ['012', '021', '102', '120', '201', '210'];
    for (const order of orders) {
      const trace = newTrace(Date.now());
      const parent = trace.agent(order, { attributes: { 'gen_ai.usage.input_tokens': 113 } });
      const spans = [parent, trace.model(56, 0, { parent }), trace.model(57, 0, { parent, at: 20 })];
      for (const index of order + order[0]) await collector.spans([spans[index]]);
    }
    await collector.summary().toMatchObject({ runs: 6, model_calls: 12, input_tokens: 6 * 113 });
    const metrics = await collector.metrics();
    for (const agent of orders) expect(metrics.sum('agent_tokens_total', { agent, type: 'input' })).toBe(113);
  });

  test('cached tokens are priced apart from the five that are not', async () => {
    const collector = await start();
    const options = { model: 'claude-sonnet-4-5', attributes: cached(128_955, 1253) };
    await collector.spans([newTrace(Date.now()).model(130_213, 0, options)]);
    await collector.summary().toMatchObject({ input_tokens: 130_213, cost_usd: 0.04340025 });
  });

  test('a sender that leaves the cache out gets it added', async () => {
    const collector = await start();
    for (const [input, total] of [
      [100, 1100],
      [2000, 1100 + 3000],
    ]) {
      const call = newTrace(Date.now()).model(input, 0, { model: 'claude-sonnet-4-5', attributes: cached(1000) });
      await collector.spans([call], { scope: '@traceloop/instrumentation-anthropic' });
      await collector.summary().toMatchObject({ input_tokens: total });
    }
  });

  test('one response id, minutes apart, is two calls', async () => {
    const collector = await start();
    const attributes = { 'gen_ai.response.id': 'cached-1' };
    for (const ago of [300_000, 0]) await collector.spans([newTrace(Date.now() - ago).model(10, 1, { attributes })]);
    await collector.summary().toMatchObject({ model_calls: 2, input_tokens: 20 });
  });

  test('arguments that were blanked at the source make no loop, and equal ones do', async () => {
    const collector = await start();
    for (const [name, text] of Object.entries({ blanked: '{}', looping: '{"q":"same"}' })) {
      const trace = newTrace(Date.now());
      const parent = trace.agent(name);
      const attributes = { 'gen_ai.tool.call.arguments': text };
      await collector.spans([parent, ...[1, 2, 3, 4, 5].map((at) => trace.tool('search', { parent, at, attributes }))]);
    }
    await expect
      .poll(() => collector.api('alerts'))
      .toMatchObject({ alerts: [{ name: 'ToolLoop', agent: 'looping' }] });
  });

  test('counts as strings count, with reasoning inside the output', async () => {
    const collector = await start();
    const attributes = { 'gen_ai.usage.reasoning.output_tokens': '956' };
    await collector.spans([newTrace(Date.now()).model('10', '1970', { attributes })]);
    await collector.summary().toMatchObject({ output_tokens: 1970, reasoning_tokens: 956 });
  });

  test('an unknown model has no cost, not even zero', async () => {
    const collector = await start();
    const trace = newTrace(Date.now());
    await collector.spans([trace.model(10, 1, { model: 'homemade-7b', attributes: { 'gen_ai.agent.name': 'a' } })]);
    await collector.summary().toMatchObject({ unpriced_calls: 1 });
    expect((await collector.api(`runs/${trace.traceId}`)).actions[0]).not.toHaveProperty('cost_usd');
    const metrics = await collector.metrics();
    expect([metrics.sum('agent_unpriced_calls_total'), metrics.series('agent_cost_usd_total')]).toEqual([1, []]);
  });

  test('ten thousand model names are bounded series with exact totals', async () => {
    const collector = await start();
    const attributes = { 'gen_ai.agent.name': 'a' };
    await collector.spans(
      Array.from({ length: 10_000 }, (_, index) =>
        newTrace(Date.now()).model(3, 1, { model: `m${index}`, attributes }),
      ),
    );
    await collector.summary().toMatchObject({ model_calls: 10_000, input_tokens: 30_000 });
    const metrics = await collector.metrics();
    expect(metrics.series('agent_model_calls_total')).toHaveLength(1001);
    expect(metrics.series('agent_model_calls_total', { model: '(overflow)' })).toMatchObject([{ value: 9000 }]);
    expect(metrics.sum('agent_tokens_total', { type: 'input' })).toBe(30_000);
  });

  test('Prometheus sees one call on a new series as an increase', async () => {
    const collector = await start();
    await collector.spans([newTrace(Date.now()).model(3, 1, { attributes: { 'gen_ai.agent.name': 'a' } })]);
    await collector.summary().toMatchObject({ model_calls: 1 });
    for (const value of [0, 1]) {
      const { text } = await get(`${collector.prometheus}/metrics`, { 'x-prometheus-scrape-timeout-seconds': '10' });
      expect(parseMetrics(text).series('agent_model_calls_total')).toMatchObject([{ value }]);
    }
  });

  test('a run is completed an hour later', async () => {
    let now = Date.now();
    const collector = await start({}, { now: () => now });
    const trace = newTrace(now);
    const parent = trace.agent('helper', { ms: HOUR });
    await collector.spans([trace.model(10, 1, { parent })]);
    await expect.poll(() => collector.api('runs')).toMatchObject({ runs: [{ in_progress: true }] });
    now += HOUR;
    await collector.spans([trace.tool('refund', { parent, at: HOUR - 100, status: { code: 2 } }), parent]);
    await expect
      .poll(() => collector.api('runs'))
      .toMatchObject({ runs: [{ agent: 'helper', in_progress: false, model_calls: 1, tool_errors: 1 }] });
  });
});

describe('the wire', () => {
  const json = (span) => `{"resourceSpans":[{"scopeSpans":[{"spans":[${span}]}]}]}`;

  test('a request that is too large for the backend arrives whole, but for a value that is cut', async () => {
    const collector = await start({ processors: { capture: { keep: ['page'] } } });
    const sized = (bytes) => newTrace(Date.now()).http({ attributes: { page: 'word '.repeat(bytes / 5) } });
    const spans = [sized(5 * 2 ** 20), ...Array.from({ length: 50 }, () => sized(100_000))];
    expect(await exportGrpc(collector.grpc, traces(spans))).toMatchObject({ code: 0 });
    await expect.poll(() => collector.received().length).toBe(51);
    const pages = collector.received().map(({ attributes }) => attributes.page);
    expect(pages.filter(({ length }) => length !== 100_000).map((page) => page.slice(-60))).toEqual([
      expect.stringMatching(/truncated/i),
    ]);
  });

  test('broken text is forwarded in valid UTF-8', async () => {
    const collector = await start();
    const body = traces([{ name: 'half??' }]);
    body.set([0xe4, 0xbd], body.indexOf('??'));
    await collector.forward(body);
    const lone = json(`{"traceId":"${TRACE_ID}","spanId":"${SPAN_ID}","name":"half\\ud83d"}`);
    await collector.forward(lone, 'traces', 'application/json');
    for (const { bytes } of collector.backend.accepted) {
      const at = bytes.indexOf('half');
      const name = bytes.subarray(at, at + bytes[at - 1]);
      expect([isUtf8(name), name.toString()]).toEqual([true, 'half\ufffd']);
    }
  });

  test('loose JSON is the clean request, to the nanosecond', async () => {
    const { forward } = await start();
    const time = '1767225600123456789';
    const clean = `{"traceId":"${TRACE_ID}","spanId":"${SPAN_ID}","name":"a","kind":2,"startTimeUnixNano":"${time}"}`;
    const loose = `{"traceId":"${TRACE_ID.toUpperCase()}","spanId":"${SPAN_ID.toUpperCase()}","parentSpanId":"",
      "name":"a","kind":"SPAN_KIND_SERVER","startTimeUnixNano":${time},"future":{"x":1}}`;
    const expected = await forward(json(clean), 'traces', 'application/json');
    expect(expected).toMatchObject({ startTimeUnixNano: time, kind: 2 });
    expect(await forward(json(loose), 'traces', 'application/json')).toEqual(expected);
  });

  test('protobuf is answered in protobuf, also when it is empty or wrong', async () => {
    const { http } = await start();
    const answers = await Promise.all([chat({}), '', 'wrong'].map((body) => post(`${http}/v1/traces`, body)));
    expect(answers.map(({ status }) => status)).toEqual([200, 200, 400]);
    for (const { headers } of answers) expect(headers['content-type']).toBe('application/x-protobuf');
  });

  test('a backend that is down for hours loses nothing', async () => {
    let now = Date.now();
    const collector = await start({}, { now: () => now });
    collector.backend.reply = () => ({ code: 14 });
    for (const name of ['first', 'second']) {
      await collector.spans([{ name }]);
      now += 6 * HOUR;
      const { attempts } = collector.backend;
      await expect.poll(() => collector.backend.attempts).toBeGreaterThan(attempts);
    }
    collector.backend.reply = undefined;
    await expect
      .poll(() =>
        collector
          .received()
          .map(({ name }) => name)
          .sort(),
      )
      .toEqual(['first', 'second']);
  });
});
