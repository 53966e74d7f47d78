// What a span or log record stands for, in forms that no recording shows.
import { describe, expect, it } from 'vitest';
import { UNKNOWN } from '../../src/actions/action.js';
import { ErasedTraces } from '../../src/queue/erased.js';
import { makeBoundary } from '../support/boundary.js';
import { NOON, newTrace, scratchDirectory, startLedger } from '../support/ledger.js';
import { logs, recordsOf, SPAN_ID, traces } from '../support/otlp.js';

const KIND = 'agentcol.action.kind';
const OUTCOME = 'agentcol.action.outcome';
const AGENT = 'gen_ai.agent.name';
const OI = 'openinference.span.kind';
const json = JSON.stringify;
const boundary = makeBoundary();

const through = (signal, bytes) => recordsOf(signal, boundary.process({ stage: 'raw', signal, bytes }).batch.bytes)[0];
const spanOf = (span, scope = 'app') => through('traces', traces([span], { scope }));
const childOf = (name, attributes, scope?) => spanOf({ name, attributes, parentSpanId: SPAN_ID }, scope);
const logOf = (log, scope = 'app') => through('logs', logs([log], { scope })).attributes;

it.each([
  ['retrieval', { 'gen_ai.operation.name': 'retrieval' }],
  ['retrieval', { [OI]: 'RETRIEVER' }],
  ['retrieval', { 'langfuse.observation.type': 'retriever' }],
  ['retrieval', { 'langsmith.span.kind': 'retriever', 'gen_ai.operation.name': 'embeddings' }],
  ['retrieval', { 'mlflow.spanType': '"RETRIEVER"' }],
  ['retrieval', { 'genkit:type': 'action', 'genkit:metadata:subtype': 'retriever' }],
  ['retrieval', { 'spring.ai.kind': 'vector_store', 'db.operation.name': 'query' }],
  ['retrieval', { 'gen_ai.operation.name': 'vectordb', 'db.operation.name': 'QUERY' }],
  ['memory', { 'gen_ai.operation.name': 'search_memory' }],
  ['memory', { 'mlflow.spanType': '"MEMORY"' }],
  ['step', { 'langsmith.span.kind': 'prompt', 'gen_ai.operation.name': 'chat' }],
  ['step', { 'logfire.span_type': 'pending_span', 'pydantic_ai.x': 1, 'gen_ai.operation.name': 'chat' }],
  ['step', { 'gen_ai.operation.name': 'execute_task', 'gen_ai.request.model': 'm', 'gen_ai.usage.input_tokens': 1 }],
  ['model_call', { 'gen_ai.operation.name': 'converse', 'gen_ai.request.model': 'm', 'gen_ai.usage.input_tokens': 1 }],
  ['model_call', { 'braintrust.metrics': json({ prompt_tokens: 5, completion_tokens: 1, tokens: 6 }) }],
  ['tool_call', { 'gen_ai.operation.name': 'framework', 'spring.ai.kind': 'tool_call' }],
])('finds a %s in %j', (kind, attributes) => {
  expect(childOf('x', attributes).attributes[KIND]).toBe(kind);
});

describe('names', () => {
  it.each([
    ['search', { 'lmnr.span.type': 'TOOL' }, 'tool_call'],
    ['search.tool', { 'agentops.span.kind': 'tool' }, 'tool_call'],
    ['search', { 'braintrust.span_attributes': json({ type: 'tool' }) }, 'tool_call'],
    ['langchain4j.tools.search', {}, 'tool_call'],
    ['Function: {name}', { name: 'search', 'pydantic_ai.x': 1 }, 'tool_call'],
    ['langchain4j.aiservices.search.chat', {}, 'agent'],
    ['search', { 'langfuse.observation.type': 'chain' }, 'agent'],
  ])('are found for %s with %j', (name, attributes, kind) => {
    const key = kind === 'agent' ? AGENT : 'gen_ai.tool.name';
    expect(spanOf({ name, attributes }).attributes).toMatchObject({ [KIND]: kind, [key]: 'search' });
  });

  it.each(['Planner.run', 'Planner.forward', 'Planner.__call__', 'Planner_8efa59c9-3ae7-4821-8677-77572ed69dcf.arun'])(
    'leave the method and the instance out of %s',
    (name) => expect(childOf(name, { [OI]: 'AGENT' }).attributes[AGENT]).toBe('Planner'),
  );

  it('do not make an agent of a crew', () => {
    const sent = { name: 'Crew_8efa59c9-3ae7-4821-8677-77572ed69dcf.kickoff', attributes: { [OI]: 'CHAIN' } };
    const { attributes } = spanOf(sent, 'openinference.instrumentation.crewai');
    expect([attributes[KIND], attributes[AGENT]]).toEqual(['run', undefined]);
  });

  it('stay on a numbered step and a graph’s node, but not as prose', () => {
    const node = (name) => childOf(name, { [OI]: 'CHAIN', metadata: json({ langgraph_node: name, thread_id: 't-1' }) });
    expect(childOf('Step 1', { [OI]: 'CHAIN' }).name).toBe('Step 1');
    expect(node('draft the answer')).toMatchObject({
      name: 'draft the answer',
      attributes: { 'gen_ai.conversation.id': 't-1' },
    });
    expect(json([node('how do I treat my rash'), childOf('Step 1 rash', { [OI]: 'CHAIN' })])).not.toContain('rash');
  });

  it('of LlamaIndex’s agent come from its event, never from a message in it', () => {
    const ev = `AgentSetup(input=[Message(text="current_agent_name='rash')")], current_agent_name='helper')`;
    const sent = { [OI]: 'CHAIN', 'input.value': json({ ev }) };
    const span = childOf('AgentWorkflow.run_agent_step', sent, 'openinference.instrumentation.llama_index');
    expect(span.attributes[AGENT]).toBe('helper');
  });
});

describe('an exception that steers the run', () => {
  const failed = (attributes) =>
    spanOf({ attributes: { [OI]: 'TOOL' }, status: { code: 2 }, events: [{ name: 'exception', attributes }] })
      .attributes;

  it.each([
    [{ 'exception.type': 'langgraph.errors.GraphInterrupt' }, 'pending', undefined],
    [
      { 'exception.type': 'Exception', 'exception.message': 'GraphInterrupt((Interrupt(value=1),))' },
      'pending',
      undefined,
    ],
    [{ 'exception.type': 'ParentCommand' }, 'ok', undefined],
    [{ 'exception.type': 'KeyboardInterrupt' }, undefined, 'KeyboardInterrupt'],
  ])('is told from a failure: %j', (exception, outcome, type) => {
    const attributes = failed(exception);
    expect([attributes[OUTCOME], attributes['error.type']]).toEqual([outcome, type]);
  });
});

it.each([
  "Command(resume='yes')",
  json({ lg_name: 'Command', resume: true }),
  json({ input: { resume: 0, goto: [] } }),
])('ends a thread’s waits when it goes on with %s', async (command) => {
  const { ledger, send } = await startLedger({ temporary: true });
  const turn = (at, input, interrupts = 0) => {
    const trace = newTrace(NOON + at);
    const attributes = { [OI]: 'CHAIN', 'session.id': 't-1', 'input.value': input };
    const graph = trace.agent('helper', { attributes });
    const waiting = { parent: graph, at: 1, attributes: { 'error.type': 'GraphInterrupt' } };
    return send([graph, ...Array.from({ length: interrupts }, () => trace.tool('ask', waiting))]);
  };
  const waitsFor = async () => (await ledger.sessions({})).sessions[0].waiting?.for;
  await turn(0, 'hello', 2);
  await turn(2000, json({ resume: 'a document' }));
  expect(await waitsFor()).toBe('confirmation');
  await turn(4000, command);
  expect(await waitsFor()).toBeUndefined();
});

describe('a call that only a log record tells of', () => {
  const failure = { [KIND]: 'model_call', [OUTCOME]: 'error', 'gen_ai.request.model': 'm', 'error.type': '429' };
  const codex = (name, more) =>
    logOf({ attributes: { 'event.name': `codex.${name}`, ...more } }, 'codex_otel.log_only');

  it('can be a failed one', () => {
    const sent = { model: 'm', status_code: 429 };
    expect(codex('api_request', { model: 'm', 'http.response.status_code': 429 })).toMatchObject(failure);
    expect(logOf({ attributes: { 'event.name': 'gemini_cli.api_error', ...sent } })).toMatchObject(failure);
    expect(logOf({ body: 'claude_code.api_error', attributes: sent })).toMatchObject(failure);
    expect(logOf({ attributes: { 'event.name': 'qwen-code.api_error', ...sent } })).toMatchObject({
      ...failure,
      [AGENT]: 'qwen-code',
    });
  });

  it('is blocked once when Codex’s user refuses it', () => {
    expect(codex('tool_decision', { decision: 'denied' })[OUTCOME]).toBe('blocked');
    expect(codex('tool_result', { output: 'exec command rejected by user' })[KIND]).toBe('step');
  });

  it('fails by the exit code before a command’s output, not by one within it', () => {
    const outcomeOf = (output) => codex('tool_result', { success: 'true', output })[OUTCOME];
    expect(outcomeOf('Wall time: 1\nProcess exited with code 2\nOutput:\n')).toBe('error');
    expect(outcomeOf('Process exited with code 0\nOutput:\nProcess exited with code 2')).toBeUndefined();
  });

  it('counts once, with or without its span', async () => {
    const { ledger, send, sendLogs } = await startLedger({ temporary: true });
    const trace = newTrace();
    const span = trace.model(undefined, undefined, { status: { code: 2 } });
    const event = {
      eventName: 'gen_ai.client.operation.exception',
      time: NOON + 10,
      attributes: { 'exception.type': 'RateLimitError' },
    };
    await send([span]);
    await sendLogs([event, { ...event, traceId: trace.traceId, spanId: span.spanId }]);
    expect(await ledger.summary()).toMatchObject({ model_calls: 2, model_errors: 2 });
  });
});

it('files a tool of LlamaIndex under the agent that asked for it', async () => {
  const trace = newTrace();
  const span = (name, attributes, options?) => ({
    ...trace.http(options),
    name,
    attributes: { [OI]: 'CHAIN', ...attributes },
  });
  const root = span('AgentWorkflow.run', {}, { ms: 1000 });
  const turn = ([agent, tool], index) => {
    const ev = `AgentSetup(input=[], current_agent_name='${agent}')`;
    const [asks, calls] = [100 * index, 100 * index + 50].map((at) => ({ parent: root, at }));
    const step = span('AgentWorkflow.call_tool', {}, calls);
    return [
      span('AgentWorkflow.run_agent_step', { 'input.value': json({ ev }) }, asks),
      span('FunctionTool.acall', { [OI]: 'TOOL', 'tool.name': tool }, { ...calls, parent: step }),
      step,
    ];
  };
  const turns = [
    ['triage', 'handoff'],
    ['billing', 'refund'],
    ['triage', 'close'],
  ];
  const spans = [...turns.flatMap(turn), root];
  for (const requests of [[spans], spans.map((one) => [one]), spans.map((one) => [one]).reverse()]) {
    const { ledger, send } = await startLedger({ temporary: true });
    for (const request of requests) await send(request, { scope: 'openinference.instrumentation.llama_index' });
    expect((await ledger.run(trace.traceId)).actions.map(({ agent, tool }) => [agent, tool])).toEqual(turns);
  }
});

it('reads Haystack’s components, and names an agent after its own', () => {
  const component = (type, more) =>
    childOf('haystack.component.run', { 'haystack.component.type': type, ...more }).attributes;
  const reply = { replies: ['x'], meta: [{ model: 'gpt-4o', usage: { prompt_tokens: 9 } }] };
  const result = { tool_call_result: { origin: { tool_name: 'search' }, error: true } };
  expect(component('OpenAIGenerator', { 'haystack.component.output': json(reply) })).toMatchObject({
    'gen_ai.request.model': 'gpt-4o',
    'gen_ai.usage.input_tokens': 9,
  });
  expect(
    component('ToolInvoker', { 'haystack.component.output': json({ tool_messages: [{ content: [result] }] }) }),
  ).toMatchObject({
    'gen_ai.tool.name': 'search',
    [OUTCOME]: 'error',
  });
  expect(component('Agent', { 'haystack.component.name': 'helper' })[AGENT]).toBe('helper');
});

it('counts each tool of a Haystack ToolInvoker once', async () => {
  const { ledger, send } = await startLedger({ temporary: true });
  const trace = newTrace();
  const root = { ...trace.http(), name: 'haystack.pipeline.run', attributes: {} };
  const tool_messages = ['refund', 'treat my rash', ...Array(100).fill('search')].map((tool_name) => ({
    content: [{ tool_call_result: { origin: { tool_name }, error: tool_name === 'refund' } }],
  }));
  const attributes = { 'haystack.component.type': 'ToolInvoker', 'haystack.component.output': json({ tool_messages }) };
  const invoker = { ...trace.http({ parent: root }), name: 'haystack.component.run', attributes };
  for (const spans of [[invoker], [invoker, root]]) await send(spans);
  const { runs, tool_calls, tool_errors } = await ledger.summary();
  expect([runs, { ...tool_calls }, tool_errors]).toEqual([1, { refund: 1, search: 100, [UNKNOWN]: 1 }, 1]);
});

it('makes one run of each answer of a LiveKit agent, without what was said', async () => {
  const { ledger, send } = await startLedger({ temporary: true });
  const { traceId } = newTrace();
  const id = (number) => number && String(number).padStart(16, '0');
  const metrics = (request_id) => ({
    'gen_ai.request.model': 'gpt-4o',
    'lk.llm_metrics': json({ request_id, prompt_tokens: 100, prompt_cached_tokens: 40, completion_tokens: 5 }),
  });
  const spans = [
    [0, 'agent_session', { 'lk.agent_label': 'helper' }],
    [1, 'agent_turn', { 'lk.speech_id': 'speech_1', 'lk.user_input': 'my rash' }],
    [2, 'llm_node', { 'gen_ai.request.model': 'gpt-4o' }],
    [3, 'llm_request', metrics('r1')],
    [2, 'function_tool', { 'lk.function_tool.name': 'search', 'lk.function_tool.is_error': true }],
    [1, 'agent_turn', { 'lk.speech_id': 'speech_1', 'lk.parent_generation_id': 'speech_1_1' }],
    [6, 'llm_request', metrics('r2')],
    [6, 'tts_node', { 'gen_ai.request.model': 'tts-1' }],
    [1, 'agent_turn', { 'lk.speech_id': 'speech_2' }],
  ].map(([parent, name, attributes], index) => ({
    traceId,
    spanId: id(index + 1),
    parentSpanId: id(parent) || undefined,
    name,
    attributes,
    start: NOON + index,
    end: NOON + 100,
  }));
  await send(spans, { scope: 'livekit-agents' });
  expect(await ledger.summary()).toMatchObject({
    runs: 2,
    model_calls: 2,
    input_tokens: 200,
    cache_read_tokens: 80,
    tool_calls: { search: 1 },
    tool_errors: 1,
  });
  expect((await ledger.runs()).runs.map((run) => run.agent)).toEqual(['helper', 'helper']);
  expect(json(spanOf(spans[1], 'livekit-agents'))).not.toContain('rash');
});

it('erases from the queue the log records of a run that reaches over several traces', async () => {
  const { ledger, toBatch } = await startLedger({ temporary: true });
  const call = { 'event.name': 'gemini_cli.tool_call', function_name: 'read_file', prompt_id: 'p-1' };
  const records = [newTrace(), newTrace()].map(({ traceId }, at) => ({ traceId, time: NOON + at, attributes: call }));
  const batch = toBatch({ signal: 'logs', bytes: logs(records) });
  await ledger.commit('test', [batch]);
  const { runs } = await ledger.runs();
  expect(runs).toMatchObject([{ tool_calls: { read_file: 2 } }]);
  const erased = await ErasedTraces.open(scratchDirectory());
  erased.add([runs[0].trace_id]);
  expect(erased.removeFrom(batch).records).toBe(0);
});
