import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fromJson, toJson } from '../../src/otlp/json.js';
import { decode, traces } from '../support/otlp.js';

const MIB = 2 ** 20;
/** Takes a request past the size from which it is parsed in pieces. */
const FILLER = `"unknown":[${'{"a":"]}\\\\\\",["},'.repeat(MIB / 7)}0]`;
const inRequest = (spans: string) => `{"resourceSpans":[{"scopeSpans":[{"spans":[${spans}]}]}]}`;
const MANY = '{"name":"a"},'.repeat(MIB / 6);

test('a large request gives the same as its protobuf, wherever its large parts lie', () => {
  const text = fc.tuple(
    fc.string({ unit: 'grapheme', minLength: 1, maxLength: 4 }),
    fc.constantFrom(1, 9, 20_000, 90_000),
  );
  const leaf = text.map(([unit, times]) => `${unit}"\\],`.repeat(times));
  const value = fc.oneof(
    leaf,
    fc.array(leaf, { maxLength: 3 }),
    fc.record({ inner: fc.array(leaf, { maxLength: 2 }) }),
  );
  const spans = fc.array(fc.record({ attributes: fc.record({ one: value, other: value }) }), {
    minLength: 1,
    maxLength: 3,
  });
  const escaped = (json: string) =>
    json.replace(/[\u0080-\u0fff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const property = fc.property(spans, fc.nat(2), fc.boolean(), (made, indent, escapes) => {
    const bytes = traces(made);
    const json = JSON.stringify(JSON.parse(toJson('traces', bytes)), null, indent);
    const body = `\ufeff {${FILLER},${(escapes ? escaped(json) : json).slice(1)}\r\n`;
    expect(toJson('traces', fromJson('traces', body)) === toJson('traces', bytes)).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 15 });
});

test('long bare numbers stay exact', () => {
  const { resourceSpans } = decode(
    'traces',
    fromJson('traces', inRequest(`${MANY}{"endTimeUnixNano":1700000000123456789}`)),
  );
  const { spans } = resourceSpans[0].scopeSpans[0];
  expect([spans.length, spans.at(-1).endTimeUnixNano]).toEqual([Math.floor(MIB / 6) + 1, '1700000000123456789']);
});

test.each([
  ['is cut off', inRequest(`${MANY}{}`).slice(0, -1)],
  [`spans[${Math.floor(MIB / 6)}].name must be a string`, inRequest(`${MANY}{"name":1}`)],
  [`at position ${inRequest(`${MANY}{"name":"" 1}`).indexOf('1}')}`, inRequest(`${MANY}{"name":"" 1}`)],
  ['spans[0] must be an object', inRequest(`[${MANY}{}]`)],
  ['resourceSpans must be an array', `{"resourceSpans":{${FILLER}}}`],
  ['more follows the first value', `{${FILLER}}\n{}`],
  ['must be an object', `[${MANY}{}]`],
  ['holds logs', `{${FILLER},"resourceLogs":[]}`],
])('a large request is refused with "%s"', (cause, body) => {
  expect(() => fromJson('traces', body)).toThrow(cause);
});
