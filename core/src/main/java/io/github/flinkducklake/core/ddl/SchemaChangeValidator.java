package io.github.flinkducklake.core.ddl;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.exception.ErrorCode;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.ColumnBounds;
import io.github.flinkducklake.core.metadata.PartitionSpec;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.LakeType;
import io.github.flinkducklake.core.types.TypeId;
import io.github.flinkducklake.core.types.TypePromotion;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;

/** Rejects a change to {@code table} after which DuckDB would misread its existing rows. */
record SchemaChangeValidator(CatalogTransaction transaction, Table table) {
    void validate(TableDefinition after) throws SQLException {
        for (Column column : after.columns()) {
            Column old = Column.find(table.columns(), column.id()).orElse(null);
            if (!column.nullable() && (old == null || old.nullable())) {
                validateNoNulls(column);
            }
            if (old != null) {
                validateTypeChange(old, column);
            }
        }
        validateBucketKeys(after);
    }

    private void validateNoNulls(Column column) throws SQLException {
        for (Column leaf : Column.getLeavesById(List.of(column)).values()) {
            var summary = transaction.getStatisticsStore().findSummary(table.id(), leaf);
            if (summary.isPresent() && !summary.get().containsNull()) {
                return;
            }
        }
        throw new ValidationException(
                "Column '%s' of %s cannot be NOT NULL: the table's statistics do not rule out rows"
                        + " without it. Leave it nullable, or replace the table.",
                column.name(), table.name());
    }

    private void validateTypeChange(Column old, Column column) throws SQLException {
        if (!old.type().equals(column.type()) && !preservesValues(old, column)) {
            throw new ValidationException(
                    "Column '%s' of %s cannot change from %s to %s in place, because not every"
                        + " value may survive that. Replace the table, with a CAST in the query.",
                    column.name(), table.name(), old.toSqlType(), column.toSqlType());
        }
        if (table.options().isReadableByDuckDb15()
                && TypePromotion.roundsFilterConstants(old.type(), column.type())
                && hasRows()) {
            throw new ValidationException(
                    "Column '%s' of %s cannot change from %s to %s in place: DuckDB 1.5, which can"
                        + " open this format 1.0 lake, would round filter constants to the old type"
                        + " and return wrong rows. Replace the table, with a CAST in the query, or"
                        + " migrate the lake to format 1.1.",
                    column.name(), table.name(), old.toSqlType(), column.toSqlType());
        }
        for (Column child : old.children()) {
            Optional<Column> newChild = Column.find(column.children(), child.id());
            if (newChild.isEmpty()) {
                throw new ValidationException(
                        "The new type of '%s' in %s lacks the field '%s'. Keep it, or drop it in"
                                + " DuckDB.",
                        column.name(), table.name(), child.name());
            }
            validateTypeChange(child, newChild.get());
        }
    }

    private boolean preservesValues(Column old, Column column) throws SQLException {
        boolean addsDigits =
                old.getTypeId().getFractionDigits() < column.getTypeId().getFractionDigits();
        if (!TypePromotion.isLossless(old.type(), column.type())
                || (old.type().getFamily() == TypeId.Family.TIMESTAMP && !addsDigits)) {
            return false;
        }
        if (column.getTypeId() != TypeId.TIMESTAMP_NS) {
            return true;
        }
        // Nanosecond timestamps span fewer years than the types that are promoted to them.
        var summary = transaction.getStatisticsStore().findSummary(table.id(), old);
        if (summary.isEmpty()) {
            return false;
        }
        ColumnBounds bounds = summary.get().bounds();
        return bounds == null
                || ColumnBounds.parse(column.type(), bounds.formatMin(), bounds.formatMax())
                        != null;
    }

    /** DuckDB prunes by a file's partition value at the bucket key's index, whatever its spec. */
    private void validateBucketKeys(TableDefinition after) throws SQLException {
        List<PartitionSpec.PartitionField> before = table.getPartitionSpec().fields();
        for (int i = 0; i < after.partitionFields().size(); i++) {
            PartitionSpec.PartitionField key = after.partitionFields().get(i);
            if (key.transform() == PartitionSpec.Transform.BUCKET
                    && !(before.indexOf(key) == i && hasSameHash(key.columnId(), after))
                    && hasRows()) {
                throw new ValidationException(
                                "%s has rows, and DuckDB's filters would miss them if a bucket key"
                                        + " were added, moved, changed or given another type.",
                                table.name())
                        .withCode(ErrorCode.BUCKET_KEY_CHANGED);
            }
        }
    }

    private boolean hasSameHash(long columnId, TableDefinition after) {
        LakeType oldType = Column.find(table.columns(), columnId).orElseThrow().type();
        LakeType newType = Column.find(after.columns(), columnId).orElseThrow().type();
        TypeId.Family family = oldType.getFamily();
        boolean isNumber = family == TypeId.Family.INTEGER || family == TypeId.Family.FLOAT;
        return oldType.equals(newType) || (isNumber && family == newType.getFamily());
    }

    private boolean hasRows() throws SQLException {
        return !transaction.getFileReader().listLive(table).isEmpty()
                || transaction.countInlinedRows(table).getLiveCount() > 0;
    }
}
