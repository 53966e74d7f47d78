# Two edges and two cores around Kafka and PostgreSQL, on one machine. See docs/cluster.md.
# It shows the layout: a single broker and a single database server survive no loss of a disk.
name: agentcol-cluster

x-edge: &edge
  build: ../..
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    AGENTCOL_HASH_KEY: ${AGENTCOL_HASH_KEY:?set it to 32 random characters}
  networks:
    default: { aliases: [edge] }

x-core: &core
  <<: *edge
  environment:
    AGENTCOL_HASH_KEY: ${AGENTCOL_HASH_KEY:?set it to 32 random characters}
    AGENTCOL_ADMIN_TOKEN: ${AGENTCOL_ADMIN_TOKEN:?set it to 32 random characters}
    AGENTCOL_POSTGRES_PASSWORD: ${AGENTCOL_POSTGRES_PASSWORD:?set it to 32 random letters and digits}
  networks:
    default: { aliases: [core] }
  depends_on:
    postgres: { condition: service_healthy }

services:
  edge-1:
    <<: *edge
    ports: [127.0.0.1:4317:4317, 127.0.0.1:4318:4318]
    volumes: [./edge.yaml:/etc/agentcol/collector.yaml:ro, edge-1:/var/lib/agentcol]
  edge-2:
    <<: *edge
    ports: [127.0.0.1:5317:4317, 127.0.0.1:5318:4318]
    volumes: [./edge.yaml:/etc/agentcol/collector.yaml:ro, edge-2:/var/lib/agentcol]
  core-1:
    <<: *core
    ports: [127.0.0.1:4319:4319]
    volumes: [./core.yaml:/etc/agentcol/collector.yaml:ro, core-1:/var/lib/agentcol]
  core-2:
    <<: *core
    ports: [127.0.0.1:5319:4319]
    volumes: [./core.yaml:/etc/agentcol/collector.yaml:ro, core-2:/var/lib/agentcol]

  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_NUM_PARTITIONS: 12
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # Erasure cannot reach a topic, so it keeps its data only as long as the cores may need to catch up.
      KAFKA_LOG_RETENTION_HOURS: 72
      KAFKA_LOG_ROLL_HOURS: 1
    volumes: [kafka:/var/lib/kafka/data]

  postgres:
    image: postgres:17.6
    restart: unless-stopped
    environment:
      POSTGRES_USER: agentcol
      POSTGRES_PASSWORD: ${AGENTCOL_POSTGRES_PASSWORD:?set it to 32 random letters and digits}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=agentcol]
      interval: 2s
      retries: 30
    volumes: [postgres:/var/lib/postgresql/data]

  jaeger:
    extends: { file: ../../docker-compose.yml, service: jaeger }
  alertmanager:
    extends: { file: ../../docker-compose.yml, service: alertmanager }
  grafana:
    extends: { file: ../../docker-compose.yml, service: grafana }
  prometheus:
    extends: { file: ../../docker-compose.yml, service: prometheus }
    volumes: [./prometheus.yaml:/etc/prometheus/prometheus.yaml:ro]

volumes:
  edge-1:
  edge-2:
  core-1:
  core-2:
  kafka:
  postgres:
  prometheus:
  alertmanager:
