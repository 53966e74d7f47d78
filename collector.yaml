# Every key is optional. docs/configuration.md lists them all, and `agentcol validate collector.yaml` checks this file.

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: 127.0.0.1:4317
      http: # also takes AgentEvents: POST /events
        endpoint: 127.0.0.1:4318

processors:
  capture:
    # Prompts, answers and tool data are removed unless an agent asks to keep them, and never kept beyond `max`.
    # To keep them for all agents, add `default: SPAN_AND_EVENT`. What is kept is still redacted.
    # Other telemetry loses its free text too. `keep: [KEY]` spares an attribute, and `redact_only: true` all of it.
    max: SPAN_AND_EVENT

exporters:
  otlp_http/jaeger:
    # Off until the variable is set, for example to http://127.0.0.1:14318.
    endpoint: ${env:AGENTCOL_JAEGER_ENDPOINT:-}
    signals: [traces]
  prometheus:
    endpoint: 127.0.0.1:8889

alerts:
  rules:
    - name: HighValue
      when: has(action.state.transaction_amount) && action.state.transaction_amount > 1000

storage:
  directory: ./data
  retention:
    actions: 90d
    content: 24h

ui:
  endpoint: 127.0.0.1:4319
  # Jaeger's own page, for links to traces: for example http://127.0.0.1:16686.
  jaeger_url: ${env:AGENTCOL_JAEGER_URL:-}
