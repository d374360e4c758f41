-- Keeps a table equal to the one whose changes Debezium sends to a Kafka topic. With
-- org.apache.flink:flink-sql-connector-kafka:5.1.0-2.3 in a directory, and a cluster running on this host:
--   bin/sql-client.sh -j flink-sql-connector-ducklake-<version>.jar -l file:///<directory> -f kafka-debezium.sql

-- Each checkpoint with changes is one snapshot of the lake.
SET 'execution.checkpointing.interval' = '1s';
SET 'execution.checkpointing.dir' = 'file:///tmp/debezium/checkpoints';

CREATE CATALOG lake WITH ('type' = 'ducklake', 'catalog' = 'sqlite:/tmp/debezium/lake.sqlite');
USE CATALOG lake;

-- An order whose status changes moves to another partition.
CREATE TABLE IF NOT EXISTS orders (
  id BIGINT PRIMARY KEY NOT ENFORCED,
  status STRING,
  total DECIMAL(10, 2),
  placed TIMESTAMP(3)
) PARTITIONED BY (status);

-- Declare the key here too, or Flink asks for an ON CONFLICT clause and keeps every row in its state.
-- The messages have no schema part, and Debezium runs with decimal.handling.mode = string.
CREATE TEMPORARY TABLE changes (
  id BIGINT PRIMARY KEY NOT ENFORCED,
  status STRING,
  total DECIMAL(10, 2),
  placed BIGINT
) WITH (
  'connector' = 'kafka',
  'topic' = 'shop.public.orders',
  'properties.bootstrap.servers' = '127.0.0.1:9092',
  'properties.group.id' = 'lake',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'debezium-json'
);

-- Debezium sends a timestamp(3) as milliseconds since 1970.
SET 'table.local-time-zone' = 'UTC';
INSERT INTO orders SELECT id, status, total, CAST(TO_TIMESTAMP_LTZ(placed, 3) AS TIMESTAMP(3)) FROM changes;
