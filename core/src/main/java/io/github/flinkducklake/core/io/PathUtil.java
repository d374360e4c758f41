package io.github.flinkducklake.core.io;

import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.exception.ValidationException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses, normalizes and compares local paths and URLs. */
public final class PathUtil {
    /** Under a data path, the directory with a file for each lake that uses the path. */
    public static final String OWNER_FILE_DIRECTORY = "_flink_ducklake/";

    private static final Pattern REMOTE =
            Pattern.compile("(?is)(?!file:)([a-z][a-z0-9+.-]+)://(.*)");
    private static final Pattern FILE_SCHEME = Pattern.compile("(?i)^file:(//(localhost)?(?=/))?");
    private static final Pattern LONE_PERCENT = Pattern.compile("%(?!\\p{XDigit}{2})");

    private PathUtil() {}

    /** Unlike {@link String#strip}, also trims the no-break spaces of text from a web page. */
    public static String trimWhitespace(String text) {
        return text.replaceAll("^[\\s\\h]+|[\\s\\h]+$", "");
    }

    public static boolean isRemote(String location) {
        return REMOTE.matcher(location).matches();
    }

    /** Parses a path that may be relative, start with {@code ~}, or be a {@code file:} URL. */
    public static Path parseLocalPath(String text, Path workingDirectory) {
        Matcher scheme = FILE_SCHEME.matcher(text);
        String path = scheme.find() ? decodePercentEscapes(text.substring(scheme.end())) : text;
        return workingDirectory.resolve(expandHome(path)).normalize();
    }

    /** Parses a path from the catalog. Like DuckDB, it does not decode percent escapes. */
    public static String parseStoredPath(String stored) {
        return expandHome(FILE_SCHEME.matcher(stored).replaceFirst(""));
    }

    private static String expandHome(String path) {
        return path.startsWith("~/") ? System.getProperty("user.home") + path.substring(1) : path;
    }

    /** Decodes {@code %20} and the like, and leaves a {@code +} or a lone {@code %} as it is. */
    public static String decodePercentEscapes(String text) {
        String escaped = LONE_PERCENT.matcher(text).replaceAll("%25").replace("+", "%2B");
        return URLDecoder.decode(escaped, StandardCharsets.UTF_8);
    }

    /** Parses a local or remote directory into an absolute location that ends in one slash. */
    public static String parseDirectory(String text, Path workingDirectory) {
        if (trimWhitespace(text).isEmpty()) {
            throw new ValidationException("'data-path' is empty. Name a directory, or omit it.");
        }
        Matcher remote = REMOTE.matcher(trimWhitespace(text));
        if (!remote.matches()) {
            return toDirectoryLocation(parseLocalPath(trimWhitespace(text), workingDirectory));
        }
        if (remote.group(2).matches("(?s)[^/@:]*:(?!\\d+/).*@.*")) {
            throw new ValidationException(
                    "A path contains a key, which would be stored in the lake and shown in logs."
                            + " Give the keys to Flink's file system, in its configuration.");
        }
        String scheme = remote.group(1).toLowerCase(Locale.ROOT);
        return scheme + "://" + (remote.group(2) + "/").replaceAll("/+", "/");
    }

    public static String toDirectoryLocation(Path path) {
        return path.toString().endsWith("/") ? path.toString() : path + "/";
    }

    /** Returns the text after the last slash. */
    public static String getFileName(String location) {
        return location.substring(location.lastIndexOf('/') + 1);
    }

    /** Returns the text up to and including the last slash, or an empty string. */
    public static String getParent(String location) {
        return location.substring(0, location.lastIndexOf('/') + 1);
    }

    /** Returns the undecoded value of the first directory {@code key=value} in {@code location}. */
    public static String getPartitionValue(String location, String key) {
        for (String directory : getParent(location).split("/", -1)) {
            if (directory.startsWith(key + "=")) {
                return directory.substring(key.length() + 1);
            }
        }
        throw new LakeException(
                "%s has no directory with its value of '%s'. Put the file back where it was added.",
                location, key);
    }

    /** Returns true if {@code name} has the form {@code key=value}. */
    public static boolean isPartitionDirectory(String name) {
        return name.contains("=");
    }

    /** Removes the trailing partition directories from {@code directory}, which ends in a slash. */
    public static String stripPartitionDirectories(String directory) {
        String path = directory.substring(0, Math.max(0, directory.length() - 1));
        boolean isPartition = isPartitionDirectory(getFileName(path));
        return isPartition ? stripPartitionDirectories(getParent(path)) : directory;
    }

    /** Returns true if two absolute locations are the same directory, following symbolic links. */
    public static boolean isSameDirectory(String left, String right) {
        if (isRemote(left) || isRemote(right)) {
            return ObjectLocation.isSameLocation(
                    parseDirectory(left, Path.of("")), parseDirectory(right, Path.of("")));
        }
        return resolveSymbolicLinks(Path.of(left)).equals(resolveSymbolicLinks(Path.of(right)));
    }

    /** Resolves the symbolic links in the longest prefix of {@code path} that exists. */
    public static Path resolveSymbolicLinks(Path path) {
        Path parent = path.getParent();
        try {
            return parent == null || Files.exists(path)
                    ? path.toRealPath()
                    : resolveSymbolicLinks(parent).resolve(path.getFileName()).normalize();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
