package io.github.flinkducklake.sink;

import io.github.flinkducklake.coordinator.LakeBuilder;
import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.metadata.TableLayoutParser;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.write.SinkConfig;
import io.github.flinkducklake.core.write.TargetTable;
import io.github.flinkducklake.core.write.WriteMode;
import io.github.flinkducklake.core.write.WriteSchemaMapping;
import io.github.flinkducklake.runtime.ApplicationRecovery;
import io.github.flinkducklake.runtime.FlinkErrorHints;
import io.github.flinkducklake.runtime.types.FlinkToLakeTypeConverter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeChecks;
import org.apache.flink.util.function.SerializableFunction;
import org.jspecify.annotations.Nullable;

/**
 * Builds a {@link DuckLakeSink}. The catalog and the table name are required.
 *
 * @param <T> the stream's records
 */
@PublicEvolving
public final class DuckLakeSinkBuilder<T> extends LakeBuilder<DuckLakeSinkBuilder<T>> {

    private final RowType rowType;
    private final SerializableFunction<? super T, ?> mapper;
    private List<Integer> suppliedFields;
    private @Nullable String tableName;
    private @Nullable Integer inlineMaxRows;
    private int generation;
    private @Nullable String message;
    private List<String> primaryKey = List.of();
    private String partitionedBy = "";
    private String sortedBy = "";
    private WriteMode writeMode = new WriteMode.Append();

    DuckLakeSinkBuilder(RowType rowType, SerializableFunction<? super T, ?> mapper) {
        this.rowType = rowType;
        this.mapper = mapper;
        this.suppliedFields = IntStream.range(0, rowType.getFieldCount()).boxed().toList();
    }

    @Internal
    @Override
    protected DuckLakeSinkBuilder<T> self() {
        return this;
    }

    /** Sets {@code table} or {@code schema.table}. A missing table or lake is created. */
    public DuckLakeSinkBuilder<T> setTableName(String tableName) {
        this.tableName = tableName;
        return this;
    }

    /**
     * Sets the maximum number of rows that one checkpoint inlines; 0 disables inlining. The default
     * is the lake's {@code data_inlining_row_limit} if that is set, and otherwise 10,000.
     */
    public DuckLakeSinkBuilder<T> setInlineMaxRows(int inlineMaxRows) {
        this.inlineMaxRows = inlineMaxRows;
        return this;
    }

    /** Sets the generation. Raise it by one to let one restore repeat rows or leave a gap. */
    public DuckLakeSinkBuilder<T> setGeneration(int generation) {
        this.generation = generation;
        return this;
    }

    /** Sets the message that is recorded on the snapshots that add rows. */
    public DuckLakeSinkBuilder<T> setCommitMessage(String message) {
        this.message = message;
        return this;
    }

    /**
     * Makes the sink upsert: a row replaces all that have its key, and one of kind {@code DELETE}
     * or {@code UPDATE_BEFORE} removes them. Without this call, a primary key that the table has
     * stored applies.
     */
    public DuckLakeSinkBuilder<T> setPrimaryKey(String... columns) {
        this.primaryKey = List.of(columns);
        return this;
    }

    /**
     * Sets the partition keys of a new table, such as {@code kind, months(ts), bucket(8, id)}. An
     * existing table must have the same ones.
     */
    public DuckLakeSinkBuilder<T> setPartitionedBy(String keys) {
        this.partitionedBy = keys;
        return this;
    }

    /** Sets the sort keys, such as {@code ts DESC, id}. An existing table keeps its own. */
    public DuckLakeSinkBuilder<T> setSortedBy(String keys) {
        this.sortedBy = keys;
        return this;
    }

    /** Makes the sink overwrite, create or replace the table at the end of input. */
    @Internal
    public DuckLakeSinkBuilder<T> setWriteMode(WriteMode writeMode) {
        this.writeMode = writeMode;
        return this;
    }

    /** Restricts the sink to the columns that an {@code INSERT} lists. The others get defaults. */
    @Internal
    public DuckLakeSinkBuilder<T> setSuppliedFields(List<Integer> fieldIndexes) {
        this.suppliedFields = List.copyOf(fieldIndexes);
        return this;
    }

    /**
     * Checks the settings against the lake as it is now, and creates nothing. In application mode
     * with high availability, where an exception would discard a job that is being recovered, it
     * leaves those checks to the job's start.
     *
     * @throws RuntimeException that names the cause and the remedy, if the job could not succeed
     */
    public DuckLakeSink<T> build() {
        if (inlineMaxRows != null && inlineMaxRows < 0) {
            throw new ValidationException(
                    "'sink.inline.max-rows' is %d. Use 0 to turn inlining off.", inlineMaxRows);
        }
        if (generation < 0) {
            throw new ValidationException("'sink.generation' is %d. Use 0 or more.", generation);
        }
        FlinkSinkConfig config = createConfig(primaryKey, null);
        try {
            var checked =
                    ApplicationRecovery.inspectLake(
                            config.connection(), lake -> validate(lake, config));
            return new DuckLakeSink<>(checked, mapper);
        } catch (LakeException e) {
            throw FlinkErrorHints.addTo(e);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Returns {@code declared} with the table's stored primary key, if the job declares none. */
    private FlinkSinkConfig validate(Lake lake, FlinkSinkConfig declared) throws IOException {
        FlinkSinkConfig config;
        try {
            List<String> storedKey = SinkValidator.findStoredKey(lake, declared);
            config = primaryKey.isEmpty() ? createConfig(storedKey, null) : declared;
            SinkValidator.checkPrimaryKey(storedKey, config.getTarget());
        } catch (LakeException e) {
            ApplicationRecovery.rethrowUnlessRecovering(e);
            // A job that starts from a savepoint repeats no other check, so it must report this.
            config = createConfig(primaryKey, e.getMessage());
        }
        try {
            SinkValidator.checkLake(lake, config);
        } catch (LakeException e) {
            ApplicationRecovery.rethrowUnlessRecovering(e);
        }
        return config;
    }

    private FlinkSinkConfig createConfig(List<String> keyNames, @Nullable String keyError) {
        if (tableName == null) {
            throw new ValidationException(
                    "A DuckLake sink needs setCatalog and setTableName. Call both.");
        }
        List<Column> columns = FlinkToLakeTypeConverter.toColumns(rowType);
        var definition = createDefinition(WriteSchemaMapping.toNewTableColumns(columns));
        List<Column> supplied = suppliedFields.stream().map(columns::get).toList();
        List<Column> key =
                keyNames.stream().map(name -> findKeyColumn(supplied, name)).distinct().toList();
        List<Integer> keyFields = key.stream().map(columns::indexOf).toList();
        List<String> names = key.stream().map(Column::name).toList();
        List<Integer> digits = keyFields.stream().map(this::getFractionDigits).toList();
        var target =
                new TargetTable(TableName.parse(tableName), supplied, definition, names, digits);
        var maintenance = getMaintenanceConfig();
        long flushRowCount = maintenance.isFlushEnabled() ? maintenance.flushRows() : 0;
        var core =
                new SinkConfig(
                        List.of(target),
                        writeMode,
                        generation,
                        inlineMaxRows,
                        flushRowCount,
                        getCommitAuthor(),
                        message);
        return new FlinkSinkConfig(
                buildConnectionConfig(),
                core,
                maintenance,
                rowType,
                suppliedFields,
                keyFields,
                UUID.randomUUID(),
                keyError);
    }

    private TableDefinition createDefinition(List<Column> columns) {
        if (writeMode instanceof WriteMode.CreateOrReplace create) {
            return create.definition();
        }
        var partitionFields = TableLayoutParser.parsePartitionFields(partitionedBy, columns);
        var sortFields = TableLayoutParser.parseSortFields(sortedBy, columns);
        return TableDefinition.of(columns).withLayout(partitionFields, sortFields);
    }

    private static Column findKeyColumn(List<Column> supplied, String name) {
        Column column = Column.find(supplied, name).orElse(null);
        if (column == null) {
            throw new ValidationException(
                    "The rows lack the column '%s' of the primary key. Supply it, or choose a key"
                            + " among %s.",
                    name, supplied.stream().map(Column::name).toList());
        }
        if (column.flatten().anyMatch(node -> node.getTypeId() == TypeId.MAP)) {
            throw new ValidationException(
                    "Column '%s' cannot be in a primary key: the entries of a map have no order to"
                            + " compare them in. Choose other columns.",
                    name);
        }
        return column;
    }

    private int getFractionDigits(int fieldIndex) {
        var type = rowType.getTypeAt(fieldIndex);
        boolean isTemporal = type.isAnyOf(LogicalTypeFamily.TIME, LogicalTypeFamily.TIMESTAMP);
        return isTemporal ? LogicalTypeChecks.getPrecision(type) : 0;
    }
}
