package io.github.flinkducklake.core.commit;

import io.github.flinkducklake.core.exception.InvalidValueException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Partition;
import io.github.flinkducklake.core.metadata.PartitionSpec;
import io.github.flinkducklake.core.metadata.PendingFileName;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.parquet.ParquetEngine;
import io.github.flinkducklake.core.partition.Partitioner;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.types.TypePromotion;
import io.github.flinkducklake.core.types.ValueTextCodec;
import io.github.flinkducklake.core.vector.ColumnVector;
import io.github.flinkducklake.core.vector.RowBatch;
import io.github.flinkducklake.core.vector.VectorValues;
import io.github.flinkducklake.core.write.TableWriteResult;
import io.github.flinkducklake.core.write.WriteMode.StaticValue;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The partitions that an overwrite replaces.
 *
 * @param values the key values of each partition, without those of bucket keys
 */
record OverwritePartitionSet(
        ParquetEngine duckDb, Table table, Set<List<@Nullable String>> values) {
    static OverwritePartitionSet of(
            ParquetEngine duckDb,
            Table table,
            List<TableWriteResult> results,
            Map<String, StaticValue> staticPartition)
            throws IOException {
        var partitions = new OverwritePartitionSet(duckDb, table, new HashSet<>());
        if (partitions.coversTable()) {
            return partitions;
        }
        var partitioner = new Partitioner(table, duckDb);
        for (TableWriteResult result : results) {
            OverwriteValidator.validateKeyTypes(table, partitions.getKeyColumnsAfter(), result);
            result.files().forEach(file -> partitions.add(file.partition()));
            for (RowBatch rows : result.rows()) {
                partitioner.split(rows).keySet().forEach(partitions::add);
            }
        }
        partitions.addStaticPartition(staticPartition, partitioner);
        return partitions;
    }

    private void add(Partition partition) {
        values.add(getKeyValues(partition));
    }

    /**
     * Checks that the written rows have the static values, and adds the static partition if it has
     * a value for every key but buckets.
     */
    private void addStaticPartition(
            Map<String, StaticValue> staticPartition, Partitioner partitioner) throws IOException {
        Map<Long, StaticValue> valuesByColumnId = new HashMap<>();
        staticPartition.forEach((name, value) ->
                valuesByColumnId.put(Column.find(table.columns(), name).orElseThrow().id(), value));
        RowBatch row = createRow(valuesByColumnId);
        var expected = getKeyValues(partitioner.split(row).keySet().iterator().next());
        List<Long> keyColumnIds = streamKeys().map(PartitionSpec.PartitionField::columnId).toList();
        for (List<@Nullable String> actual : values) {
            for (int i = 0; i < keyColumnIds.size(); i++) {
                if (valuesByColumnId.containsKey(keyColumnIds.get(i))
                        && !Objects.equals(actual.get(i), expected.get(i))) {
                    throw new ValidationException(
                            "Flink converted the PARTITION clause's value for column '%s' to"
                                + " another value, so the rows would overwrite another partition of"
                                + " %s. The table is unchanged. Remove the column from the clause,"
                                + " and supply it in the query.",
                            getColumn(keyColumnIds.get(i)).name(), table.name());
                }
            }
        }
        if (valuesByColumnId.keySet().containsAll(keyColumnIds)) {
            values.add(expected);
        }
    }

    /** Returns one row of the key columns, with NULL in those that have no value. */
    private RowBatch createRow(Map<Long, StaticValue> valuesByColumnId) {
        RowBatch row = RowBatch.empty(getKeyColumnsAfter());
        for (ColumnVector vector : row.getVectors()) {
            Column column = vector.getColumn();
            StaticValue value = valuesByColumnId.get(column.id());
            try {
                VectorValues.add(vector, value == null ? null : parseValue(value, column));
            } catch (InvalidValueException e) {
                throw e.toWriteError(table.name().toString(), column.name());
            }
        }
        return row;
    }

    private static @Nullable Object parseValue(StaticValue value, Column column) {
        Object parsed = ValueTextCodec.parse(value.type(), value.text());
        return TypePromotion.promote(parsed, value.type(), column.type());
    }

    private Stream<PartitionSpec.PartitionField> streamKeys() {
        return table.getPartitionSpec().fields().stream()
                .filter(key -> key.transform() != PartitionSpec.Transform.BUCKET);
    }

    private List<@Nullable String> getKeyValues(Partition partition) {
        List<@Nullable String> keyValues = new ArrayList<>();
        for (PartitionSpec.PartitionField key : streamKeys().toList()) {
            String value = partition.values().get(table.getPartitionSpec().fields().indexOf(key));
            // -0.0 equals 0.0 in SQL, and only some Flink versions keep the sign of a literal.
            boolean isFloat = getColumn(key.columnId()).type().getFamily() == TypeId.Family.FLOAT;
            keyValues.add(isFloat && "-0.0".equals(value) ? "0.0" : value);
        }
        return keyValues;
    }

    private Column getColumn(long columnId) {
        return Column.find(table.columns(), columnId).orElseThrow();
    }

    boolean coversTable() {
        return streamKeys().findAny().isEmpty();
    }

    boolean contains(Partition partition) {
        return values.contains(getKeyValues(partition));
    }

    /** Returns {@code leadingColumns}, followed by the columns of all partition keys. */
    List<Column> getKeyColumnsAfter(Column... leadingColumns) {
        var keys = table.getPartitionSpec().fields().stream().map(key -> getColumn(key.columnId()));
        return Stream.concat(Stream.of(leadingColumns), keys.distinct()).toList();
    }

    /** Returns the indexes of those {@code rows} that are in these partitions. */
    int[] findContainedRows(RowBatch rows) throws IOException {
        Map<Partition, int[]> rowsByPartition = new Partitioner(table, duckDb).split(rows);
        return rowsByPartition.entrySet().stream()
                .filter(entry -> contains(entry.getKey()))
                .flatMapToInt(entry -> IntStream.of(entry.getValue()))
                .toArray();
    }

    /**
     * Returns whether a file's partition values determine the partition of its rows. They do not if
     * they were computed for other keys, from another type, from a directory name, or in DuckDB's
     * session time zone.
     */
    Predicate<DataFileEntry> hasReliablePartitionValues(
            NavigableMap<Long, List<Column>> columnHistory) {
        List<Column> keys = getKeyColumnsAfter();
        boolean hasTimeZone = keys.stream().anyMatch(key -> key.getTypeId() == TypeId.TIMESTAMP_TZ);
        return file -> {
            var oldColumns = columnHistory.floorEntry(file.snapshotRange().begin());
            return file.partition().specId() == table.getPartitionSpec().id()
                    && file.mapping().isEmpty()
                    && (!hasTimeZone || file.location().endsWith(PendingFileName.SUFFIX))
                    && oldColumns != null
                    && keys.stream().allMatch(key -> hasSameType(oldColumns.getValue(), key));
        };
    }

    private static boolean hasSameType(List<Column> oldColumns, Column column) {
        return Column.find(oldColumns, column.id())
                .filter(old -> old.toSqlType().equals(column.toSqlType()))
                .isPresent();
    }
}
