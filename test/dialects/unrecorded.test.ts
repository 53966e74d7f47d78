// Forms that no recording shows, written from each framework's documents.
import { describe, expect, it } from 'vitest';
import { makeBoundary, pass } from '../support/boundary.js';
import { startTestCollector } from '../support/collector.js';
import { logs, recordsOf, TRACE_ID, traces } from '../support/otlp.js';

const KIND = 'agentcol.action.kind';
const AGENT = 'gen_ai.agent.name';
const json = JSON.stringify;
const id = (number) => String(number).padStart(16, '0');

/** The span that comes out, which a second pass must leave as it is. */
function passSpan(span, scope = 'app', capture = {}) {
  const boundary = makeBoundary({ capture });
  const { batch } = boundary.process({ stage: 'raw', signal: 'traces', bytes: traces([span], { scope }) });
  const again = boundary.process({ ...batch, stage: 'raw' }).batch;
  expect(recordsOf('traces', again.bytes)).toEqual(recordsOf('traces', batch.bytes));
  return recordsOf('traces', batch.bytes)[0];
}

describe.each([
  ['OpenInference', (kind) => ({ 'openinference.span.kind': kind.toUpperCase() })],
  ['Langfuse', (kind) => ({ 'langfuse.observation.type': kind })],
])('a span that %s names after its agent or tool', (_, declared) => {
  it.each(['Travel Planner', 'billing agent', 'support_agent'])('keeps the name %s', (name) => {
    expect(passSpan({ name, attributes: declared('agent') })).toMatchObject({
      name,
      attributes: { [KIND]: 'agent', [AGENT]: name },
    });
    expect(passSpan({ name, attributes: declared('tool') }).attributes['gen_ai.tool.name']).toBe(name);
  });

  it.each(['agent', 'tool'])('loses a name that is prose, on an %s', (kind) => {
    expect(json(passSpan({ name: 'find a divorce lawyer', attributes: declared(kind) }))).not.toContain('divorce');
  });
});

it('draws no new facts from what an earlier pass left', () => {
  const sent = { name: 'execute_tool lookup', attributes: { 'gen_ai.operation.name': 'look it up' } };
  expect(passSpan(sent).attributes).toEqual({ [KIND]: 'step', 'agentcol.content.removed': ['gen_ai.operation.name'] });
});

it('tells the OpenAI Agents SDK’s trace from its agents, whatever their names', () => {
  const attributesOf = (name, more = {}) =>
    passSpan(
      { name, attributes: { 'openinference.span.kind': 'AGENT', ...more } },
      'openinference.instrumentation.openai_agents',
    ).attributes;
  expect(attributesOf('Customer Service')[KIND]).toBe('run');
  expect(attributesOf('Math tutor', { 'graph.node.id': 'Math tutor' })[AGENT]).toBe('Math tutor');
});

it('does not add Langfuse’s parts to counts that include them', () => {
  const usage = { input: 110, input_cached_tokens: 100, output: 12, output_reasoning_tokens: 7, total: 122 };
  const sent = { 'langfuse.observation.type': 'generation', 'langfuse.observation.usage_details': json(usage) };
  expect(passSpan({ attributes: sent }).attributes).toMatchObject({
    'gen_ai.usage.input_tokens': 110,
    'gen_ai.usage.output_tokens': 12,
    'gen_ai.usage.cache_read.input_tokens': 100,
  });
});

it.each(['chat.completions', 'chat.streaming_completions', 'acompletion', 'embedding'])(
  'takes the operation %s for a model call',
  (operation) => {
    expect(passSpan({ attributes: { 'gen_ai.operation.name': operation } }).attributes[KIND]).toBe('model_call');
  },
);

it.each([
  ['AWS', 'aws.bedrock'],
  ['Azure', 'azure.ai.openai'],
  ['MistralAI', 'mistral'],
])('knows the provider that older instrumentations call %s', (sent, provider) => {
  const { attributes } = passSpan({ attributes: { 'llm.request.type': 'chat', 'gen_ai.system': sent } });
  expect(attributes['agentcol.provider.name']).toBe(provider);
});

it.each(['genkit:input', 'mlflow.spanInputs', 'acme.prompt_text', 'acme.completion', 'system_instructions'])(
  'fails closed on a span with %s',
  (key) => {
    expect(json(passSpan({ attributes: { [key]: 'private', note: 'private' } }))).not.toContain('private');
  },
);

it('keeps the request’s reasoning setting, and removes the response’s reasoning', () => {
  const sent = { 'gen_ai.request.reasoning_effort': 'high', 'ai.response.reasoningText': 'private' };
  expect(passSpan({ attributes: sent }).attributes['gen_ai.request.reasoning_effort']).toBe('high');
  expect(json(passSpan({ attributes: sent }, 'ai', { default: 'SPAN_ONLY' }))).not.toContain('private');
});

it('leaves a query alone that carries a workflow’s name and binds a credential', () => {
  const attributes = { 'gen_ai.workflow.name': 'refunds', 'db.query.text': 'SELECT id FROM t WHERE token = $1' };
  expect(pass('traces', traces([{ attributes }]))[0].attributes).toEqual(attributes);
});

describe('after the ledger', () => {
  const start = Date.now();
  const node = (number, parent, name, attributes = {}) => ({
    spanId: id(number),
    parentSpanId: parent && id(parent),
    name,
    attributes,
    start,
    end: start + 1000,
  });

  async function collect(...requests) {
    const collector = await startTestCollector();
    for (const request of requests) await collector.send(request);
    return collector;
  }
  const expectSummary = (collector, summary) =>
    expect.poll(() => collector.api('summary'), { timeout: 20_000 }).toMatchObject(summary);

  it('Claude Code’s spans and logs count once, and a refused tool is blocked', async () => {
    const usage = { model: 'claude-opus-4-1', request_id: 'req_1', input_tokens: 10, cache_read_tokens: 5 };
    const bash = { tool_name: 'Bash', tool_use_id: 'toolu_1' };
    const spans = [
      node(1, undefined, 'claude_code.interaction'),
      node(2, 1, 'claude_code.llm_request', usage),
      node(3, 1, 'claude_code.tool', bash),
      node(4, 3, 'claude_code.tool.blocked_on_user', { decision: 'accept' }),
      node(5, 3, 'claude_code.tool.execution', { success: false }),
      node(6, 1, 'claude_code.tool', { tool_name: 'Edit' }),
      node(7, 6, 'claude_code.tool.blocked_on_user', { decision: 'reject' }),
    ];
    const write = { tool_name: 'Write', decision: 'reject' };
    const records = [
      ['api_request', usage],
      ['tool_result', { ...bash, success: 'false' }],
      ['tool_decision', write],
      ['tool_result', { ...write, success: 'false' }],
    ].map(([name, attributes]) => ({
      body: `claude_code.${name}`,
      attributes,
      traceId: TRACE_ID,
      spanId: id(1),
      time: start + 1000,
    }));
    const collector = await collect(
      { body: traces(spans, { scope: 'com.anthropic.claude_code.tracing' }) },
      { signal: 'logs', body: logs(records, { scope: 'com.anthropic.claude_code.events' }) },
    );
    const blocked = async () =>
      (await collector.api(`runs/${TRACE_ID}`)).actions?.flatMap(({ outcome, tool }) =>
        outcome === 'blocked' ? tool : [],
      );
    await expect.poll(blocked, { timeout: 20_000 }).toEqual(['Edit', 'Write']);
    await expectSummary(collector, {
      runs: 1,
      model_calls: 1,
      input_tokens: 15,
      tool_calls: { Bash: 1 },
      tool_errors: 1,
    });
  });

  it('Vercel 6 streams, calls a tool that MCP reports too, and embeds', async () => {
    const ai = (number, parent, name, more = {}) =>
      node(number, parent, name, { 'ai.operationId': name, 'ai.telemetry.functionId': 'Help desk', ...more });
    const usage = { 'ai.model.id': 'gpt-4o', 'ai.usage.inputTokens': 56, 'ai.usage.outputTokens': 7 };
    const embedding = { 'ai.model.id': 'text-embedding-3-small', 'ai.usage.tokens': 4 };
    const spans = [
      ai(1, undefined, 'ai.streamText', usage),
      ai(2, 1, 'ai.streamText.doStream', usage),
      ai(3, 1, 'ai.toolCall', { 'ai.toolCall.name': 'search', 'ai.toolCall.id': 'call_1' }),
      node(4, 3, 'tools/call search', { 'mcp.method.name': 'tools/call', 'error.type': 'tool_error' }),
      ai(5, 3, 'ai.embed', embedding),
      ai(6, 5, 'ai.embed.doEmbed', embedding),
    ];
    await expectSummary(await collect({ body: traces(spans, { scope: 'ai' }) }), {
      runs: 1,
      model_calls: 2,
      input_tokens: 60,
      output_tokens: 7,
      tool_calls: { search: 1 },
      tool_errors: 1,
    });
  });

  it('Anthropic’s tool runner is one run, in which counting tokens is no model call', async () => {
    const operation = (name) => ({ 'gen_ai.operation.name': name });
    const model = { 'gen_ai.request.model': 'claude-sonnet-4-5' };
    const spans = [
      node(1, undefined, 'anthropic.messages.tool_runner', { ...operation('invoke_agent'), ...model }),
      node(2, 1, 'anthropic.messages.count_tokens', model),
      node(3, 1, 'anthropic.messages.create', { ...operation('chat'), ...model, 'gen_ai.usage.input_tokens': 9 }),
      node(4, 1, 'anthropic.custom_tool_use lookup', operation('execute_tool')),
    ];
    await expectSummary(await collect({ body: traces(spans, { scope: 'com.anthropic.sdk.typescript' }) }), {
      runs: 1,
      model_calls: 1,
      input_tokens: 9,
      tool_calls: { lookup: 1 },
    });
  });
});
