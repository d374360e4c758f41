package io.github.flinkducklake.core.io;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.duckdb.EmbeddedDuckDb;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.WrittenFile;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.LakeFixture;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.write.PartitionedFanoutWriter;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.InterceptingFileIO;
import io.github.flinkducklake.testing.TestLake;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Random;
import java.util.UUID;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests that a remote file is uploaded while it is being written. */
class StreamingUploadTest {
    @AutoClose private final TestLake lake = new TestLake(CatalogKind.SQLITE);

    /** Writes until the first bytes have reached the storage. Returns the row count. */
    private long writeUntilUploadStarts(PartitionedFanoutWriter writer, Table table)
            throws IOException {
        Random random = new Random(1);
        long rowCount = 0;
        while (lake.listFilesOnDisk().isEmpty() || Files.size(lake.listFilesOnDisk().get(0)) == 0) {
            assertThat(rowCount).as("rows before the upload begins").isLessThan(20_000_000);
            RowBatch rows = RowBatch.empty(table.columns());
            for (; !rows.isFull(); rowCount++) {
                rows.getVector(0).addLong(rowCount);
                rows.getVector(1).addBytes(Long.toHexString(random.nextLong()).getBytes(UTF_8));
            }
            writer.write(rows);
        }
        return rowCount;
    }

    private static long countDistinctIds(EmbeddedDuckDb engine, Path file) throws SQLException {
        String sql =
                "SELECT count(DISTINCT id) FROM read_parquet(%s)"
                        .formatted(SqlQuoting.quoteLiteral(file.toString()));
        try (Connection connection = engine.connect();
                Statement statement = connection.createStatement();
                ResultSet result = statement.executeQuery(sql)) {
            result.next();
            return result.getLong(1);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void uploadStoresACompleteFileOrNothing(boolean finish) throws Exception {
        SinkTestHarness.commitOnce(Events.newSink(lake), Events.rangeIds(0, 1));
        try (Lake openLake = lake.open(new InterceptingFileIO((call, location) -> {}))) {
            Table table = TestLake.getTable(openLake, "t");
            try (PartitionedFanoutWriter writer =
                            openLake.getContext()
                                    .newFileWriter(
                                            table,
                                            () -> new PendingFileName(UUID.randomUUID(), 0));
                    EmbeddedDuckDb engine = LakeFixture.newEmbeddedDuckDb()) {
                long rowCount = writeUntilUploadStarts(writer, table);
                if (finish) {
                    assertThat(writer.finish())
                            .map(WrittenFile::sizeBytes)
                            .containsExactly(Files.size(lake.listFilesOnDisk().get(0)));
                    assertThat(countDistinctIds(engine, lake.listFilesOnDisk().get(0)))
                            .isEqualTo(rowCount);
                }
            }
        }
        assertThat(lake.listFilesOnDisk()).hasSize(finish ? 1 : 0);
    }
}
