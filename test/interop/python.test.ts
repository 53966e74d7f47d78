// Python's real OTLP exporters and the ADK example, through the built collector.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { type Jaeger, startJaeger } from './programs/jaeger.js';
import { freeAddresses, getJson, startServer } from './programs/server.js';
import { installPython, type Python } from './python-venv.js';

let python: Python;
let jaeger: Jaeger;

beforeAll(async () => {
  python = await installPython();
  jaeger = await startJaeger();
});
afterAll(() => jaeger?.stop());

async function startCollector(exporter: object, capture = {}) {
  const at = await freeAddresses('grpc', 'http', 'prometheus', 'ui');
  const config = {
    receivers: { otlp: { protocols: { grpc: { endpoint: at.grpc }, http: { endpoint: at.http } } } },
    exporters: { 'otlp_http/backend': exporter, prometheus: { endpoint: at.prometheus } },
    ui: { endpoint: at.ui },
    processors: { capture },
  };
  const server = await startServer({
    program: process.execPath,
    args: [fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url)), 'run', '--config', 'collector.yaml'],
    files: { 'collector.yaml': JSON.stringify(config) },
    readyUrl: `http://${at.ui}/readyz`,
  });
  onTestFinished(() => server.stop());
  return { at, summary: () => getJson(`http://${at.ui}/api/summary`) };
}

/** Jaeger takes no logs or metrics, so this keeps the bodies that arrive, as text, by path. */
async function startRecorder() {
  const received: Record<string, string> = {};
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    const path = request.url ?? '';
    received[path] =
      `${received[path] ?? ''}${request.headers['content-encoding'] === 'gzip' ? gunzipSync(body) : body}`;
    response.setHeader('content-type', 'application/x-protobuf').end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  return { received, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

test.for([
  ['grpc', 'none'],
  ['grpc', 'gzip'],
  ['http', 'none'],
  ['http', 'gzip'],
] as const)('the %s exporters deliver all three signals with compression %s', async ([protocol, compression]) => {
  const { received, url } = await startRecorder();
  const collector = await startCollector({ endpoint: url }, { redact_only: true });
  const { stderr } = await python('test/interop/python/send_signals.py', [protocol], {
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://${collector.at[protocol]}`,
    ...(compression === 'gzip' && { OTEL_EXPORTER_OTLP_COMPRESSION: compression }),
  });

  // The exporters report a failure only by logging it.
  expect(stderr).toBe('');
  await expect
    .poll(() => received)
    .toEqual({
      '/v1/traces': expect.stringContaining('chat gpt-5-mini'),
      '/v1/logs': expect.stringContaining('Grüße to [REDACTED:email]'),
      '/v1/metrics': expect.stringContaining('shop.basket.size'),
    });
  expect(received['/v1/traces']).not.toContain('CANARY');
  await expect.poll(collector.summary).toMatchObject({ model_calls: 1, input_tokens: 120, output_tokens: 30 });
});

test.for(['1', '2'])("the ADK example's story reaches Jaeger on ADK's schema %s", async (schema) => {
  const service = `python-shop-${schema}`;
  const collector = await startCollector({ endpoint: jaeger.otlpHttpUrl, signals: ['traces'] });
  await python('examples/python/refunds.py', [], {
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://${collector.at.http}`,
    OTEL_SERVICE_NAME: service,
    ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN: schema,
  });

  const spans = async () =>
    (await jaeger.traces(service))
      .flatMap((trace) => trace.spans)
      .map((span) => Object.fromEntries(span.tags.map(({ key, value }) => [key, value])));
  const action = (kind: string, user: string, attributes: object) =>
    expect.objectContaining({ 'agentcol.action.kind': kind, 'user.id': user, ...attributes });
  await expect
    .poll(spans)
    .toEqual(
      expect.arrayContaining([
        action('state_change', 'ben', { 'agentcol.state.tracked.transaction_amount': 150 }),
        action('escalation', 'ben', { 'agentcol.reason.code': 'high_value_refund' }),
        action('tool_call', 'cy', { 'agentcol.action.outcome': 'blocked', 'agentcol.policy.name': 'refund_limit' }),
        action('run', 'cy', { 'agentcol.capture.mode': 'NO_CONTENT' }),
      ]),
    );

  // Only the first customer's run opted in to content.
  const stored = JSON.stringify(await jaeger.traces(service));
  expect(stored).toContain('torn jacket');
  expect(stored).not.toMatch(/broken lamp|my trouble/);
  await expect
    .poll(collector.summary)
    .toMatchObject({ runs: 3, model_calls: 6, input_tokens: 2400, output_tokens: 120, escalations: 1, tool_errors: 0 });
});
