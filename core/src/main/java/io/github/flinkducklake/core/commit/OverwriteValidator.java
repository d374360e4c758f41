package io.github.flinkducklake.core.commit;

import static io.github.flinkducklake.core.metadata.TableLayoutParser.formatPartitionFields;
import static io.github.flinkducklake.core.util.SqlQuoting.toLowerCaseAscii;

import io.github.flinkducklake.core.exception.ErrorCode;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.PartitionSpec.PartitionField;
import io.github.flinkducklake.core.metadata.PartitionSpec.Transform;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.write.TableWriteResult;
import io.github.flinkducklake.core.write.WriteMode;
import java.util.List;

/** Rejects an overwrite that would remove rows outside the partitions of its statement. */
public final class OverwriteValidator {
    private OverwriteValidator() {}

    /** Runs at submission and again at commit, with the table's keys and columns at that time. */
    public static void validatePartitionKeys(
            TableName table,
            List<PartitionField> keys,
            List<Column> columns,
            WriteMode.Overwrite mode) {
        String keysText = formatPartitionFields(keys, columns);
        if (!toLowerCaseAscii(keysText).equals(toLowerCaseAscii(mode.partitionKeys()))) {
            throw new ValidationException(
                    "The partition keys of %s changed from (%s) to (%s) after this INSERT OVERWRITE"
                        + " was submitted. The table is unchanged. Run the statement again if it"
                        + " applies to the new keys.",
                    table, mode.partitionKeys(), keysText);
        }
        keys.forEach(key -> validateCoarserPart(table, key, keys, columns));
    }

    /** The next coarser part is itself validated if it is a key, so one level suffices. */
    private static void validateCoarserPart(
            TableName table, PartitionField key, List<PartitionField> keys, List<Column> columns) {
        int partIndex = Transform.CALENDAR_PARTS.indexOf(key.transform());
        LakeType type = Column.find(columns, key.columnId()).orElseThrow().type();
        if (partIndex <= 0 || type.getFamily() == TypeId.Family.TIME) {
            return;
        }
        Transform coarserPart = Transform.CALENDAR_PARTS.get(partIndex - 1);
        var keysOfColumn = keys.stream().filter(other -> other.columnId() == key.columnId());
        if (keysOfColumn.noneMatch(other -> other.transform().determinesPart(coarserPart))) {
            var coarserKey = new PartitionField(key.columnId(), coarserPart, 0);
            String keyText = formatPartitionFields(List.of(key), columns);
            throw new ValidationException(
                            "INSERT OVERWRITE would also delete rows of other %ss: %s is"
                                + " partitioned by %s without %s. It must be partitioned by %s.",
                            coarserPart.getName(),
                            table,
                            keyText,
                            formatPartitionFields(List.of(coarserKey), columns),
                            keyText.replaceFirst("\\(", "s("))
                    .withCode(ErrorCode.OVERWRITE_PARTITION_MISMATCH);
        }
    }

    /** A file's partition values are text, which depends on the type that its writer used. */
    static void validateKeyTypes(Table table, List<Column> keyColumns, TableWriteResult result) {
        for (Column column : keyColumns) {
            Column written = Column.find(result.table().columns(), column.id()).orElse(column);
            if (!result.files().isEmpty() && !written.toSqlType().equals(column.toSqlType())) {
                throw new ValidationException(
                        "The type of partition column '%s' of %s changed from %s to %s while this"
                                + " INSERT OVERWRITE ran. The table's rows are unchanged. Run the"
                                + " statement again.",
                        column.name(), table.name(), written.toSqlType(), column.toSqlType());
            }
        }
    }
}
