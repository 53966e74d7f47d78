# `docker compose up` starts agentcol with Jaeger, Prometheus and Alertmanager. See docs/deployment.md.
# Ports are published on loopback only: Jaeger, Prometheus and Alertmanager ask for no password.
name: agentcol

services:
  agentcol:
    build: .
    restart: unless-stopped
    stop_grace_period: 30s
    environment:
      AGENTCOL_JAEGER_ENDPOINT: http://jaeger:4318
      AGENTCOL_JAEGER_URL: http://127.0.0.1:16686
      AGENTCOL_PROMETHEUS_ENDPOINT: http://prometheus:9090/api/v1/otlp
      AGENTCOL_ALERTMANAGER_URL: http://alertmanager:9093
    ports:
      - 127.0.0.1:4317:4317 # OTLP over gRPC
      - 127.0.0.1:4318:4318 # OTLP over HTTP
      - 127.0.0.1:4319:4319 # the page and the API
    volumes:
      - ./config/collector.yaml:/etc/agentcol/collector.yaml:ro
      - agentcol:/var/lib/agentcol

  # Its OTLP ports stay unpublished, so that no agent on the host can send past the privacy boundary.
  jaeger:
    image: jaegertracing/jaeger:2.12.0
    restart: unless-stopped
    command: [--config=/etc/jaeger/jaeger.yaml]
    ports:
      - 127.0.0.1:16686:16686
    volumes:
      - ./config/jaeger.yaml:/etc/jaeger/jaeger.yaml:ro

  prometheus:
    image: prom/prometheus:v3.16.0
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --web.external-url=http://127.0.0.1:9090
      - --web.enable-otlp-receiver
      # Without the second feature, Prometheus refuses the delta metrics that some agents send.
      - --enable-feature=exemplar-storage,otlp-deltatocumulative
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./config/prometheus.yaml:/etc/prometheus/prometheus.yaml:ro
      - ./config/prometheus-rules.yaml:/etc/prometheus/prometheus-rules.yaml:ro
      - prometheus:/prometheus

  alertmanager:
    image: prom/alertmanager:v0.35.0
    restart: unless-stopped
    command:
      - --config.file=/etc/alertmanager/alertmanager.yaml
      - --storage.path=/alertmanager
      - --web.external-url=http://127.0.0.1:9093
      - --cluster.listen-address=
    ports:
      - 127.0.0.1:9093:9093
    volumes:
      - ./config/alertmanager.yaml:/etc/alertmanager/alertmanager.yaml:ro
      - alertmanager:/alertmanager

volumes:
  agentcol:
  prometheus:
  alertmanager:
