import { isUtf8 } from 'node:buffer';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Refusal } from '../../../src/otlp/refusal.js';
import { readValue } from '../../../src/otlp/values.js';
import { encodeValue, filler, harness, JWT, PEM, VENDOR_KEYS } from './harness.js';

const runs = { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 1500) };
const { text, value, bytes } = harness();
const json = JSON.stringify;

const repr = (item): string => {
  if (typeof item === 'string') {
    const body = item.replace(/\\/g, '\\\\').replace(/\n/g, '\\n');
    return item.includes("'") && !item.includes('"') ? `"${body}"` : `'${body.replace(/'/g, "\\'")}'`;
  }
  if (Array.isArray(item)) return `[${item.map(repr).join(', ')}]`;
  if (item === null || typeof item !== 'object')
    return { null: 'None', true: 'True', false: 'False' }[String(item)] ?? String(item);
  return `{${Object.entries(item)
    .map(([key, inner]) => `${repr(key)}: ${repr(inner)}`)
    .join(', ')}}`;
};
const unicodeEscape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
/** As .NET writes JSON, only more so. */
const overEscaped = (item): string =>
  json(item).replace(/"(?:[^"\\]|\\.)*"/g, (literal) => `"${JSON.parse(literal).replace(/[^a-y\d]/g, unicodeEscape)}"`);

const ENCODINGS = [
  json,
  (item) => json(item, null, 1).replaceAll('/', '\\/'),
  overEscaped,
  repr,
  (item) => `Call(id=1, args=${repr(item)})`,
  (item) => `It's done (really): ${json(item)} isn't it`,
  (item) => `https://example.com/?q=${encodeURIComponent(json(item))}&page=2`,
];

const MARK = 'Zq7Zq7Zq7';
const secrets = fc.oneof(
  fc
    .tuple(
      fc.constantFrom('', 'see ', 'é\n', '\t', 'say "', '(', 'a=', "it's: "),
      fc.constantFrom(
        ...VENDOR_KEYS.map((key) => [key, key.slice(-9, -3)]),
        [JWT, JWT.slice(-9)],
        [PEM, filler(9)],
        ['olivia@example.com', 'olivia'],
        ['4539 1488 0343 6467', '1488'],
        ['GB82WEST12345698765432', '98765'],
        ['219-09-9999', '9999'],
        ['+44 20 7946 0958', '7946'],
        ['203.0.113.77', '113.77'],
        [`mysql://app:${MARK}@db/x`, MARK],
        [`password=${MARK}`, MARK],
        [`Bearer ${MARK}`, MARK],
      ),
      fc.constantFrom('', ' ok', '.', '\nok', '" then', ')', ', b'),
    )
    .map(([before, [secret, trace], after]) => ({ item: before + secret + after, trace })),
  fc
    .tuple(
      fc.constantFrom('temp:x', 'api_key', 'X-Auth-Token', 'reasoning_content'),
      fc.constantFrom(MARK, `a "b" it's \\ ${MARK}`, [1, MARK]),
    )
    .map(([key, inner]) => ({ item: { a: 1, [key]: inner }, trace: MARK })),
  fc.constant({ item: { text: MARK, thought: true }, trace: MARK }),
  fc.constant({ item: { n: 4539148803436467 }, trace: '1488' }),
);
const neighbours = fc.oneof(
  fc.string({ unit: fc.constantFrom(...'ab "\'\\{}[]():,=\né%') }),
  fc.nat(999),
  fc.constant(null),
);
const layers = fc.array(fc.tuple(neighbours, neighbours, fc.boolean(), fc.option(fc.constantFrom(...ENCODINGS))), {
  maxLength: 5,
});

const FRAGMENTS = [
  ...'"\'\\{}[]():,=&;@%<>.-_/+ \n\té0'.split(''),
  ...[
    '\\"',
    '\\n',
    '\\u0022',
    '%22',
    '%3D',
    '": "',
    '":',
    '", "',
    '://',
    '--',
    'temp:x',
    'password',
    'token',
    'Cookie',
    'name',
    'value',
  ],
  ...[
    'text',
    'thought',
    'true',
    'type',
    'reasoning',
    'blob',
    'data',
    'card ',
    'phone ',
    'Bearer ',
    '<think>',
    '</think>',
    'abc123',
    'password is ',
    'password: ',
    'пароль ',
    '：',
    '４１１１',
    'ssn ',
    'key ',
    'A_KEY=',
    'kind: Secret\n',
    'data:\n  ',
    'machine a login b ',
    filler(24),
    'password "a=1 (b" ',
    '**',
    '`',
    '$1',
    'str = ',
    'name: ',
    ' value: ',
    'a',
  ],
  ...[
    'ann@example.com',
    '4111111111111111',
    '4111 1111 1111 1111',
    '415-555-0123',
    '10.0.0.1',
    '2001:db8::1',
    '[REDACTED:card]',
    JWT,
  ],
];
const soup = fc.array(fc.constantFrom(...FRAGMENTS), { maxLength: 14, size: 'max' }).map((parts) => parts.join(''));
const word = fc.oneof(fc.constantFrom(...FRAGMENTS), soup);
const { tree } = fc.letrec((tie) => ({
  tree: fc.oneof(
    { maxDepth: 4 },
    word,
    fc.constantFrom(null, true, 7, 4111111111111111, -4111111111111111, 4155550123, 1.5e300),
    fc.array(tie('tree'), { maxLength: 4 }),
    fc.dictionary(word, tie('tree'), { maxKeys: 4, noNullPrototype: true }),
    tie('tree').map((inner) => json(inner)),
  ),
}));

describe('the scrubber', () => {
  it('never lets a planted secret through, at any place, nesting and encoding', () => {
    fc.assert(
      fc.property(secrets, layers, ({ item, trace }, wrappers) => {
        const planted = wrappers.reduce((inner, [before, after, isList, encode]) => {
          const outer = isList ? [before, inner, after] : { before, inner, after };
          return encode ? encode(outer) : outer;
        }, item);
        const result = value(planted);
        expect(json(result)).not.toContain(trace);
        expect(json(result)).not.toContain('TRUNCATED');
      }),
      runs,
    );
  });

  it('never lets a keyed secret through a cut', () => {
    const whole = json([json({ a: 'x', 'temp:k': { b: MARK }, password: MARK, c: repr({ token: MARK }) })]);
    for (let end = 0; end <= whole.length; end++) expect(text(whole.slice(0, end))).not.toContain('Zq');
  });

  it.each([
    ['by default', harness()],
    [
      'with hashes, patterns and a small limit',
      harness({ detectors: { card: 'hash', credential: 'hash' }, patterns: ['41\\d+', 'a.c'] }, { maxValueBytes: 256 }),
    ],
  ])('keeps JSON valid and changes nothing the second time, %s', (_, { text, bytes }) => {
    fc.assert(
      fc.property(tree, fc.constantFrom(json, overEscaped), (item, encode) => {
        const result = text(encode([item]));
        expect(() => JSON.parse(result)).not.toThrow();
        expect(text(result)).toBe(result);
        expect(bytes(bytes(encodeValue(item)) ?? encodeValue(item))).toBeUndefined();
      }),
      runs,
    );
  });

  it('changes nothing the second time in any text', () => {
    fc.assert(
      fc.property(soup, soup, (first, second) => {
        const result = text(first + second);
        expect(text(result)).toBe(result);
        expect(result).not.toContain('TRUNCATED');
      }),
      runs,
    );
  });

  it('refuses damaged protobuf or gives a value that decodes', () => {
    fc.assert(
      fc.property(tree, fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 3 }), (item, damage) => {
        const input = Buffer.from(encodeValue([item]));
        for (const [at, byte] of damage) input[at % input.length] = byte;
        let result: Buffer;
        try {
          result = bytes(input) ?? input;
        } catch (error) {
          expect(error).toBeInstanceOf(Refusal);
          return;
        }
        expect(isUtf8(Buffer.from(json(readValue(result, 0, result.length))))).toBe(true);
        expect(bytes(result)).toBeUndefined();
      }),
      runs,
    );
  });

  it('answers from memory as it would afresh, findings and all', () => {
    const seasoned = harness();
    const padding =
      'Words that make this message long enough to be remembered, with the same start as all the others. ';
    fc.assert(
      fc.property(
        fc.array(tree, { minLength: 1, maxLength: 3 }),
        fc.constantFrom('content', 'metadata'),
        (items, use) => {
          const history = items.map((item) => ({ text: padding + json(item), item }));
          const afresh = harness();
          const expected = afresh.text(json(history), use);
          seasoned.text(json(history), 'identity');
          seasoned.text(json({ contents: history.toReversed() }), use);
          expect(seasoned.text(json(history), use)).toBe(expected);
          expect(seasoned.found).toEqual(afresh.found);
        },
      ),
      { ...runs, numRuns: runs.numRuns / 10 },
    );
  });

  it('reads deep nesting, and gives up a text that would take more than linear time', () => {
    const deep = (inner: string) => `${'['.repeat(5000)}${inner}${']'.repeat(5000)}`;
    expect(text(deep('{"temp:x":1}'))).toBe(deep('{}'));
    expect(text(`ann%${'25'.repeat(500)}40example.com`)).toBe('"[TRUNCATED]"');
  });
});
