package io.github.flinkducklake.core.config;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.util.SqlQuoting;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Pattern;

/**
 * The options in a config file, which may mix Java properties with lines from a SQL {@code WITH}
 * clause. Keys that only the Flink connector uses are accepted, so that both can share options.
 *
 * @param directory the file's directory, against which its relative paths are resolved
 */
record ConfigFile(Path directory, Map<String, String> values) {
    private static final String DEFAULT_FILE_NAME = "ducklake.properties";
    private static final Pattern KNOWN_KEYS =
            Pattern.compile(
                    "catalog|username|password|metadata-schema|data-path|format-version|table-name|connector|type|backup\\.(enabled|keep|path)|maintenance\\.(mode|interval|flush\\.rows|parallelism)|scan\\.(snapshot-id|parallelism)|sink\\.(parallelism|uid|generation|inline\\.max-rows|commit\\.(author|message))|(partitioned|sorted)-by|default-database");
    private static final Pattern QUOTED = Pattern.compile("(?:'([^']*)'|\"([^\"]*)\")\\h*[,;]?");
    private static final Pattern TRAILING_COMMENT =
            Pattern.compile("('[^']*'|\"[^\"]*\"|[^'\"].*)\\s[#;]");

    /** Reads the file at {@code path}, or the properties file in that directory. */
    static ConfigFile read(Path path) {
        if (!Files.exists(path)) {
            throw new ValidationException(
                    "There is no file or directory %s. Correct --config-path.", path);
        }
        try {
            Path file = Files.isDirectory(path) ? findPropertiesFile(path) : path;
            Map<String, String> values = new HashMap<>();
            StringBuilder propertiesText = new StringBuilder();
            for (String line : Files.readString(file).replace("\uFEFF", "").lines().toList()) {
                Map<String, String> sqlOptions = SqlOptionParser.parseLine(line).orElse(null);
                if (sqlOptions == null) {
                    propertiesText.append(line).append('\n');
                } else {
                    // Add the preceding lines first, so that the last value of a key applies.
                    addProperties(file, propertiesText.toString(), values);
                    propertiesText.setLength(0);
                    sqlOptions.forEach((key, value) -> values.put(parseKey(file, key), value));
                }
            }
            addProperties(file, propertiesText.toString(), values);
            values.values().removeIf(String::isEmpty);
            return new ConfigFile(requireNonNull(file.getParent()), values);
        } catch (IOException | IllegalArgumentException e) {
            throw new ValidationException(
                            "Cannot read %s (%s). --config-path takes a properties file in UTF-8,"
                                    + " or its directory.",
                            path, e)
                    .withCause(e);
        }
    }

    private static void addProperties(Path file, String text, Map<String, String> values)
            throws IOException {
        Properties properties = new Properties();
        properties.load(new StringReader(text));
        for (String rawKey : properties.stringPropertyNames()) {
            String key = parseKey(file, rawKey);
            String value = properties.getProperty(rawKey);
            // Spaces and quotes may be part of a password.
            if (key.equals("password")) {
                values.put(key, value);
                continue;
            }
            if (!key.startsWith("sink.commit.") && TRAILING_COMMENT.matcher(value).lookingAt()) {
                throw new ValidationException(
                        "In %s, '%s' ends in a comment, which would be part of its value. Move the"
                                + " comment to a line of its own, or put the value in quotes.",
                        file, rawKey);
            }
            values.put(key, unquote(value));
        }
    }

    private static String parseKey(Path file, String rawKey) {
        String key = SqlQuoting.toLowerCaseAscii(unquote(rawKey));
        if (!KNOWN_KEYS.matcher(key).matches()) {
            throw new ValidationException(
                    "%s has the unknown key '%s'. Correct or remove it.", file, rawKey);
        }
        return key;
    }

    private static String unquote(String text) {
        String trimmed = PathUtil.trimWhitespace(text);
        var quoted = QUOTED.matcher(trimmed);
        return quoted.matches() ? requireNonNullElse(quoted.group(1), quoted.group(2)) : trimmed;
    }

    private static Path findPropertiesFile(Path directory) throws IOException {
        if (Files.exists(directory.resolve(DEFAULT_FILE_NAME))) {
            return directory.resolve(DEFAULT_FILE_NAME);
        }
        try (var files = Files.list(directory)) {
            var candidates = files.filter(file -> file.toString().endsWith(".properties")).toList();
            if (candidates.size() != 1) {
                throw new ValidationException(
                        "%s has no %s, and %d other properties files. Name the file itself.",
                        directory, DEFAULT_FILE_NAME, candidates.size());
            }
            return candidates.get(0);
        }
    }

    @Override
    public String toString() {
        return "ConfigFile" + values.keySet();
    }
}
