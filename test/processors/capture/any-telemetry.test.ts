// Whatever the sender, the key and the field, a sentence does not get through on default settings.
import * as semconv from '@opentelemetry/semantic-conventions/incubating';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { DIALECTS } from '../../../src/dialects/all.js';
import { DESCRIPTIVE_KEYS } from '../../../src/dialects/standard.js';
import { PROTOCOL, requestType } from '../../../src/otlp/schema.js';
import { makeBoundary, pass } from '../../support/boundary.js';
import { anyValue, logRecord, span, traces } from '../../support/otlp.js';

const MARK = 'zorblatt';
const seeded = (numRuns) => ({
  seed: Number(process.env.FUZZ_SEED ?? 14),
  numRuns: Number(process.env.FUZZ_RUNS ?? numRuns),
});

const sentence = fc.constantFrom(
  'I am Greta Zorblatt and my test was positive',
  'where is my zorblatt order',
  "don't tell Zorblatt's wife, please",
  'Zorblatt owes the clinic money since last spring and nobody knows',
  'mein Name ist Zorblatt',
  '我叫Zorblatt，请帮忙',
);
const quoted = (text) => `'${text.replaceAll("'", "''")}'`;
const CARRIERS = [
  (text) => text,
  (text) => `request failed: ${text}`,
  (text) => JSON.stringify({ msg: text }),
  (text) => `https://shop.example/ask?q=${encodeURIComponent(text)}`,
  (text) => `GET /ask/${encodeURIComponent(text)}#${text}`,
  (text) => `/ask?q=${text}`,
  (text) => `insert into t values (${quoted(text)})`,
  (text) => `insert into t values ('${text}')`,
  (text) => `select a from t -- ${text}`,
  (text) => `SET question ${text}`,
  (text) => `Error: ${text}\n    at ask (/app/shop.js:1:2)`,
];
const text = fc.tuple(sentence, fc.constantFrom(...CARRIERS)).map(([said, carry]) => carry(said));
const value = text.chain((said) =>
  fc.constantFrom(said, said, said, [said], { said }, { [said]: 1 }, Buffer.from(said)),
);

/** The application vouches for these itself. */
const isDeclaredSafe = (key) => key === 'service.name' || key.startsWith('agentcol.state.tracked.');
const lists = DIALECTS.flatMap(({ words, ids, names, numbers, bareWords, markers, aliases, content, syntaxes }) => [
  words,
  ids,
  names,
  numbers,
  bareWords,
  markers,
  ...[aliases, content, syntaxes].map((table) => Object.values(table ?? {})),
]);
const listed = lists.flat(2).flatMap((glob) => glob?.replaceAll('*', 'x') ?? []);
const standard = Object.entries(semconv).flatMap(([name, key]) =>
  name.startsWith('ATTR_') ? (typeof key === 'string' ? key : key('x')) : [],
);
const withSyntax = DIALECTS.flatMap(({ syntaxes }) => Object.values(syntaxes ?? {}).flat());
const OWN_LISTS = [
  'agentcol.content.removed',
  'agentcol.content.kept',
  'agentcol.state.keys',
  'agentcol.tool.arguments.types',
];
const key = fc
  .oneof(
    fc.constantFrom(...listed),
    fc.constantFrom(...standard),
    fc.constantFrom(...withSyntax, ...OWN_LISTS),
    fc.stringMatching(/^[a-y]{1,8}(\.[a-y_]{1,8}){0,2}$/),
  )
  .filter((name) => !isDeclaredSafe(name));

const context = fc.constantFrom(
  ['db.system', 'sqlite'],
  ['db.system.name', 'redis'],
  ['http.route', '/ask'],
  ['gen_ai.operation.name', 'execute_tool'],
  ['openinference.span.kind', 'AGENT'],
  ['traceloop.span.kind', 'tool'],
);
const pairs = (keys) =>
  fc
    .array(
      fc.oneof({ arbitrary: fc.tuple(keys, value), weight: 6 }, fc.tuple(text, fc.constantFrom(1, '', 'x')), context),
      { maxLength: 5 },
    )
    .map((entries) => entries.map(([name, held]) => ({ key: name, value: anyValue(held) })));
const attributes = pairs(key);
const resourceAttributes = pairs(key.filter((name) => !DESCRIPTIVE_KEYS.has(name)));

const spans = fc
  .record({
    name: text,
    kind: fc.nat(5),
    traceState: text,
    attributes,
    status: fc.record({ code: fc.nat(2), message: text }),
    events: fc.array(fc.record({ name: fc.oneof(text, fc.constant('exception')), attributes }), { maxLength: 2 }),
    links: fc.array(fc.record({ traceState: text, attributes }), { maxLength: 1 }),
  })
  .map((fields) => ({ ...span({ start: 1 }), ...fields }));
const logRecords = fc
  .record({ eventName: fc.oneof(text, fc.constant('')), severityText: text, body: value.map(anyValue), attributes })
  .map((fields) => ({ ...logRecord({ time: 1 }), ...fields }));
const metrics = fc
  .record({ attributes: resourceAttributes, exemplars: fc.tuple(fc.record({ filteredAttributes: attributes })) })
  .map((point) => ({ name: 'asked', gauge: { dataPoints: [point] } }));

const scopes = DIALECTS.flatMap((dialect) => dialect.scopes ?? []).map((glob) => glob.replaceAll('*', ''));
const scope = fc.record({
  name: fc.oneof(fc.stringMatching(/^[a-y.]{1,12}$/), fc.constant('app'), fc.constantFrom(...scopes), text),
  version: text,
  attributes,
});
const resource = fc.record({
  attributes: resourceAttributes,
  entityRefs: fc.tuple(fc.record({ type: text, schemaUrl: text })),
});

const closed = makeBoundary();
const open = makeBoundary({ capture: { default: 'SPAN_AND_EVENT' } });
const AROUND_MARK = new RegExp(`.{0,60}${MARK}.{0,20}`, 'is');
const leakIn = (written) => AROUND_MARK.exec(written.toString())?.[0];

it.each([
  ['traces', spans],
  ['logs', logRecords],
  ['metrics', metrics],
])('finds no planted text in %s, nor once kept content is narrowed', (signal, records) => {
  const names = PROTOCOL[signal];
  const type = requestType(signal);
  const property = fc.property(records, scope, resource, text, (record, scope, resource, schemaUrl) => {
    const group = { resource, schemaUrl, [names.scopes]: [{ scope, schemaUrl, [names.records]: [record] }] };
    const bytes = Buffer.from(type.encode(type.fromObject({ [names.groups]: [group] })).finish());
    const { batch, counts } = closed.process({ stage: 'raw', signal, bytes });
    expect([leakIn(bytes) !== undefined, batch.records, batch.hasContent]).toEqual([true, 1, false]);
    expect(leakIn(batch.bytes)).toBeUndefined();
    // The counts' keys go to the collector's log.
    expect(leakIn(JSON.stringify(counts))).toBeUndefined();
    const narrowed = open.narrow(open.process({ stage: 'raw', signal, bytes }).batch, 'NO_CONTENT');
    expect(leakIn(narrowed.bytes)).toBeUndefined();
  });
  fc.assert(property, seeded(600));
});

const shapeOf = (sql, system) =>
  pass('traces', traces([{ attributes: { 'db.system': system, 'db.statement': sql } }]))[0].attributes['db.statement'];
const system = fc.constantFrom('sqlite', 'mysql', 'postgresql', 'other_sql');
const awkward = fc
  .array(fc.constantFrom(MARK, ' ', "'", '"', '`', '--', '/*', '*/', '$$', '#', ';', ')', ',', '\n', ' and ', '7'), {
    maxLength: 12,
  })
  .map((pieces) => pieces.join(''));

it('gives SQL the same shape whatever its escaped literals hold', () => {
  const property = fc.property(awkward, awkward, system, (first, second, system) => {
    expect(shapeOf(`update t set a = ${quoted(first)} where b in (${quoted(second)}, 7)`, system)).toBe(
      'update t set a = ? where b in (?, ?)',
    );
  });
  fc.assert(property, seeded(300));
});

it('lets nothing out of a literal or comment that is cut off or holds backslashes', () => {
  const escaped = awkward.map((said) => `'${said.replaceAll("'", "\\'")}'`);
  const property = fc.property(fc.oneof(escaped, awkward.map(quoted)), fc.nat(), system, (literal, length, system) => {
    const sql = `select a /* ${MARK} */ from t where b = ${literal} and c = ${literal}`;
    expect(shapeOf(sql.slice(0, 6 + (length % sql.length)), system)).not.toContain(MARK.slice(0, 3));
  });
  fc.assert(property, seeded(300));
});
