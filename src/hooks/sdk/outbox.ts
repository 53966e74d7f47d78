// Batches spans for export, and gets the last ones out when the process ends abruptly.
import { spawnSync } from 'node:child_process';
import type { tracing } from '@opentelemetry/sdk-node';
import { type ConnectionOptions, variable } from '../collector/connection.js';
import { safely, warnOnce } from '../safely.js';
import { createExporter, type ExporterRecipe, exporterRecipe } from './exporter.js';

/** The SDK waits five seconds, too long for alerts and budgets. */
const BATCH_DELAY_MS = 200;
const QUEUE_SIZE = 8192;
/** With content a span can hold several times 64 KiB, and collectors limit a request's size. */
const BATCH_SIZE = 256;
const LAST_SEND_TIMEOUT_MS = 3000;

export interface Outbox {
  readonly processor: tracing.SpanProcessor;
  /** Resolves when no export is under way. The SDK's own flush does not wait for those. */
  settled(): Promise<void>;
  isFailing(): boolean;
  close(): void;
}

const SEND_SCRIPT = `
const { path, config, resource, spans } = JSON.parse(require('node:fs').readFileSync(0, 'utf8'));
const { OTLPTraceExporter } = require(path);
const restored = spans.map((span) => ({ ...span, resource, spanContext: () => span.context }));
new OTLPTraceExporter(config).export(restored, () => process.exit());`;

const withoutTraceState = (context: object | undefined): object | undefined =>
  context && { ...context, traceState: undefined };

function plainSpan(span: tracing.ReadableSpan): object {
  const { name, kind, startTime, endTime, status, attributes, events, instrumentationScope } = span;
  return {
    ...{ name, kind, startTime, endTime, status, attributes, events, instrumentationScope },
    context: withoutTraceState(span.spanContext()),
    parentSpanContext: withoutTraceState(span.parentSpanContext),
    links: span.links.map((link) => ({ ...link, context: withoutTraceState(link.context) })),
  };
}

/** After `process.exit()` or an uncaught error nothing asynchronous runs, but a child process can be waited for. */
function sendFromChild(recipe: ExporterRecipe, spans: readonly tracing.ReadableSpan[]): void {
  const resource = { attributes: spans[0]?.resource.attributes };
  spawnSync(process.execPath, ['--input-type=commonjs', '--eval', SEND_SCRIPT], {
    input: JSON.stringify({ ...recipe, resource, spans: spans.map(plainSpan) }),
    env: { ...process.env, NODE_OPTIONS: '' },
    stdio: ['pipe', 'ignore', 'ignore'],
    timeout: LAST_SEND_TIMEOUT_MS,
  });
}

const unlessSet = (name: string, value: number): number | undefined => (variable(name) ? undefined : value);

export function openOutbox({ BatchSpanProcessor }: typeof tracing, options: ConnectionOptions): Outbox {
  const recipe = exporterRecipe(options);
  const exporter = createExporter(recipe);
  const underWay = new Map<readonly tracing.ReadableSpan[], Promise<void>>();
  let isFailing = false;

  const send: tracing.SpanExporter['export'] = (spans, done) => {
    const sent = new Promise<Parameters<typeof done>[0]>((resolve) => exporter.export(spans, resolve));
    const report = sent.then((result) => {
      underWay.delete(spans);
      isFailing = result.code !== 0;
      const { code, message } = (result.error ?? {}) as NodeJS.ErrnoException;
      if (isFailing) warnOnce(`Spans could not be sent to the collector (${code ?? message}).`);
      done(result);
    });
    underWay.set(
      spans,
      report.catch(() => void underWay.delete(spans)),
    );
  };
  const processor = new BatchSpanProcessor(
    { export: send, shutdown: () => exporter.shutdown() },
    {
      scheduledDelayMillis: unlessSet('OTEL_BSP_SCHEDULE_DELAY', BATCH_DELAY_MS),
      maxQueueSize: unlessSet('OTEL_BSP_MAX_QUEUE_SIZE', QUEUE_SIZE),
      maxExportBatchSize: unlessSet('OTEL_BSP_MAX_EXPORT_BATCH_SIZE', BATCH_SIZE),
    },
  );

  const sendRest = (): void => {
    const { _finishedSpans: waiting = [] } = processor as unknown as { _finishedSpans?: tracing.ReadableSpan[] };
    // An export under way may have arrived. The collector counts a resent span once.
    const spans = [...underWay.keys(), waiting].flat();
    if (spans.length > 0 && !isFailing) safely(() => sendFromChild(recipe, spans));
  };
  process.on('exit', sendRest);

  return {
    processor,
    settled: async () => void (await Promise.all(underWay.values())),
    isFailing: () => isFailing,
    close: () => void process.off('exit', sendRest),
  };
}
