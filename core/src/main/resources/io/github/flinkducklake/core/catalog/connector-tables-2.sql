-- What version 2 adds to the connector's own tables. A file catalog uses file locks instead of their rows.

-- One row. A restore changes it, which stops every writer that started before.
CREATE TABLE flink_ducklake_epoch (epoch $uuid PRIMARY KEY);

-- The processes that have the lake open for writing. A restore is rejected while one renews its row.
CREATE TABLE flink_ducklake_writer_lease (
    lease_id $uuid PRIMARY KEY, holder VARCHAR NOT NULL, expires_at $time NOT NULL);
