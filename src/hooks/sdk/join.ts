// OpenTelemetry has no call that adds a processor to a running SDK. Without ours, ADK would export all content, so
// the hooks put it into the SDK's own list rather than wait for the application to do so.
import { trace } from '@opentelemetry/api';
import { logs } from '@opentelemetry/api-logs';
import { safely, warnOnce } from '../safely.js';
import { connectTracers, registry } from './api-copies.js';
import { AgentcolLogProcessor, AgentcolSpanProcessor } from './processors.js';
import { type Resource, useResource } from './resource.js';

interface Provider {
  forceFlush?(): Promise<unknown>;
}

interface TracerProvider extends Provider {
  getDelegate?(): TracerProvider;
  readonly _resource?: Resource;
  readonly _activeSpanProcessor?: { readonly _spanProcessors?: unknown[] };
}

interface LoggerProvider extends Provider {
  /** Only the stand-in has this, which the API gives while no provider is registered. */
  readonly _setDelegate?: unknown;
  readonly _sharedState?: { readonly registeredLogRecordProcessors?: unknown[] };
}

export function tracerProvider(): TracerProvider | undefined {
  const provider = registry()?.trace as TracerProvider | undefined;
  return provider?.getDelegate?.() ?? provider;
}

/** SDK 2 registers its provider with `@opentelemetry/api-logs`, and SDK 3 with the API itself. */
export function loggerProviders(): LoggerProvider[] {
  const providers = new Set([logs.getLoggerProvider(), registry()?.logs] as (LoggerProvider | undefined)[]);
  return [...providers].filter((provider): provider is LoggerProvider => !!provider && !provider._setDelegate);
}

function putFirst(processors: unknown[], Processor: new () => object): void {
  const index = processors.findIndex((processor) => processor instanceof Processor);
  processors.unshift(...(index < 0 ? [new Processor()] : processors.splice(index, 1)));
}

function joinTracing(provider: TracerProvider): void {
  useResource(provider._resource);
  const processors = provider._activeSpanProcessor?._spanProcessors;
  if (processors) putFirst(processors, AgentcolSpanProcessor);
  else {
    process.env.ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS = 'false';
    warnOnce('Cannot join this tracer provider. Put an AgentcolSpanProcessor first among its span processors.');
  }
  if (trace.getTracerProvider() !== registry()?.trace) {
    warnOnce(`Nothing is recorded: the hooks need @opentelemetry/api 1.9 or later, not ${registry()?.version}.`);
  } else connectTracers(provider);
  if (!registry()?.context) {
    warnOnce('The SDK has no context manager, so steps cannot find their run or its capture mode. Register one.');
  }
}

function joinLogging({ _sharedState: state }: LoggerProvider): void {
  const processors = state?.registeredLogRecordProcessors;
  if (!processors)
    warnOnce('Cannot join this logger provider. Put an AgentcolLogProcessor first among its processors.');
  else if (processors.length > 0) putFirst(processors, AgentcolLogProcessor);
}

const joined = new WeakSet<Provider>();

function joinOnce<Kind extends Provider>(provider: Kind | undefined, join: (provider: Kind) => void): void {
  if (!provider || joined.has(provider)) return;
  joined.add(provider);
  safely(() => join(provider));
}

/** Cheap once it has been done, so every run asks: an application may start its SDK late. */
export function joinSdk(): void {
  joinOnce(tracerProvider(), joinTracing);
  for (const provider of loggerProviders()) joinOnce(provider, joinLogging);
}
