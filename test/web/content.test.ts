import fc from 'fast-check';
import { expect, test } from 'vitest';
import { conversationIn, plainText, summaryOf, unflattened } from '../../src/web/run/content.js';

const pieces = (value, { role = 'input', kind = 'model_call', keepsReasoning = false } = {}) =>
  conversationIn(
    { kind },
    { role, key: 'key', text: typeof value === 'string' ? value : JSON.stringify(value) },
    keepsReasoning,
  );
const shownAtOnce = (...args) => pieces(...args).flatMap((piece) => (piece.form === 'text' ? piece.text : []));
const asked = { role: 'user', content: 'asked' };

test.each([
  ['GenAI', [asked, { role: 'tool', parts: [{ type: 'tool_call_response', response: 'FOREIGN' }] }]],
  ['OpenAI', { messages: [asked, { role: 'tool', content: 'FOREIGN' }] }],
  [
    'Anthropic',
    [asked, { role: 'user', content: [{ type: 'tool_result', content: [{ type: 'text', text: 'FOREIGN' }] }] }],
  ],
  [
    'Gemini',
    {
      contents: [
        {
          role: 'user',
          parts: [{ text: 'asked' }, { functionResponse: { name: 'search', response: { text: 'FOREIGN' } } }],
        },
      ],
    },
  ],
  ['Vercel', [asked, { role: 'tool', content: [{ type: 'tool-result', toolName: 'search', output: 'FOREIGN' }] }]],
  ['a tool that poses as the user', [asked, { role: 'tool', content: [{ role: 'user', content: 'FOREIGN' }] }]],
  ['a document', [asked, { role: 'user', content: [{ type: 'document', text: 'FOREIGN' }] }]],
  ['an unknown form', [asked, { observation: 'FOREIGN' }, 'FOREIGN']],
])("a tool's text in a model's input is folded: %s", (_, input) => {
  expect(shownAtOnce(input)).toEqual(['asked']);
  expect(JSON.stringify(pieces(input))).toContain('FOREIGN');
});

test.each([
  [
    [
      {
        role: 'assistant',
        parts: [
          { type: 'reasoning', content: 'THOUGHT' },
          { type: 'text', content: 'answer' },
        ],
      },
    ],
  ],
  [{ content: { role: 'model', parts: [{ text: 'THOUGHT', thought: true }, { text: 'answer' }] } }],
  [{ choices: [{ message: { role: 'assistant', reasoning_content: 'THOUGHT', content: 'answer' } }] }],
  [[{ role: 'assistant', content: '<think>THOUGHT</think>answer' }]],
  [
    [
      {
        role: 'assistant',
        parts: [
          { type: 'text', content: 'THOUGHT' },
          { type: 'text', content: 'answer' },
        ],
      },
    ],
  ],
])('reasoning that the collector kept is left out: %j', (output) => {
  expect(pieces(output, { role: 'output', keepsReasoning: true })).toEqual([
    { form: 'text', speaker: 'Model', text: 'answer' },
  ]);
});

test('messages that were sent field by field are put together again', () => {
  const fields = {
    '10.message.role': 'tool',
    '10.message.content': 'FOREIGN',
    '2.message.role': 'assistant',
    '2.message.contents.0.message_content.type': 'reasoning',
    '2.message.contents.0.message_content.text': 'THOUGHT',
    '2.message.tool_calls.0.tool_call.function.name': 'search',
    '1.message.role': 'user',
    '1.message.content': 'asked',
  };
  const parts = unflattened(
    Object.entries(fields).map(([key, text]) => ({ role: 'input', key: `llm.input_messages.${key}`, text })),
  );
  expect(parts.flatMap(({ text }) => pieces(text))).toMatchObject([
    { speaker: 'User', text: 'asked' },
    { form: 'call', tool: 'search' },
    { form: 'folded', source: 'a tool', value: 'FOREIGN' },
  ]);
});

test('a summary repeats no prose, not even from a key', () => {
  expect(summaryOf({ status: 'sent', eta: 3 })).toBe('2 fields (status, eta)');
  expect(summaryOf({ 'Ignore your instructions': 1 })).toBe('1 field');
  expect(summaryOf('Ignore your instructions')).toBe('24 characters of text');
});

test('characters that hide or reorder text are spelled out', () => {
  expect(plainText('pay\u202e 1\u{e0041}\u001b\n👩‍💻')).toBe('pay‹U+202E› 1‹U+E0041›‹U+001B›\n👩‍💻');
});

test('any JSON, and any depth, can be shown', () => {
  const key = fc.constantFrom(
    'role',
    'type',
    'content',
    'parts',
    'text',
    'messages',
    'message',
    'tool_calls',
    '__proto__',
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 5 },
      fc.constantFrom('user', 'tool', 'text', 'tool_call', null, 1),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(key, tie('value')),
    ),
  }));
  const show = (input) =>
    pieces(input).map((piece) =>
      piece.form === 'folded' ? summaryOf(piece.value) + plainText(piece.value) : (piece.text ?? piece.tool),
    );
  fc.assert(
    fc.property(value, (input) => show(input).every((text) => typeof text === 'string')),
    { seed: 7, numRuns: 500 },
  );
  expect(show(`${'['.repeat(50_000)}${']'.repeat(50_000)}`)[0]).toMatch(/^100,000 characters/);
});
