package io.github.flinkducklake.runtime;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import io.github.flinkducklake.sink.SinkTestHarness;
import io.github.flinkducklake.testing.Events;
import io.github.flinkducklake.testing.TestLake;
import java.net.URI;
import org.apache.flink.core.fs.FileSystem;
import org.apache.flink.core.fs.FileSystemFactory;
import org.apache.flink.core.fs.local.LocalFileSystem;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A data path with a scheme is accessed through Flink's file system for that scheme. */
public class RemoteStorageTest {
    /** Serves {@code remote://bucket/<path>} from the local disk. */
    public static class Remote implements FileSystemFactory {
        @Override
        public String getScheme() {
            return "remote";
        }

        @Override
        public FileSystem create(URI uri) {
            return new LocalFileSystem();
        }
    }

    /** Serves the local disk under Flink's scheme for Google Cloud Storage. */
    public static final class Gcs extends Remote {
        @Override
        public String getScheme() {
            return "gs";
        }
    }

    /** Serves the local disk under Hadoop's scheme for S3. */
    public static final class S3a extends Remote {
        @Override
        public String getScheme() {
            return "s3a";
        }
    }

    /** Serves the local disk under Flink's scheme for Azure Blob Storage. */
    public static final class Azure extends Remote {
        @Override
        public String getScheme() {
            return "wasbs";
        }
    }

    @AutoClose private final TestLake lake = new TestLake(CatalogKind.SQLITE);

    private void storeDataPath(String prefix) {
        lake.querySql(
                "UPDATE ducklake_metadata SET value = '"
                        + prefix
                        + lake.getDataLocation()
                        + "' WHERE key = 'data_path'");
    }

    @ParameterizedTest
    @CsvSource({
        "gs://bucket, gs://bucket",
        "s3a://bucket, s3://bucket",
        "wasbs://box@account.blob.core.windows.net, az://account.blob.core.windows.net/box"
    })
    void createStoresDuckDbsFormAndWritesThroughFlinks(String flinkPrefix, String storedPrefix)
            throws Exception {
        DuckLakeSinkBuilder<Long> sink =
                Events.newSink(lake)
                        .setDataPath(flinkPrefix + lake.getDataLocation())
                        .setInlineMaxRows(0);
        SinkTestHarness.Checkpoint checkpoint;
        try (SinkTestHarness<Long> job = new SinkTestHarness<>(sink)) {
            checkpoint = job.write(Events.rangeIds(0, 10)).takeCheckpoint();
        }
        new SinkTestHarness<>(sink, 1, checkpoint).close();

        assertThat(lake.querySql("SELECT value FROM ducklake_metadata WHERE key = 'data_path'"))
                .containsExactly(storedPrefix + lake.getDataLocation());
        // The object store is simulated, so DuckDB must read the local directory instead.
        storeDataPath("");
        assertThat(lake.readIds("t")).isEqualTo(Events.rangeIds(0, 10));
    }

    @ParameterizedTest
    @CsvSource({
        "gcs://bucket,",
        "gcs://bucket, gs://bucket",
        "r2://bucket, s3a://bucket",
        "az://box, wasbs://box@account.blob.core.windows.net",
        "azure://account.blob.core.windows.net/box,",
        "remote://bucket, remote://bucket"
    })
    void commitReachesAStoredDataPathThroughFlinksForm(String storedPrefix, String flinkPrefix)
            throws Exception {
        lake.create();
        storeDataPath(storedPrefix);
        DuckLakeSinkBuilder<Long> sink =
                Events.newSinkBuilder()
                        .setCatalog(lake.getCatalogUri())
                        .setTableName("t")
                        .setInlineMaxRows(0);
        if (flinkPrefix != null) {
            sink.setDataPath(flinkPrefix + lake.getDataLocation());
        }

        SinkTestHarness.commitOnce(sink, Events.rangeIds(0, 10));

        storeDataPath("");
        assertThat(lake.readIds("t")).isEqualTo(Events.rangeIds(0, 10));
    }

    @Test
    void buildRejectsASchemeThatDuckDbCannotRead() {
        assertThatThrownBy(() -> Events.newSink(lake).setDataPath("hdfs://namenode/lake").build())
                .hasMessageContaining("DuckDB cannot read files at hdfs://namenode/lake/");
    }

    @Test
    void openRejectsASchemeThatFlinkLacks() throws Exception {
        assertThatThrownBy(() ->
                        new SinkTestHarness<>(
                                Events.newSink(lake).setDataPath("s3p://bucket/lake")))
                .isInstanceOf(SuppressRestartsException.class)
                .hasStackTraceContaining("Flink has no file system for s3p://bucket/lake/");
        assertThat(lake.exists()).isFalse();

        lake.create();
        storeDataPath("r2://bucket");
        assertThatThrownBy(() ->
                        new SinkTestHarness<>(
                                Events.newSinkBuilder()
                                        .setCatalog(lake.getCatalogUri())
                                        .setTableName("t")))
                .hasStackTraceContaining("set 'data-path' to Flink's form");
    }
}
