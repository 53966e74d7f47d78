// Traces of a web request with an agent inside, as an SDK would send them: children first, the root last.
import { hash } from 'node:crypto';

export const hexId = (name: string, length = 32) => hash('sha256', name).slice(0, length);

export const INPUT_TOKENS = 1200;
const ERROR = { status: { code: 2 } };

export interface Shape {
  fails?: boolean;
  toolFails?: boolean;
  modelCalls?: number;
  /** More attributes of the agent's span. */
  attributes?: object;
  /** Tells several runs of one trace apart. */
  run?: string;
  start?: number;
}

export function webTrace(name: string, shape: Shape = {}) {
  const { fails, toolFails, modelCalls = 2, attributes, run = 'first', start = Date.now() - 10_000 } = shape;
  const traceId = hexId(name);
  const idOf = (what: string) => hexId(`${name} ${run} ${what}`, 16);
  const rootId = hexId(`${name} root`, 16);
  const span = (what: string, parentSpanId: string | undefined, from: number, to: number, more: object) => ({
    traceId,
    spanId: idOf(what),
    parentSpanId,
    name: what,
    flags: 0x101,
    start: start + from,
    end: start + to,
    ...more,
  });
  const ofAgent = (operation: string, more: object) => ({
    'gen_ai.operation.name': operation,
    'gen_ai.agent.name': 'support',
    ...more,
  });

  const query = span('SELECT orders', rootId, 1, 5, {
    kind: 3,
    attributes: { 'db.system.name': 'postgresql', 'db.query.text': 'SELECT * FROM orders WHERE id = 7' },
  });
  const calls = Array.from({ length: modelCalls }, (_, call) =>
    span(`chat ${call}`, idOf('invoke_agent'), 20 + 200 * call, 120 + 200 * call, {
      kind: 3,
      attributes: ofAgent('chat', {
        'gen_ai.provider.name': 'openai',
        'gen_ai.request.model': 'gpt-4o-mini',
        'gen_ai.response.id': `resp_${idOf(`response ${call}`)}`,
        'gen_ai.usage.input_tokens': INPUT_TOKENS,
        'gen_ai.usage.output_tokens': 80,
      }),
    }),
  );
  const tool = span('execute_tool', idOf('invoke_agent'), 130, 200, {
    attributes: ofAgent('execute_tool', { 'gen_ai.tool.name': 'search' }),
    ...(toolFails && ERROR),
  });
  const agent = span('invoke_agent', rootId, 10, 200 * modelCalls + 50, {
    attributes: ofAgent('invoke_agent', { ...(fails && { 'error.type': 'RateLimitError' }), ...attributes }),
    ...(fails && ERROR),
  });
  const root = span('POST /chat', undefined, 0, 9000, {
    spanId: rootId,
    kind: 2,
    attributes: { 'http.request.method': 'POST', 'http.route': '/chat' },
  });
  return {
    id: traceId,
    query,
    steps: [...calls, tool],
    agent,
    root,
    spans: [query, ...calls, tool, agent, root],
    log: { traceId, spanId: rootId, severityNumber: 9, body: 'request started' },
    /** A span that arrives after all others. */
    late: (what = 'late', more = {}) => span(what, rootId, 8000, 8500, more),
  };
}

/** Each span once, as `TRACE SPAN`, in order. */
export const spanKeys = (spans: readonly { traceId: string; spanId: string }[]) =>
  [...new Set(spans.map(({ traceId, spanId }) => `${traceId} ${spanId}`))].sort();
