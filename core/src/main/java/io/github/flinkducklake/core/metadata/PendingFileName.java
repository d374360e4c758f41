package io.github.flinkducklake.core.metadata;

import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The fields in the name of a file that a sink writes. Such a file may stay uncommitted in a
 * savepoint indefinitely, so its suffix is not {@code .parquet}: DuckDB deletes unregistered files
 * with that suffix after two days, but reads registered files with any suffix.
 *
 * @param sinkInstanceId identifies one sink in one job, across restarts
 * @param afterCheckpoint the id of the last checkpoint before the file was created
 */
public record PendingFileName(UUID sinkInstanceId, long afterCheckpoint) {
    public static final String SUFFIX = ".parq";

    private static final Pattern NAME =
            Pattern.compile(
                    "flink-(\\p{XDigit}{8}(?:-\\p{XDigit}{4}){3}-\\p{XDigit}{12})-(\\d{1,18})-[^.]*\\.parq");

    public static Optional<PendingFileName> parse(String name) {
        Matcher parts = NAME.matcher(name);
        if (!parts.matches()) {
            return Optional.empty();
        }
        UUID sinkInstanceId = UUID.fromString(parts.group(1));
        return Optional.of(new PendingFileName(sinkInstanceId, Long.parseLong(parts.group(2))));
    }

    /** Returns a new, unique file name with these fields. */
    public String generateName() {
        return "flink-" + sinkInstanceId + "-" + afterCheckpoint + "-" + UUID.randomUUID() + SUFFIX;
    }
}
