-- A day's work on a lake, from Flink's SQL client alone. With a cluster running on this host, and the
-- flights of nycflights13 in /tmp/flights/flights.csv:
--   bin/sql-client.sh -j flink-sql-connector-ducklake-<version>.jar -f flights.sql

SET 'execution.runtime-mode' = 'batch';
SET 'sql-client.execution.result-mode' = 'tableau';
SET 'table.dml-sync' = 'true';

-- Create. The lake is made by the first statement that changes it.
CREATE CATALOG lake WITH ('type' = 'ducklake', 'catalog' = 'sqlite:/tmp/flights/lake.sqlite');
USE CATALOG lake;

CREATE TABLE flights (
  departure TIMESTAMP(0) COMMENT 'The scheduled hour, in UTC',
  carrier STRING,
  origin STRING,
  dest STRING,
  dep_delay SMALLINT,
  distance INT
) COMMENT 'Flights from New York in 2013'
WITH ('partitioned-by' = 'months(departure)', 'sorted-by' = 'departure');

-- Load, in two parts.
CREATE TEMPORARY TABLE csv (
  `year` STRING, `month` STRING, `day` STRING, dep_time STRING, sched_dep_time STRING, dep_delay STRING,
  arr_time STRING, sched_arr_time STRING, arr_delay STRING, carrier STRING, flight STRING, tailnum STRING,
  origin STRING, dest STRING, air_time STRING, distance STRING, `hour` STRING, `minute` STRING, time_hour STRING
) WITH ('connector' = 'filesystem', 'format' = 'csv', 'csv.null-literal' = 'NA', 'path' = '/tmp/flights/flights.csv');

CREATE TEMPORARY VIEW typed AS
SELECT CAST(REPLACE(LEFT(time_hour, 19), 'T', ' ') AS TIMESTAMP(0)) AS departure, carrier, origin, dest,
  CAST(dep_delay AS SMALLINT) AS dep_delay, CAST(distance AS INT) AS distance
FROM csv WHERE `year` <> 'year';

INSERT INTO flights SELECT * FROM typed WHERE origin = 'JFK';
INSERT INTO flights SELECT * FROM typed WHERE origin <> 'JFK';

-- Alter. No file is rewritten.
ALTER TABLE flights RENAME dep_delay TO delay_minutes;
ALTER TABLE flights MODIFY delay_minutes INT;
ALTER TABLE flights ADD remark STRING;

-- Replace: drop the cancelled flights and go metric, in one snapshot. Comments and keys carry over.
CALL sys.replace_table(
  'flights',
  'SELECT departure, carrier, origin, dest, delay_minutes, CAST(distance * 1.609344 AS INT) AS km
   FROM flights WHERE delay_minutes IS NOT NULL',
  'analyst',
  'Without cancelled flights, in kilometres');

-- Compact, after two late arrivals.
INSERT INTO flights VALUES
  (TIMESTAMP '2013-07-04 12:00:00', 'AA', 'JFK', 'LAX', 3, 3983),
  (TIMESTAMP '2013-12-24 12:00:00', 'AA', 'JFK', 'SFO', 45, 4162);
CALL sys.checkpoint();
SELECT count(*) AS files, sum(record_count) AS flights FROM `flights$files`;

-- Look back: snapshot 3 is the table after the load, with the columns that it had then.
SELECT snapshot_id, author, commit_message FROM `flights$snapshots`;
SELECT count(*) AS cancelled FROM `flights$snapshot_3` WHERE dep_delay IS NULL;
SHOW CREATE TABLE flights;
