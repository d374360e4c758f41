package io.github.flinkducklake.source;

import io.github.flinkducklake.core.scan.ScanSplit;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.connector.source.SourceSplit;

/** A part of the table, and the number of its rows that have been emitted. */
@Internal
public record DuckLakeSplit(String splitId, ScanSplit scan, long emittedRowCount)
        implements SourceSplit {

    /** Omits the inlined rows, because Flink logs splits. */
    @Override
    public String toString() {
        return "DuckLakeSplit[" + splitId + "]";
    }
}
