# agentcol in a container. docker-compose.yml sets the variables; an exporter whose variable is unset is off.
receivers:
  otlp:
    protocols:
      grpc: { endpoint: 0.0.0.0:4317 }
      http: { endpoint: 0.0.0.0:4318 }

processors:
  capture:
    # What applies to agents that ask for no mode, and the most that any may ask for.
    default: NO_CONTENT
    max: SPAN_AND_EVENT

exporters:
  otlp_http/jaeger:
    endpoint: ${env:AGENTCOL_JAEGER_ENDPOINT:-}
    signals: [traces]
    # Within one machine, compressing costs more than it saves.
    compression: none
  # The metrics that agents send themselves. One request at a time keeps their points in order.
  otlp_http/prometheus:
    endpoint: ${env:AGENTCOL_PROMETHEUS_ENDPOINT:-}
    signals: [metrics]
    sending_queue: { num_consumers: 1 }
  # The metrics that agentcol derives, for Prometheus to scrape.
  prometheus:
    endpoint: 0.0.0.0:8889

alerts:
  rules:
    - name: HighValue
      when: has(action.state.transaction_amount) && action.state.transaction_amount > 1000
  notify:
    - alertmanager: ${env:AGENTCOL_ALERTMANAGER_URL:-}

storage:
  directory: /var/lib/agentcol

ui:
  endpoint: 0.0.0.0:4319
  public_url: http://127.0.0.1:4319
  jaeger_url: ${env:AGENTCOL_JAEGER_URL:-}

access:
  # Beyond loopback the page needs a token. This one is made at first start and kept with the data.
  generate_admin_token: true
  # Agents may send under any host name. Reading under a public one needs it listed, which keeps web pages out.
  allowed_hosts: ["${env:AGENTCOL_ALLOWED_HOST:-agentcol}"]
