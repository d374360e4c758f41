package io.github.flinkducklake.core.util;

/** Quotes identifiers and literals. No other code puts users' names or values into SQL text. */
public final class SqlQuoting {
    private SqlQuoting() {}

    public static String quoteIdentifier(String name) {
        return '"' + name.replace("\"", "\"\"") + '"';
    }

    /** Use it only for statements that accept no parameters, and bind values everywhere else. */
    public static String quoteLiteral(String value) {
        return '\'' + value.replace("'", "''") + '\'';
    }

    /** Normalizes {@code name} as DuckDB does to compare names. Only ASCII letters change. */
    public static String toLowerCaseAscii(String name) {
        char[] chars = name.toCharArray();
        for (int i = 0; i < chars.length; i++) {
            if (chars[i] >= 'A' && chars[i] <= 'Z') {
                chars[i] = Character.toLowerCase(chars[i]);
            }
        }
        return new String(chars);
    }
}
