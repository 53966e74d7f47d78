# `docker compose up` starts agentcol with Jaeger, Prometheus, Alertmanager and Grafana. See docs/deployment.md.
# Ports are published on loopback only: none but agentcol asks for a password.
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

  # It has no accounts: whoever opens it may look, and nobody may change anything.
  grafana:
    image: grafana/grafana:12.3.0
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/agentcol.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    ports:
      - 127.0.0.1:3300:3000 # an agent's own server often has 3000
    volumes:
      - ./config/grafana/datasources.yaml:/etc/grafana/provisioning/datasources/agentcol.yaml:ro
      - ./config/grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/agentcol.yaml:ro
      - ./config/grafana/dashboard.json:/etc/grafana/dashboards/agentcol.json:ro

volumes:
  agentcol:
  prometheus:
  alertmanager:
