# A demo: the password and the keys are made up, and only this host can reach the ports.
name: flink-ducklake

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: demo-key
  AWS_SECRET_ACCESS_KEY: demo-secret

x-health: &health
  interval: 5s
  timeout: 20s
  retries: 36

x-flink: &flink
  build:
    context: ..
    dockerfile: docker/Dockerfile
  environment:
    <<: *s3-keys
    AWS_EC2_METADATA_DISABLED: "true"
    # Flink prints a catalog's options, so the password is not one of them.
    PGPASSFILE: /stack/pgpass
    # The image merges these into its config.yaml. Replacing that file would lose the JVM flags that Arrow needs.
    FLINK_PROPERTIES: |
      jobmanager.rpc.address: jobmanager
      rest.address: jobmanager
      rest.bind-address: 0.0.0.0
      taskmanager.numberOfTaskSlots: 4
      security.delegation.tokens.enabled: false
      s3.endpoint: http://s3:8333
      s3.path.style.access: true
      s3.region: us-east-1
      s3.access-key: demo-key
      s3.secret-key: demo-secret
      metrics.reporter.prom.factory.class: org.apache.flink.metrics.prometheus.PrometheusReporterFactory
      metrics.reporter.prom.port: 9249
  volumes:
    - .:/stack:ro

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_DB: lake
      POSTGRES_USER: flink
      POSTGRES_PASSWORD: demo-password
    ports:
      - 127.0.0.1:15432:5432
    volumes:
      - catalog:/var/lib/postgresql/data
    healthcheck:
      <<: *health
      # Over TCP, because the server that sets the database up listens on its socket only.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, flink, -d, lake]

  s3:
    image: chrislusf/seaweedfs:4.18
    # The image's own entrypoint adds flags, which differ between versions.
    entrypoint: [weed]
    # The master, the volume server and the filer ask for no keys, so they stay inside the container.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -master.volumeSizeLimitMB=256
      -volume.max=60 -s3 -s3.ip.bind=0.0.0.0 -s3.port=8333 -s3.port.iceberg=0
    environment: *s3-keys
    ports:
      - 127.0.0.1:8333:8333
    volumes:
      - objects:/data
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:8333/healthz"]

  kafka:
    image: &kafka apache/kafka:4.4.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
    healthcheck:
      <<: *health
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      # Each check starts a JVM.
      interval: 15s

  seed:
    image: *kafka
    command: [bash, /stack/seed]
    init: true
    volumes:
      - .:/stack:ro
    depends_on:
      kafka: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, test, -e, /tmp/topic-exists]

  jobmanager:
    <<: *flink
    command: jobmanager
    ports:
      - 127.0.0.1:8081:8081
    healthcheck:
      <<: *health
      test: [CMD, curl, -fsS, "http://127.0.0.1:8081/overview"]

  taskmanager:
    <<: *flink
    command: taskmanager
    depends_on:
      jobmanager: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD-SHELL, "curl -fsS http://jobmanager:8081/overview | grep -q '\"taskmanagers\":[1-9]'"]

  submit:
    <<: *flink
    command: [bash, /stack/submit, /stack/job.sql]
    depends_on:
      postgres: {condition: service_healthy}
      s3: {condition: service_healthy}
      seed: {condition: service_healthy}
      taskmanager: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus:/etc/prometheus:ro
    depends_on:
      # "up --wait" takes a service that ends for a failure, unless another waits for its end.
      submit: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      test: [CMD, wget, -qO, /dev/null, "http://127.0.0.1:9090/-/ready"]

volumes:
  catalog:
  objects:
