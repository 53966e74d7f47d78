// The SDK that `startTelemetry` starts. It is CommonJS, so that it can be loaded without waiting and only when needed.
import grpc = require('@opentelemetry/exporter-trace-otlp-grpc');
import json = require('@opentelemetry/exporter-trace-otlp-http');
import protobuf = require('@opentelemetry/exporter-trace-otlp-proto');
import sdk = require('@opentelemetry/sdk-node');

export = {
  NodeSDK: sdk.NodeSDK,
  resources: sdk.resources,
  exporters: {
    'http/protobuf': protobuf.OTLPTraceExporter,
    'http/json': json.OTLPTraceExporter,
    grpc: grpc.OTLPTraceExporter,
  },
};
