import { describe, expect, it } from 'vitest';
import { pass } from '../support/boundary.js';
import { captureNames, loadCapture } from '../support/captures.js';
import { logs, SPAN_ID, traces } from '../support/otlp.js';

const KIND = 'agentcol.action.kind';
const attributesOf = (span, scope = 'app') => pass('traces', traces([span], { scope }))[0].attributes;
const logAttributesOf = (log, scope = 'app') => pass('logs', logs([log], { scope }))[0].attributes;
const input = (attributes) => attributes['agentcol.usage.input_tokens'] ?? attributes['gen_ai.usage.input_tokens'];
const output = (attributes) => attributes['agentcol.usage.output_tokens'] ?? attributes['gen_ai.usage.output_tokens'];

describe.each(captureNames)('the recording %s', (name) => {
  const { requests, truth } = loadCapture(name);
  const records = requests.flatMap(({ signal, bytes }) => (signal === 'metrics' ? [] : pass(signal, bytes)));

  it.skipIf(truth.not_in_bytes?.includes('model_calls'))('gives every model call a provider and a model', () => {
    const reports = records.filter(({ attributes }) => attributes[KIND] === 'model_call' && input(attributes) > 0);
    // A log record that repeats a span need not name the model again.
    const spans = reports.filter((record) => record.name);
    const calls = (spans.length > 0 ? spans : reports).map((record) => record.attributes);
    expect(calls.length).toBeGreaterThan(0);
    for (const call of calls) {
      expect(call['agentcol.provider.name'] ?? call['gen_ai.provider.name']).toMatch(
        /^(anthropic|openai|gcp\.gemini)$/,
      );
      expect(call['gen_ai.request.model']).toMatch(/^(claude|gpt|gemini)-/);
    }
  });

  it('leaves no span without a telling name', () => {
    expect(records.filter((record) => record.name === 'span')).toEqual([]);
  });
});

describe('usage', () => {
  const call = (usage, model = 'claude-sonnet-4-5') => ({
    attributes: {
      'gen_ai.operation.name': 'chat',
      'gen_ai.request.model': model,
      ...Object.fromEntries(Object.entries(usage).map(([key, count]) => [`gen_ai.usage.${key}`, count])),
    },
  });

  it.each(['@traceloop/instrumentation-anthropic', 'strands-agents'])('gets its cache back from %s', (scope) => {
    const small = attributesOf(call({ input_tokens: 100, 'cache_read.input_tokens': 1000 }), scope);
    expect(small).toMatchObject({ 'gen_ai.usage.input_tokens': 100, 'agentcol.usage.input_tokens': 1100 });
    expect(input(attributesOf(call({ input_tokens: 2000, 'cache_read.input_tokens': 1000 }), scope))).toBe(3000);
  });

  it('is left as it is where the cache is included, unless it cannot be', () => {
    expect(input(attributesOf(call({ input_tokens: 2000, 'cache_read.input_tokens': 1000 })))).toBe(2000);
    expect(
      input(attributesOf(call({ input_tokens: 2000, 'cache_read.input_tokens': 1000 }, 'gpt-4o'), 'strands-agents')),
    ).toBe(2000);
    expect(input(attributesOf(call({ prompt_tokens: 10, cache_creation_input_tokens: 1000 })))).toBe(1010);
  });

  it('does not add reasoning that is already included, also when counts are text', () => {
    expect(output(attributesOf(call({ output_tokens: '1970', 'reasoning.output_tokens': '956' })))).toBe('1970');
  });

  it('is taken out of ADK’s response before that goes', () => {
    const usageMetadata = {
      promptTokenCount: 100,
      candidatesTokenCount: 11,
      thoughtsTokenCount: 25,
      cachedContentTokenCount: 40,
      totalTokenCount: 136,
    };
    const sent = {
      'gcp.vertex.agent.llm_response': JSON.stringify({ usageMetadata }),
      'gen_ai.usage.input_tokens': 100,
      'gen_ai.usage.output_tokens': 11,
    };
    expect(attributesOf({ name: 'call_llm', attributes: sent })).toMatchObject({
      'agentcol.usage.output_tokens': 36,
      'gen_ai.usage.output_tokens': 11,
      'gen_ai.usage.cache_read.input_tokens': 40,
      'gen_ai.usage.reasoning.output_tokens': 25,
    });
  });

  it('adds up Langfuse’s separate buckets', () => {
    const usage = { input: 10, cache_read_input_tokens: 100, output: 5, output_reasoning_tokens: 7, total: 122 };
    const attributes = attributesOf({
      attributes: {
        'langfuse.observation.type': 'generation',
        'langfuse.observation.usage_details': JSON.stringify(usage),
      },
    });
    expect([input(attributes), output(attributes), attributes['gen_ai.usage.cache_read.input_tokens']]).toEqual([
      110, 12, 100,
    ]);
  });

  it('is read from an agent too, but not from a step or a fetched response', () => {
    const agent = attributesOf({ attributes: { 'ai.operationId': 'ai.generateText', 'ai.usage.inputTokens': 113 } });
    expect([agent[KIND], input(agent)]).toEqual(['agent', 113]);
    const step = attributesOf({ attributes: { 'ai.operationId': 'ai.embed', 'ai.usage.tokens': 4 } });
    expect([step[KIND], input(step)]).toEqual(['step', undefined]);
    expect(
      attributesOf({ attributes: { 'gen_ai.operation.name': 'fetch_response', 'gen_ai.usage.input_tokens': 5 } })[KIND],
    ).toBe('step');
  });
});

describe('Claude Code', () => {
  const scope = 'com.anthropic.claude_code.events';

  it('reports a model call in a log record, with its cache apart', () => {
    const sent = {
      'event.name': 'api_request',
      model: 'claude-opus-4-1',
      input_tokens: '12',
      output_tokens: '30',
      cache_read_tokens: '5',
      duration_ms: '1500',
      'session.id': 's1',
      'user.email': 'ann@example.com',
    };
    const attributes = logAttributesOf({ body: 'claude_code.api_request', attributes: sent }, scope);
    expect(attributes).toMatchObject({
      [KIND]: 'model_call',
      model: 'claude-opus-4-1',
      'gen_ai.provider.name': 'anthropic',
      'gen_ai.conversation.id': 's1',
      'agentcol.action.duration': 1.5,
    });
    expect([input(attributes), output(attributes), attributes['user.email']]).toEqual([17, 30, undefined]);
  });

  it('reports a failed tool without its command', () => {
    const sent = {
      'event.name': 'tool_result',
      tool_name: 'Bash',
      success: 'false',
      error: 'private',
      tool_parameters: '{"full_command":"private"}',
    };
    const attributes = logAttributesOf({ attributes: sent }, scope);
    expect(attributes).toMatchObject({
      [KIND]: 'tool_call',
      'gen_ai.tool.name': 'Bash',
      'agentcol.action.outcome': 'error',
      'agentcol.tool.arguments.types': ['full_command:string'],
    });
    expect(JSON.stringify(attributes)).not.toContain('private');
  });

  it('has bare keys that are content for everyone else', () => {
    expect(
      attributesOf({ attributes: { 'gen_ai.operation.name': 'chat', decision: 'divorce' } }).decision,
    ).toBeUndefined();
  });
});

describe('other dialects', () => {
  it('MCP names its tool, and loses a resource’s URI from the span name', () => {
    expect(
      attributesOf({ name: 'tools/call get_weather', attributes: { 'mcp.method.name': 'tools/call' } }),
    ).toMatchObject({ [KIND]: 'tool_call', 'gen_ai.tool.name': 'get_weather' });
    const read = {
      name: 'resources/read file:///home/ann/will.txt',
      attributes: { 'mcp.method.name': 'resources/read', 'mcp.resource.uri': 'file:///home/ann/will.txt' },
    };
    const [span] = pass('traces', traces([read]));
    expect(span.name).toBe('resources/read');
    expect(JSON.stringify(span)).not.toContain('will.txt');
  });

  it('the Anthropic SDK keeps a tool’s result under a key of its own', () => {
    const span = {
      name: 'anthropic.custom_tool_use lookup',
      attributes: { 'gen_ai.operation.name': 'execute_tool', 'anthropic.tool_result.content': 'x' },
    };
    expect(pass('traces', traces([span]), { default: 'SPAN_ONLY' })[0].attributes).toMatchObject({
      'gen_ai.tool.name': 'lookup',
      'agentcol.content.kept': ['result:anthropic.tool_result.content'],
    });
  });

  it('LangGraph’s agent is found below a request’s span too', () => {
    const chain = (metadata) =>
      attributesOf({
        name: 'x',
        parentSpanId: SPAN_ID,
        attributes: { 'openinference.span.kind': 'CHAIN', metadata: JSON.stringify(metadata) },
      });
    expect(chain({ lc_agent_name: 'helper', user_id: 'u1' })).toMatchObject({
      [KIND]: 'agent',
      'gen_ai.agent.name': 'helper',
      'user.id': 'u1',
    });
    expect(chain({ lc_agent_name: 'helper', langgraph_node: 'tools' })[KIND]).toBe('step');
  });

  it('ADK’s transfer is a handoff to the agent that its arguments name', () => {
    const sent = {
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': 'transfer_to_agent',
      'gcp.vertex.agent.tool_call_args': '{"agentName":"it_agent"}',
    };
    expect(attributesOf({ name: 'execute_tool transfer_to_agent', attributes: sent })).toMatchObject({
      'agentcol.tool.hands_off': true,
      'gen_ai.transfer.target.name': 'it_agent',
    });
  });

  it.each(['call_llm', 'execute_tool charge'])('ADK’s %s span without attributes got no answer', (name) => {
    expect(attributesOf({ name }, 'gcp.vertex.agent')['agentcol.action.outcome']).toBe('error');
  });

  it.each([
    { 'openinference.span.kind': 'LLM', key: 'llm.invocation_parameters' },
    { 'langfuse.observation.type': 'generation', key: 'langfuse.observation.model.parameters' },
  ])('request settings outlive the content of $key', ({ key, ...kind }) => {
    const parameters = JSON.stringify({ temperature: 0.5, max_output_tokens: 64, instructions: 'private' });
    const attributes = attributesOf({ attributes: { ...kind, [key]: parameters } });
    expect(attributes).toMatchObject({ 'gen_ai.request.temperature': 0.5, 'gen_ai.request.max_tokens': 64 });
    expect(attributes[key]).toBeUndefined();
  });

  it('an evaluation counts as an event or as a log record', () => {
    const attributes = { 'gen_ai.evaluation.name': 'relevance', 'gen_ai.evaluation.score.value': 0.4 };
    const [span] = pass('traces', traces([{ events: [{ name: 'gen_ai.evaluation.result', attributes }] }]));
    expect(span.events[0].attributes).toEqual({ ...attributes, [KIND]: 'evaluation' });
    expect(logAttributesOf({ eventName: 'gen_ai.evaluation.result', attributes })).toEqual({
      ...attributes,
      [KIND]: 'evaluation',
    });
  });
});
