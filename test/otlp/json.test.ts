import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { SIGNALS } from '../../src/otlp/batch.js';
import { fromJson, toJson } from '../../src/otlp/json.js';
import { Refusal } from '../../src/otlp/refusal.js';
import { requestType } from '../../src/otlp/schema.js';
import { captureNames, loadCapture } from '../support/captures.js';
import { decode, recordsOf, SPAN_ID, TRACE_ID } from '../support/otlp.js';

const IDS = `"traceId":"${TRACE_ID}","spanId":"${SPAN_ID}"`;
const requestOf = (...spans: string[]) =>
  `{"resourceSpans":[{"scopeSpans":[{"spans":[${spans.map((span) => `{${span}}`)}]}]}]}`;
const spanOf = (fields: string) =>
  decode('traces', fromJson('traces', requestOf(fields))).resourceSpans[0].scopeSpans[0].spans[0];
const attributeOf = (json: string) => spanOf(`"attributes":[{"key":"k","value":${json}}]`).attributes[0].value;

const SCALARS = {
  string: fc.string({ unit: 'binary', maxLength: 80 }),
  bytes: fc.uint8Array({ maxLength: 20 }),
  bool: fc.boolean(),
  // JSON has no negative zero.
  double: fc.double().map((number) => number + 0),
  uint32: fc.nat(2 ** 32 - 1),
  fixed32: fc.nat(2 ** 32 - 1),
  sint32: fc.integer(),
  int64: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(String),
  sfixed64: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(String),
  uint64: fc.bigInt(0n, 2n ** 64n - 1n).map(String),
  fixed64: fc.bigInt(0n, 2n ** 64n - 1n).map(String),
};

/** Any message of the type, with every kind of field. */
function messages(type, depth = 0) {
  const valuesOf = ({ name, type: scalar, resolvedType }) => {
    if (resolvedType?.values) return fc.constantFrom(...Object.values(resolvedType.values));
    if (resolvedType) return depth < 9 ? messages(resolvedType, depth + 1) : fc.constant({});
    return name.endsWith('Id') ? fc.uint8Array({ maxLength: 16 }) : SCALARS[scalar];
  };
  const fields = type.fieldsArray.map((field) => [
    field.name,
    field.repeated ? fc.array(valuesOf(field), { minLength: depth < 3 ? 1 : 0, maxLength: 2 }) : valuesOf(field),
  ]);
  return fc.record(Object.fromEntries(fields), { requiredKeys: depth < 3 ? undefined : [] }).map((message) => {
    for (const { oneof } of type.oneofsArray) {
      for (const name of oneof.filter((each) => each in message).slice(1)) delete message[name];
    }
    return message;
  });
}

const withoutDefaults = (signal, bytes) => {
  const type = requestType(signal);
  return type.toObject(type.decode(bytes), { longs: String, bytes: String, defaults: true, arrays: true });
};

describe('agrees with protobufjs', () => {
  test.each(SIGNALS)('on any request of %s, also with 64-bit values as bare numbers', (signal) => {
    const type = requestType(signal);
    const property = fc.property(messages(type), (message) => {
      const bytes = Buffer.from(type.encode(type.fromObject(message)).finish());
      const json = toJson(signal, bytes);
      const bare = json
        .replace(/("(?:\w+Nano|intValue|asInt|count|zeroCount)":)"(-?\d+)"/g, '$1$2')
        .replace(/"bucketCounts":\[[^\]]*/g, (list) => list.replace(/"(\d+)"/g, '$1'));
      const escaped = json.replace(
        /[\u0080-\uffff]/g,
        (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
      );
      for (const text of [json, bare, escaped]) {
        expect(withoutDefaults(signal, fromJson(signal, text))).toEqual(withoutDefaults(signal, bytes));
      }
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test('on every recording', () => {
    for (const { signal, bytes } of captureNames.flatMap((name) => loadCapture(name).requests)) {
      const json = toJson(signal, bytes);
      expect(toJson(signal, fromJson(signal, json)).length).toBeLessThanOrEqual(json.length);
      expect(withoutDefaults(signal, fromJson(signal, json))).toEqual(withoutDefaults(signal, bytes));
    }
  });
});

test('upper-case ids, an empty parent, bare nanoseconds, enum names and unknown fields change nothing', () => {
  const clean = `${IDS},"kind":3,"startTimeUnixNano":"1767225600123456789","status":{"code":2}`;
  const odd = `"traceId":"${TRACE_ID.toUpperCase()}","spanId":"${SPAN_ID.toUpperCase()}","parentSpanId":"","later":{"a":[1]},
    "kind":"SPAN_KIND_CLIENT","start_time_unix_nano" : 1767225600123456789,"links":null,"Status":{"code":"STATUS_CODE_ERROR"}`;
  expect(fromJson('traces', `\ufeff${requestOf(odd)}\r\n`)).toEqual(fromJson('traces', requestOf(clean)));
  expect(spanOf('"status":{"code":"Error"}').status.code).toBe(2);
  expect(spanOf(odd).startTimeUnixNano).toBe('1767225600123456789');
  expect(spanOf('"endTimeUnixNano":1.767225600123456789e18').endTimeUnixNano).toBe('1767225600123456789');
});

test('quoting bare numbers leaves the numbers inside strings alone', () => {
  const name = JSON.stringify({ at: 1, id: [1, 2] }).replace('1', '12345678901234567890');
  expect(spanOf(`"name":${JSON.stringify(name)},"endTimeUnixNano":1767225600123456789`).name).toBe(name);
});

test('a lone surrogate becomes a replacement character', () => {
  expect(spanOf('"name":"é \\ud83d \\ud83d\\ude00"').name).toBe('é \ufffd 😀');
});

test.each([1, 2, 3, 4, 5])('tells an escape from the letter u behind %i backslashes', (count) => {
  const name = `"é${'\\'.repeat(count)}u00e9"`;
  expect(spanOf(`"name":${name}`).name).toBe(JSON.parse(name));
});

test("takes the numbers that JavaScript's SDK writes", () => {
  expect(attributeOf('{"intValue":1e21}')).toEqual({ doubleValue: 1e21 });
  expect(attributeOf('{"intValue":-3}')).toEqual({ intValue: '-3' });
  expect(attributeOf('{"intValue":0}')).toEqual({ intValue: '0' });
  expect(attributeOf('{"doubleValue":null}')).toEqual({});
});

test.each(['"xyz"', '"abc"', `"${'g'.repeat(32)}"`, `"${'é'.repeat(16)}"`, '7'])(
  'the id %s spoils only its span',
  (id) => {
    const spans = recordsOf('traces', fromJson('traces', requestOf(`"traceId":${id}`, IDS)));
    expect(spans.map(({ traceId }) => traceId)).toEqual(['ff', TRACE_ID]);
  },
);

test.each([
  ['{"resourceSpans":[', 'the JSON is cut off'],
  ['{"SECRET": SECRET}', 'not valid JSON'],
  ['[]', 'a request must be an object'],
  ['{"resourceLogs":[]}', 'this request holds logs: send it to /v1/logs'],
  ['{"resourceSpans":{}}', 'resourceSpans must be an array'],
  [requestOf(IDS, '"name":{"SECRET":1}'), 'resourceSpans[0].scopeSpans[0].spans[1].name must be a string'],
  [requestOf('"endTimeUnixNano":"SECRET"'), 'endTimeUnixNano must be a whole number of 64 bits'],
  [requestOf('"endTimeUnixNano":18446744073709551616'), 'endTimeUnixNano must be a whole number of 64 bits'],
  [`{"later":[${'0,'.repeat(5_000_000)}0]}`, 'more than 5000000 values'],
])('names the cause, and quotes nothing (%#)', (json, cause) => {
  expect(() => fromJson('traces', json)).toThrow(cause);
  expect(() => fromJson('traces', json)).not.toThrow('SECRET');
});

test('brackets and commas in text are no values', () => {
  const name = `"${'{,'.repeat(3_000_000)}`;
  expect(spanOf(`"name":${JSON.stringify(name)}`).name === name).toBe(true);
});

test('values that nest without end do not exhaust the stack', () => {
  const deep = `${'{"arrayValue":{"values":['.repeat(50_000)}${']}}'.repeat(50_000)}`;
  expect(fromJson('traces', requestOf(`"attributes":[{"key":"k","value":${deep}}]`)).length).toBeLessThan(2000);
});

test('the deepest value that may pass can be written as JSON', () => {
  const deep = `${'{"kvlistValue":{"values":[{"key":"k","value":'.repeat(64)}{"boolValue":true}${'}]}}'.repeat(64)}`;
  const json = requestOf(`"attributes":[{"key":"k","value":${deep}}]`);
  expect(toJson('traces', fromJson('traces', json))).toBe(json);
});

test('any JSON in any field is converted or refused', () => {
  const json = loadCapture('adk-js-customer-service-json').requests[0].body.toString();
  const keys = [...new Set(json.match(/"\w+":/g))];
  const property = fc.property(fc.constantFrom(...keys), fc.json({ maxDepth: 2 }), (key, value) => {
    try {
      decode(
        'traces',
        fromJson(
          'traces',
          json.replace(key, () => `${key}${value},"was":`),
        ),
      );
    } catch (error) {
      expect(error).toBeInstanceOf(Refusal);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
