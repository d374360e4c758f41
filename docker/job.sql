-- Writes the topic "events" to the lake. The submit script finds the job by this name.
SET 'pipeline.name' = 'events-to-lake';
SET 'execution.checkpointing.interval' = '1s';
SET 'execution.checkpointing.dir' = 's3://demo/checkpoints';
SET 'sql-client.execution.result-mode' = 'tableau';

-- The password is in the file that PGPASSFILE names.
CREATE CATALOG lake WITH (
  'type' = 'ducklake',
  'catalog' = 'postgres:host=postgres port=5432 dbname=lake user=flink',
  'data-path' = 's3://demo/lake/'
);
USE CATALOG lake;

-- A restarted stack reads the topic from its start again; with the key, each event is still there once.
-- The flush comes early, so that there is Parquet to see within a minute.
CREATE TABLE IF NOT EXISTS events (
  id BIGINT PRIMARY KEY NOT ENFORCED,
  user_id INT,
  kind STRING,
  ts TIMESTAMP_LTZ(3)
) WITH ('maintenance.flush.rows' = '5000');

CALL sys.set_option('expire_older_than', '1 hour');
CALL sys.set_option('delete_older_than', '1 hour');

CREATE TEMPORARY TABLE topic (
  id BIGINT,
  user_id INT,
  kind STRING,
  ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp'
) WITH (
  'connector' = 'kafka',
  'topic' = 'events',
  'properties.bootstrap.servers' = 'kafka:9092',
  'scan.startup.mode' = 'earliest-offset',
  'format' = 'json'
);

INSERT INTO events SELECT id, user_id, kind, ts FROM topic;
