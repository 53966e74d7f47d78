# Where Grafana finds dashboard.json in docker-compose.yml.
apiVersion: 1
providers:
  - name: agentcol
    type: file
    options: { path: /etc/grafana/dashboards }
