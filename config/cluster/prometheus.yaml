# Prometheus for the cluster. It finds every edge and core under the names that they share.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

scrape_configs:
  - job_name: agentcol
    dns_sd_configs:
      - { names: [edge, core], type: A, port: 8889 }

storage:
  tsdb:
    out_of_order_time_window: 24h

rule_files: [prometheus-rules.yaml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]
