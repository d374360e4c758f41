package io.github.flinkducklake.runtime;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.config.LakeConnectionConfig;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.util.RetryPolicy;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.runtime.jobmanager.HighAvailabilityMode;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * In application mode with high availability, a new JobManager runs {@code main()} again. If that
 * reaches {@code execute()}, Flink recovers the job as it was first submitted. If it throws, Flink
 * discards the job with its checkpoints. A program cannot tell a recovery from the first run, so in
 * that mode planning must not throw because of the lake's state.
 */
@Internal
public final class ApplicationRecovery {
    private static final Logger LOG = LoggerFactory.getLogger(ApplicationRecovery.class);
    private static final String APPLICATION_TARGET = "embedded";
    private static final RetryPolicy RETRY_POLICY = RetryPolicy.fixedDelay(Duration.ofSeconds(1));

    private ApplicationRecovery() {}

    /** Returns whether the calling thread runs a {@code main()} that may be recovering a job. */
    private static boolean isRecoveryPossible() {
        var env = StreamExecutionEnvironment.getExecutionEnvironment();
        Configuration config = Configuration.fromMap(env.getConfiguration().toMap());
        return APPLICATION_TARGET.equals(config.get(DeploymentOptions.TARGET))
                && HighAvailabilityMode.isHighAvailabilityModeActivated(config);
    }

    /**
     * For use within {@link #inspectLake}. Returns only if a recovery is possible and the catalog
     * was available; a new job then encounters {@code failure} when it starts.
     */
    public static void rethrowUnlessRecovering(LakeException failure) {
        if (failure.getCause() instanceof SQLException || !isRecoveryPossible()) {
            throw failure;
        }
        LOG.warn("Planning continues, because this may be a recovery: {}", failure.getMessage());
    }

    /** Computes a result from a lake that is open for reading. */
    public interface LakeFunction<T> {
        T apply(Lake lake) throws IOException;
    }

    /**
     * Applies {@code function} to the lake, and creates nothing. If a recovery is possible, it
     * waits for as long as the catalog is unavailable.
     */
    public static <T> T inspectLake(LakeConnectionConfig connectionConfig, LakeFunction<T> function)
            throws IOException {
        return RETRY_POLICY.call(
                "read the catalog, because failing would discard a job that is being recovered",
                e ->
                        e instanceof LakeException
                                && e.getCause() instanceof SQLException
                                && isRecoveryPossible(),
                () -> {
                    try (Lake lake = Lake.openReadOnly(connectionConfig, new FlinkFileIO())) {
                        return function.apply(lake);
                    }
                });
    }
}
