# Alerts on rates over time. Alerts on single actions come from agentcol itself.
# After a change, run: promtool test rules prometheus-rules.test.yaml
groups:
  # A share needs at least 10 events in its window, so that one failure of a quiet agent wakes nobody.
  - name: agents
    rules:
      - alert: AgentErrorRateHigh
        expr: |
          sum by (service, agent) (increase(agent_invocations_total{outcome="error"}[10m]))
            / (sum by (service, agent) (increase(agent_invocations_total[10m])) >= 10)
            > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the invocations of {{ $labels.agent }} fail."

      - alert: ModelErrorRateHigh
        expr: |
          sum by (service, provider, model) (increase(agent_model_calls_total{outcome="error"}[10m]))
            / (sum by (service, provider, model) (increase(agent_model_calls_total{outcome!="blocked"}[10m])) >= 10)
            > 0.05
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.model }} fail."

      - alert: ToolFailureRateHigh
        expr: |
          sum by (service, agent, tool) (increase(agent_tool_calls_total{outcome="error"}[10m]))
            / (sum by (service, agent, tool) (increase(agent_tool_calls_total{outcome!="blocked"}[10m])) >= 10)
            > 0.1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.tool }} fail."

      - alert: AgentLatencyHigh
        expr: |
          histogram_quantile(0.95, sum by (service, agent, le) (rate(agent_invocation_duration_seconds_bucket[10m]))) > 60
            and sum by (service, agent) (increase(agent_invocation_duration_seconds_count[10m])) >= 10
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "One in twenty invocations of {{ $labels.agent }} takes over {{ $value | humanizeDuration }}."

      - alert: ModelLatencyHigh
        expr: |
          histogram_quantile(0.95, sum by (service, provider, model, le) (rate(agent_model_duration_seconds_bucket[10m]))) > 30
            and sum by (service, provider, model) (increase(agent_model_duration_seconds_count[10m])) >= 10
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "One in twenty calls to {{ $labels.model }} takes over {{ $value | humanizeDuration }}."

      - alert: EscalationRateHigh
        expr: |
          sum by (service, agent) (increase(agent_escalations_total[30m]))
            / (sum by (service, agent) (increase(agent_invocations_total[30m])) >= 10)
            > 0.2
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.agent }} escalates {{ $value | humanizePercentage }} of its invocations."

      # The two burn alerts fire at once, because waiting costs money.
      - alert: TokenBurnHigh
        expr: sum by (service, agent) (increase(agent_tokens_total[10m])) > 2e6
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.agent }} used {{ $value | humanize }} tokens in 10 minutes."

      - alert: CostBurnHigh
        expr: sum by (service, agent) (increase(agent_cost_usd_total[1h])) > 25
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.agent }} spent {{ $value | printf "%.2f" }} USD in an hour.'

      # Collectors that share a ledger all report the same sessions, hence `max`.
      - alert: SessionsStalled
        expr: max by (service, agent, step) (agent_longest_wait_seconds) > 3 * 86400
        labels: { severity: warning }
        annotations:
          summary: "A session of {{ $labels.agent }} has waited at {{ $labels.step }} for {{ $value | humanizeDuration }}."

  - name: collector
    rules:
      - alert: CollectorDown
        expr: up{job="agentcol"} == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "Prometheus cannot reach agentcol at {{ $labels.instance }}."

      - alert: CollectorExporterDropping
        expr: sum by (instance, exporter, reason) (increase(agentcol_exporter_dropped_records_total[10m])) > 0
        labels: { severity: critical }
        annotations:
          summary: "Records will never reach {{ $labels.exporter }}: {{ $labels.reason }}."

      - alert: CollectorQueueDropping
        expr: |
          sum by (instance) (increase(agentcol_queue_dropped_records_total[10m])) > 0
            or sum by (instance) (increase(agentcol_queue_damaged_bytes_total[10m])) > 0
        labels: { severity: critical }
        annotations:
          summary: "The queue gave up records because it was full or damaged. The collector's log says which."

      - alert: CollectorRejectingRecords
        expr: sum by (instance, signal) (increase(agentcol_rejected_records_total[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "A sender has invalid records in its {{ $labels.signal }}, and they are left out."

      # Senders retry after `unavailable`, and `forbidden` is what a web page gets.
      - alert: CollectorRejectingRequests
        expr: |
          sum by (instance, reason) (increase(agentcol_receiver_refused_requests_total{reason!~"unavailable|forbidden"}[10m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "A sender's requests are refused for good: {{ $labels.reason }}."

      - alert: CollectorLedgerFailing
        expr: increase(agentcol_ledger_failures_total[2m]) > 0
        for: 3m
        labels: { severity: critical }
        annotations:
          summary: "The ledger cannot be written, so metrics, alerts and budgets stand still."

      - alert: CollectorLedgerBehind
        expr: agentcol_ledger_backlog_bytes > 100 * 2^20
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The ledger is {{ $value | humanize1024 }}B behind, so metrics, alerts and budgets are late."

      - alert: CollectorBackedUp
        expr: agentcol_exporter_backlog_age_seconds > 300
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.exporter }} is {{ $value | humanizeDuration }} behind. Its data waits on disk."

      - alert: CollectorQueueFilling
        expr: agentcol_queue_size_bytes / agentcol_queue_capacity_bytes > 0.5
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "The queue is {{ $value | humanizePercentage }} full."

      - alert: CollectorRefusingData
        expr: agentcol_queue_refusing == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The queue or its disk is full or failing, so senders are told to retry."
