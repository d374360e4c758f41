package io.github.flinkducklake.table.catalog;

import java.util.HashMap;
import java.util.Optional;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.jspecify.annotations.Nullable;

/**
 * Makes {@code REPLACE TABLE} atomic when {@code table.rtas-ctas.atomicity-enabled} is false.
 *
 * <p>Flink then calls the catalog's {@code dropTable}, {@code createTable} and {@code getTable} on
 * one thread, and plans an insert. The catalog skips the first two, and returns the new definition
 * with {@link #MARKER_OPTION}, so that the sink's commit replaces the table.
 */
final class DeferredReplace {
    /** Exists only between {@code getTable} and the sink's factory. */
    static final String MARKER_OPTION = "internal.replace-table";

    private static final String OPERATION_DESCRIPTOR =
            "Lorg/apache/flink/table/operations/ReplaceTableAsOperation;";

    private static final ThreadLocal<@Nullable CatalogTable> DEFINITION = new ThreadLocal<>();

    private DeferredReplace() {}

    /**
     * Whether Flink is preparing a {@code REPLACE TABLE} on this thread. Its calls have the same
     * arguments as those of {@code DROP TABLE} and {@code CREATE TABLE}; only the stack differs.
     */
    static boolean isInProgress() {
        return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE)
                .walk(frames ->
                        frames.anyMatch(frame ->
                                frame.getClassName().startsWith("org.apache.flink.table.")
                                        && frame.getDescriptor().contains(OPERATION_DESCRIPTOR)));
    }

    static void saveDefinition(ResolvedCatalogTable table) {
        var options = new HashMap<>(table.getOptions());
        options.put(MARKER_OPTION, "true");
        DEFINITION.set(table.copy(options));
    }

    /** Returns the saved definition once, unless its statement has failed since. */
    static Optional<CatalogTable> takeDefinition() {
        Optional<CatalogTable> definition = Optional.ofNullable(DEFINITION.get());
        DEFINITION.remove();
        return definition.filter(table -> isInProgress());
    }
}
