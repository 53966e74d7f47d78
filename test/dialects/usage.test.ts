// Usage as providers state it, read through the boundary.
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parsePythonRepr } from '../../src/dialects/usage/python-repr.js';
import { makeBoundary } from '../support/boundary.js';
import { recordsOf, traces } from '../support/otlp.js';

const boundary = makeBoundary();
const json = JSON.stringify;
const SEEDED = { seed: 16, numRuns: 200 };

function attributesOf(attributes, scope = 'app') {
  const { batch } = boundary.process({ stage: 'raw', signal: 'traces', bytes: traces([{ attributes }], { scope }) });
  return recordsOf('traces', batch.bytes)[0].attributes;
}
const withOutput = (output, more = {}) =>
  attributesOf({ 'openinference.span.kind': 'LLM', 'output.value': output, ...more });
const chat = (more, scope?) => attributesOf({ 'gen_ai.operation.name': 'chat', ...more }, scope);

/** Input, output, cache read, cache write and reasoning. */
const countsOf = (attributes) => [
  attributes['agentcol.usage.input_tokens'] ?? attributes['gen_ai.usage.input_tokens'],
  attributes['agentcol.usage.output_tokens'] ?? attributes['gen_ai.usage.output_tokens'],
  ...['cache_read.input', 'cache_write.input', 'reasoning.output'].map(
    (part) => attributes[`gen_ai.usage.${part}_tokens`] ?? 0,
  ),
];

const quote = (text) => `'${text.replace(/[\\']/g, '\\$&')}'`;

/** As Python prints it, with maps as dicts or else as objects of a class. */
function repr(value, asObjects = false) {
  if (typeof value === 'string') return quote(value);
  if (Array.isArray(value)) return `[${value.map((item) => repr(item, asObjects)).join(', ')}]`;
  if (value === null || typeof value !== 'object')
    return { null: 'None', true: 'True', false: 'False' }[value] ?? `${value}`;
  const members = Object.entries(value).map(
    ([key, item]) => `${asObjects ? `${key}=` : `${quote(key)}: `}${repr(item, asObjects)}`,
  );
  return asObjects ? `Model(${members.join(', ')})` : `{${members.join(', ')}}`;
}

describe.each([
  [
    'OpenAI chat',
    {
      choices: [{ finish_reason: 'length' }],
      usage: {
        prompt_tokens: 900,
        completion_tokens: 50,
        total_tokens: 950,
        prompt_tokens_details: { cached_tokens: 100 },
        completion_tokens_details: { reasoning_tokens: 20 },
      },
    },
    [900, 50, 100, 0, 20],
    'length',
  ],
  [
    'OpenAI responses',
    {
      incomplete_details: { reason: 'max_output_tokens' },
      usage: { input_tokens: 900, output_tokens: 50, input_tokens_details: { cached_tokens: 100 } },
    },
    [900, 50, 100, 0, 0],
    'max_output_tokens',
  ],
  [
    'Anthropic',
    {
      stop_reason: 'max_tokens',
      usage: { input_tokens: 900, output_tokens: 50, cache_read_input_tokens: 100, cache_creation_input_tokens: 7 },
    },
    [1007, 50, 100, 7, 0],
    'max_tokens',
  ],
  [
    'Anthropic through LiteLLM',
    { usage: { prompt_tokens: 1000, completion_tokens: 50, total_tokens: 1050, cache_read_input_tokens: 100 } },
    [1000, 50, 100, 0, 0],
  ],
  [
    'Gemini',
    {
      candidates: [{ finishReason: 'MAX_TOKENS' }],
      usageMetadata: {
        promptTokenCount: 900,
        toolUsePromptTokenCount: 5,
        candidatesTokenCount: 30,
        thoughtsTokenCount: 20,
        cachedContentTokenCount: 100,
        totalTokenCount: 955,
      },
    },
    [905, 50, 100, 0, 20],
    'MAX_TOKENS',
  ],
  [
    'Bedrock',
    {
      stopReason: 'end_turn',
      usage: { inputTokens: 900, outputTokens: 50, cacheReadInputTokens: 100, totalTokens: 1050 },
    },
    [1000, 50, 100, 0, 0],
    'end_turn',
  ],
  ['Ollama', { done_reason: 'stop', prompt_eval_count: 900, eval_count: 50 }, [900, 50, 0, 0, 0], 'stop'],
  ['Cohere', { usage: { billed_units: { input_tokens: 900, output_tokens: 50 } } }, [900, 50, 0, 0, 0]],
  [
    'DeepSeek',
    { usage: { prompt_tokens: 900, completion_tokens: 50, prompt_cache_hit_tokens: 100 } },
    [900, 50, 100, 0, 0],
  ],
  [
    'LangChain',
    {
      generations: [
        [
          {
            message: {
              kwargs: {
                usage_metadata: { input_tokens: 900, output_tokens: 50, input_token_details: { cache_creation: 7 } },
              },
            },
          },
        ],
      ],
    },
    [900, 50, 0, 7, 0],
  ],
  [
    'a stream',
    [{ id: 'a' }, { id: 'a' }, { usage: { prompt_tokens: 900, completion_tokens: 50 } }],
    [900, 50, 0, 0, 0],
  ],
])('the response of %s', (_, response, counts, reason?) => {
  it('gives its usage and finish reason as JSON, as a dict and as objects', () => {
    for (const text of [json(response), repr(response), repr(response, true), json(repr(response, true))]) {
      const attributes = withOutput(text);
      expect(countsOf(attributes)).toEqual(counts);
      expect(attributes['gen_ai.response.finish_reasons']?.[0]).toBe(reason);
    }
  });

  it('is read under a key of a sender that has no dialect', () => {
    expect(countsOf(chat({ 'acme.raw_response': json(response) }))).toEqual(counts);
  });
});

it('reads a provider’s object that a framework printed into its JSON', () => {
  const raw = repr(
    { usage: { prompt_tokens: 9, completion_tokens: 2, prompt_tokens_details: { cached_tokens: 4 } } },
    true,
  );
  expect(countsOf(withOutput(json({ raw }), { 'llm.token_count.prompt': 9, 'llm.token_count.completion': 2 }))).toEqual(
    [9, 2, 4, 0, 0],
  );
});

it('takes the parts that have rates of their own, the tier and the cost out of a response', () => {
  const usage = {
    input_tokens: 900,
    output_tokens: 50,
    cache_creation_input_tokens: 30,
    cache_creation: { ephemeral_1h_input_tokens: 20 },
    promptTokensDetails: [{ modality: 'IMAGE', tokenCount: 258 }],
    output_tokens_details: { audio_tokens: 40 },
    service_tier: 'batch',
    cost: 0.25,
  };
  expect(withOutput(json({ usage }))).toMatchObject({
    'agentcol.usage.cache_write_1h.input_tokens': 20,
    'agentcol.usage.image.input_tokens': 258,
    'agentcol.usage.audio.output_tokens': 40,
    'agentcol.service_tier': 'batch',
    'agentcol.usage.cost_usd': 0.25,
  });
});

describe('what a model says', () => {
  const quoted = { id: 'PRIVATE', model: 'PRIVATE', finish_reason: 'PRIVATE', service_tier: 'PRIVATE' };
  const usage = { prompt_tokens: 91000, completion_tokens: 1 };

  it.each([
    ['an answer in JSON', json(quoted), {}],
    ['an answer that quotes a response', json({ ...quoted, usage }), { 'llm.token_count.prompt': 12 }],
    ['an answer that is marked as text', json({ ...quoted, usage }), { 'output.mime_type': 'text/plain' }],
    ['a tool’s arguments', json({ message: { tool_calls: [{ args: { ...quoted, usage } }] } }), {}],
    ['text in a repr', repr({ text: repr({ ...quoted, usage }, true) }, true), {}],
  ])('is not taken for a fact: %s', (_, output, more) => {
    expect(json(withOutput(output, more))).not.toMatch(/PRIVATE|91000/);
  });
});

describe('usage in attributes', () => {
  it.each([
    ['gen_ai.response.input_tokens', 'gen_ai.response.output_tokens', 'gen_ai.usage.cache_read_tokens'],
    ['llm.usage.prompt_tokens', 'llm.usage.completion_tokens', 'gen_ai.usage.input_tokens.cached'],
    ['acme.promptTokens', 'acme.completionTokens', 'acme.cached_tokens'],
  ])('is found under %s and its like', (input, output, cached) => {
    expect(countsOf(chat({ [input]: 900, [output]: 50, [cached]: 100 }))).toEqual([900, 50, 100, 0, 0]);
  });

  it.each([
    [950, 900, 50],
    [1050, 1000, 50],
    [970, 900, 70],
    [1070, 1000, 70],
  ])('with a total of %i is %i in and %i out', (total, input, output) => {
    const sent = {
      input_tokens: 900,
      output_tokens: 50,
      cached_tokens: 100,
      reasoning_tokens: 20,
      total_tokens: total,
    };
    const attributes = Object.fromEntries(Object.entries(sent).map(([key, count]) => [`gen_ai.usage.${key}`, count]));
    expect(countsOf(chat(attributes))).toEqual([input, output, 100, 0, 20]);
  });

  it('has the tier that served it, and no cost where the sender states zero', () => {
    const attributes = chat({
      'openai.request.service_tier': 'priority',
      'openai.response.service_tier': 'default',
      'gen_ai.usage.cost': 0,
    });
    expect([attributes['agentcol.service_tier'], attributes['agentcol.usage.cost_usd']]).toEqual([
      'default',
      undefined,
    ]);
  });
});

describe('a Python repr', () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(fc.integer(), fc.boolean(), fc.constant(null), fc.stringMatching(/^[\w ,:=(){}[\]<>"]*$/)),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.dictionary(fc.stringMatching(/^[a-z]{1,3}_$/), tie('value'), { minKeys: 1, maxKeys: 3 }),
    ),
  }));

  it('is read back as the value that was printed', () => {
    const property = fc.property(value, fc.boolean(), (sent, asObjects) => {
      expect(json(parsePythonRepr(repr([sent], asObjects)))).toBe(json([sent]));
    });
    fc.assert(property, SEEDED);
  });

  it('gives a count whole or not at all, wherever it is cut', () => {
    const text = "R(note='a\\'b', role=<Role.AI: 'ai'>, at=<X object at 0x1>, usage=U(prompt_tokens=1234, other=5))";
    const found = Array.from(text, (_, end) => withOutput(text.slice(0, end + 1))['gen_ai.usage.input_tokens']);
    expect([...new Set(found)]).toEqual([undefined, 1234]);
  });

  it('is read to its end without an error, whatever it holds', () => {
    const piece = fc.constantFrom(...`{}[]()<>'"\\:=, a1`, '__proto__');
    const property = fc.property(fc.array(piece, { maxLength: 40 }), (pieces) => {
      expect(parsePythonRepr(pieces.join(''))).not.toBeUndefined();
    });
    fc.assert(property, SEEDED);
    for (const opening of ['[', 'a(', '<', '{a:', 'a='])
      expect(() => parsePythonRepr(opening.repeat(100_000))).not.toThrow();
  });
});
