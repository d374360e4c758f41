-- The connector's own tables, which DuckDB ignores. The dialect supplies the types $flag, $uuid and $time.

CREATE TABLE flink_ducklake_version (version BIGINT NOT NULL);

-- The last committed batch of each sink. Snapshots expire and Flink reuses its ids, so neither can identify it.
CREATE TABLE flink_ducklake_marker (
    writer_id $uuid PRIMARY KEY, batch_sequence BIGINT NOT NULL, batch_id $uuid NOT NULL,
    checkpoint_id BIGINT NOT NULL, written_at $time NOT NULL);

-- Maps a sink instance to its marker, which determines the files that can no longer be committed.
CREATE TABLE flink_ducklake_run (run_id $uuid PRIMARY KEY, writer_id $uuid NOT NULL);

-- The output files of flushes and merges whose inputs have not been removed yet. A merge has no inlined table.
CREATE TABLE flink_ducklake_staged_file (
    data_file_id BIGINT PRIMARY KEY, table_id BIGINT NOT NULL, inlined_table VARCHAR, first_snapshot BIGINT,
    last_snapshot BIGINT, row_count BIGINT NOT NULL, stage_snapshot BIGINT NOT NULL, staged_at $time NOT NULL,
    file_first_snapshot BIGINT NOT NULL, file_last_snapshot BIGINT NOT NULL, first_deletion BIGINT,
    partition_id BIGINT);

-- Data files whose inlined deletes are being flushed to a delete file.
CREATE TABLE flink_ducklake_staged_fold (
    old_file_id BIGINT PRIMARY KEY, new_file_id BIGINT NOT NULL, table_id BIGINT NOT NULL,
    folded_up_to BIGINT NOT NULL, switched $flag NOT NULL, staged_at $time NOT NULL, file_first_snapshot BIGINT);

-- When a job last acquired the lease for each lake-wide maintenance action.
CREATE TABLE flink_ducklake_lease (work VARCHAR PRIMARY KEY, taken_at $time NOT NULL);
