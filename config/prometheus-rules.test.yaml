# Run with: promtool test rules prometheus-rules.test.yaml
# Each test has series that must fire, beside ones that must not.
rule_files: [prometheus-rules.yaml]
evaluation_interval: 1m

tests:
  - name: error rate
    input_series:
      - series: agent_invocations_total{agent="failing", outcome="ok"}
        values: 0+8x30
      - series: agent_invocations_total{agent="failing", outcome="error"}
        values: 0+2x30
      - series: agent_invocations_total{agent="healthy", outcome="ok"}
        values: 0+99x30
      - series: agent_invocations_total{agent="healthy", outcome="error"}
        values: 0+1x30
      - series: agent_invocations_total{agent="quiet", outcome="error"}
        values: 0+0.5x30
    alert_rule_test:
      - { eval_time: 3m, alertname: AgentErrorRateHigh, exp_alerts: [] }
      - eval_time: 20m
        alertname: AgentErrorRateHigh
        exp_alerts:
          - exp_labels: { severity: critical, agent: failing }
            exp_annotations: { summary: "20% of the invocations of failing fail." }

  - name: model errors
    input_series:
      - series: agent_model_calls_total{model="failing", outcome="ok"}
        values: 0+9x30
      - series: agent_model_calls_total{model="failing", outcome="error"}
        values: 0+1x30
      - series: agent_model_calls_total{model="healthy", outcome="ok"}
        values: 0+99x30
      - series: agent_model_calls_total{model="healthy", outcome="error"}
        values: 0+1x30
    alert_rule_test:
      - eval_time: 20m
        alertname: ModelErrorRateHigh
        exp_alerts:
          - exp_labels: { severity: warning, model: failing }
            exp_annotations: { summary: "10% of the calls to failing fail." }

  - name: tool failures, where blocked calls count neither way
    input_series:
      - series: agent_tool_calls_total{tool="refund", outcome="ok"}
        values: 0+3x30
      - series: agent_tool_calls_total{tool="refund", outcome="error"}
        values: 0+1x30
      - series: agent_tool_calls_total{tool="refund", outcome="blocked"}
        values: 0+50x30
      - series: agent_tool_calls_total{tool="search", outcome="ok"}
        values: 0+19x30
      - series: agent_tool_calls_total{tool="search", outcome="error"}
        values: 0+1x30
    alert_rule_test:
      - eval_time: 20m
        alertname: ToolFailureRateHigh
        exp_alerts:
          - exp_labels: { severity: warning, tool: refund }
            exp_annotations: { summary: "25% of the calls to refund fail." }

  - name: agent latency
    input_series:
      - series: agent_invocation_duration_seconds_bucket{agent="slow", le="51.2"}
        values: 0+0x30
      - series: agent_invocation_duration_seconds_bucket{agent="slow", le="102.4"}
        values: 0+5x30
      - series: agent_invocation_duration_seconds_bucket{agent="slow", le="+Inf"}
        values: 0+5x30
      - series: agent_invocation_duration_seconds_count{agent="slow"}
        values: 0+5x30
      - series: agent_invocation_duration_seconds_bucket{agent="quick", le="51.2"}
        values: 0+5x30
      - series: agent_invocation_duration_seconds_bucket{agent="quick", le="102.4"}
        values: 0+5x30
      - series: agent_invocation_duration_seconds_bucket{agent="quick", le="+Inf"}
        values: 0+5x30
      - series: agent_invocation_duration_seconds_count{agent="quick"}
        values: 0+5x30
      - series: agent_invocation_duration_seconds_bucket{agent="quiet", le="51.2"}
        values: 0+0x30
      - series: agent_invocation_duration_seconds_bucket{agent="quiet", le="102.4"}
        values: 0+0.1x30
      - series: agent_invocation_duration_seconds_bucket{agent="quiet", le="+Inf"}
        values: 0+0.1x30
      - series: agent_invocation_duration_seconds_count{agent="quiet"}
        values: 0+0.1x30
    alert_rule_test:
      - eval_time: 25m
        alertname: AgentLatencyHigh
        exp_alerts:
          - exp_labels: { severity: warning, agent: slow }
            exp_annotations: { summary: "One in twenty invocations of slow takes over 1m 39s." }

  - name: model latency
    input_series:
      - series: agent_model_duration_seconds_bucket{model="slow", le="20.48"}
        values: 0+0x30
      - series: agent_model_duration_seconds_bucket{model="slow", le="40.96"}
        values: 0+5x30
      - series: agent_model_duration_seconds_bucket{model="slow", le="+Inf"}
        values: 0+5x30
      - series: agent_model_duration_seconds_count{model="slow"}
        values: 0+5x30
      - series: agent_model_duration_seconds_bucket{model="quick", le="20.48"}
        values: 0+5x30
      - series: agent_model_duration_seconds_bucket{model="quick", le="40.96"}
        values: 0+5x30
      - series: agent_model_duration_seconds_bucket{model="quick", le="+Inf"}
        values: 0+5x30
      - series: agent_model_duration_seconds_count{model="quick"}
        values: 0+5x30
    alert_rule_test:
      - eval_time: 25m
        alertname: ModelLatencyHigh
        exp_alerts:
          - exp_labels: { severity: warning, model: slow }
            exp_annotations: { summary: "One in twenty calls to slow takes over 39.94s." }

  - name: escalation rate
    input_series:
      - series: agent_invocations_total{agent="anxious", outcome="ok"}
        values: 0+4x60
      - series: agent_escalations_total{agent="anxious"}
        values: 0+1x60
      - series: agent_invocations_total{agent="calm", outcome="ok"}
        values: 0+10x60
      - series: agent_escalations_total{agent="calm"}
        values: 0+1x60
    alert_rule_test:
      - eval_time: 45m
        alertname: EscalationRateHigh
        exp_alerts:
          - exp_labels: { severity: warning, agent: anxious }
            exp_annotations: { summary: "anxious escalates 25% of its invocations." }

  - name: token burn, which adds input to output and ignores a restart
    input_series:
      - series: agent_tokens_total{agent="greedy", type="input"}
        values: 0+180000x20 3600000x20
      - series: agent_tokens_total{agent="greedy", type="output"}
        values: 0+70000x20 1400000x20
      - series: agent_tokens_total{agent="frugal", type="input"}
        values: 90000000+1000x10 0+1000x30
    alert_rule_test:
      - eval_time: 15m
        alertname: TokenBurnHigh
        exp_alerts:
          - exp_labels: { severity: warning, agent: greedy }
            exp_annotations: { summary: "greedy used 2.5M tokens in 10 minutes." }
      - { eval_time: 35m, alertname: TokenBurnHigh, exp_alerts: [] }

  - name: cost burn, over all models
    input_series:
      - series: agent_cost_usd_total{agent="greedy", model="large"}
        values: 0+0.3x90
      - series: agent_cost_usd_total{agent="greedy", model="small"}
        values: 0+0.2x90
      - series: agent_cost_usd_total{agent="frugal", model="large"}
        values: 0+0.3x90
    alert_rule_test:
      - eval_time: 80m
        alertname: CostBurnHigh
        exp_alerts:
          - exp_labels: { severity: critical, agent: greedy }
            exp_annotations: { summary: "greedy spent 30.00 USD in an hour." }

  - name: stalled sessions, once for all collectors and only until they resume
    input_series:
      - series: agent_longest_wait_seconds{agent="onboarding", step="signature", instance="a"}
        values: 345600x5 stale
      - series: agent_longest_wait_seconds{agent="onboarding", step="signature", instance="b"}
        values: 345600x5 stale
      - series: agent_longest_wait_seconds{agent="onboarding", step="delivery", instance="a"}
        values: 3600x10
    alert_rule_test:
      - eval_time: 2m
        alertname: SessionsStalled
        exp_alerts:
          - exp_labels: { severity: warning, agent: onboarding, step: signature }
            exp_annotations: { summary: "A session of onboarding has waited at signature for 4d 0h 0m 0s." }
      - { eval_time: 8m, alertname: SessionsStalled, exp_alerts: [] }

  - name: collector down
    input_series:
      - series: up{job="agentcol", instance="a"}
        values: 1 0x10
      - series: up{job="agentcol", instance="restarted"}
        values: 1 1 1 1 0 0 1
      - series: up{job="other", instance="c"}
        values: 0x10
    alert_rule_test:
      - eval_time: 5m
        alertname: CollectorDown
        exp_alerts:
          - exp_labels: { severity: critical, job: agentcol, instance: a }
            exp_annotations: { summary: "Prometheus cannot reach agentcol at a." }

  - name: collector dropping
    input_series:
      - series: agentcol_exporter_dropped_records_total{exporter="jaeger", reason="refused"}
        values: 0 0 7x30
      - series: agentcol_exporter_dropped_records_total{exporter="file", reason="refused"}
        values: 3x30
      - series: agentcol_queue_dropped_records_total{instance="full"}
        values: 0 0 7x30
      - series: agentcol_queue_damaged_bytes_total{instance="damaged"}
        values: 0 0 512x30
      - series: agentcol_queue_damaged_bytes_total{instance="sound"}
        values: 0x30
      - series: agentcol_rejected_records_total{signal="traces"}
        values: 0 0 1x30
    alert_rule_test:
      - eval_time: 3m
        alertname: CollectorExporterDropping
        exp_alerts:
          - exp_labels: { severity: critical, exporter: jaeger, reason: refused }
            exp_annotations: { summary: "Records will never reach jaeger: refused." }
      - eval_time: 3m
        alertname: CollectorQueueDropping
        exp_alerts:
          - exp_labels: { severity: critical, instance: full }
            exp_annotations:
              { summary: "The queue gave up records because it was full or damaged. The collector's log says which." }
          - exp_labels: { severity: critical, instance: damaged }
            exp_annotations:
              { summary: "The queue gave up records because it was full or damaged. The collector's log says which." }
      - eval_time: 3m
        alertname: CollectorRejectingRecords
        exp_alerts:
          - exp_labels: { severity: warning, signal: traces }
            exp_annotations: { summary: "A sender has invalid records in its traces, and they are left out." }
      - { eval_time: 20m, alertname: CollectorExporterDropping, exp_alerts: [] }

  - name: collector backed up
    input_series:
      - series: agentcol_exporter_backlog_age_seconds{exporter="jaeger"}
        values: 0+60x20
      - series: agentcol_exporter_backlog_age_seconds{exporter="file"}
        values: 1x20
      - series: agentcol_queue_size_bytes
        values: 0+100x10 1000x10
      - series: agentcol_queue_capacity_bytes
        values: 1000x20
      - series: agentcol_queue_refusing
        values: 0x9 1x10
    alert_rule_test:
      - { eval_time: 4m, alertname: CollectorBackedUp, exp_alerts: [] }
      - { eval_time: 4m, alertname: CollectorQueueFilling, exp_alerts: [] }
      - { eval_time: 9m, alertname: CollectorRefusingData, exp_alerts: [] }
      - eval_time: 9m
        alertname: CollectorBackedUp
        exp_alerts:
          - exp_labels: { severity: warning, exporter: jaeger }
            exp_annotations: { summary: "jaeger is 9m 0s behind. Its data waits on disk." }
      - eval_time: 9m
        alertname: CollectorQueueFilling
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations: { summary: "The queue is 90% full." }
      - eval_time: 12m
        alertname: CollectorRefusingData
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: "The queue or its disk is full or failing, so senders are told to retry." }

  - name: refused requests, unless they will be retried
    input_series:
      - series: agentcol_receiver_refused_requests_total{reason="too_large"}
        values: 0+1x10
      - series: agentcol_receiver_refused_requests_total{reason="unavailable"}
        values: 0+1x10
    alert_rule_test:
      - eval_time: 5m
        alertname: CollectorRejectingRequests
        exp_alerts:
          - exp_labels: { severity: warning, reason: too_large }
            exp_annotations: { summary: "A sender's requests are refused for good: too_large." }

  - name: a ledger that keeps failing, but not one that failed once
    input_series:
      - series: agentcol_ledger_failures_total{instance="broken"}
        values: 0+12x10
      - series: agentcol_ledger_failures_total{instance="mended"}
        values: 0 0 1x10
    alert_rule_test:
      - eval_time: 5m
        alertname: CollectorLedgerFailing
        exp_alerts:
          - exp_labels: { severity: critical, instance: broken }
            exp_annotations: { summary: "The ledger cannot be written, so metrics, alerts and budgets stand still." }

  - name: a ledger that stays behind, but not one that absorbs a burst
    input_series:
      - series: agentcol_ledger_backlog_bytes{instance="slow"}
        values: 209715200x10
      - series: agentcol_ledger_backlog_bytes{instance="burst"}
        values: 0x4 209715200x2 0x3
    alert_rule_test:
      - eval_time: 6m
        alertname: CollectorLedgerBehind
        exp_alerts:
          - exp_labels: { severity: warning, instance: slow }
            exp_annotations: { summary: "The ledger is 200MiB behind, so metrics, alerts and budgets are late." }
