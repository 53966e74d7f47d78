// The boundary remembers keys, values, resources and scopes, and reuses its index. None of that may show.
import { expect, it } from 'vitest';
import { regroup } from '../../src/otlp/regroup.js';
import { makeBoundary } from '../support/boundary.js';
import { captureNames, loadCapture } from '../support/captures.js';
import { recordsOf, traces } from '../support/otlp.js';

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

it('judges a value anew under another key, and on another kind of record', () => {
  const agent = { 'gen_ai.operation.name': 'chat' };
  const spans = [
    { attributes: { 'error.type': 'two words', 'gen_ai.agent.name': 'two words' } },
    { attributes: { ...agent, 'error.type': 'two words', 'gen_ai.agent.name': 'two words' } },
  ];
  const records = recordsOf('traces', run(makeBoundary(), traces([...spans, ...spans])).batch.bytes);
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
  const { batch, tallied } = run(
    makeBoundary(),
    traces(ids.map((id) => ({ attributes: { 'gen_ai.response.id': id } }))),
  );
  expect(batch.bytes.includes('ana@')).toBe(false);
  expect(tallied).toMatchObject([{ what: 'email', count: 6 }]);
});

it('counts what it masks in a resource each time', () => {
  const boundary = makeBoundary();
  const bytes = traces([{}], { resource: { owner: 'ana@example.com' } });
  for (let time = 0; time < 3; time++)
    expect(run(boundary, bytes).tallied).toMatchObject([{ what: 'email', count: 1 }]);
});

it('writes one scope by the settings of each service that sends it', () => {
  const boundary = makeBoundary({ capture: { services: { closed: { strict: true } } } });
  const sent = (service) =>
    traces([{}], { resource: { 'service.name': service }, scopeAttributes: { note: 'private' } });
  const kept = ['open', 'closed', 'open'].map((service) =>
    run(boundary, sent(service)).batch.bytes.includes('private'),
  );
  expect(kept).toEqual([true, false, true]);
});
