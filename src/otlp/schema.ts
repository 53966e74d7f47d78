// proto/ as protobufjs types. Protobuf requests that succeed never need them, so they load on first use.
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import type { Root, Type } from 'protobufjs';
import type { Signal } from './batch.js';
import { MAX_VALUE_DEPTH } from './values.js';

/** What the protocol calls each signal's parts. `groups`, `scopes`, `records` and `rejected` are field names. */
export const PROTOCOL = {
  traces: {
    stem: 'Trace',
    httpPath: '/v1/traces',
    grpcPath: '/opentelemetry.proto.collector.trace.v1.TraceService/Export',
    groups: 'resourceSpans',
    scopes: 'scopeSpans',
    records: 'spans',
    rejected: 'rejectedSpans',
  },
  logs: {
    stem: 'Logs',
    httpPath: '/v1/logs',
    grpcPath: '/opentelemetry.proto.collector.logs.v1.LogsService/Export',
    groups: 'resourceLogs',
    scopes: 'scopeLogs',
    records: 'logRecords',
    rejected: 'rejectedLogRecords',
  },
  metrics: {
    stem: 'Metrics',
    httpPath: '/v1/metrics',
    grpcPath: '/opentelemetry.proto.collector.metrics.v1.MetricsService/Export',
    groups: 'resourceMetrics',
    scopes: 'scopeMetrics',
    records: 'metrics',
    rejected: 'rejectedDataPoints',
  },
} as const satisfies Record<Signal, Record<string, string>>;

export const RETRY_INFO_URL = 'type.googleapis.com/google.rpc.RetryInfo';
/** The gRPC trailer that carries a google.rpc.Status. */
export const STATUS_DETAILS_KEY = 'grpc-status-details-bin';

/** A level of a map takes three messages, so this is past the deepest value that the privacy boundary lets through. */
export const MAX_MESSAGE_DEPTH = 3 * MAX_VALUE_DEPTH + 16;

let root: Root | undefined;

function load(): Root {
  const protobuf: typeof import('protobufjs') = createRequire(import.meta.url)('protobufjs');
  protobuf.util.recursionLimit = protobuf.Reader.recursionLimit = MAX_MESSAGE_DEPTH + 1;
  const files = ['otlp', 'rpc'].map((name) => fileURLToPath(new URL(`../../proto/${name}.proto`, import.meta.url)));
  const loaded = protobuf.loadSync(files);
  loaded.resolveAll();
  return loaded;
}

/** By its full name in proto/, such as `otlp.Span`. Field names are in camel case. */
export function messageType(name: string): Type {
  root ??= load();
  return root.lookupType(name);
}

export const requestType = (signal: Signal): Type => messageType(`otlp.Export${PROTOCOL[signal].stem}ServiceRequest`);
export const responseType = (signal: Signal): Type => messageType(`otlp.Export${PROTOCOL[signal].stem}ServiceResponse`);
export const statusType = (): Type => messageType('google.rpc.Status');
export const retryInfoType = (): Type => messageType('google.rpc.RetryInfo');
