# A core: it reads its share of Kafka, counts into PostgreSQL and exports. See docs/cluster.md.
receivers:
  kafka:
    brokers: [kafka:9092]
  otlp:
    protocols:
      grpc: false
      # The edges ask here about budgets.
      http: { endpoint: 0.0.0.0:4318 }

processors:
  hash_key: ${env:AGENTCOL_HASH_KEY}

exporters:
  otlp_http/jaeger:
    endpoint: http://jaeger:4318
    signals: [traces]
    compression: none
  otlp_http/prometheus:
    endpoint: http://prometheus:9090/api/v1/otlp
    signals: [metrics]
  prometheus:
    endpoint: 0.0.0.0:8889

alerts:
  notify:
    - alertmanager: http://alertmanager:9093

storage:
  directory: /var/lib/agentcol
  postgres: postgres://agentcol:${env:AGENTCOL_POSTGRES_PASSWORD}@postgres/agentcol

ui:
  endpoint: 0.0.0.0:4319
  public_url: http://localhost:4319
  jaeger_url: http://localhost:16686

access:
  tokens:
    - name: admin
      token: ${env:AGENTCOL_ADMIN_TOKEN}
      roles: [admin]
  # Keeps web pages from reading the published ports under a name of their own.
  allowed_hosts: [core]
