{{/* What the chart sets for a role, before the user's settings. */}}
{{- define "agentcol.baseConfig" -}}
{{- $values := .root.Values -}}
{{- $volumeMiB := mul (get $values .role).volumeGiB 1024 -}}
{{- if and (ne .role "single") (not $values.kafka.brokers) }}{{ fail "the layout cluster needs kafka.brokers" }}{{ end -}}
receivers:
  otlp:
    protocols:
      grpc: { endpoint: "0.0.0.0:4317" }
      http: { endpoint: "0.0.0.0:4318" }
  {{- if eq .role "core" }}
  kafka: {{ toJson $values.kafka }}
  {{- end }}
processors:
  hash_key: ${env:AGENTCOL_HASH_KEY}
exporters:
  prometheus: { endpoint: "0.0.0.0:8889" }
  {{- if eq .role "edge" }}
  kafka: {{ toJson $values.kafka }}
edge:
  {{- $scheme := dig "receivers" "otlp" "protocols" "http" "tls" "" $values.config | empty | ternary "http" "https" }}
  core: {{ $scheme }}://{{ include "agentcol.name" (dict "root" .root "role" "core") }}:4318
  token: ${env:AGENTCOL_INGEST_TOKEN}
  {{- end }}
storage:
  # Not the volume's root, so that a backup or a restore can lie beside it.
  directory: /var/lib/agentcol/data
  {{- if eq .role "single" }}
  # The rest is room for a copy of the ledger, which a repair needs.
  max_size: {{ div (mul $volumeMiB 2) 5 }}MiB
  queue: { max_size: {{ div $volumeMiB 6 }}MiB }
  {{- else }}
  queue: { max_size: {{ div (mul $volumeMiB 4) 5 }}MiB }
  {{- end }}
  {{- if eq .role "core" }}
  postgres: ${env:AGENTCOL_POSTGRES_URL}
  {{- end }}
ui:
  endpoint: 0.0.0.0:4319
access:
  tokens:
    - { name: admin, token: "${env:AGENTCOL_ADMIN_TOKEN}", roles: [admin] }
    - { name: agents, token: "${env:AGENTCOL_INGEST_TOKEN}", roles: [ingest] }
    - { name: prometheus, token: "${env:AGENTCOL_METRICS_TOKEN}", roles: [metrics] }
{{- end }}

{{/* A role's collector.yaml. */}}
{{- define "agentcol.config" -}}
{{- $base := include "agentcol.baseConfig" . | fromYaml -}}
{{- $given := deepCopy .root.Values.config -}}
{{- $tokens := concat $base.access.tokens (dig "access" "tokens" list $given) -}}
{{- if eq .role "edge" -}}
  {{- $own := deepCopy .root.Values.edge.config -}}
  {{- $tokens = concat $tokens (dig "access" "tokens" list $own) -}}
  {{- $shared := pick $given "processors" "labels" "prices" "price_table" "workers" "log" -}}
  {{- $given = mustMergeOverwrite $shared (dict "receivers" (pick ($given.receivers | default dict) "otlp")) $own -}}
{{- end -}}
{{ mustMergeOverwrite $base $given (dict "access" (dict "tokens" $tokens)) | toYaml }}
{{- end }}
