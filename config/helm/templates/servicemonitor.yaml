{{- if .Values.serviceMonitor.enabled }}
{{- range $role := include "agentcol.roles" . | splitList " " }}
{{- $this := dict "root" $ "role" $role }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "agentcol.name" $this }}
  labels: {{ merge (include "agentcol.labels" $this | fromYaml) $.Values.serviceMonitor.labels | toJson }}
spec:
  # The rules and the dashboard expect the job `agentcol`.
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "agentcol.labels" $this | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ $.Values.serviceMonitor.interval }}
      # Else the operator would put the Kubernetes service's name in the label `service`, in place of the agent's.
      honorLabels: true
      authorization:
        credentials: { name: {{ quote $.Values.secret }}, key: AGENTCOL_METRICS_TOKEN }
      {{- if (include "agentcol.config" $this | fromYaml).exporters.prometheus.tls }}
      scheme: https
      tlsConfig: {{ toJson $.Values.serviceMonitor.tlsConfig }}
      {{- end }}
{{- end }}
{{- end }}
