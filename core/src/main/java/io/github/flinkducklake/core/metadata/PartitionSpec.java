package io.github.flinkducklake.core.metadata;

import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import java.io.Serializable;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The fields that partition a table's files. {@code id} is the files' {@code partition_id}. */
public record PartitionSpec(long id, List<PartitionField> fields) {
    public static final PartitionSpec NONE = new PartitionSpec(-1, List.of());

    /** The placeholder id in files whose table is created by the commit that adds them. */
    public static final long UNASSIGNED_ID = -2;

    /** A function from a source value to a partition value. TIMESTAMPTZ is evaluated in UTC. */
    public enum Transform {
        IDENTITY,
        YEAR,
        MONTH,
        DAY,
        HOUR,
        BUCKET,
        EPOCH_YEAR,
        EPOCH_MONTH,
        EPOCH_DAY,
        EPOCH_HOUR;

        /** The parts of a date and time, coarsest first. */
        public static final List<Transform> CALENDAR_PARTS = List.of(YEAR, MONTH, DAY, HOUR);

        private static final List<Transform> EPOCH_UNITS =
                List.of(EPOCH_YEAR, EPOCH_MONTH, EPOCH_DAY, EPOCH_HOUR);

        /** Returns whether equal results of this transform imply an equal {@code calendarPart}. */
        public boolean determinesPart(Transform calendarPart) {
            return this == IDENTITY
                    || this == calendarPart
                    || EPOCH_UNITS.indexOf(this) >= CALENDAR_PARTS.indexOf(calendarPart);
        }

        /** Returns whether the result is a count of units since 1970 instead of a calendar part. */
        public boolean countsFromEpoch() {
            return name().startsWith("EPOCH");
        }

        public String getName() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** A transform of one source column. {@code bucketCount} is 0 except for {@code BUCKET}. */
    public record PartitionField(long columnId, Transform transform, int bucketCount)
            implements Serializable {
        private static final Pattern TRANSFORM_TEXT =
                Pattern.compile(
                        "(identity|(?:epoch_)?(?:year|month|day|hour))|bucket\\(([1-9]\\d{0,9})\\)");

        /** Parses a transform in the format of the catalog and of {@link #formatTransform}. */
        public static PartitionField parse(long columnId, String text) {
            Matcher parts = TRANSFORM_TEXT.matcher(text);
            if (!parts.matches()) {
                throw new LakeException(
                        "The table is partitioned by the transform '%s', which this connector does"
                            + " not support. Partition it by identity, year, month, day, hour or"
                            + " bucket.",
                        text);
            }
            if (parts.group(1) == null) {
                int bucketCount = Integer.parseInt(parts.group(2));
                return new PartitionField(columnId, Transform.BUCKET, bucketCount);
            }
            return new PartitionField(
                    columnId, Transform.valueOf(text.toUpperCase(Locale.ROOT)), 0);
        }

        /** Throws if the transform does not support the type of {@code column}. */
        public void validateSourceColumn(Column column) {
            if (!supportsColumn(column)) {
                throw new ValidationException(
                        "The connector cannot partition by %s of column '%s', which is %s. Choose"
                                + " another partition key.",
                        formatTransform(), column.name(), column.toSqlType());
            }
        }

        private boolean supportsColumn(Column column) {
            if (transform == Transform.IDENTITY || !column.supportsTextRoundTrip()) {
                return column.supportsTextRoundTrip();
            }
            return switch (column.type().getFamily()) {
                case DATE, TIMESTAMP -> true;
                case TIME -> transform == Transform.BUCKET || transform == Transform.HOUR;
                case CONTAINER -> false;
                default ->
                        transform == Transform.BUCKET
                                && column.getTypeId() != TypeId.TIME_TZ
                                && column.getTypeId() != TypeId.TIMESTAMP_TZ_NS;
            };
        }

        public String formatTransform() {
            return transform.getName()
                    + (transform == Transform.BUCKET ? "(" + bucketCount + ")" : "");
        }
    }

    public boolean isEmpty() {
        return fields.isEmpty();
    }

    /** DuckDB prunes files by bucket, so queries miss the rows of a file with a wrong bucket. */
    public boolean hasBuckets() {
        return fields.stream().anyMatch(field -> field.transform == Transform.BUCKET);
    }

    /** Returns whether {@code columns} contains the source column of every field. */
    public boolean appliesTo(List<Column> columns) {
        return fields.stream().allMatch(field -> Column.indexOf(columns, field.columnId) >= 0);
    }
}
