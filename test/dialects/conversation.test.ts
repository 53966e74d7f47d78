// Formats of which there is no recording, and what must not be taken for a message.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { messagesOf } from '../../src/actions/conversation/action.js';
import { readSources } from '../../src/dialects/conversation/read.js';

const asText = (value) => (typeof value === 'string' ? value : JSON.stringify(value));
const readAll = (content, kind = 'model_call') => messagesOf({ kind }, readSources(content, kind));
const read = (value, role = 'input', kind = 'model_call') => readAll([{ role, key: 'key', text: asText(value) }], kind);
const lines = (parts) =>
  parts.map(({ speaker, type, tool, text }) => [speaker, type, tool, text].filter(Boolean).join(' '));

const system = { role: 'system', content: 'Be brief' };
const asked = { role: 'user', content: 'Where?' };
const args = { id: 7 };
const EXCHANGE = [
  'system text Be brief',
  'user text Where?',
  'model tool_call find {"id":7}',
  'tool tool_result find Here',
];

test.each(
  Object.entries({
    Anthropic: {
      system: [{ type: 'text', text: 'Be brief', cache_control: { type: 'ephemeral' } }],
      messages: [
        asked,
        { role: 'assistant', content: [{ type: 'tool_use', id: 'a', name: 'find', input: args }] },
        {
          role: 'user',
          content: [{ type: 'tool_result', tool_use_id: 'a', content: [{ type: 'text', text: 'Here' }] }],
        },
      ],
    },
    Bedrock: {
      system: [{ text: 'Be brief' }],
      messages: [
        { role: 'user', content: [{ text: 'Where?' }] },
        { role: 'assistant', content: [{ toolUse: { toolUseId: 'a', name: 'find', input: args } }] },
        { role: 'user', content: [{ toolResult: { toolUseId: 'a', content: [{ text: 'Here' }] } }] },
      ],
    },
    Gemini: {
      systemInstruction: { parts: [{ text: 'Be brief' }] },
      contents: [
        { role: 'user', parts: [{ text: 'Where?', function_call: null }] },
        { role: 'model', parts: [{ text: null, function_call: { name: 'find', args } }] },
        { role: 'user', parts: [{ function_response: { name: 'find', response: 'Here' } }] },
      ],
    },
    'OpenAI Responses': {
      instructions: 'Be brief',
      input: [
        { role: 'user', content: [{ type: 'input_text', text: 'Where?' }] },
        { type: 'function_call', call_id: 'a', name: 'find', arguments: '{"id":7}' },
        { type: 'function_call_output', call_id: 'a', output: 'Here' },
      ],
    },
    'OpenAI functions': [
      system,
      asked,
      { role: 'assistant', content: null, function_call: { name: 'find', arguments: '{"id":7}' } },
      { role: 'function', name: 'find', content: 'Here' },
    ],
    LiveKit: {
      items: [
        { type: 'message', role: 'system', content: ['Be brief'] },
        { type: 'message', role: 'user', content: ['Where?'] },
        { type: 'function_call', call_id: 'a', name: 'find', arguments: '{"id":7}' },
        { type: 'function_call_output', call_id: 'a', name: 'find', output: 'Here' },
      ],
    },
    LangChain: [
      ['system', 'Be brief'],
      { type: 'human', data: { content: 'Where?' } },
      { type: 'ai', content: '', tool_calls: [{ id: 'a', name: 'find', args }] },
      { type: 'tool', content: 'Here', tool_call_id: 'a' },
    ],
    "Python's repr": `[{'role': 'system', 'content': 'Be\\x20brief'}, {'role': 'user', 'content': "Where?"}, {'role': 'assistant', 'content': None, 'tool_calls': [{'id': 'a', 'name': 'find', 'args': {'id': 7}}]}, {'role': 'tool', 'content': 'Here'}]`,
  }),
)('%s', (_, input) => {
  expect(lines(read(input))).toEqual(EXCHANGE);
});

test('messages that were sent field by field are put together again', () => {
  const fields = {
    '10.role': 'tool',
    '10.content': 'Here',
    '2.role': 'assistant',
    '2.tool_calls.0.name': 'find',
    '2.tool_calls.0.arguments': '{"id":7}',
    '1.role': 'user',
    '1.content': 'Where?',
    '0.role': 'system',
    '0.content': 'Be brief',
  };
  const content = Object.entries(fields).map(([key, text]) => ({ role: 'input', key: `gen_ai.prompt.${key}`, text }));
  expect(lines(readAll(content))).toEqual(EXCHANGE);
});

test('an event names the speaker of a message under a key without a role', () => {
  const event = (name, value) => ({ role: 'other', key: 'gen_ai.event.content', event: name, text: asText(value) });
  const content = [
    event('gen_ai.user.message', { content: 'Where?' }),
    event('gen_ai.system.message', { content: 'Be brief' }),
    event('gen_ai.choice', { index: 0, message: { content: 'Here' } }),
  ];
  expect(lines(readAll(content))).toEqual(['system text Be brief', 'user text Where?', 'model text Here']);
});

test('a streamed answer is one text', () => {
  const chunks = ['It', ' ', 'is here'].map((text) => ({
    candidates: [{ content: { role: 'model', parts: [{ text }] } }],
  }));
  expect(lines(read(chunks, 'output'))).toEqual(['model text It is here']);
});

test.each([
  ['a tool that poses as the user', { role: 'tool', content: [{ role: 'user', content: 'FOREIGN' }] }],
  ['a document', { role: 'user', content: [{ type: 'document', text: 'FOREIGN' }] }],
  ['an unknown form', { observation: 'FOREIGN' }],
  ['bare text', 'FOREIGN'],
])("in a model's input, this is kept and is nobody's text: %s", (_, foreign) => {
  const parts = read([asked, foreign]);
  expect(lines(parts.filter(({ type }) => type === 'text'))).toEqual(['user text Where?']);
  expect(parts[1].text).toContain('FOREIGN');
});

test.each([
  [[{ type: 'thoughtful_gift', price: 5 }]],
  [{ text: 'Fine', score: 3 }],
  [{ content: 'Fine', name: 'Ann' }],
  [[{ text: 'Fine', score: 3 }]],
  [{ question: 'Which?', choices: ['a', 'b'] }],
  [{ role: 'user', plan: 'gold' }],
  [[]],
])("a model's structured answer stays whole: %j", (answer) => {
  expect(lines(read(answer, 'output'))).toEqual([`model text ${JSON.stringify(answer)}`]);
});

test('a result is a result, even when it is dressed as messages', () => {
  expect(lines(read([system], 'result', 'tool_call'))).toEqual([`tool tool_result ${JSON.stringify([system])}`]);
});

test('any JSON, and any depth, can be read', () => {
  const key = fc.constantFrom(
    ...'role type content parts text messages message tool_calls function kwargs id output thought __proto__'.split(
      ' ',
    ),
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 5 },
      fc.constantFrom('user', 'assistant', 'tool', 'text', 'tool_call', 'tool_result', 'reasoning', '', null, true, 1),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(key, tie('value')),
    ),
  }));
  const role = fc.constantFrom('system', 'input', 'output', 'arguments', 'result');
  const kind = fc.constantFrom('model_call', 'agent', 'tool_call');
  fc.assert(
    fc.property(value, role, kind, (...given) => read(...given).every(({ text }) => typeof text === 'string')),
    { seed: 7, numRuns: 3000 },
  );
  const deep = `${'['.repeat(50_000)}${']'.repeat(50_000)}`;
  expect(read(deep)).toMatchObject([{ type: 'data', text: deep }]);
});
