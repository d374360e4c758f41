package io.github.flinkducklake.core.exception;

/** Identifies a failure whose remedy a front end adds with {@link LakeException#withRemedies}. */
public enum ErrorCode {
    BUCKET_KEY_CHANGED,
    TOO_MANY_INLINED_ROWS,
    PARTITION_COLUMN_IN_USE,
    INVALID_SORT_ORDER,
    OVERWRITE_PARTITION_MISMATCH,
    CATALOG_AHEAD,
    CATALOG_BEHIND,
    PENDING_FILE_MISSING,
    PRIMARY_KEY_CHANGED,
    RESTORED_TABLE_NOT_FOUND,
    TARGET_TABLE_DROPPED
}
