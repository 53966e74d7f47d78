{{- range $role := include "agentcol.roles" . | splitList " " }}
{{- $this := dict "root" $ "role" $role }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "agentcol.name" $this }}
  labels: {{- include "agentcol.labels" $this | nindent 4 }}
data:
  collector.yaml: | {{- include "agentcol.config" $this | nindent 4 }}
{{- end }}
