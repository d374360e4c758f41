package io.github.flinkducklake.core.write;

/**
 * Output of one writer for one checkpoint.
 *
 * @param firstRowMillis when the first row reached the writer, or {@link #NO_ROWS}
 */
public record WriteResult(TableWriteResult content, long firstRowMillis) {
    /** The arrival time if there is no row. It is later than every real time. */
    public static final long NO_ROWS = Long.MAX_VALUE;
}
