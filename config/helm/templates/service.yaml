{{- range $role := include "agentcol.roles" . | splitList " " }}
{{- $this := dict "root" $ "role" $role }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "agentcol.name" $this }}
  labels: {{- include "agentcol.labels" $this | nindent 4 }}
spec:
  selector: {{- include "agentcol.labels" $this | nindent 4 }}
  ports:
    - { name: otlp-grpc, port: 4317, targetPort: otlp-grpc, appProtocol: grpc }
    - { name: otlp-http, port: 4318, targetPort: otlp-http }
    {{- if ne $role "edge" }}
    - { name: page, port: 4319, targetPort: page }
    {{- range $.Values.sidecars }}{{ range .ports }}{{ if .name }}
    - { name: {{ .name }}, port: {{ .containerPort }}, targetPort: {{ .name }} }
    {{- end }}{{ end }}{{ end }}
    {{- end }}
---
# Lists every pod, ready or not: the metrics say why one is not.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "agentcol.name" $this }}-pods
  labels: {{- include "agentcol.labels" $this | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "agentcol.labels" $this | nindent 4 }}
  ports:
    - { name: metrics, port: 8889, targetPort: metrics }
{{- end }}
