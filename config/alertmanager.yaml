# Alertmanager for docker-compose.yml. It takes alerts from agentcol and from Prometheus, and lists them on its page.
route:
  receiver: team
  group_by: [alertname, service, agent]
  group_wait: 5s
  group_interval: 1m
  repeat_interval: 4h

receivers:
  # Add your channel here: slack_configs, pagerduty_configs, email_configs or webhook_configs.
  - name: team
