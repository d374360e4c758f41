package io.github.flinkducklake.core.sink;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.commit.CommitSequence;
import io.github.flinkducklake.core.commit.CommittableSequencer;
import io.github.flinkducklake.core.commit.CommittableSerializer;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.util.CloseableUtil;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.vector.VectorValues;
import io.github.flinkducklake.core.write.SinkConfig;
import io.github.flinkducklake.core.write.TableRefresher;
import io.github.flinkducklake.core.write.TableWriter;
import io.github.flinkducklake.core.write.TargetTable;
import io.github.flinkducklake.core.write.TargetTableResolver;
import io.github.flinkducklake.core.write.WriteMode;
import io.github.flinkducklake.core.write.WriteResult;
import io.github.flinkducklake.core.write.WriterState;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * A sink with no engine: one writer per table, the sequencer and the committer, called directly. It
 * appends to {@code events} and upserts into {@code users}. Closing it simulates a crash.
 */
final class StandaloneSink implements AutoCloseable {
    static final int MAX_INLINED_ROWS = 10;

    private static final List<Column> COLUMNS =
            List.of(Column.of(1, "id", TypeId.INT64), Column.of(2, "name", TypeId.VARCHAR));
    private static final SinkConfig CONFIG =
            new SinkConfig(
                    List.of(
                            createTarget("events", List.of()),
                            createTarget("users", List.of("id"))),
                    new WriteMode.Append(),
                    0,
                    MAX_INLINED_ROWS,
                    0,
                    null,
                    null);

    /** A null {@code name} deletes the key. */
    private record Row(long id, String name) {}

    /** The state of one checkpoint. Committables are serialized, as an engine would store them. */
    record Checkpoint(
            Map<TableName, WriterState> writers,
            CommittableSequencer.State sequencer,
            List<byte[]> uncommitted) {}

    private final UUID instanceId = UUID.randomUUID();
    private final Lake lake;
    private final Map<TableName, TableWriter<Row>> writers = new LinkedHashMap<>();
    private final CommittableSequencer sequencer;
    private final ExactlyOnceCommitter committer;
    private final List<byte[]> uncommitted;
    private long checkpointId;

    /** Takes ownership of {@code lake}. {@code restored} is null for a new sink. */
    StandaloneSink(Lake lake, Checkpoint restored) throws IOException {
        if (restored == null) {
            var sequence = CommitSequence.createInitial(instanceId, "job", 0);
            restored =
                    new Checkpoint(
                            Map.of(),
                            new CommittableSequencer.State(sequence, 0, List.of(), false),
                            List.of());
        }
        this.lake = lake;
        checkpointId = restored.sequencer().checkpointId();
        uncommitted = new ArrayList<>(restored.uncommitted());
        for (TargetTable target : CONFIG.targets()) {
            writers.put(target.name(), openWriter(target, restored.writers().get(target.name())));
        }
        sequencer = new CommittableSequencer(lake, CONFIG, instanceId, restored.sequencer());
        committer = new ExactlyOnceCommitter(lake, CONFIG, checkpointId, instanceId, true);
    }

    private static TargetTable createTarget(String name, List<String> keyNames) {
        return new TargetTable(
                TableName.parse(name),
                COLUMNS,
                TableDefinition.of(COLUMNS),
                keyNames,
                Collections.nCopies(keyNames.size(), 0));
    }

    private TableWriter<Row> openWriter(TargetTable target, WriterState state) throws IOException {
        var resolver = new TargetTableResolver(lake, CONFIG, target);
        var resolved = resolver.resolve(Stream.ofNullable(state).toList(), true, "{}");
        var refresher =
                new TableRefresher(
                        () -> {
                            throw new AssertionError("No refresh is due");
                        },
                        Duration.ofDays(1));
        return new TableWriter<>(
                resolver,
                resolved,
                refresher,
                new TableWriter.Engine<>() {
                    @Override
                    public void encodeRecord(Row row, RowBatch rows) {
                        rows.startRow();
                        rows.getVector(0).addLong(row.id());
                        if (row.name() == null) {
                            rows.getVector(1).addNull();
                        } else {
                            rows.getVector(1).addBytes(row.name().getBytes(UTF_8));
                        }
                        if (!target.keyNames().isEmpty()) {
                            VectorValues.add(rows.getVector(2), row.name() == null);
                        }
                    }

                    @Override
                    public PendingFileName getFilePrefix() {
                        return new PendingFileName(instanceId, checkpointId);
                    }
                });
    }

    /** Writes one row for each id from {@code start} to {@code end}, exclusive. */
    StandaloneSink write(String table, long start, long end, String name) throws IOException {
        for (long id = start; id < end; id++) {
            writers.get(TableName.parse(table)).write(new Row(id, name));
        }
        return this;
    }

    Checkpoint takeCheckpoint() throws IOException {
        Map<TableName, WriterState> states = new HashMap<>();
        for (var writer : writers.entrySet()) {
            for (WriteResult result : writer.getValue().prepareCommit()) {
                sequencer.add(result);
            }
            states.put(writer.getKey(), writer.getValue().getState());
        }
        checkpointId++;
        var bytes = new ByteArrayOutputStream();
        new CommittableSerializer()
                .write(new DataOutputStream(bytes), sequencer.finishCheckpoint(checkpointId, "{}"));
        uncommitted.add(bytes.toByteArray());
        return new Checkpoint(states, sequencer.getState(), List.copyOf(uncommitted));
    }

    /** Passes the stored committables to the committer, and returns how many it did not skip. */
    int commitAll() throws IOException {
        int commitCount = 0;
        for (byte[] bytes : uncommitted) {
            var in = new DataInputStream(new ByteArrayInputStream(bytes));
            if (committer.commit(new CommittableSerializer().read(1, in)).isPresent()) {
                commitCount++;
            }
        }
        uncommitted.clear();
        sequencer.notifyCheckpointComplete(checkpointId);
        return commitCount;
    }

    /** Stores the committables of {@code checkpoint} again, as an at-least-once channel might. */
    StandaloneSink replay(Checkpoint checkpoint) {
        uncommitted.addAll(checkpoint.uncommitted());
        return this;
    }

    @Override
    public void close() throws IOException {
        CloseableUtil.closeAll(writers.values());
        CloseableUtil.closeAll(sequencer, committer, lake);
    }
}
