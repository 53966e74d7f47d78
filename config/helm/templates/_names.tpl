{{/* Templates for one role take (dict "root" $ "role" ROLE), where ROLE is single, edge or core. */}}

{{- define "agentcol.roles" -}}
{{ eq .Values.layout "cluster" | ternary "edge core" "single" }}
{{- end }}

{{/* Agents send to the same name in both layouts. It is cut so that Kubernetes' own suffixes fit. */}}
{{- define "agentcol.name" -}}
{{- $release := .root.Release.Name -}}
{{ contains "agentcol" $release | ternary $release (print $release "-agentcol") | trunc 47 | trimSuffix "-" }}
{{- if eq .role "core" }}-core{{ end }}
{{- end }}

{{- define "agentcol.labels" -}}
app.kubernetes.io/name: agentcol
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .role }}
{{- end }}
