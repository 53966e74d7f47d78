// After `process.exit()` or an uncaught error nothing asynchronous runs, yet those last spans tell what went wrong.
// A child process can still be waited for, so it sends them.
import { spawnSync } from 'node:child_process';
import type { tracing } from '@opentelemetry/sdk-node';
import type { ExporterRecipe } from './exporter.js';

const CHILD_TIMEOUT_MS = 5000;
/** Less than the exporter's first backoff, so that it does not retry. */
const REQUEST_TIMEOUT_MS = 900;

const SCRIPT = `
const { path, protocol, config, resource, batches } = JSON.parse(require('node:fs').readFileSync(0, 'utf8'));
const exporter = new (require(path).exporters[protocol])(config);
const restore = (span) => ({ ...span, resource, spanContext: () => span.context });
const next = ({ error }) => (error || !batches.length ? process.exit() : exporter.export(batches.shift().map(restore), next));
next({});`;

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

export function sendFromChild(
  { path, protocol, env, config }: ExporterRecipe,
  batches: readonly tracing.ReadableSpan[][],
): void {
  spawnSync(process.execPath, ['--input-type=commonjs', '--eval', SCRIPT], {
    input: JSON.stringify({
      path,
      protocol,
      config: { ...config, timeoutMillis: REQUEST_TIMEOUT_MS },
      resource: { attributes: batches[0]?.[0]?.resource.attributes },
      batches: batches.map((spans) => spans.map(plainSpan)),
    }),
    // The application's options may load these hooks again.
    env: { ...env, NODE_OPTIONS: '' },
    stdio: ['pipe', 'ignore', 'ignore'],
    timeout: CHILD_TIMEOUT_MS,
  });
}
