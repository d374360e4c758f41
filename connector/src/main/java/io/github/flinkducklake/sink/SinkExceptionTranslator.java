package io.github.flinkducklake.sink;

import io.github.flinkducklake.core.exception.ErrorCode;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.runtime.FlinkErrorHints;
import java.util.EnumMap;
import java.util.Map;
import org.apache.flink.runtime.execution.SuppressRestartsException;

/** Translates the failures of the engine-neutral sink classes for Flink and its users. */
final class SinkExceptionTranslator {
    private SinkExceptionTranslator() {}

    /**
     * Returns {@code failure} itself if a restart may succeed. Otherwise adds the remedy in terms
     * of Flink options, and returns an exception that fails the job without a restart.
     *
     * @param generation that of the state that caused the failure
     */
    static RuntimeException translate(
            LakeException failure, FlinkSinkConfig config, int generation) {
        if (failure.isRetryable()) {
            return failure;
        }
        String raise = "raise 'sink.generation' to " + (generation + 1);
        Map<ErrorCode, String> remedies = new EnumMap<>(ErrorCode.class);
        remedies.put(
                ErrorCode.CATALOG_AHEAD,
                "Restore the newest checkpoint, and next time end the job with 'flink stop'. Or %s to accept this one overlap."
                        .formatted(raise));
        remedies.put(
                ErrorCode.CATALOG_BEHIND,
                "Use the right catalog or an older savepoint, or %s to accept this gap."
                        .formatted(raise));
        remedies.put(
                ErrorCode.PENDING_FILE_MISSING,
                "Restore the file, or " + raise + " to skip the rows of missing files.");
        remedies.put(ErrorCode.TARGET_TABLE_DROPPED, "Or " + raise + " to continue.");
        remedies.put(ErrorCode.PRIMARY_KEY_CHANGED, "Use 'flink stop' before changing the key.");
        remedies.put(
                ErrorCode.RESTORED_TABLE_NOT_FOUND,
                "Point 'catalog' (now %s) and 'table-name' at that table, or %s to create a new one."
                        .formatted(config.connection().catalog(), raise));
        return new SuppressRestartsException(FlinkErrorHints.addTo(failure.withRemedies(remedies)));
    }
}
