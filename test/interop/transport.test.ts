// Go's gRPC client in front of the collector, and Jaeger, which takes traces alone, behind it.
import { expect, onTestFinished, test } from 'vitest';
import { startTestCollector } from '../support/collector.js';
import { logs, traces } from '../support/otlp.js';
import { post } from '../support/receivers.js';
import { startJaeger } from './programs/jaeger.js';
import { startOtelcol } from './programs/otelcol.js';
import { freeAddresses } from './programs/server.js';

test.each([
  ['none', 'otlp_http'],
  ['gzip', 'otlp_grpc'],
])('with compression %s and %s, spans arrive and logs do not hold them up', async (compression, type) => {
  const jaeger = await startJaeger();
  onTestFinished(() => jaeger.stop());
  const endpoint = type === 'otlp_http' ? jaeger.otlpHttpUrl : `http://${jaeger.otlpGrpcAddress}`;
  const { grpc, scrape } = await startTestCollector({
    processors: { capture: { keep: ['note'] } },
    exporters: { [type]: { endpoint } },
  });
  const { http } = await freeAddresses('http');
  const pipeline = { receivers: ['otlp'], exporters: ['otlp_grpc'] };
  const relay = await startOtelcol(
    {
      receivers: { otlp: { protocols: { http: { endpoint: http } } } },
      exporters: {
        otlp_grpc: {
          endpoint: new URL(grpc).host,
          tls: { insecure: true },
          compression,
          sending_queue: { enabled: false },
        },
      },
      service: { pipelines: { traces: pipeline, logs: pipeline } },
    },
    `http://${http}`,
  );
  onTestFinished(() => relay.stop());

  expect((await post(`http://${http}/v1/logs`, logs([{}]))).status).toBe(200);
  const spans = Array.from({ length: 200 }, (_, index) => ({
    spanId: (index + 1).toString(16).padStart(16, '0'),
    attributes: { note: 'word '.repeat(2000) },
  }));
  const body = traces(spans, { resource: { 'service.name': 'shop' } });
  expect((await post(`http://${http}/v1/traces`, body)).status).toBe(200);

  await expect.poll(async () => (await jaeger.traces('shop'))[0]?.spans.length).toBe(spans.length);
  await expect.poll(scrape).toMatch(/^agentcol_exporter_backlog_bytes\S* 0$/m);
  expect(await scrape()).toMatch(/signal="logs",reason="unsupported"} 1$/m);
});
