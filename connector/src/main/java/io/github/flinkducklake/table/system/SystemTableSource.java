package io.github.flinkducklake.table.system;

import static java.util.Objects.requireNonNull;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.config.LakeConnectionConfig;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.runtime.FlinkFileIO;
import java.io.IOException;
import java.io.Serializable;
import java.util.Iterator;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.io.GenericInputFormat;
import org.apache.flink.api.common.io.NonParallelInput;
import org.apache.flink.core.io.GenericInputSplit;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.connector.source.InputFormatProvider;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/** A bounded, non-parallel scan of the {@code systemTable} that describes {@code table}. */
@Internal
public record SystemTableSource(
        SystemTable systemTable, LakeConnectionConfig connection, TableName table)
        implements ScanTableSource, Serializable {
    @Override
    public ChangelogMode getChangelogMode() {
        return ChangelogMode.insertOnly();
    }

    @Override
    public ScanRuntimeProvider getScanRuntimeProvider(ScanContext context) {
        return InputFormatProvider.of(new RowInputFormat());
    }

    @Override
    public DynamicTableSource copy() {
        return this;
    }

    @Override
    public String asSummaryString() {
        return "DuckLake " + systemTable;
    }

    private final class RowInputFormat extends GenericInputFormat<RowData>
            implements NonParallelInput {
        private static final long serialVersionUID = 1L;

        private transient @Nullable Iterator<RowData> rows;

        @Override
        public void open(GenericInputSplit split) throws IOException {
            try (Lake lake = Lake.openReadOnly(connection, new FlinkFileIO())) {
                rows = systemTable.readRows(lake, table).iterator();
            }
        }

        @Override
        public boolean reachedEnd() {
            return !requireNonNull(rows).hasNext();
        }

        @Override
        public RowData nextRecord(RowData reuse) {
            return requireNonNull(rows).next();
        }
    }
}
