package io.github.flinkducklake.core.io;

import io.github.flinkducklake.core.exception.ValidationException;
import java.net.URL;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A location in object storage. DuckDB and Flink have different URLs for some services: the lake
 * stores DuckDB's form, and files are accessed through Flink's.
 *
 * @param accountHost the host name of an Azure account, if the URL has one
 * @param path from the bucket or container on, such as {@code bucket/lake/}
 */
public record ObjectLocation(String scheme, @Nullable String accountHost, String path) {
    private static final Pattern URL = Pattern.compile("(?s)([a-z0-9]+)://([^/]*)(.*)");
    private static final Set<String> S3 = Set.of("s3", "s3a", "s3n", "s3p", "oss");
    private static final Set<String> GCS = Set.of("gs", "gcs");
    private static final Set<String> AZURE_BLOB = Set.of("az", "azure", "wasb", "wasbs");
    private static final Set<String> AZURE_DATA_LAKE = Set.of("abfs", "abfss");
    private static final String R2 = "r2";

    /** Returns empty for a local path, and for a scheme that DuckDB does not support. */
    private static Optional<ObjectLocation> parse(String location) {
        Matcher url = URL.matcher(location);
        if (!url.matches()) {
            return Optional.empty();
        }
        String scheme = url.group(1);
        String authority = url.group(2);
        String path = url.group(3);
        if (S3.contains(scheme) || GCS.contains(scheme) || scheme.equals(R2)) {
            return Optional.of(new ObjectLocation(scheme, null, authority + path));
        }
        if (!isAzure(scheme)) {
            return Optional.empty();
        }
        int atIndex = authority.indexOf('@');
        if (atIndex >= 0) {
            String container = authority.substring(0, atIndex);
            return Optional.of(
                    new ObjectLocation(scheme, authority.substring(atIndex + 1), container + path));
        }
        // A container's name has no dot.
        return Optional.of(
                authority.contains(".")
                        ? new ObjectLocation(scheme, authority, path.replaceFirst("^/", ""))
                        : new ObjectLocation(scheme, null, authority + path));
    }

    private static boolean isAzure(String scheme) {
        return AZURE_BLOB.contains(scheme) || AZURE_DATA_LAKE.contains(scheme);
    }

    /**
     * Returns the form of {@code location} that a new lake stores.
     *
     * @throws ValidationException if DuckDB cannot read the location
     */
    public static String toDuckDbForm(String location) {
        if (!PathUtil.isRemote(location)) {
            return location;
        }
        ObjectLocation parsed = parse(location).orElse(null);
        if (parsed == null) {
            throw new ValidationException(
                    "DuckDB cannot read files at %s. Set 'data-path' to a local directory, or to a"
                            + " location on S3, Google Cloud Storage or Azure.",
                    location);
        }
        if (S3.contains(parsed.scheme)) {
            return "s3://" + parsed.path;
        }
        if (parsed.accountHost == null) {
            return location;
        }
        String prefix = AZURE_BLOB.contains(parsed.scheme) ? "az://" : "abfss://";
        return prefix + parsed.accountHost + "/" + parsed.path;
    }

    /**
     * Returns Flink's form of {@code location}, or the location itself if that form needs an
     * account or an endpoint that it does not name.
     */
    public static String toFlinkForm(String location) {
        ObjectLocation parsed = parse(location).orElse(null);
        if (parsed != null && GCS.contains(parsed.scheme)) {
            return "gs://" + parsed.path;
        }
        if (parsed == null || parsed.accountHost == null) {
            return location;
        }
        String[] containerAndPath = parsed.path.split("/", 2);
        String scheme = parsed.scheme.startsWith("az") ? "wasbs" : parsed.scheme;
        String path = containerAndPath.length == 2 ? containerAndPath[1] : "";
        return "%s://%s@%s/%s".formatted(scheme, containerAndPath[0], parsed.accountHost, path);
    }

    /** Returns true if two normalized URLs can name the same location. */
    static boolean isSameLocation(String left, String right) {
        Optional<ObjectLocation> other = parse(right);
        return left.equals(right)
                || parse(left).filter(one -> other.filter(one::matches).isPresent()).isPresent();
    }

    private boolean matches(ObjectLocation other) {
        return path.equals(other.path)
                && getService().equals(other.getService())
                && (accountHost == null
                        || other.accountHost == null
                        || getAccount(accountHost).equals(getAccount(other.accountHost)));
    }

    /** Flink accesses R2 as S3, at the endpoint in its configuration. */
    private String getService() {
        if (isAzure(scheme)) {
            return "az";
        }
        return GCS.contains(scheme) ? "gs" : "s3";
    }

    private static String getAccount(String host) {
        return host.replaceFirst("\\..*", "");
    }
}
