# See docs/deployment.md.

# No image is published: build the Dockerfile and push it to your registry.
image:
  repository: agentcol
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# `single` is one collector. `cluster` is edges and cores around your Kafka and PostgreSQL.
layout: single

# A Secret of yours, whose keys become variables. It needs AGENTCOL_ADMIN_TOKEN, AGENTCOL_INGEST_TOKEN,
# AGENTCOL_METRICS_TOKEN and AGENTCOL_HASH_KEY, and for a cluster AGENTCOL_POSTGRES_URL.
secret: agentcol

# The collector's settings, laid over the chart's: see docs/configuration.md. Tokens are added to the chart's three.
# Edges take only receivers.otlp, processors, labels, prices, price_table, access.tokens, workers and log from here.
config: {}

# For a cluster: `brokers`, and whatever else the Kafka exporter and receiver share, such as `tls` and `auth`.
kafka:
  brokers: []

# The limits of the queue and the ledger follow from `volumeGiB`.
single:
  volumeGiB: 50
  resources:
    requests: { cpu: 500m, memory: 512Mi }
    limits: { cpu: "2", memory: 2Gi }

edge:
  replicas: 2
  volumeGiB: 10
  resources:
    requests: { cpu: 500m, memory: 256Mi }
    limits: { cpu: "2", memory: 1Gi }
  config: {} # settings for the edges alone

core:
  replicas: 2
  volumeGiB: 10
  resources:
    requests: { cpu: 500m, memory: 512Mi }
    limits: { cpu: "2", memory: 2Gi }

storageClass: "" # the cluster's default

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}
  tlsConfig: {} # used if `exporters.prometheus.tls` is set

# Keeps the pods and their volumes but runs no collector, for `agentcol repair` or a restore.
maintenance: false

# More containers beside the page, such as oauth2-proxy. Their named ports join its Service.
sidecars: []

# For every pod, such as for certificates.
volumes: []
volumeMounts: []
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
