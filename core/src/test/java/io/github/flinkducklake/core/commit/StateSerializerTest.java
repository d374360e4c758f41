package io.github.flinkducklake.core.commit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.io.VersionedSerializer;
import io.github.flinkducklake.core.metadata.ColumnStats;
import io.github.flinkducklake.core.metadata.LakeOptions;
import io.github.flinkducklake.core.metadata.Partition;
import io.github.flinkducklake.core.metadata.PartitionSpec;
import io.github.flinkducklake.core.metadata.SortField;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableLayout;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.vector.VectorTextFormatter;
import io.github.flinkducklake.core.vector.VectorValues;
import io.github.flinkducklake.core.write.TableWriteResult;
import io.github.flinkducklake.core.write.WriteResultSerializer;
import io.github.flinkducklake.core.write.WriterState;
import io.github.flinkducklake.core.write.WriterStateSerializer;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/** Savepoints hold these bytes. The files of a version never change; a new version adds its own. */
class StateSerializerTest {
    private static final UUID TABLE = new UUID(5, 6);
    private static final CommitSequence SEQUENCE =
            new CommitSequence(new UUID(1, 2), 3, 17, new UUID(3, 4));

    private static byte[] readFixture(String name) throws IOException {
        try (InputStream in = StateSerializerTest.class.getResourceAsStream(name + ".v1.base64")) {
            return Base64.getMimeDecoder().decode(new String(in.readAllBytes(), UTF_8));
        }
    }

    private static <T> T read(VersionedSerializer<T> serializer, int version, String fixture)
            throws IOException {
        return serializer.read(
                version, new DataInputStream(new ByteArrayInputStream(readFixture(fixture))));
    }

    private static <T> byte[] write(VersionedSerializer<T> serializer, T value) throws IOException {
        var bytes = new ByteArrayOutputStream();
        serializer.write(new DataOutputStream(bytes), value);
        return bytes.toByteArray();
    }

    private static RowBatch createRows() {
        Column list =
                Column.of(5, "value", TypeId.LIST)
                        .withChildren(List.of(Column.of(6, "element", TypeId.INT32)));
        RowBatch rows =
                RowBatch.empty(
                        List.of(
                                Column.of(1, "id", TypeId.INT64).withNullable(false),
                                new Column(
                                        2,
                                        "price",
                                        LakeType.decimal(9, 2),
                                        true,
                                        Column.Defaults.NONE,
                                        List.of()),
                                Column.of(3, "tags", TypeId.MAP)
                                        .withChildren(
                                                List.of(
                                                        Column.of(4, "key", TypeId.VARCHAR),
                                                        list))));
        rows.getVector(0).addLong(1);
        VectorValues.addDecimal(rows.getVector(1), new BigDecimal("-2.5"));
        ColumnVector tags = rows.getVector(2);
        tags.getChild(0).addBytes("k".getBytes(UTF_8));
        tags.getChild(1).getChild(0).addInt(7);
        tags.getChild(1).getChild(0).addNull();
        tags.getChild(1).endContainer();
        tags.endContainer();
        rows.getVector(0).addLong(2);
        rows.getVector(1).addNull();
        tags.addNull();
        return rows;
    }

    private static Committable createCommittable() {
        RowBatch rows = createRows();
        Table table =
                new Table(
                        9,
                        TABLE,
                        TableName.parse("shop.größe"),
                        "s3://bucket/t/",
                        rows.getColumns(),
                        new LakeOptions(Map.of("auto_compact", "false")),
                        new TableLayout(
                                new PartitionSpec(
                                        4,
                                        List.of(
                                                PartitionSpec.PartitionField.parse(1, "bucket(8)"),
                                                PartitionSpec.PartitionField.parse(2, "identity"))),
                                List.of(new SortField("id", true, false))),
                        11);
        WrittenFile file =
                new WrittenFile(
                        "a.parq",
                        2,
                        300,
                        100,
                        ColumnStats.of(rows),
                        new Partition(4, Arrays.asList("3", null)));
        return new Committable(
                SEQUENCE,
                new UUID(7, 8),
                42,
                "{}",
                1_000,
                List.of(new TableWriteResult(table, List.of(file), List.of(rows))));
    }

    @Test
    void readAcceptsVersionOneCommittable() throws IOException {
        Committable read = read(new CommittableSerializer(), 1, "batch");
        assertThat(read)
                .usingRecursiveComparison()
                .ignoringFields("results.rows")
                .isEqualTo(createCommittable());
        RowBatch rows = read.results().get(0).rows().get(0);
        assertThat(rows.getVectors())
                .map(vector -> VectorTextFormatter.format(vector, 0))
                .containsExactly("1", "-2.50", "{'k'=['7', NULL]}");
        assertThat(rows.getVectors())
                .map(vector -> vector.isNull(1))
                .containsExactly(false, true, true);
        assertThat(write(new CommittableSerializer(), createCommittable()))
                .isEqualTo(readFixture("batch"));
    }

    @Test
    void readAcceptsVersionOneSequenceAndWriterState() throws IOException {
        assertThat(read(new CommitSequenceSerializer(), 1, "position")).isEqualTo(SEQUENCE);
        assertThat(read(new WriterStateSerializer(), 1, "binding"))
                .isEqualTo(new WriterState(3, 10, 11, TABLE, 12));
        assertThat(write(new CommitSequenceSerializer(), SEQUENCE))
                .isEqualTo(readFixture("position"));
        assertThat(write(new WriterStateSerializer(), new WriterState(3, 10, 11, TABLE, 12)))
                .isEqualTo(readFixture("binding"));
    }

    @Test
    void readRejectsUnknownVersion() {
        for (VersionedSerializer<?> serializer :
                List.of(
                        new CommittableSerializer(),
                        new CommitSequenceSerializer(),
                        new WriterStateSerializer(),
                        new WriteResultSerializer())) {
            assertThatThrownBy(() -> read(serializer, 2, "batch"))
                    .hasMessageContainingAll("version 2", "Upgrade the connector");
        }
    }
}
