// OpenTelemetry 2 has no call that adds a processor to a running SDK. Without ours, ADK would export all content, so
// the hooks put it into the SDK's own list rather than wait for the application to do so.
import { trace } from '@opentelemetry/api';
import { logs } from '@opentelemetry/api-logs';
import { HOOKS_SCOPE } from '../../conventions.js';
import { safely, warnOnce } from '../safely.js';
import { AgentcolLogProcessor, AgentcolSpanProcessor } from './processors.js';
import { type Resource, useResource } from './resource.js';

interface TracerProvider {
  getDelegate?(): TracerProvider;
  getDelegateTracer?(name: string): unknown;
  readonly _resource?: Resource;
  readonly _activeSpanProcessor?: { readonly _spanProcessors?: unknown[] };
}

interface LoggerProvider {
  readonly _sharedState?: { readonly registeredLogRecordProcessors?: unknown[] };
}

function tracerProvider(): TracerProvider {
  const provider = trace.getTracerProvider() as TracerProvider;
  return provider.getDelegate?.() ?? provider;
}

/** Whether the application has registered a tracer provider. */
export function hasSdk(): boolean {
  const provider = trace.getTracerProvider() as TracerProvider;
  return !provider.getDelegateTracer || provider.getDelegateTracer(HOOKS_SCOPE) !== undefined;
}

function putFirst(processors: unknown[], Processor: new () => object): void {
  if (processors[0] instanceof Processor) return;
  const index = processors.findIndex((processor) => processor instanceof Processor);
  processors.unshift(...(index < 0 ? [new Processor()] : processors.splice(index, 1)));
}

/** Cheap once it has been done, so every run asks: an application may start its SDK late. */
export function joinSdk(): void {
  safely(() => {
    useResource(tracerProvider()._resource);
    const spanProcessors = tracerProvider()._activeSpanProcessor?._spanProcessors;
    if (spanProcessors) putFirst(spanProcessors, AgentcolSpanProcessor);
    else if (hasSdk()) {
      process.env.ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS = 'false';
      warnOnce('Cannot join this tracer provider. Put an AgentcolSpanProcessor first among its span processors.');
    }
    const logProcessors = (logs.getLoggerProvider() as LoggerProvider)._sharedState?.registeredLogRecordProcessors;
    if (logProcessors?.length) putFirst(logProcessors, AgentcolLogProcessor);
  });
}
