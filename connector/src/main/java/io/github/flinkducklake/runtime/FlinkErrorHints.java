package io.github.flinkducklake.runtime;

import io.github.flinkducklake.core.exception.ErrorCode;
import io.github.flinkducklake.core.exception.LakeException;
import java.util.Map;
import org.apache.flink.annotation.Internal;

/** Adds to the errors of {@code core} the remedies that name Flink options or statements. */
@Internal
public final class FlinkErrorHints {
    private static final Map<ErrorCode, String> REMEDIES =
            Map.of(
                    ErrorCode.PARTITION_COLUMN_IN_USE,
                    "Change 'partitioned-by' first.",
                    ErrorCode.BUCKET_KEY_CHANGED,
                    "Use REPLACE TABLE ... WITH ('partitioned-by' = ...) AS SELECT * FROM the"
                            + " table.",
                    ErrorCode.INVALID_SORT_ORDER,
                    "Change 'sorted-by'.",
                    ErrorCode.OVERWRITE_PARTITION_MISMATCH,
                    "Change 'partitioned-by', with ALTER TABLE if the table exists.");

    private FlinkErrorHints() {}

    /** Appends the remedy for the error code of {@code failure}, if any, and returns it. */
    public static LakeException addTo(LakeException failure) {
        return failure.withRemedies(REMEDIES);
    }
}
