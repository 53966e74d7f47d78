import fc from 'fast-check';
import { expect, it } from 'vitest';
import { CAPTURE_MODES } from '../../src/conventions.js';
import { makeBoundary } from '../support/boundary.js';
import { keyValues, logs, request, traces } from '../support/otlp.js';

const token = fc.stringMatching(/^q[a-z]{11}$/);

/** A value that holds a secret, and the part of it that must never be seen again. */
const secret = token.chain((mark) =>
  fc.constantFrom(
    { mark, value: `write to\n${mark}@example.com today` },
    { mark, value: { 'temp:auth': mark, step: 2 } },
    { mark, value: { 'temp:cache': { list: [mark] } } },
    { mark, value: { 'X-API-Key': mark, city: 'Oslo' } },
    { mark, value: `https://ann:${mark}@db.example/x` },
    { mark, value: `GET /x?a=1&access_token=${mark}` },
    { mark, value: `Authorization: Bearer ${mark}${mark}1` },
    { mark: '4242424242424242', value: 'pay with 4242424242424242 please' },
  ),
);

const WRAPPERS = {
  map: (value) => ({ before: 'text', inner: value }),
  list: (value) => [1, value],
  json: (value) => JSON.stringify(value),
  indentedJson: (value) => JSON.stringify({ inner: value }, null, 2),
  escapedJson: (value) => JSON.stringify([value]).replaceAll('@', '\\u0040'),
  cutJson: (value) => JSON.stringify({ inner: value, tail: 'and some more text' }).slice(0, -10),
  prose: (value) => `the tool said ${JSON.stringify(value)} and stopped`,
};

const text = (value) => (typeof value === 'string' ? value : JSON.stringify(value));

const PLACES = {
  attribute: (value, base) => ['traces', traces([{ attributes: { ...base, 'gen_ai.tool.call.result': value } }])],
  metadata: (value, base) => ['traces', traces([{ attributes: { ...base, 'gen_ai.agent.name': value } }])],
  name: (value, base) => ['traces', traces([{ name: text(value), attributes: base }])],
  status: (value, base) => ['traces', traces([{ status: { code: 2, message: text(value) }, attributes: base }])],
  event: (value, base) => ['traces', traces([{ events: [{ name: 'e', attributes: { value } }], attributes: base }])],
  link: (value, base) => ['traces', traces([{ links: [{ attributes: { value } }], attributes: base }])],
  resource: (value, base) => ['traces', traces([{ attributes: base }], { resource: { value } })],
  scope: (value, base) => ['logs', logs([{ attributes: base }], { scopeAttributes: { value } })],
  body: (value, base) => ['logs', logs([{ body: value, attributes: base }])],
  point: (value) => [
    'metrics',
    request('metrics', [{ name: 'm', gauge: { dataPoints: [{ attributes: keyValues({ value }) }] } }]),
  ],
};

it('never lets a secret through, wherever it is planted, however deep and however encoded', () => {
  const boundaries = CAPTURE_MODES.map((mode) => makeBoundary({ capture: { default: mode } }));
  boundaries.push(makeBoundary({ capture: { redact_only: true } }));
  const property = fc.property(
    secret,
    fc.array(fc.constantFrom(...Object.keys(WRAPPERS)), { maxLength: 4 }),
    fc.constantFrom(...Object.keys(PLACES)),
    fc.constantFrom({}, { 'gen_ai.operation.name': 'execute_tool' }),
    fc.nat(boundaries.length - 1),
    ({ mark, value }, wrappers, place, base, mode) => {
      const [signal, bytes] = PLACES[place](
        wrappers.reduce((inner, name) => WRAPPERS[name](inner), value),
        base,
      );
      const { batch } = boundaries[mode].process({ stage: 'raw', signal, bytes });
      expect(bytes.includes(mark)).toBe(true);
      expect(batch.records).toBe(1);
      expect(batch.bytes.toString()).not.toContain(mark);
    },
  );
  fc.assert(property, { seed: 3, numRuns: 3000 });
});
