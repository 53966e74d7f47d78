# An edge: it takes the agents' telemetry, applies the privacy boundary and writes to Kafka. See docs/cluster.md.
receivers:
  otlp:
    protocols:
      grpc: { endpoint: 0.0.0.0:4317 }
      http: { endpoint: 0.0.0.0:4318 }

processors:
  hash_key: ${env:AGENTCOL_HASH_KEY}

edge:
  core: http://core:4318

exporters:
  kafka:
    brokers: [kafka:9092]
  prometheus:
    endpoint: 0.0.0.0:8889

storage:
  directory: /var/lib/agentcol

access:
  # Keeps web pages from reading the published ports under a name of their own.
  allowed_hosts: [edge]
