package io.github.flinkducklake.core.config;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Parses the lines of a config file that were copied from the {@code WITH} clause of a Flink SQL
 * statement.
 */
final class SqlOptionParser {
    private static final String LITERAL = "'((?:[^']++|'')*+)'";
    private static final Pattern PREFIX =
            Pattern.compile("(?i)\\h*(?:(?:CREATE\\h[^'=]*?|\\)\\h*)?WITH\\h*)?\\(?");
    private static final Pattern OPTION =
            Pattern.compile("\\h*,?\\h*" + LITERAL + "\\h*=\\h*" + LITERAL);
    private static final Pattern SUFFIX = Pattern.compile("[\\h,);]*(?:--.*)?");

    private SqlOptionParser() {}

    /**
     * Returns the options in {@code line}, in order, or empty if it is not SQL. A line with only
     * {@code WITH (}, a closing parenthesis or a comment is SQL without options.
     */
    static Optional<Map<String, String>> parseLine(String line) {
        var prefix = PREFIX.matcher(line);
        int position = prefix.lookingAt() ? prefix.end() : 0;
        Map<String, String> options = new LinkedHashMap<>();
        var option = OPTION.matcher(line);
        while (option.region(position, line.length()).lookingAt()) {
            options.put(option.group(1), option.group(2).replace("''", "'"));
            position = option.end();
        }
        boolean isSql = SUFFIX.matcher(line.substring(position)).matches();
        return isSql ? Optional.of(options) : Optional.empty();
    }
}
