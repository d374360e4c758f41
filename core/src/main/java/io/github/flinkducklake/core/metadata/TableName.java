package io.github.flinkducklake.core.metadata;

import static io.github.flinkducklake.core.util.SqlQuoting.quoteIdentifier;
import static io.github.flinkducklake.core.util.SqlQuoting.toLowerCaseAscii;

import io.github.flinkducklake.core.exception.ValidationException;
import java.io.Serializable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The schema-qualified name of a table within a lake. */
public record TableName(String schema, String table) implements Serializable {
    public static final String DEFAULT_SCHEMA = "main";

    private static final String PART = "(\"(?:[^\"]|\"\")++\"|`(?:[^`]|``)++`|[^.\"`\\s][^.]*?)";
    private static final Pattern NAME = Pattern.compile("(?:" + PART + "\\s*\\.\\s*)?" + PART);

    public TableName {
        if ((schema + table).indexOf('\0') >= 0) {
            throw new ValidationException(
                    "A table name cannot contain a NUL character. Remove it.");
        }
    }

    /** Parses {@code table} or {@code schema.table}. A part that contains a dot must be quoted. */
    public static TableName parse(String text) {
        return parse(text, DEFAULT_SCHEMA);
    }

    public static TableName parse(String text, String defaultSchema) {
        Matcher name = NAME.matcher(text.strip());
        if (!name.matches()) {
            throw new ValidationException(
                    "'%s' is not a table name. Write table or schema.table, with double quotes"
                            + " around a part that contains a dot.",
                    text);
        }
        String schema = name.group(1) == null ? defaultSchema : unquote(name.group(1));
        return new TableName(schema, unquote(name.group(2)));
    }

    static String unquote(String part) {
        String quote = part.substring(0, 1);
        if (!quote.equals("\"") && !quote.equals("`")) {
            return part;
        }
        return part.substring(1, part.length() - 1).replace(quote + quote, quote);
    }

    public String toSql() {
        return quoteIdentifier(schema) + "." + quoteIdentifier(table);
    }

    @Override
    public String toString() {
        return (schema + table).contains(".") ? toSql() : schema + "." + table;
    }

    /** Compares names as DuckDB does, ignoring the case of ASCII letters only. */
    public boolean equalsIgnoreCase(TableName other) {
        return toLowerCaseAscii(toSql()).equals(toLowerCaseAscii(other.toSql()));
    }
}
