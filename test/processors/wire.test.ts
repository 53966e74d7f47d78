import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { SIGNALS } from '../../src/otlp/batch.js';
import { KEY_VALUE, REQUEST, RESOURCE_GROUP, SCOPE_GROUP, SPAN } from '../../src/otlp/fields.js';
import { Refusal } from '../../src/otlp/refusal.js';
import { messageType, requestType } from '../../src/otlp/schema.js';
import { DELIMITED, tagOf, Writer } from '../../src/otlp/wire.js';
import { makeBoundary } from '../support/boundary.js';
import { captureNames, loadCapture } from '../support/captures.js';
import { anyValue, decode, keyValues, recordsOf, span, traces } from '../support/otlp.js';

const closed = makeBoundary();
const open = makeBoundary({ capture: { default: 'SPAN_AND_EVENT' } });
const redactOnly = makeBoundary({ capture: { redact_only: true } });
const run = (signal, bytes, boundary = closed) => boundary.process({ stage: 'raw', signal, bytes });
const encode = (name, object) => Buffer.from(messageType(name).encode(messageType(name).fromObject(object)).finish());
const seeded = { seed: 20270102 };

function field(tag, ...parts) {
  const out = new Writer();
  out.delimited(tag, Buffer.concat(parts.map((part) => Buffer.from(part))));
  return out.finish();
}
const wrap = (...spanParts) =>
  field(REQUEST.resourceGroups, field(RESOURCE_GROUP.scopeGroups, field(SCOPE_GROUP.records, ...spanParts)));

const SCALARS = {
  string: fc.constantFrom('', 'alpha', 'größe', 'two words', 'x'.repeat(200)),
  bool: fc.boolean(),
  double: fc.double({ noNaN: true }),
  int64: fc.bigInt({ min: -(2n ** 31n), max: 2n ** 31n }).map(String),
  sfixed64: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }).map(String),
  fixed64: fc.bigInt({ min: 0n, max: 2n ** 64n - 1n }).map(String),
  uint64: fc.bigInt({ min: 0n, max: 2n ** 64n - 1n }).map(String),
  sint32: fc.integer(),
};

/** Any harmless message of a type, with every field that the schema has. */
function arbitrary(type, depth = 0) {
  const one = ({ name, type: scalar, resolvedType }) => {
    if (resolvedType?.fieldsArray) return arbitrary(resolvedType, depth + Number(type.name === 'AnyValue'));
    if (scalar !== 'bytes') return SCALARS[scalar] ?? fc.nat(2);
    const size = name === 'traceId' ? 16 : 8;
    return fc.uint8Array({ minLength: size, maxLength: size, min: 1, max: 9 });
  };
  const isGroup = (name) => /^(resource|scope)[A-Z]|^(spans|logRecords|metrics|dataPoints)$/.test(name);
  const fields = type.fieldsArray.filter((each) => depth < 2 || !each.resolvedType?.fieldsArray);
  const parts = fields
    .filter((each) => !each.partOf)
    .map((each) => {
      const value = each.repeated
        ? fc.array(one(each), { minLength: Number(isGroup(each.name)), maxLength: 2 })
        : one(each);
      return fc.record({ [each.name]: value });
    });
  for (const choice of type.oneofsArray) {
    const options = choice.fieldsArray.filter((each) => fields.includes(each));
    parts.push(fc.oneof(...options.map((each) => fc.record({ [each.name]: one(each) }))));
  }
  return fc.tuple(...parts).map((records) => Object.assign({}, ...records));
}

describe('the walker', () => {
  it.each(SIGNALS)('forwards every field of harmless %s as protobufjs reads it', (signal) => {
    const type = requestType(signal);
    const property = fc.property(arbitrary(type), (object) => {
      const bytes = Buffer.from(type.encode(type.fromObject(object)).finish());
      expect(decode(signal, run(signal, bytes, redactOnly).batch.bytes)).toEqual(decode(signal, bytes));
    });
    fc.assert(property, { ...seeded, numRuns: 40 });
  });

  it('refuses damaged bytes or makes a valid batch of them, which a second pass leaves without a rejection', () => {
    const requests = captureNames
      .flatMap((name) => loadCapture(name).requests)
      .filter(({ bytes }) => bytes.length < 12_000);
    const damage = fc.array(fc.tuple(fc.nat(), fc.nat(255)), { minLength: 1, maxLength: 6 });
    const property = fc.property(
      fc.constantFrom(...requests),
      damage,
      fc.boolean(),
      ({ signal, bytes }, changes, isOpen) => {
        const damaged = Buffer.from(bytes);
        for (const [at, byte] of changes) damaged[at % damaged.length] = byte;
        let result;
        try {
          result = run(signal, damaged, isOpen ? open : closed);
        } catch (error) {
          expect(error).toBeInstanceOf(Refusal);
          return;
        }
        expect(result.reason).not.toContain('could not be processed');
        expect(() => decode(signal, result.batch.bytes)).not.toThrow();
        expect(run(signal, result.batch.bytes)).toMatchObject({
          rejected: 0,
          batch: { records: result.batch.records },
        });
      },
    );
    fc.assert(property, { ...seeded, numRuns: 1500 });
  });

  it('reads a resource and a scope that come after their records', () => {
    const record = field(SCOPE_GROUP.records, encode('otlp.Span', span({ attributes: { note: 'private' } })));
    const group = field(
      RESOURCE_GROUP.scopeGroups,
      record,
      field(SCOPE_GROUP.scope, encode('otlp.InstrumentationScope', { name: 'gen_ai' })),
    );
    const resource = field(
      RESOURCE_GROUP.resource,
      encode('otlp.Resource', { attributes: keyValues({ 'agentcol.capture.mode': 'NO_CONTENT' }) }),
    );
    const { batch } = run('traces', field(REQUEST.resourceGroups, group, resource), open);
    expect(batch.records).toBe(1);
    expect(batch.bytes.includes('private')).toBe(false);
  });

  it('lets nothing through in an unknown, repeated or mistyped field', () => {
    const unknown = field(tagOf(99, DELIMITED), 'private');
    const value = (text) => field(KEY_VALUE.value, encode('otlp.AnyValue', anyValue(text)));
    const key = (text) => field(KEY_VALUE.key, text);
    const bytes = Buffer.concat([
      unknown,
      wrap(
        field(SPAN.name, 'private name'),
        field(SPAN.traceId, 'private'),
        encode('otlp.Span', span({ attributes: { 'gen_ai.operation.name': 'chat' } })),
        unknown,
        field(tagOf(SPAN.kind >> 3, DELIMITED), 'private'),
        field(SPAN.attributes, key('gen_ai.request.model'), key('question'), value('private')),
        field(
          SPAN.attributes,
          key('private'),
          key('gen_ai.response.model'),
          value('private'),
          value('gpt-4o'),
          unknown,
        ),
        field(
          SPAN.attributes,
          key('gen_ai.usage.input_tokens'),
          field(KEY_VALUE.value, encode('otlp.AnyValue', anyValue(5)), encode('otlp.AnyValue', anyValue('private'))),
        ),
        field(
          SPAN.attributes,
          key('gen_ai.response.id'),
          field(
            KEY_VALUE.value,
            encode('otlp.AnyValue', anyValue('private')),
            encode('otlp.AnyValue', anyValue('id')),
            unknown,
          ),
        ),
        field(SPAN.status, unknown),
      ),
    ]);
    const { batch } = run('traces', bytes);
    expect(batch.bytes.includes('private')).toBe(false);
    expect(recordsOf('traces', batch.bytes)[0].attributes).toMatchObject({
      'gen_ai.response.model': 'gpt-4o',
      'gen_ai.response.id': 'id',
    });
  });

  it.each([
    [{ traceId: '00'.repeat(16) }, /trace id/],
    [{ traceId: 'abcd' }, /trace id/],
    [{ spanId: '' }, /span's id/],
    [{ parentSpanId: 'abcd' }, /parent id/],
  ])('leaves out a span with %j and keeps its neighbours', (bad, reason) => {
    const result = run('traces', traces([{ name: 'before' }, bad, { name: 'after' }]));
    expect(result).toMatchObject({ rejected: 1, reason: expect.stringMatching(reason) });
    expect(recordsOf('traces', result.batch.bytes).map(({ name }) => name)).toEqual(['before', 'after']);
  });

  it('forwards a span with broken UTF-8 in valid UTF-8', () => {
    const broken = Buffer.from([0x61, 0xe4, 0xbd]);
    const attribute = field(
      SPAN.attributes,
      field(KEY_VALUE.key, broken),
      field(KEY_VALUE.value, field(tagOf(1, DELIMITED), broken)),
    );
    const { batch } = run('traces', wrap(encode('otlp.Span', span()), field(SPAN.name, broken), attribute), redactOnly);
    expect(batch.bytes.includes(broken)).toBe(false);
    expect(recordsOf('traces', batch.bytes)).toMatchObject([{ name: 'a\ufffd', attributes: { 'a\ufffd': 'a\ufffd' } }]);
  });

  it('takes an empty request, and refuses bytes that are no protobuf', () => {
    expect(run('logs', Buffer.alloc(0)).batch.records).toBe(0);
    expect(() => run('traces', Buffer.from('{"resourceSpans":[]}'))).toThrow(/invalid protobuf/);
  });

  it('leaves out a record with too many parts, and keeps the next', () => {
    const attributes = Buffer.alloc(600_000, Buffer.of(SPAN.attributes, 0));
    const result = run('traces', Buffer.concat([wrap(encode('otlp.Span', span()), attributes), traces([{}])]));
    expect(result).toMatchObject({ rejected: 1, reason: expect.stringMatching(/parts/), batch: { records: 1 } });
  });

  it('refuses a request with more than a million records', () => {
    const records = Buffer.alloc(2_000_004, Buffer.of(SCOPE_GROUP.records, 0));
    expect(() => run('logs', field(REQUEST.resourceGroups, field(RESOURCE_GROUP.scopeGroups, records)))).toThrow(
      /records at most/,
    );
  });
});
