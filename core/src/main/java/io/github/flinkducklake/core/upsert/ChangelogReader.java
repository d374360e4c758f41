package io.github.flinkducklake.core.upsert;

import io.github.flinkducklake.core.scan.ScanSpec;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.vector.BatchReader;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.write.LakeContext;
import io.github.flinkducklake.core.write.TableWriteResult;
import java.io.IOException;
import java.util.List;

/** Reads the upserts and deletes of one commit in their order, any number of times. */
record ChangelogReader(LakeContext context, List<TableWriteResult> results) {
    long countChanges() {
        return results.stream().mapToLong(TableWriteResult::getRowCount).sum();
    }

    /**
     * Passes batches of {@code columns} and {@link Column#IS_DELETE} to {@code consumer}. A
     * writer's files are older than its in-memory rows.
     */
    void read(List<Column> columns, BatchReader.BatchConsumer consumer) throws IOException {
        List<Column> projection = Column.concat(columns, Column.IS_DELETE);
        for (TableWriteResult result : results) {
            context.readFiles(result, ScanSpec.of(projection), consumer);
            if (!result.table().columns().containsAll(columns)) {
                context.readRows(result, ScanSpec.of(projection), consumer);
                continue;
            }
            for (RowBatch rows : result.rows()) {
                consumer.accept(new RowBatch(rows.selectVectors(projection)));
            }
        }
    }
}
