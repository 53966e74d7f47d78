{{- range $role := include "agentcol.roles" . | splitList " " }}
{{- $this := dict "root" $ "role" $role }}
{{- $name := include "agentcol.name" $this }}
{{- $own := get $.Values $role }}
{{- $config := include "agentcol.config" $this }}
{{- $scheme := (fromYaml $config).ui.tls | empty | ternary "HTTP" "HTTPS" }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- include "agentcol.labels" $this | nindent 4 }}
spec:
  serviceName: {{ $name }}-pods
  replicas: {{ eq $role "single" | ternary 1 $own.replicas }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "agentcol.labels" $this | nindent 6 }}
  template:
    metadata:
      labels: {{- include "agentcol.labels" $this | nindent 8 }}
      # The checksum restarts the pods when their settings change.
      annotations: {{ merge (dict "checksum/config" (sha256sum $config)) $.Values.podAnnotations | toJson }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      nodeSelector: {{ toJson $.Values.nodeSelector }}
      tolerations: {{ toJson $.Values.tolerations }}
      affinity: {{ toJson $.Values.affinity }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        # Else every start would open the collector's private files to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: agentcol
          image: {{ print $.Values.image.repository ":" ($.Values.image.tag | default $.Chart.AppVersion) | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          envFrom:
            - secretRef: { name: {{ quote $.Values.secret }} }
          ports:
            - { name: otlp-grpc, containerPort: 4317 }
            - { name: otlp-http, containerPort: 4318 }
            - { name: page, containerPort: 4319 }
            - { name: metrics, containerPort: 8889 }
          {{- if $.Values.maintenance }}
          command: [sleep, infinity]
          {{- else }}
          # An hour, since the first start of a new release may rewrite the ledger.
          startupProbe:
            httpGet: { path: /healthz, port: page, scheme: {{ $scheme }} }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 1800
          livenessProbe:
            httpGet: { path: /healthz, port: page, scheme: {{ $scheme }} }
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: page, scheme: {{ $scheme }} }
            periodSeconds: 5
            timeoutSeconds: 5
          {{- end }}
          resources: {{ toJson $own.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/agentcol, readOnly: true }
            - { name: data, mountPath: /var/lib/agentcol }
            - { name: tmp, mountPath: /tmp }
            {{- range $.Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
        {{- if ne $role "edge" }}{{ range $.Values.sidecars }}
        - {{ toJson . }}
        {{- end }}{{ end }}
      volumes:
        - { name: config, configMap: { name: {{ $name }} } }
        - { name: tmp, emptyDir: {} }
        {{- range $.Values.volumes }}
        - {{ toJson . }}
        {{- end }}
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $.Values.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ int $own.volumeGiB }}Gi }
{{- end }}
