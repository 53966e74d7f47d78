// The boundary remembers keys, names and values, and reuses its index. None of that may show.
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { regroup } from '../../src/otlp/regroup.js';
import { makeBoundary } from '../support/boundary.js';
import { captureNames, loadCapture } from '../support/captures.js';
import { logs, recordsOf, traces } from '../support/otlp.js';

const run = (boundary, bytes, signal = 'traces') => boundary.process({ stage: 'raw', signal, bytes });

it.each(['NO_CONTENT', 'SPAN_AND_EVENT'])('gives a record the same whatever came before it, under %s', (mode) => {
  const [together, apart] = [0, 1].map(() => makeBoundary({ capture: { default: mode } }));
  for (const signal of ['traces', 'logs']) {
    const requests = captureNames
      .flatMap((name) => loadCapture(name).requests)
      .filter((each) => each.signal === signal);
    const bytes = Buffer.concat(requests.map((request) => request.bytes));
    const singles = [...regroup({ signal, bytes }, (record) => record.from).values()].reverse();
    const alone = singles.map((single) => run(apart, single.bytes, signal).batch.bytes).reverse();
    expect(alone.length).toBeGreaterThan(50);
    expect(recordsOf(signal, run(together, bytes, signal).batch.bytes)).toEqual(
      recordsOf(signal, Buffer.concat(alone)),
    );
  }
});

const KEYS =
  `gen_ai.operation.name gen_ai.agent.name gen_ai.response.id gen_ai.input.messages gen_ai.tool.call.arguments
  gen_ai.usage.input_tokens llm.token_count.prompt openinference.span.kind input.value user.id error.type app.note
  app.gone api_key temp:x phone ana@example.com agentcol.capture.mode agentcol.kind agentcol.content.removed
  exception.stacktrace gen_ai.prompt.0.type gen_ai.prompt.0.content`.split(/\s+/);
const WORDS = [
  '',
  'chat',
  'execute_tool',
  'TOOL',
  'reasoning',
  'SPAN_ONLY',
  'two words',
  'ana@example.com',
  '10.1.2.3',
];
const word = fc.constantFrom(...WORDS, '4155550123', 'password=Zq7Zq7', 'a long sentence, '.repeat(7));
const part = fc.dictionary(fc.constantFrom('type', 'text', 'token', 'temp:x'), word, { noNullPrototype: true });
const messages = fc.array(fc.record({ role: fc.constant('user'), parts: fc.array(part, { maxLength: 2 }) }), {
  maxLength: 3,
});
const value = fc.oneof(word, word, fc.constantFrom(7, 4155550123, true), part, messages.map(JSON.stringify));
const attributes = (maxKeys) => fc.dictionary(fc.constantFrom(...KEYS), value, { maxKeys });
const head = fc.record({
  service: fc.constantFrom('open', 'closed', 'picky', 'ana@example.com'),
  resource: attributes(1),
  scope: fc.constantFrom('app', 'gcp.vertex.agent'),
  scopeAttributes: attributes(1),
});
const event = fc.record({ name: word, attributes: attributes(2) });
const span = fc.record({ name: word, attributes: attributes(6), events: fc.array(event, { maxLength: 1 }) });
const log = fc.record({ body: value, attributes: attributes(4) });
const requestOf = (signal, record, encode) =>
  fc.tuple(fc.array(record, { maxLength: 4 }), head).map(([records, options]) => ({
    signal,
    bytes: encode(
      records.map((each) => ({ ...each, start: 1, time: 1 })),
      options,
    ),
  }));

function outcome(boundary, { signal, bytes }) {
  try {
    const { batch, ...counts } = run(boundary, bytes, signal);
    return { ...counts, safe: batch.bytes.toString('latin1'), hasContent: batch.hasContent };
  } catch (error) {
    return error.message;
  }
}

it('gives the same bytes and counts as a fresh boundary, across services, modes and damaged requests', () => {
  const services = { closed: { max: 'NO_CONTENT', strict: true }, picky: { keep: ['app.*'], drop: ['user.id'] } };
  const settings = { capture: { default: 'SPAN_AND_EVENT', drop: ['app.gone'], services } };
  const warm = makeBoundary(settings);
  const requests = fc.oneof(requestOf('traces', span, traces), requestOf('logs', log, logs));
  fc.assert(
    fc.property(requests, fc.nat(), fc.nat(255), (request, at, byte) => {
      const damaged = { ...request, bytes: Buffer.from(request.bytes) };
      damaged.bytes[at % damaged.bytes.length] = byte;
      for (const each of [damaged, request]) expect(outcome(warm, each)).toEqual(outcome(makeBoundary(settings), each));
    }),
    { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 300) },
  );
});

it('keeps its rules apart when a sender makes up more keys than it remembers', () => {
  const boundary = makeBoundary({ capture: { redact_only: true } });
  const sent = (number) => {
    const attributes = { [`k${number}`]: 'x', [`k${number}.token`]: 'x', [`temp:k${number}`]: 'x' };
    return traces([{ attributes }], { resource: attributes });
  };
  const numbers = Array.from({ length: 4500 }, (_, number) => number);
  const records = recordsOf('traces', run(boundary, Buffer.concat(numbers.map(sent))).batch.bytes);
  const kept = numbers.map((number) => ({ [`k${number}`]: 'x', [`k${number}.token`]: '[REDACTED:credential]' }));
  expect(records.map(({ attributes }) => attributes)).toEqual(kept);
  expect(records.map(({ resource }) => resource)).toEqual(kept.map((each) => ({ ...each, 'service.name': 'shop' })));
});

it('judges a value anew under another key, and on another kind of record', () => {
  const agent = { 'gen_ai.operation.name': 'chat' };
  const spans = [
    { attributes: { 'error.type': 'two words', 'gen_ai.agent.name': 'two words' } },
    { attributes: { ...agent, 'error.type': 'two words', 'gen_ai.agent.name': 'two words' } },
  ];
  const boundary = makeBoundary({ capture: { redact_only: true } });
  const records = recordsOf('traces', run(boundary, traces([...spans, ...spans])).batch.bytes);
  expect(records.map(({ attributes }) => attributes['error.type'])).toEqual([
    'two words',
    undefined,
    'two words',
    undefined,
  ]);
  expect(records.map(({ attributes }) => attributes['gen_ai.agent.name'])).toEqual(Array(4).fill('two words'));
});

it('scrubs a value that follows a long row of clean ones', () => {
  const ids = Array.from({ length: 600 }, (_, index) => (index % 100 === 99 ? 'ana@example.com' : `resp_${index}`));
  const { batch, counts } = run(
    makeBoundary(),
    traces(ids.map((id) => ({ attributes: { 'gen_ai.response.id': id } }))),
  );
  expect(batch.bytes.includes('ana@')).toBe(false);
  expect(counts).toMatchObject([{ what: 'email', count: 6 }]);
});

it('counts what it masks in a resource each time', () => {
  const boundary = makeBoundary();
  const bytes = traces([{}], { resource: { owner: 'ana@example.com' } });
  for (let time = 0; time < 3; time++) expect(run(boundary, bytes).counts).toMatchObject([{ what: 'email', count: 1 }]);
});

it('writes one scope by the settings of each service that sends it', () => {
  const boundary = makeBoundary({ capture: { redact_only: true, services: { closed: { strict: true } } } });
  const sent = (service) =>
    traces([{}], { resource: { 'service.name': service }, scopeAttributes: { note: 'private' } });
  const kept = ['open', 'closed', 'open'].map((service) =>
    run(boundary, sent(service)).batch.bytes.includes('private'),
  );
  expect(kept).toEqual([true, false, true]);
});

it("leaves a provider's id alone, unless a pattern of the user's matches it", () => {
  const idAfter = (id, redaction = {}) => {
    const { batch } = run(makeBoundary({ redaction }), traces([{ attributes: { 'gen_ai.response.id': id } }]));
    return recordsOf('traces', batch.bytes)[0].attributes['gen_ai.response.id'];
  };
  const id = 'resp_0af7651916cd43dd8448eb21';
  expect(idAfter(id)).toBe(id);
  expect(idAfter(id, { patterns: ['resp_\\w+'] })).toBe('[REDACTED:custom]');
  expect(idAfter(`${id} ana@example.com`)).not.toContain('ana@');
});
