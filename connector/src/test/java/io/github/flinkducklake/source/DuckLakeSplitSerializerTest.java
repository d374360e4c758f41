package io.github.flinkducklake.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.MappedField;
import io.github.flinkducklake.core.metadata.Partition;
import io.github.flinkducklake.core.metadata.SnapshotRange;
import io.github.flinkducklake.core.scan.DataFileScanner;
import io.github.flinkducklake.core.scan.ScanSplit;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.vector.InMemoryRows;
import io.github.flinkducklake.core.vector.PositionDeletes;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.vector.VectorTextFormatter;
import io.github.flinkducklake.core.vector.VectorValues;
import io.github.flinkducklake.runtime.FlinkSerializer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;

/** Savepoints contain splits, so the saved bytes of each version must remain readable. */
class DuckLakeSplitSerializerTest {
    private static final FlinkSerializer<List<DuckLakeSplit>> SERIALIZER =
            new FlinkSerializer<>(new DuckLakeSplitSerializer.ListSerializer());

    private static List<DuckLakeSplit> createSplits() {
        UUID table = new UUID(1, 2);
        PositionDeletes inlined = new PositionDeletes();
        inlined.add(3, 8);
        DataFileEntry file =
                new DataFileEntry(
                        4,
                        "/data/f.parquet",
                        10,
                        500,
                        new SnapshotRange(5, 12L),
                        7L,
                        null,
                        Partition.NONE,
                        List.of(
                                new MappedField(
                                        "r",
                                        1,
                                        false,
                                        List.of(new MappedField("k", 2, true, List.of())))),
                        List.of(
                                new DataFileEntry.DeleteFile(
                                        6,
                                        "/data/d.puffin",
                                        2,
                                        50,
                                        new SnapshotRange(6, null),
                                        true)),
                        1);
        RowBatch rows = RowBatch.empty(List.of(Column.of(1, "day", TypeId.VARCHAR)));
        VectorValues.add(rows.getVector(0), "2024-02-29".getBytes(UTF_8));
        return List.of(
                new DuckLakeSplit(
                        "0",
                        new ScanSplit(
                                table,
                                9,
                                List.of(new DataFileScanner.FileScanTask(file, inlined)),
                                2,
                                8,
                                null),
                        3),
                new DuckLakeSplit(
                        "1",
                        ScanSplit.ofRows(
                                table,
                                9,
                                new InMemoryRows(List.of(Column.of(1, "day", TypeId.DATE)), rows)),
                        0));
    }

    @Test
    void deserializeRejectsAnUnknownVersion() throws IOException {
        byte[] emptyList = SERIALIZER.serialize(List.of());
        assertThatThrownBy(() -> SERIALIZER.deserialize(2, emptyList))
                .hasMessageContainingAll("version 2", "Upgrade the connector");
        var splitSerializer = new FlinkSerializer<>(DuckLakeSplitSerializer.INSTANCE);
        byte[] split = splitSerializer.serialize(createSplits().get(0));
        assertThatThrownBy(() -> splitSerializer.deserialize(2, split))
                .hasMessageContainingAll("version 2", "Upgrade the connector");
    }

    @Test
    void serializerReadsAndWritesSavedVersionOne() throws IOException {
        byte[] saved =
                Base64.getMimeDecoder()
                        .decode(
                                Files.readString(
                                        Path.of(
                                                "src/test/resources/io/github/flinkducklake/source/splits.v1.base64")));
        List<DuckLakeSplit> read = SERIALIZER.deserialize(1, saved);
        assertThat(read)
                .usingRecursiveComparison()
                .ignoringFields("scan.inMemoryRows.rows")
                .isEqualTo(createSplits());
        assertThat(
                        VectorTextFormatter.format(
                                read.get(1).scan().inMemoryRows().rows().getVector(0), 0))
                .isEqualTo("2024-02-29");
        assertThat(SERIALIZER.serialize(createSplits())).isEqualTo(saved);
    }
}
