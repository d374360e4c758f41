package io.github.flinkducklake.source;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.Snapshot;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.scan.ScanSpec;
import io.github.flinkducklake.core.scan.SnapshotResolver;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.runtime.ApplicationRecovery;
import io.github.flinkducklake.runtime.ConnectionBuilder;
import io.github.flinkducklake.runtime.types.ColumnReadMapping;
import io.github.flinkducklake.runtime.types.LakeToFlinkTypeConverter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.table.expressions.Expression;
import org.apache.flink.table.types.logical.RowType;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Builds a {@link DuckLakeSource}. The catalog and the table name are required.
 *
 * @param <T> the stream's records
 */
@PublicEvolving
public final class DuckLakeSourceBuilder<T> extends ConnectionBuilder<DuckLakeSourceBuilder<T>> {
    private static final Logger LOG = LoggerFactory.getLogger(DuckLakeSourceBuilder.class);

    private final Class<T> recordClass;
    private @Nullable String tableName;
    private @Nullable List<String> columnNames;
    private @Nullable RowType rowType;
    private @Nullable Long snapshotId;
    private @Nullable Instant snapshotTime;
    private @Nullable Expression filter;
    private @Nullable Table plannedTable;
    private List<? extends Expression> hints = List.of();
    private long limit = Long.MAX_VALUE;

    DuckLakeSourceBuilder(Class<T> recordClass) {
        this.recordClass = recordClass;
    }

    @Internal
    @Override
    protected DuckLakeSourceBuilder<T> self() {
        return this;
    }

    /** Sets the table to read, as {@code table} or {@code schema.table}. */
    public DuckLakeSourceBuilder<T> setTableName(String tableName) {
        this.tableName = tableName;
        return this;
    }

    /** Reads only these columns, in this order. The default is all. */
    public DuckLakeSourceBuilder<T> setColumns(String... names) {
        this.columnNames = List.of(names);
        this.rowType = null;
        return this;
    }

    /** Like {@link #setColumns}, with each type at least as wide as the column's, or a string. */
    public DuckLakeSourceBuilder<T> setRowType(RowType rowType) {
        this.rowType = rowType;
        return this;
    }

    /** Reads the table as it was at this snapshot. The default is the newest at {@link #build}. */
    public DuckLakeSourceBuilder<T> setSnapshotId(long snapshotId) {
        this.snapshotId = snapshotId;
        this.snapshotTime = null;
        return this;
    }

    /** Reads the table as it was at this time. */
    public DuckLakeSourceBuilder<T> setSnapshotTime(Instant snapshotTime) {
        this.snapshotTime = snapshotTime;
        return this;
    }

    /**
     * Reads only the rows that match, and skips the files that have none. It takes comparisons of
     * columns with constants, {@code in}, {@code between}, null checks, {@code and} and {@code or},
     * as in {@code $("id").isGreater(100)}.
     */
    public DuckLakeSourceBuilder<T> setFilter(Expression filter) {
        this.filter = filter;
        return this;
    }

    /**
     * Sets the conditions and limit of a SQL query as hints. Flink must still apply both.
     *
     * @param table the table against which the query's names were resolved
     */
    @Internal
    public DuckLakeSourceBuilder<T> setQuery(
            Table table, List<? extends Expression> conditions, long rowLimit) {
        this.plannedTable = table;
        this.hints = conditions;
        this.limit = rowLimit;
        return this;
    }

    /**
     * Validates the settings against the lake, and selects the snapshot to read.
     *
     * @throws RuntimeException that names the cause and the remedy, if the job could not succeed
     */
    public DuckLakeSource<T> build() {
        if (tableName == null) {
            throw new ValidationException(
                    "A DuckLake source needs setCatalog and setTableName. Call both.");
        }
        TableName name = TableName.parse(tableName);
        try {
            return ApplicationRecovery.inspectLake(
                    buildConnectionConfig(), lake -> planSource(lake, name));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private DuckLakeSource<T> planSource(Lake lake, TableName name) throws IOException {
        SnapshotResolver resolver = lake.requireExists().newSnapshotResolver();
        try {
            if (snapshotTime != null) {
                long id = resolver.findSnapshotIdAt(snapshotTime);
                return createSource(resolver.resolveAt(name, id), name);
            }
            if (snapshotId != null) {
                return createSource(resolver.resolveAt(name, snapshotId), name);
            }
            Table table = plannedTable == null ? lake.requireTable(name) : plannedTable;
            return createSource(resolver.resolveLatest(table.uuid(), name), name);
        } catch (LakeException e) {
            ApplicationRecovery.rethrowUnlessRecovering(e);
            return planForRecovery(resolver, name, e);
        }
    }

    /**
     * Returns a source with the row type that this builder gave before the table changed, so that
     * {@code main()} can continue. A recovered job does not run it, and a new job fails with {@code
     * failure}.
     */
    private DuckLakeSource<T> planForRecovery(
            SnapshotResolver resolver, TableName name, LakeException failure) throws IOException {
        List<Snapshot> history = resolver.listTableSnapshots(name);
        for (int i = history.size() - 1; i >= 0; i--) {
            long id = history.get(i).id();
            try {
                return createSource(resolver.resolveAt(name, id), name)
                        .withPlanningError(String.valueOf(failure.getMessage()));
            } catch (LakeException e) {
                LOG.debug("The source for {} does not match snapshot {}", name, id, e);
            }
        }
        throw failure;
    }

    private DuckLakeSource<T> createSource(SnapshotResolver.TableSnapshot target, TableName name) {
        Table table = target.table();
        RowType type = rowType != null ? rowType : deriveRowType(table.columns(), name);
        ScanSpec spec = new ProjectionResolver(table, plannedTable).resolve(type, filter, hints);
        var context =
                new ScanContext(
                        buildConnectionConfig(),
                        name,
                        table.uuid(),
                        target.snapshotId(),
                        target.latestSnapshotId(),
                        type,
                        spec,
                        limit);
        return new DuckLakeSource<>(context, recordClass, null);
    }

    private RowType deriveRowType(List<Column> columns, TableName name) {
        if (columnNames == null) {
            return LakeToFlinkTypeConverter.toRowType(columns);
        }
        var selected =
                columnNames.stream().map(c -> ColumnReadMapping.requireColumn(columns, c, name));
        return LakeToFlinkTypeConverter.toRowType(selected.toList());
    }
}
