# Prometheus for docker-compose.yml. It scrapes agentcol's derived metrics, and takes the metrics that agents send
# themselves from agentcol's OTLP exporter.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

scrape_configs:
  - job_name: agentcol
    static_configs:
      - targets: ["agentcol:8889"]

otlp:
  promote_resource_attributes: [service.name, service.version, deployment.environment.name]

storage:
  tsdb:
    # After an outage, agentcol delivers the points that it has queued meanwhile.
    out_of_order_time_window: 24h

rule_files: [prometheus-rules.yaml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]
