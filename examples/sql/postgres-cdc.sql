-- Mirrors a PostgreSQL table: first the rows it has, then every change. The server needs wal_level = logical, and:
--   CREATE TABLE orders (id bigint PRIMARY KEY, status text, total numeric(10, 2), placed timestamp(3));
--   ALTER TABLE orders REPLICA IDENTITY FULL;
--   CREATE PUBLICATION dbz_publication FOR TABLE orders;
-- Without that publication the source makes one for all tables, and those with no key then reject deletes.
-- Put org.apache.flink:flink-connector-postgres-cdc:3.6.0-2.2 and its dependencies, less slf4j-api and reload4j,
-- in a directory, and delete from the debezium-*.jar files each class that a flink-*.jar there has too. The tests' set-up,
-- `.ci/services start`, makes such a directory, .services/flink-postgres-cdc/lib. With a cluster running on this host:
--   bin/sql-client.sh -j flink-sql-connector-ducklake-<version>.jar -l file:///<directory> -f postgres-cdc.sql

-- Each checkpoint with changes is one snapshot of the lake.
SET 'execution.checkpointing.interval' = '1s';
SET 'execution.checkpointing.dir' = 'file:///tmp/mirror/checkpoints';

CREATE CATALOG lake WITH ('type' = 'ducklake', 'catalog' = 'sqlite:/tmp/mirror/lake.sqlite');
USE CATALOG lake;

-- The primary key is what makes the insert an upsert.
CREATE TABLE IF NOT EXISTS orders (
  id BIGINT PRIMARY KEY NOT ENFORCED,
  status STRING,
  total DECIMAL(10, 2),
  placed TIMESTAMP(3)
);

CREATE TEMPORARY TABLE shop_orders (
  id BIGINT PRIMARY KEY NOT ENFORCED,
  status STRING,
  total DECIMAL(10, 2),
  placed TIMESTAMP(3)
) WITH (
  'connector' = 'postgres-cdc',
  'hostname' = '127.0.0.1',
  'port' = '5432',
  'username' = 'lake',
  'password' = 'change-me',
  'database-name' = 'shop',
  'schema-name' = 'public',
  'table-name' = 'orders',
  'slot.name' = 'shop',
  'decoding.plugin.name' = 'pgoutput',
  'scan.incremental.snapshot.enabled' = 'true'
);

INSERT INTO orders SELECT * FROM shop_orders;
