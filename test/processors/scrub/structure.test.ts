import { isUtf8 } from 'node:buffer';
import { describe, expect, it } from 'vitest';
import { ANY_VALUE, LIST } from '../../../src/otlp/fields.js';
import { readValue } from '../../../src/otlp/values.js';
import { tagOf, Writer } from '../../../src/otlp/wire.js';
import { encodeValue, filler, harness } from './harness.js';

const { text, value, bytes, found } = harness();
const json = JSON.stringify;

/** One rule must give the same result on an OTLP map, on JSON, and on JSON within JSON. */
function expectEverywhere(input: object, expected: object) {
  expect(value(input)).toEqual(expected);
  expect(JSON.parse(text(json(input, null, 2)))).toEqual(expected);
  expect(text(json([json({ a: json(input) })]))).toBe(json([json({ a: json(expected) })]));
}

describe('temp: state', () => {
  it.each([
    [{ state_delta: { 'temp:auth': 'x', step: 2 } }, { state_delta: { step: 2 } }],
    [{ a: 1, 'temp:x': { b: ['}', { 'temp:y': 1 }] }, 'temp:z': null }, { a: 1 }],
    [
      { 'temp:x': 1, a: 1, 'temp:y': [], b: 2, 'state.temp:z': true },
      { a: 1, b: 2 },
    ],
    [[{ 'temp:x': 1, 'temp:y': 2 }], [{}]],
    [{ value: 'x', type: 'set', key: 'temp:x' }, { type: 'set' }],
  ])('goes from %j', expectEverywhere);

  it.each([
    ['{"a":"ann@example.com","temp:x":"cut of', '{"a":"[REDACTED:email]"'],
    ['{"a":1,"temp:x":{"b":["cut', '{"a":1'],
    ['{"a":1,"temp:scr', '{"a":1'],
    ["{'temp:x': datetime.date(2026, 1, 2), 'a': \"it's\", 'temp:y': 'cut", "{'a': \"it's\""],
    ["{'temp:x': <Cart object at 0x7f>, 'a': 1}", "{'a': 1}"],
    ["{'temp:x': <Cart state=<State.OPEN: 1> note='x'>, 'a': 1}", "{'a': 1}"],
    ['Sent {"temp\\u003ax": 1, "a": 2} to the tool', 'Sent {"a": 2} to the tool'],
    ["{'temp:x': Cart(\n  items=['a']\n), 'a': 1}", "{'a': 1}"],
    ['a: 1\ntemp:x: two words\nb: 2', 'a: 1\n\nb: 2'],
    ['a=1 temp:x=secret b=2', 'a=1  b=2'],
    ['/p?a=1&temp%3Ax=se%20cret&b=2', '/p?a=1&b=2'],
    ['[["temp:x","secret"],["a",1]]', '[[],["a",1]]'],
    ['{\\"temp:x\\":\\"secret\\",\\"a\\":1}', '{\\"a\\":1}'],
  ])('goes from the text %s', (input, expected) => {
    expect(text(input, 'metadata')).toBe(expected);
    expect(found).toContain('temp');
  });
});

describe('reasoning', () => {
  const gone = '[REDACTED:reasoning]';
  const shapes = (thought: string) => [
    {
      parts: [
        { text: thought, thought: true, thoughtSignature: thought },
        { text: 'answer', thought: false },
      ],
    },
    { thought: true, text: thought },
    { type: 'thinking', thinking: thought, signature: thought },
    { data: thought, type: 'redacted_thinking' },
    { content: thought, type: 'reasoning' },
    { role: 'reasoning', content: thought },
    { type: 'reasoningBlock', text: thought },
    { block_type: 'thinking', content: thought },
    { type: 'response.reasoning_summary_text.delta', delta: thought },
    { text: `${thought}</think>\n\nanswer` },
    { summary: thought === gone ? gone : [{ text: thought, type: 'summary_text' }], type: 'reasoning', content: null },
    { type: 'reasoning', text: thought, providerOptions: { anthropic: { signature: thought } } },
    { reasoningContent: { reasoningText: { text: thought, signature: thought } } },
    { role: 'assistant', content: 'answer', reasoning_content: thought },
    { text: thought === gone ? `<think>${gone}</think>answer` : `<think>${thought}</think>answer` },
  ];
  const thought = 'I should look it up';

  it.each(shapes(thought).map((shape, index) => [shape, shapes(gone)[index]]))('goes from %j', (input, expected) => {
    expectEverywhere(input, expected);
    expect(new Set(found)).toEqual(new Set(['reasoning']));
    expect(harness({}, { keepReasoning: true }).value(input)).toEqual(input);
  });

  it.each([
    `[{"type":"reasoning","content":"${thought}`,
    `[{"text":"${thought}","thought":tr`,
    `[{"content":"${thought}","type":"reaso`,
    `[Part(\n  text='${thought}',\n  thought=True\n), Part(text='answer')]`,
    `[Part(\n  text="""${thought},\n"yes" it is""",\n  thought=True\n)]`,
    `ModelResponse(parts=[ThinkingPart(content='${thought}')])`,
  ])('goes from the text %s', (input) => {
    expect(text(input)).toContain(gone);
    expect(text(input)).not.toMatch(/should|yes/);
  });

  it('leaves settings, counts, schemas and prose', () => {
    const input = {
      reasoning_effort: 'high',
      reasoning: { effort: 'low', summary: 'auto' },
      thinking: { type: 'enabled', budget_tokens: 1024 },
      usage: { reasoning: 12 },
      properties: { reasoning: { type: 'string', description: 'Why' } },
      text: 'Reasoning: think in <thinking> tags',
      items: ['reassign', 'reason', 'thought_leadership'].map((type) => ({ type, content: 'Some text' })),
      rule: 'Finish your notes with </think> and answer',
      answer: '<think>\n\n</think>\n\nHello',
    };
    expectEverywhere(input, input);
  });
});

describe('blobs', () => {
  const base64 = Buffer.from(
    Array.from({ length: 600 }, (_, index) => (index * index * 7 + index * 13) % 251),
  ).toString('base64');

  it.each([
    [
      { inlineData: { data: 'AAECAwQF', mimeType: 'image/png' } },
      { inlineData: { data: '[BLOB:image/png 6 bytes]', mimeType: 'image/png' } },
    ],
    [
      { type: 'blob', mime_type: 'audio/mp3', content: base64 },
      { type: 'blob', mime_type: 'audio/mp3', content: '[BLOB:audio/mp3 600 bytes]' },
    ],
    [{ url: 'see data:image/jpeg;base64,AAECAw== here' }, { url: 'see [BLOB:image/jpeg 4 bytes] here' }],
    [{ result: `a.${base64}.b` }, { result: 'a.[BLOB:binary 600 bytes].b' }],
    [{ result: `file: ${base64}` }, { result: 'file: [BLOB:binary 600 bytes]' }],
    [{ result: base64.replace(/.{76}/g, '$&\r\n') }, { result: '[BLOB:binary 600 bytes]' }],
  ])('gives type and size, case %#', expectEverywhere);

  it('leaves hashes, sequences and text files', () => {
    const input = {
      a: filler(512, '0123456789abcdef'),
      b: filler(512, 'ACGTTGA'),
      mime_type: 'text/plain',
      content: 'Hello',
    };
    expectEverywhere(input, input);
    expect(text(base64, 'metadata')).toBe(base64);
  });

  it('reads bytes as text if they are', () => {
    const bytesValue = (data: Buffer) => Buffer.concat([Buffer.from([ANY_VALUE.bytes, data.length]), data]);
    expect(bytes(bytesValue(Buffer.from('ann@example.com')))).toEqual(bytesValue(Buffer.from('[REDACTED:email]')));
    expect(bytes(bytesValue(Buffer.from([0xff, 0xd8, 0])))).toEqual(encodeValue('[BLOB:binary 3 bytes]'));
    expect(bytes(bytesValue(Buffer.from([0xff, 0xd8, 0])), 'id', 'metadata')).toBeUndefined();
  });
});

describe('the size limit', () => {
  const limit = 1000;
  const small = harness({}, { maxValueBytes: limit });
  const long = 'wörd "quoted" 👍\n'.repeat(500);

  it('cuts the longest strings first, also within nested JSON', () => {
    const result = small.text(json([{ a: long }, { b: json({ c: long, d: 1 }) }, { last: 'kept' }]));
    const [first, second, last] = JSON.parse(result);
    expect(first.a).toMatch(/^wörd "quoted".*\[TRUNCATED\]$/s);
    expect(JSON.parse(second.b).d).toBe(1);
    expect(last).toEqual({ last: 'kept' });
    expect(Buffer.byteLength(result)).toBeLessThanOrEqual(limit);
    expect(small.found).toEqual(['truncated']);
  });

  it('closes JSON that has too many members', () => {
    const { rows } = JSON.parse(small.text(json({ rows: Array.from({ length: 900 }, (_, index) => index) })));
    expect([rows[0], rows.at(-1)]).toEqual([0, '[TRUNCATED]']);
  });

  it('masks before it cuts', () => {
    for (let gap = limit - 40; gap < limit; gap++)
      expect(small.text(`${'.'.repeat(gap)}olivia@example.com ${long}`)).not.toContain('oli');
  });

  it('bounds a list as a whole', () => {
    const result = small.bytes(encodeValue(Array.from({ length: 900 }, () => ({ role: 'user' })))) as Buffer;
    expect(result.length).toBeLessThanOrEqual(limit);
    expect(readValue(result, 0, result.length)).toContainEqual({ role: 'user' });
    expect(small.bytes(result)).toBeUndefined();
  });
});

describe('protobuf', () => {
  it('repairs UTF-8, in keys too', () => {
    const broken = Buffer.from(
      encodeValue({ 'k??': ['v??'] })
        .toString('latin1')
        .replaceAll('??', '\xe4\xbd'),
      'latin1',
    );
    const result = bytes(broken) as Buffer;
    expect(readValue(result, 0, result.length)).toEqual({ 'k\ufffd': ['v\ufffd'] });
    expect(found).toEqual(['utf8', 'utf8']);
    expect(isUtf8(Buffer.from(text(Buffer.from([0xe4, 0xbd]))))).toBe(true);
  });

  it('drops unknown and overridden fields', () => {
    const out = new Writer();
    out.text(ANY_VALUE.string, 'overridden');
    const list = out.open(ANY_VALUE.array);
    out.text(tagOf(9, 2), 'unknown');
    out.delimited(LIST.values, Buffer.concat([encodeValue('first'), encodeValue(1)]));
    out.close(list);
    out.text(tagOf(15, 2), 'unknown');
    expect(bytes(out.finish())).toEqual(encodeValue([1]));
  });

  it('keeps a header a list, and finds pairs and flags in lists', () => {
    const mask = '[REDACTED:credential]';
    expect(value(['a', 'b'], 'http.request.header.authorization', 'metadata')).toEqual([mask, mask]);
    expect(value(['run', '--api-key', 'x', 'y'], 'process.command_args', 'metadata')).toEqual([
      'run',
      '--api-key',
      mask,
      'y',
    ]);
    expect(
      value([
        ['Cookie', 'x'],
        ['temp:a', 'x'],
        ['a', 'x'],
      ]),
    ).toEqual([
      ['Cookie', mask],
      ['a', 'x'],
    ]);
    expect(
      bytes(encodeValue(['api_key:string', 'password:number']), 'agentcol.tool.arguments.types', 'metadata'),
    ).toBeUndefined();
  });

  it('masks a value whose name tells only once it is masked itself', () => {
    expect(value([['4111 1111 1111 1111"Cookie', 'x']])).toEqual([['[REDACTED:card]"Cookie', '[REDACTED:credential]']]);
  });

  it('refuses bad bytes and deep nesting', () => {
    const nested = (depth: number) => (depth === 0 ? 1 : [nested(depth - 1)]);
    expect(bytes(encodeValue(nested(64)))).toBeUndefined();
    expect(() => bytes(encodeValue(nested(66)))).toThrow(/nests deeper/);
    expect(() => bytes(Buffer.from([ANY_VALUE.string, 9, 65]))).toThrow(/invalid protobuf/);
  });
});
