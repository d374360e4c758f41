package io.github.flinkducklake.core.metadata;

import io.github.flinkducklake.core.exception.LakeException;
import java.util.Map;
import java.util.Optional;

/** The effective {@link LakeOption} values of a table or a lake, by DuckLake's option key. */
public record LakeOptions(Map<String, String> values) {
    public Optional<String> getString(LakeOption option) {
        return Optional.ofNullable(values.get(option.getKey())).filter(value -> !value.isEmpty());
    }

    public Optional<Long> getLong(LakeOption option) {
        try {
            return getString(option).map(Long::valueOf);
        } catch (NumberFormatException e) {
            throw new LakeException(
                            "The lake's option %s is '%s', not a number. Set it again with"
                                    + " set_option in DuckDB.",
                            option.getKey(), values.get(option.getKey()))
                    .withCause(e);
        }
    }

    /** Returns whether the lake has format 1.0, or has no format yet. */
    public boolean isReadableByDuckDb15() {
        return values.getOrDefault("version", "1.0").equals("1.0");
    }

    public Optional<Long> getInliningRowLimit() {
        return getLong(LakeOption.DATA_INLINING_ROW_LIMIT);
    }

    public long getTargetFileSize() {
        return getLong(LakeOption.TARGET_FILE_SIZE).orElse(512L << 20);
    }

    public boolean isAutoCompactEnabled() {
        return getString(LakeOption.AUTO_COMPACT).map(Boolean::valueOf).orElse(true);
    }

    public boolean sortsOnInsert() {
        return getString(LakeOption.SORT_ON_INSERT).map(Boolean::valueOf).orElse(true);
    }

    public boolean usesHiveFilePattern() {
        return getString(LakeOption.HIVE_FILE_PATTERN).map(Boolean::valueOf).orElse(true);
    }

    public Optional<Double> getRewriteDeleteThreshold() {
        return getString(LakeOption.REWRITE_DELETE_THRESHOLD).map(Double::valueOf);
    }

    public boolean requiresCommitMessage() {
        return getString(LakeOption.REQUIRE_COMMIT_MESSAGE).map(Boolean::valueOf).orElse(false);
    }
}
