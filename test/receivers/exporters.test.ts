// The real JavaScript exporters, and odd requests, through a whole collector to a backend.
import { OTLPTraceExporter as GrpcExporter } from '@opentelemetry/exporter-trace-otlp-grpc';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import { tracing } from '@opentelemetry/sdk-node';
import { expect, onTestFinished, test } from 'vitest';
import { startBackend } from '../support/backend.js';
import { startTestCollector } from '../support/collector.js';
import { recordsOf, SPAN_ID, TRACE_ID, traces } from '../support/otlp.js';
import { exportGrpc, post } from '../support/receivers.js';

async function startWithBackend() {
  const backend = await startBackend();
  onTestFinished(backend.close);
  const collector = await startTestCollector({
    processors: { capture: { redact_only: true } },
    exporters: { otlp_http: { endpoint: backend.httpUrl } },
  });
  return { ...collector, spans: () => backend.accepted.flatMap(({ bytes }) => recordsOf('traces', bytes)) };
}

test('takes each exporter, with and without gzip, to the nanosecond', async () => {
  const { http, grpc, spans } = await startWithBackend();
  const attributes = { text: 'é 😀', count: -3, share: 0.5, on: false, list: ['a', 'b'], vast: 2 ** 70 };
  const sent = [];
  for (const compression of ['none', 'gzip']) {
    for (const exporter of [
      new GrpcExporter({ url: grpc, compression }),
      new ProtobufExporter({ url: `${http}/v1/traces`, compression }),
      new JsonExporter({ url: `${http}/v1/traces`, compression }),
    ]) {
      const provider = new tracing.BasicTracerProvider({ spanProcessors: [new tracing.SimpleSpanProcessor(exporter)] });
      const span = provider.getTracer('app').startSpan('GET /', { attributes, startTime: [1767225600, 123456789] });
      span.end();
      const { traceId, spanId } = span.spanContext();
      const { vast, ...exact } = attributes;
      sent.push({ traceId, spanId, startTimeUnixNano: '1767225600123456789', attributes: exact });
      await provider.forceFlush();
      await provider.shutdown();
    }
  }
  await expect.poll(spans).toMatchObject(sent);
});

test('a bad id costs only its span, and broken text costs nothing', async () => {
  const { http, grpc, spans } = await startWithBackend();
  const times = '"startTimeUnixNano":1767225600123456789,"endTimeUnixNano":1767225600123456790';
  const span = (traceId, name) => `{"traceId":"${traceId}","spanId":"${SPAN_ID}","name":"${name}",${times}}`;
  const json = (...list) => `{"resourceSpans":[{"scopeSpans":[{"spans":[${list}]}]}]}`;
  const send = (body) => post(`${http}/v1/traces`, body, { 'content-type': 'application/json' });

  const answer = await send(json(span('nonsense', 'lost'), span(TRACE_ID, 'a \\ud83d')));
  expect([answer.status, JSON.parse(answer.text).partialSuccess.rejectedSpans]).toEqual([200, '1']);
  expect((await send(Buffer.from(json(span(TRACE_ID, 'b \xe4\xbd')), 'latin1'))).text).toBe('{}');
  const protobuf = traces([{ name: 'c ??' }]);
  protobuf.write('e4bd', protobuf.indexOf('c ??') + 2, 'hex');
  expect((await exportGrpc(grpc, protobuf)).code).toBe(0);
  await expect.poll(() => spans().map(({ name }) => name)).toEqual(['a \ufffd', 'b \ufffd', 'c \ufffd']);
  expect((await post(`${http}/v1/traces`, 'not protobuf')).status).toBe(400);
});
