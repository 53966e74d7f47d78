// Runs as the hooks send them, for tests of a whole collector.
import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ATTR, CONTENT, TRACKED_STATE_PREFIX } from '../../src/conventions.js';
import { traces } from './otlp.js';

export const messages = (role, content) => JSON.stringify([{ role, parts: [{ type: 'text', content }] }]);
export const tracked = (key, value) => ({ [ATTR.stateKeys]: [key], [TRACKED_STATE_PREFIX + key]: value });

export const tool = (name, args = {}, more = {}) => ({
  [ATTR.kind]: 'tool_call',
  [ATTR.tool]: name,
  [CONTENT.arguments]: JSON.stringify(args),
  ...more,
});

export const model = (more = {}) => ({
  [ATTR.kind]: 'model_call',
  [ATTR.provider]: 'openai',
  [ATTR.requestModel]: 'gpt-4o',
  [ATTR.inputTokens]: 1000,
  [ATTR.outputTokens]: 100,
  ...more,
});

export const action = (kind, more = {}) => ({ [ATTR.kind]: kind, ...more });

/** A run whose actions, given as attributes, follow each other every 100 ms. The agent's own span comes last. */
export function makeRun(actions, options = {}) {
  const {
    service = 'shop',
    agent = 'support_agent',
    session,
    user,
    mode = 'NO_CONTENT',
    ending = {},
    tenant,
  } = options;
  const { time = Date.now() - 100 * actions.length - 1000 } = options;
  const traceId = randomBytes(16).toString('hex');
  const invocation = options.invocation ?? `e-${traceId.slice(0, 8)}`;
  const root = randomBytes(8).toString('hex');
  const shared = {
    [ATTR.captureMode]: mode,
    [ATTR.agent]: agent,
    [ATTR.invocationId]: invocation,
    ...(session && { [ATTR.session]: session }),
    ...(tenant && { 'tenant.id': tenant }),
    ...(user && { [ATTR.user]: user }),
  };
  const spans = actions.map((attributes, index) => ({
    traceId,
    spanId: randomBytes(8).toString('hex'),
    parentSpanId: root,
    start: time + 100 * (index + 1),
    end: time + 100 * (index + 1) + (/_call$/.test(attributes[ATTR.kind]) ? 80 : 0),
    attributes: { ...shared, ...attributes },
  }));
  const end = time + 100 * (actions.length + 1);
  spans.push({ traceId, spanId: root, start: time, end, attributes: { ...shared, [ATTR.kind]: 'agent', ...ending } });
  return { id: traceId, path: `/runs/${traceId}`, invocation, service, spans };
}

/** Sends one request for each service, and waits until the ledger has it. */
export async function sendRuns(collector, runs) {
  for (const service of new Set(runs.map((run) => run.service))) {
    const own = runs.filter((run) => run.service === service);
    await collector.send({
      body: traces(
        own.flatMap((run) => run.spans),
        { service, scope: 'agentcol' },
      ),
    });
    const { id, spans } = own.at(-1);
    while (((await collector.api(`runs/${id}`)).actions ?? []).length < spans.length) await sleep(50);
  }
}

/** A run that leaves its session waiting at the step. */
export const reaching = (step, options) => makeRun([action('state_change', tracked('current_step', step))], options);

export const FAILS = { [ATTR.outcome]: 'error', [ATTR.errorType]: 'Timeout' };
export const BLOCKED = { [ATTR.outcome]: 'blocked', [ATTR.policy]: 'read_only' };
export const escalation = (reason = 'high_value_refund') => action('escalation', { [ATTR.reasonCode]: reason });
