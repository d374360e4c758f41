package io.github.flinkducklake.core.metadata;

import java.io.Serializable;

/** One field of a table's sort order. {@code expression} is DuckDB SQL over column names. */
public record SortField(String expression, boolean descending, boolean nullsFirst)
        implements Serializable {
    public String toSql() {
        return "(%s) %s NULLS %s"
                .formatted(expression, descending ? "DESC" : "ASC", nullsFirst ? "FIRST" : "LAST");
    }
}
