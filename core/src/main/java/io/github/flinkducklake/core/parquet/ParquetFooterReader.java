package io.github.flinkducklake.core.parquet;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads the footers of local Parquet files. */
public interface ParquetFooterReader {

    /** A file's counts, its top-level field ids, and the connector's metadata if present. */
    record Footer(
            long rowCount,
            long footerSize,
            Set<Long> fieldIds,
            @Nullable FooterMetadata metadata) {}

    /** A file's row count, and the size of its footer in bytes. */
    record Counts(long rowCount, long footerSize) {}

    Footer readFooter(Path file) throws IOException;

    /** Is cheaper than {@link #readFooter}. */
    Counts readCounts(Path file) throws IOException;
}
