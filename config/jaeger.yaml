# Jaeger 2 for docker-compose.yml: takes OTLP from agentcol and keeps the newest traces in memory.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 0.0.0.0:4317
      http:
        endpoint: 0.0.0.0:4318

exporters:
  jaeger_storage_exporter:
    trace_storage: traces

extensions:
  jaeger_storage:
    backends:
      traces:
        memory:
          max_traces: 100000
  jaeger_query:
    storage:
      traces: traces
    http:
      endpoint: 0.0.0.0:16686
    grpc:
      endpoint: 127.0.0.1:16685

service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    # No batch processor: agentcol batches, and its queue should let go of a span only once Jaeger has stored it.
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
  telemetry:
    metrics:
      level: none
