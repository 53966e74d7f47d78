import fc from 'fast-check';
import protobuf from 'protobufjs';
import { describe, expect, it } from 'vitest';
import { ByteTable, createByteMemo } from '../../src/otlp/byte-memo.js';
import { viewOf } from '../../src/otlp/source.js';
import { DELIMITED, delimitedSize, Fields, snippetOf, tagOf, VARINT, Writer } from '../../src/otlp/wire.js';

const seeded = { seed: 20270102 };

describe('a table of byte runs', () => {
  // Runs of 0x00, 0x80 and 0xff are the ones that read as the doubles 0, -0 and NaN.
  const run = fc
    .tuple(fc.constantFrom(0, 0x61, 0xff), fc.nat(26), fc.nat(26), fc.constantFrom(0, 0x80, 0x62))
    .map(([fill, size, at, odd]) =>
      Buffer.from(Array.from({ length: size }, (_, index) => (index === at ? odd : fill))),
    );

  it('never answers for other bytes or another salt, however crowded', () => {
    const questions = fc.array(fc.tuple(run, fc.nat(2), fc.nat(5)), { minLength: 300, maxLength: 300 });
    let hits = 0;
    const property = fc.property(questions, fc.constantFrom(4, 256), (asked, capacity) => {
      const table = new ByteTable(capacity, 32);
      for (const [bytes, salt, start] of asked) {
        const view = viewOf(Buffer.concat([Buffer.alloc(start, 7), bytes]));
        const end = start + bytes.length;
        const truth = `${salt} ${bytes.toString('hex')}`;
        if (table.has(view, start, end, salt)) {
          hits++;
          expect(table.answer).toBe(truth);
        } else table.add(view, start, end, salt, truth);
      }
    });
    fc.assert(property, { ...seeded, numRuns: 60 });
    expect(hits).toBeGreaterThan(1000);
  });

  it('tells 0 from -0', () => {
    const hexOf = createByteMemo((bytes, start, end) => bytes.toString('hex', start, end), 1);
    for (let tail = 0; tail < 256; tail++) {
      for (const sign of [0, 0x80]) {
        const bytes = Buffer.from([0, 0, 0, 0, 0, 0, 0, sign, 1, 2, 3, 4, 5, 6, 7, tail]);
        expect(hexOf(bytes, 0, 16)).toBe(bytes.toString('hex'));
      }
    }
  });

  it('computes a repeated run once', () => {
    let computed = 0;
    const memo = createByteMemo(() => ++computed);
    const bytes = Buffer.from('gen_ai.request.model gen_ai.request.model');
    expect([memo(bytes, 0, 20), memo(bytes, 21, 41), memo(bytes, 0, 19)]).toEqual([1, 1, 2]);
  });
});

describe('the writer', () => {
  const TEXT = tagOf(1, DELIMITED);
  const NUMBER = tagOf(20, VARINT);

  it('writes what protobufjs writes, in each of its ways, and the walker reads it back', () => {
    const text = fc.string({ unit: fc.constantFrom('a', 'é', 'Ā', '東', '👍', 'x'.repeat(30)), maxLength: 12 });
    const number = fc.nat(53).map((bits) => Math.max(2 ** bits - 1, 0));
    const property = fc.property(fc.array(fc.tuple(text, number)), (pairs) => {
      const out = new Writer(1);
      const expected = protobuf.Writer.create();
      for (const [words, count] of pairs) {
        const bytes = Buffer.from(words);
        const before = out.length;
        out.text(TEXT, words);
        expect(out.length - before).toBe(delimitedSize(bytes.length));
        out.open(TEXT, bytes.length);
        out.snippet(snippetOf(bytes));
        out.open(TEXT, bytes.length);
        out.copyViewed(viewOf(Buffer.from(`<${words}>`)), 1, 1 + bytes.length);
        out.number(NUMBER, count);
        for (let way = 0; way < 3; way++) expected.uint32(TEXT).string(words);
        expected.uint32(NUMBER).uint64(count);
      }
      expect(out.finish().toString('hex')).toBe(Buffer.from(expected.finish()).toString('hex'));
      const read = [];
      for (const field = new Fields(out.finish()); field.next(); )
        read.push(field.tag === TEXT ? field.text() : field.number());
      expect(read).toEqual(pairs.flatMap(([words, count]) => [words, words, words, count]));
    });
    fc.assert(property, seeded);
  });
});
