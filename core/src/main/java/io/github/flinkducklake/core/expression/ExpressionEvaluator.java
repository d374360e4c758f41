package io.github.flinkducklake.core.expression;

import io.github.flinkducklake.core.types.Column;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Evaluates constant SQL expressions, such as column defaults, with DuckDB's semantics. */
public interface ExpressionEvaluator {
    /**
     * Evaluates {@code expression} {@code count} times, and returns each result, cast to the type
     * of {@code column}, in DuckDB's text format.
     */
    List<@Nullable String> evaluate(String expression, Column column, int count) throws IOException;
}
