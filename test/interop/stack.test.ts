import { execFile } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { PLANTED, SECRETS } from '../support/captures.js';
import { traces } from '../support/otlp.js';
import { startStack } from './stack.js';

let stack;
beforeAll(async () => {
  stack = await startStack();
});
afterAll(() => stack?.stop());

/** Resolves to the id of the run's trace. */
async function runAgent(name, variables = {}) {
  const args = ['--import', 'tsx', join(import.meta.dirname, 'plain-adk-agent.ts'), name];
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: stack.collector.otlpUrl, ...variables };
  const { stdout } = await promisify(execFile)(process.execPath, args, { env });
  return stdout.trim().split('\n').at(-1);
}

async function jaegerTrace(traceId) {
  const { data } = await (await fetch(`${stack.jaeger.url}/api/traces/${traceId}`)).json();
  return data?.[0] ?? { spans: [] };
}

async function valuesBy(label, promql) {
  const samples = await stack.prometheus.query(promql);
  return Object.fromEntries(samples.map(({ labels, value }) => [labels[label], value]));
}

function storedText() {
  const files = readdirSync(stack.collector.dataDirectory, { recursive: true, withFileTypes: true });
  return files
    .filter((file) => file.isFile())
    .map((file) => readFileSync(join(file.parentPath, file.name), 'latin1'))
    .join('\n');
}

async function post(bytes) {
  const headers = { 'content-type': 'application/x-protobuf' };
  const response = await fetch(`${stack.collector.otlpUrl}/v1/traces`, { method: 'POST', headers, body: bytes });
  expect(response.status).toBe(200);
}

describe('an ADK agent without hooks', () => {
  const SPANS = [
    'call_llm',
    'call_llm',
    'call_llm',
    'execute_tool check_order',
    'execute_tool refund',
    'invocation',
    'invoke_agent refunds',
  ];
  let traceId;
  beforeAll(async () => {
    traceId = await runAgent('refunds');
  });

  test('has its whole trace in Jaeger, without what was said', async () => {
    const names = async () => (await jaegerTrace(traceId)).spans.map((span) => span.operationName).sort();
    await expect.poll(names).toEqual(SPANS);
    const trace = await jaegerTrace(traceId);
    const ids = trace.spans.map((span) => span.spanID);
    const orphans = trace.spans.filter((span) => !ids.includes(span.references[0]?.spanID));
    expect(orphans.map((span) => span.operationName)).toEqual(['invocation']);
    for (const planted of PLANTED) expect(JSON.stringify(trace)).not.toContain(planted);
  });

  test('has its tokens, tools and invocation counted in Prometheus', async () => {
    const of = (metric) => `${metric}{agent="refunds"}`;
    await expect.poll(() => valuesBy('type', of('agent_tokens_total'))).toEqual({ input: 2_700_300, output: 65 });
    await expect.poll(() => valuesBy('tool', of('agent_tool_calls_total'))).toEqual({ check_order: 1, refund: 1 });
    await expect.poll(() => valuesBy('model', of('agent_model_calls_total'))).toEqual({ 'gemini-2.5-flash': 3 });
    await expect.poll(() => valuesBy('outcome', of('agent_invocations_total'))).toEqual({ ok: 1 });
  });

  test('has its latency linked to its trace', async () => {
    const query = new URLSearchParams({ query: 'agent_model_duration_seconds_bucket{agent="refunds"}' });
    const exemplars = async () => (await fetch(`${stack.prometheus.url}/api/v1/query_exemplars?${query}`)).text();
    await expect.poll(exemplars).toContain(traceId);
  });

  test('fires a shipped rule in Prometheus, which reaches Alertmanager', async () => {
    await expect.poll(() => valuesBy('alertname', 'ALERTS{alertstate="firing"}')).toEqual({ TokenBurnHigh: 1 });
    const received = async () => (await stack.alertmanager.alerts()).map((alert) => alert.labels);
    await expect
      .poll(received)
      .toContainEqual(expect.objectContaining({ alertname: 'TokenBurnHigh', agent: 'refunds' }));
  });

  test("has its own metric in Prometheus's OTLP receiver, redacted", async () => {
    await expect.poll(() => stack.prometheus.query('shop_refunds_total')).toMatchObject([{ value: 1 }]);
    const [{ labels }] = await stack.prometheus.query('shop_refunds_total');
    expect(labels.customer).toBeDefined();
    expect(labels.customer).not.toContain('olivia');
  });

  test('leaves nothing that was said under the data directory or in the log', async () => {
    const text = storedText() + stack.collector.output();
    expect(text).toContain('check_order');
    for (const planted of PLANTED) expect(text).not.toContain(planted);
  });
});

test('the same agent, sending straight to Jaeger, does show what was said', async () => {
  const traceId = await runAgent('unguarded', { OTEL_EXPORTER_OTLP_ENDPOINT: stack.jaeger.otlpHttpUrl });
  const text = JSON.stringify(await jaegerTrace(traceId));
  for (const planted of ['CANARY_SYS', 'CANARY_USER', 'CANARY_TEMP', 'CANARY_CRED']) expect(text).toContain(planted);
});

test("the collector's own rule reaches Alertmanager", async () => {
  const attributes = { 'agentcol.action.kind': 'state_change', 'agentcol.state.tracked.transaction_amount': 1500 };
  await post(traces([{ name: 'state_change', traceId: 'cd'.repeat(16), attributes }], { scope: 'agentcol' }));
  const names = async () => (await stack.alertmanager.alerts()).map((alert) => alert.labels.alertname);
  await expect.poll(names).toContain('HighValue');
});

test('a delta metric reaches Prometheus too', async () => {
  const point = { asInt: 3, startTimeUnixNano: `${Date.now() - 2000}000000`, timeUnixNano: `${Date.now()}000000` };
  const metric = { name: 'shop.edits', sum: { isMonotonic: true, aggregationTemporality: 1, dataPoints: [point] } };
  await fetch(`${stack.collector.otlpUrl}/v1/metrics`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ resourceMetrics: [{ scopeMetrics: [{ metrics: [metric] }] }] }),
  });
  await expect.poll(() => stack.prometheus.query('shop_edits_total')).toMatchObject([{ value: 3 }]);
});

test('increase() sees one call on a new series', async () => {
  const attributes = { 'gen_ai.operation.name': 'chat', 'gen_ai.agent.name': 'rare', 'gen_ai.request.model': 'once' };
  await post(traces([{ name: 'chat once', attributes }]));
  const increase = async () => (await valuesBy('model', 'increase(agent_model_calls_total{agent="rare"}[10m])')).once;
  // Prometheus extrapolates to the edges of the window, so the figure is not exactly 1.
  await expect.poll(increase).toBeGreaterThanOrEqual(1);
});

test('an agent that asks for content has it in Jaeger, without its secrets', async () => {
  const content = JSON.stringify([{ role: 'user', parts: [{ type: 'text', content: `CANARY_USER ${SECRETS[3]}` }] }]);
  const attributes = { 'gen_ai.operation.name': 'chat', 'gen_ai.input.messages': content };
  const options = { service: 'open', resource: { 'agentcol.capture.mode': 'SPAN_ONLY' } };
  await post(traces([{ name: 'chat', traceId: 'ab'.repeat(16), attributes }], options));
  await expect.poll(async () => JSON.stringify(await stack.jaeger.traces('open'))).toContain('CANARY_USER');
  expect(JSON.stringify(await stack.jaeger.traces('open'))).not.toContain(SECRETS[3]);
});

test('the API opens only to the token that was made at first start', async () => {
  const token = readFileSync(join(stack.collector.dataDirectory, 'admin.token'), 'utf8').trim();
  const status = async (headers) => (await fetch(`${stack.collector.uiUrl}/api/summary`, { headers })).status;
  expect(await status({})).toBe(401);
  expect(await status({ authorization: `Bearer ${token}` })).toBe(200);
});

test('every metric that a rule reads is one that the collector declares', async () => {
  const rules = readFileSync(join(import.meta.dirname, '../../config/prometheus-rules.yaml'), 'utf8');
  const family = (name) => name.replace(/_(total|bucket|count)$/, '');
  const { data } = await (await fetch(`${stack.prometheus.url}/api/v1/metadata`)).json();
  const declared = Object.keys(data).map(family);
  const read = rules.match(/\bagent(col)?_\w+/g).map(family);
  expect(read.filter((name) => !declared.includes(name))).toEqual([]);
});
