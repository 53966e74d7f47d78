// The OpenTelemetry Collector as the sender, with each compression that it shares with agentcol.
import { expect, onTestFinished, test } from 'vitest';
import { startBackend } from '../support/backend.js';
import { startTestCollector } from '../support/collector.js';
import { traces } from '../support/otlp.js';
import { post } from '../support/receivers.js';
import { startOtelcol } from './programs/otelcol.js';
import { freeAddresses } from './programs/server.js';

test.each([
  ['otlp_http', { compression: 'zstd' }],
  ['otlp_http', { compression: 'zstd', compression_params: { level: 1 } }],
  ['otlp_http', { compression: 'snappy' }],
  ['otlp_http', { compression: 'x-snappy-framed' }],
  ['otlp_http', { compression: 'zlib' }],
  ['otlp_grpc', { compression: 'zstd' }],
  ['otlp_grpc', { compression: 'snappy' }],
])('%s with %j delivers up to the limit, and no further', async (type, settings) => {
  const backend = await startBackend();
  onTestFinished(backend.close);
  const collector = await startTestCollector({
    receivers: { otlp: { protocols: { http: { max_request_body_size: '8MiB' }, grpc: { max_recv_msg_size_mib: 8 } } } },
    processors: { capture: { keep: ['note'] } },
    exporters: { otlp_http: { endpoint: backend.httpUrl } },
  });
  const { http } = await freeAddresses('http');
  const target =
    type === 'otlp_http'
      ? { endpoint: collector.http }
      : { endpoint: new URL(collector.grpc).host, tls: { insecure: true } };
  const relay = await startOtelcol(
    {
      receivers: { otlp: { protocols: { http: { endpoint: http } } } },
      exporters: { [type]: { ...target, ...settings, sending_queue: { enabled: false } } },
      service: { pipelines: { traces: { receivers: ['otlp'], exporters: [type] } } },
    },
    `http://${http}`,
  );
  onTestFinished(() => relay.stop());
  const note = 'word '.repeat(2000);
  const send = async (count: number) => {
    const spanOf = (_, index) => ({
      spanId: (count * 1000 + index).toString(16).padStart(16, '0'),
      attributes: { note },
    });
    return (await post(`http://${http}/v1/traces`, traces(Array.from({ length: count }, spanOf)))).status;
  };

  expect([await send(1), await send(100), await send(820)]).toEqual([200, 200, 200]);
  await expect.poll(() => backend.spans().length).toBe(921);
  expect(backend.spans().every(({ attributes }) => attributes[0].value.stringValue === note)).toBe(true);
  expect(await send(900)).not.toBe(200);
  expect(await collector.scrape()).toMatch(/refused_requests_total\{.*reason="too_large"} 1$/m);
});
