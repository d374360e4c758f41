package io.github.flinkducklake.core.catalog.postgres;

import static io.github.flinkducklake.core.util.SqlQuoting.toLowerCaseAscii;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.github.flinkducklake.core.catalog.CatalogDialect;
import io.github.flinkducklake.core.catalog.CatalogUri;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.io.PathUtil;
import java.net.URL;
import java.net.URLEncoder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The URI of a PostgreSQL catalog, parsed from libpq keywords, a libpq URL or a JDBC URL. */
public final class PostgresCatalogUri extends CatalogUri {
    private static final long serialVersionUID = 1L;

    private static final Pattern URL =
            Pattern.compile(
                    "(?is)(?:postgres(?:ql)?:)?//(?:([^?]*)@)?([^/?]*)(?:/([^?]*))?(?:\\?(.*))?");
    private static final Pattern URL_PASSWORD =
            Pattern.compile("(?s)[^/]*//[^:/?]*:(?!\\d+[/?,]).*@");
    private static final Pattern BARE_DATABASE = Pattern.compile("(?s)([^=?\\s]+)(?:\\?(.*))?");
    private static final Pattern KEYWORD =
            Pattern.compile(
                    "(?s)\\G(\\w+)\\s*=\\s*(?:'((?:[^'\\\\]|\\\\.)*+)'|((?:[^\\s'\\\\]|\\\\.)*+))\\s*");

    private final String url;
    private final String schema;
    private final Properties properties;

    /** {@code explicit} overrides {@code settings}, which come from the URI. */
    private PostgresCatalogUri(Map<String, String> settings, ConnectionProperties explicit) {
        String uriUser = removeSetting(settings, "user", System.getProperty("user.name"));
        String user = requireNonNullElse(explicit.username(), uriUser);
        String database = removeSetting(settings, "dbname", user);
        String hosts =
                removeSetting(settings, "hostaddr", removeSetting(settings, "host", "localhost"));
        String ports = removeSetting(settings, "port", "5432");
        String uriSchema = toLowerCaseAscii(removeSetting(settings, "currentSchema", "public"));
        schema = requireNonNullElse(explicit.metadataSchema(), uriSchema);
        String servers = formatServerList(hosts, ports);
        url = "jdbc:postgresql://" + servers + "/" + URLEncoder.encode(database, UTF_8);
        properties = LibpqKeywords.toDriverProperties(settings);
        properties.setProperty("user", user);
        if (explicit.password() != null) {
            properties.setProperty("password", explicit.password());
        }
    }

    public static PostgresCatalogUri of(String text, ConnectionProperties explicit) {
        Map<String, String> settings = new HashMap<>();
        Matcher url = URL.matcher(text);
        Matcher bare = BARE_DATABASE.matcher(text);
        if (url.matches()) {
            if (URL_PASSWORD.matcher(text).lookingAt()) {
                throw createPasswordInUriException();
            }
            putDecoded(settings, "user", url.group(1));
            putDecoded(settings, "host", url.group(2));
            putDecoded(settings, "dbname", url.group(3));
            parseQuery(url.group(4), settings);
        } else if (bare.matches()) {
            putDecoded(settings, "dbname", bare.group(1));
            parseQuery(bare.group(2), settings);
        } else {
            parseKeywords(text, settings);
        }
        if (settings.keySet().stream().anyMatch(key -> key.matches("(?is).*password"))) {
            throw createPasswordInUriException();
        }
        LibpqKeywords.addServiceSettings(settings);
        return new PostgresCatalogUri(settings, explicit);
    }

    private static ValidationException createPasswordInUriException() {
        return new ValidationException(
                "'catalog' contains a password, but that option is printed unmasked. Move it to a"
                        + " password file, such as ~/.pgpass, or to the 'password' option.");
    }

    private static void putDecoded(
            Map<String, String> settings, String key, @Nullable String encoded) {
        if (encoded != null && !encoded.isEmpty()) {
            settings.put(key, PathUtil.decodePercentEscapes(encoded));
        }
    }

    private static void parseQuery(@Nullable String query, Map<String, String> settings) {
        for (String pair : requireNonNullElse(query, "").split("&", -1)) {
            String[] parts = pair.split("=", 2);
            if (!pair.isEmpty()) {
                putDecoded(settings, parts[0], parts.length == 2 ? parts[1] : "true");
            }
        }
    }

    private static void parseKeywords(String text, Map<String, String> settings) {
        Matcher keyword = KEYWORD.matcher(text);
        int end = 0;
        while (keyword.find()) {
            String value = requireNonNullElse(keyword.group(2), keyword.group(3));
            settings.put(keyword.group(1), value.replaceAll("(?s)\\\\(.)", "$1"));
            end = keyword.end();
        }
        if (end < text.length()) {
            throw new ValidationException(
                    "Cannot read the PostgreSQL connection string in 'catalog' from its character"
                            + " %d on. Write it as postgres:dbname=lake host=db, with single quotes"
                            + " around a value that has spaces.",
                    end + 1);
        }
    }

    private static String removeSetting(Map<String, String> settings, String key, String fallback) {
        return requireNonNullElse(settings.remove(key), fallback);
    }

    private static String formatServerList(String hosts, String ports) {
        var servers = new ArrayList<String>();
        String[] portList = ports.split(",", -1);
        for (String host : hosts.split(",", -1)) {
            String port = portList[Math.min(servers.size(), portList.length - 1)];
            String server = host.matches("[^\\[]*:.*:.*") ? "[" + host + "]" : host;
            server = server.matches(".*[^:]:[^:\\]]*") ? server : server + ":" + port;
            if (!server.matches("([\\w.-]+|\\[[\\w:.]+]):\\d{1,5}")) {
                throw new ValidationException(
                        "'%s' in 'catalog' is not a host and port. Name the server's host; Unix"
                                + " sockets are not supported.",
                        server);
            }
            servers.add(server);
        }
        return String.join(",", servers);
    }

    @Override
    public Optional<Path> getFile() {
        return Optional.empty();
    }

    @Override
    public String getBackupNamePrefix() {
        return PathUtil.getFileName(url) + "." + URLEncoder.encode(schema, UTF_8);
    }

    @Override
    public CatalogDialect createDialect() {
        return new PostgresDialect(new PostgresConnectionFactory(url, properties), schema);
    }

    @Override
    public String toString() {
        return url.substring("jdbc:".length())
                + (schema.equals("public") ? "" : " (schema " + schema + ")");
    }
}
