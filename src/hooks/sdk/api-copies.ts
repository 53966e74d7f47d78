// A process often holds several copies of the OpenTelemetry API: ADK pins 1.9.0, and 1.10 loads once as an ES module and
// once as CommonJS. A tracer or logger that was made before the SDK started, as ADK's is, works only if its own copy
// registered that SDK. And a copy ignores whatever an older one registered.
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
// This is the application's copy. In every other file the bundle holds 1.9.0, which can see all later ones' providers.
import * as peer from '@opentelemetry/api';
import { warnOnce } from '../safely.js';

interface ApiCopy {
  readonly trace?: {
    getTracerProvider(): unknown;
    readonly _proxyTracerProvider?: { readonly _delegate?: object; setDelegate(provider: object): void };
  };
  /** In `@opentelemetry/api-logs`, and in the API itself since 1.10. */
  readonly logs?: {
    setGlobalLoggerProvider(provider: object): unknown;
    readonly _proxyLoggerProvider?: { readonly _delegate?: object; _setDelegate?(provider: object): void };
  };
}

/** Where all copies keep what is registered. */
interface Registry {
  readonly version: string;
  readonly trace?: object;
  readonly context?: object;
  readonly logs?: object;
}

const REGISTRY = Symbol.for('opentelemetry.js.api.1');
const API_FILE = /@opentelemetry[\\/]api(-logs)?[\\/](build[\\/]src|dist)[\\/]index\.c?js$/;

const peerCopy = peer as unknown as ApiCopy;

export const registry = (): Registry | undefined => (globalThis as { [REGISTRY]?: Registry })[REGISTRY];

function loadedCopies(): ApiCopy[] {
  const load = createRequire(resolve(process.argv[1] ?? 'index.js'));
  try {
    // The cache shows no ES modules. This adds the application's copy, which is not the peer when the hooks are linked.
    load('@opentelemetry/api');
  } catch {
    // The application does not use the API itself.
  }
  const files = Object.keys(load.cache).filter((file) => API_FILE.test(file));
  return [peerCopy, ...files.map((file): ApiCopy => load.cache[file]?.exports)];
}

/** Sends every copy's early tracers to the registered provider. */
export function connectTracers(provider: object): void {
  for (const { trace } of loadedCopies()) {
    if (!trace) continue;
    if (trace.getTracerProvider() !== registry()?.trace) {
      warnOnce(
        `The SDK was registered with @opentelemetry/api ${registry()?.version}, so code that uses a newer copy loses its ` +
          'spans. Use one version of the API: `npm ls @opentelemetry/api` shows the copies.',
      );
    } else if (!trace._proxyTracerProvider?._delegate) trace._proxyTracerProvider?.setDelegate(provider);
  }
}

/** The hooks' own SDK registers its logger provider only with its own copy of `@opentelemetry/api-logs`. */
export function connectLoggers(provider: object): void {
  if (!registry()?.logs) peerCopy.logs?.setGlobalLoggerProvider(provider);
  for (const { logs } of loadedCopies()) {
    if (!logs?._proxyLoggerProvider?._delegate) logs?._proxyLoggerProvider?._setDelegate?.(provider);
  }
}
