package io.github.flinkducklake.core.scan;

import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.RowBatch;
import java.io.IOException;
import java.util.List;

/** Reads the row id, begin snapshot and position of each live row of a data file. */
public final class RowLineageScanner {

    private static final List<Column> COLUMNS =
            List.of(Column.ROW_ID, Column.SNAPSHOT_ID, Column.DELETE_POSITION);

    /** Receives one row. */
    public interface Visitor {
        void visit(long rowId, long beginSnapshot, long position);
    }

    private RowLineageScanner() {}

    public static void scan(
            ParquetEngine engine, FileIO fileIO, DataFileScanner.FileScanTask file, Visitor visitor)
            throws IOException {
        long snapshotId = DataFileScanner.CURRENT_SNAPSHOT;
        try (var scanner = new DataFileScanner(engine, fileIO, COLUMNS, snapshotId)) {
            scanner.addFile(file).openReader().forEachBatch(rows -> visitBatch(rows, visitor));
        }
    }

    private static void visitBatch(RowBatch rows, Visitor visitor) {
        for (int i = 0; i < rows.getRowCount(); i++) {
            long rowId = rows.getVector(0).getLong(i);
            visitor.visit(rowId, rows.getVector(1).getLong(i), rows.getVector(2).getLong(i));
        }
    }
}
