package io.github.flinkducklake.core.catalog.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.URLDecoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.postgresql.jdbcurlresolver.PgServiceConfParser;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Looks a password up in libpq's {@code service} or {@code passfile}. It does so for each
 * connection, so that the job graph never holds the password, and a rotated one is picked up.
 */
final class PostgresPasswordResolver {
    private static final Logger LOG = LoggerFactory.getLogger(PostgresPasswordResolver.class);
    private static final String FIELD = "((?:[^:\\\\]|\\\\.)*+)";

    /** {@code host:port:database:user:password}, in which a backslash escapes a character. */
    private static final Pattern ENTRY = Pattern.compile(FIELD + (":" + FIELD).repeat(4) + ".*");

    private PostgresPasswordResolver() {}

    /** Replaces {@code service} and {@code passfile} in {@code properties} by their password. */
    static void resolvePassword(String url, Properties properties) {
        Object service = properties.remove("service");
        Object passfile = properties.remove("passfile");
        if (service != null) {
            Optional.ofNullable(PgServiceConfParser.getServiceProperties(service.toString()))
                    .map(settings -> settings.getProperty("password"))
                    .ifPresent(password -> properties.putIfAbsent("password", password));
        }
        if (passfile != null && !properties.containsKey("password")) {
            findPassword(Path.of(passfile.toString()), url, properties.getProperty("user", ""))
                    .ifPresent(password -> properties.setProperty("password", password));
        }
    }

    /** Returns the password of the first server with an entry: the driver accepts only one. */
    private static Optional<String> findPassword(Path passfile, String url, String user) {
        List<String> lines;
        try {
            lines = Files.readAllLines(passfile);
        } catch (IOException e) {
            // As in libpq, the login may still succeed by another method.
            LOG.warn("Cannot read passfile {}: {}", passfile, e.toString());
            return Optional.empty();
        }
        String database = URLDecoder.decode(url.substring(url.lastIndexOf('/') + 1), UTF_8);
        String servers = url.substring(url.indexOf("//") + 2, url.lastIndexOf('/'));
        for (String server : servers.split(",", -1)) {
            int colon = server.lastIndexOf(':');
            String host = server.substring(0, colon).replaceAll("[\\[\\]]", "");
            List<String> login = List.of(host, server.substring(colon + 1), database, user);
            for (String line : lines) {
                Matcher entry = ENTRY.matcher(line);
                if (!line.startsWith("#") && entry.matches() && matchesLogin(entry, login)) {
                    return Optional.of(unescapeField(entry.group(login.size() + 1)));
                }
            }
        }
        return Optional.empty();
    }

    private static boolean matchesLogin(Matcher entry, List<String> login) {
        for (int i = 0; i < login.size(); i++) {
            String field = entry.group(i + 1);
            if (!field.equals("*") && !unescapeField(field).equals(login.get(i))) {
                return false;
            }
        }
        return true;
    }

    private static String unescapeField(String field) {
        return field.replaceAll("\\\\(.)", "$1");
    }
}
