import fc from 'fast-check';
import { expect, test } from 'vitest';
import { serialize } from '../../../src/hooks/content/serialize.js';

const seeded = { seed: 4, numRuns: 300 };

test('ordinary JSON comes through unchanged', () => {
  const ordinary = fc.jsonValue({ maxDepth: 5 }).filter((value) => !JSON.stringify(value).includes('temp:'));
  fc.assert(
    fc.property(ordinary, (value) => serialize(value, { maxLength: 1e6 }) === JSON.stringify(value)),
    seeded,
  );
});

test('any value gives valid JSON of bounded size', () => {
  const anything = fc.anything({
    withBigInt: true,
    withMap: true,
    withSet: true,
    withDate: true,
    withTypedArray: true,
  });
  fc.assert(
    fc.property(fc.array(anything, { minLength: 20 }), (value) => {
      const text = serialize(value, { maxLength: 200 });
      JSON.parse(text);
      expect(text.length).toBeLessThan(2000);
    }),
    seeded,
  );
});

test('a temp entry is gone at any nesting and encoding', () => {
  const wrappers = [
    (inner) => [1, inner],
    (inner) => ({ inner }),
    (inner) => new Map([['inner', inner]]),
    (inner) => JSON.stringify(inner),
    (inner) => `State: ${JSON.stringify(inner)}`,
    (inner) => JSON.stringify([inner, 'cut off']).slice(0, -4),
  ];
  fc.assert(
    fc.property(fc.array(fc.constantFrom(...wrappers), { maxLength: 5 }), (chosen) => {
      const value = chosen.reduce((inner, wrap) => wrap(inner), { step: 2, 'temp:auth': 'SECRET' });
      expect(serialize(value, { maxLength: 1e6 })).not.toContain('SECRET');
    }),
    seeded,
  );
});

test('text that only mentions the prefix stays byte for byte', () => {
  for (const text of ['temp: 21 degrees', '{ "note": "temp: high", "id": 12345678901234567890 }']) {
    expect(JSON.parse(serialize(text, { maxLength: 1000 }))).toBe(text);
  }
});

test('an object that shares its branches is cut, not expanded', () => {
  let value = {};
  for (let level = 0; level < 100; level++) value = { left: value, right: value };
  expect(serialize(value, { maxLength: 1000 }).length).toBeLessThan(3000);
});
