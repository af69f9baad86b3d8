# Put POSTGRES_PASSWORD and HUBBUB_DASHBOARD_TOKEN in .env first: see docs/operations.md.
name: hubbub

x-hubbub: &hubbub
  build: .
  restart: unless-stopped
  init: true
  env_file:
    - path: .env # any other HUBBUB_* setting
      required: false
  environment:
    HUBBUB_DATABASE_URL: postgresql://hubbub@postgres:5432/hubbub
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    HUBBUB_KAFKA: kafka:19092
    HUBBUB_DASHBOARD_TOKEN: ${HUBBUB_DASHBOARD_TOKEN:?set it in .env, 16 characters or more}
  volumes:
    - hubbub:/var/lib/hubbub
  depends_on:
    kafka:
      condition: service_healthy
    postgres:
      condition: service_healthy

x-healthcheck: &healthcheck
  interval: 30s
  timeout: 20s
  start_period: 60s
  retries: 3

services:
  kafka:
    image: apache/kafka:4.0.2
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports:
      - 127.0.0.1:9092:9092
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      <<: *healthcheck
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, shared_buffers=256MB, -c, max_wal_size=2GB, -c, work_mem=32MB]
    shm_size: 512mb
    environment:
      POSTGRES_USER: hubbub
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    ports:
      - 127.0.0.1:5432:5432
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *healthcheck
      test: [CMD, pg_isready, --host=127.0.0.1, --username=hubbub]

  worker:
    <<: *hubbub
    command: [worker]
    deploy:
      replicas: 2
    healthcheck:
      <<: *healthcheck
      test: [CMD, hubbub, worker, --check]

  ingest:
    <<: *hubbub
    command: [watch]
    healthcheck:
      <<: *healthcheck
      test: [CMD, hubbub, status, --check]

  dashboard:
    <<: *hubbub
    command: [serve, --host, 0.0.0.0, --port, "8420"]
    ports:
      - 127.0.0.1:8420:8420
    healthcheck:
      <<: *healthcheck
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8420/healthz')"]

volumes:
  hubbub:
  kafka:
  postgres:
