package io.github.flinkducklake.core.catalog.store;

import io.github.flinkducklake.core.catalog.JdbcSession;
import io.github.flinkducklake.core.metadata.CommitMarker;
import io.github.flinkducklake.core.metadata.PendingFileName;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Reads and writes commit markers, which record each writer's last committed batch. A marker
 * advances in the transaction that commits the batch, so that a duplicate commit is detected.
 */
public record CommitMarkerStore(JdbcSession session) {
    /** The predecessor of a batch whose writer has no marker yet. */
    public static final UUID NO_BATCH_ID = new UUID(0, 0);

    /**
     * The id of the only batch of a job without checkpoints. No engine state refers to such a
     * marker, unless {@link #retain} was called for it.
     */
    public static final UUID UNCHECKPOINTED_BATCH_ID = new UUID(0, 1);

    /**
     * Advances a marker to {@code batchId}. The first batch has sequence 1 and no predecessor.
     *
     * @param sinkInstanceId if not null, the sink instance whose files the writer now commits
     */
    public record CommitMarkerUpdate(
            UUID writerId,
            long sequence,
            UUID batchId,
            UUID previousBatchId,
            long checkpointId,
            @Nullable UUID sinkInstanceId) {}

    public Optional<CommitMarker> find(UUID writerId) throws SQLException {
        return listWhere("writer_id = ?", writerId).stream().findFirst();
    }

    private List<CommitMarker> listWhere(String condition, UUID argument) throws SQLException {
        String sql =
                "SELECT writer_id, batch_sequence, batch_id, CAST(written_at AS VARCHAR) FROM"
                        + " flink_ducklake_marker WHERE ";
        return session.queryList(sql + condition, CommitMarkerStore::readMarker, argument);
    }

    private static CommitMarker readMarker(ResultSet row) throws SQLException {
        UUID writerId = UUID.fromString(row.getString(1));
        UUID batchId = UUID.fromString(row.getString(3));
        Instant writtenAt = JdbcSession.parseTime(row.getString(4));
        return new CommitMarker(writerId, row.getLong(2), batchId, writtenAt);
    }

    /** Compare-and-set: returns false, with no change, unless the marker is at the predecessor. */
    public boolean tryAdvance(CommitMarkerUpdate update) throws SQLException {
        List<Object> arguments = new ArrayList<>();
        Collections.addAll(arguments, update.sequence, update.batchId, update.checkpointId);
        Collections.addAll(arguments, Instant.now(), update.writerId);
        String sql =
                "INSERT INTO flink_ducklake_marker (batch_sequence, batch_id, checkpoint_id,"
                        + " written_at, writer_id) VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING";
        if (update.sequence != 1 && !update.previousBatchId.equals(NO_BATCH_ID)) {
            sql =
                    "UPDATE flink_ducklake_marker SET batch_sequence = ?, batch_id = ?,"
                        + " checkpoint_id = ?, written_at = ? WHERE writer_id = ? AND batch_id = ?";
            arguments.add(update.previousBatchId);
        }
        boolean advanced = session.update(sql, arguments.toArray()) > 0;
        if (advanced && update.sinkInstanceId != null) {
            registerSinkInstance(update.sinkInstanceId, update.writerId);
        }
        return advanced;
    }

    private void registerSinkInstance(UUID sinkInstanceId, UUID writerId) throws SQLException {
        String sql = "INSERT INTO flink_ducklake_run (run_id, writer_id) VALUES (?, ?)";
        session.update(sql + " ON CONFLICT DO NOTHING", sinkInstanceId, writerId);
    }

    /**
     * Records that a savepoint refers to the marker of {@code writerId}, which need not exist yet.
     * The record is a sink instance whose id is {@code writerId}.
     */
    public void retain(UUID writerId) throws SQLException {
        registerSinkInstance(writerId, writerId);
    }

    /** Returns the writer that has committed to this lake as {@code sinkInstanceId}. */
    public Optional<UUID> findWriterId(UUID sinkInstanceId) throws SQLException {
        String sql = "SELECT writer_id FROM flink_ducklake_run WHERE run_id = ?";
        return session.queryOptional(sql, row -> UUID.fromString(row.getString(1)), sinkInstanceId);
    }

    /** Lists the markers of jobs that ended without a checkpoint or a savepoint. */
    public List<CommitMarker> listWithoutState() throws SQLException {
        String notRetained = "writer_id NOT IN (SELECT run_id FROM flink_ducklake_run)";
        return listWhere("batch_id = ? AND " + notRetained, UNCHECKPOINTED_BATCH_ID);
    }

    /** Lists the markers of jobs that ended before any checkpoint. Savepoints may refer to them. */
    public List<CommitMarker> listOfEndedJobs() throws SQLException {
        return listWhere("batch_id = ? OR batch_id = writer_id", UNCHECKPOINTED_BATCH_ID);
    }

    /** Deletes the markers of {@code writerIds} and their sink instances. */
    public void delete(List<UUID> writerIds) throws SQLException {
        String placeholders = String.join(", ", Collections.nCopies(writerIds.size(), "?"));
        for (String table : List.of("flink_ducklake_marker", "flink_ducklake_run")) {
            String sql = "DELETE FROM " + table + " WHERE writer_id IN (" + placeholders + ")";
            session.update(sql, writerIds.toArray());
        }
    }

    /** Returns whether the checkpoint that could contain {@code file} has been committed. */
    public boolean isCheckpointCommitted(PendingFileName file) throws SQLException {
        String sql =
                "SELECT count(*) FROM flink_ducklake_run r JOIN flink_ducklake_marker m ON"
                        + " m.writer_id = r.writer_id WHERE run_id = ? AND checkpoint_id > ?";
        return session.queryLong(sql, file.sinkInstanceId(), file.afterCheckpoint()) > 0;
    }
}
