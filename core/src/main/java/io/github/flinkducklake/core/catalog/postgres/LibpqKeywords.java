package io.github.flinkducklake.core.catalog.postgres;

import io.github.flinkducklake.core.exception.ValidationException;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.TreeSet;
import org.postgresql.PGProperty;
import org.postgresql.jdbcurlresolver.PgServiceConfParser;
import org.postgresql.ssl.DefaultJavaSSLFactory;

/** Translates libpq's connection keywords into the JDBC driver's properties. */
final class LibpqKeywords {
    private static final Map<String, String> RENAMED =
            Map.of(
                    "application_name", "ApplicationName",
                    "channel_binding", "channelBinding",
                    "connect_timeout", "connectTimeout",
                    "gssencmode", "gssEncMode",
                    "krbsrvname", "kerberosServerName",
                    "require_auth", "requireAuth",
                    "sslnegotiation", "sslNegotiation");

    /** Keywords that only tune the transport, and for which the driver has no property. */
    private static final Set<String> IGNORED =
            Set.of(
                    "client_encoding",
                    "gssdelegation",
                    "keepalives_count",
                    "keepalives_idle",
                    "keepalives_interval",
                    "max_protocol_version",
                    "min_protocol_version",
                    "requirepeer",
                    "sslcompression",
                    "sslkeylogfile",
                    "sslsni",
                    "tcp_user_timeout");

    /**
     * Keywords that affect security, and for which the driver has no property. Each is accepted
     * only with the values that the driver's behaviour satisfies.
     */
    private static final Map<String, Set<String>> UNSUPPORTED =
            Map.ofEntries(
                    Map.entry("oauth_client_id", Set.of()),
                    Map.entry("oauth_client_secret", Set.of()),
                    Map.entry("oauth_issuer", Set.of()),
                    Map.entry("oauth_scope", Set.of()),
                    Map.entry("scram_client_key", Set.of()),
                    Map.entry("scram_server_key", Set.of()),
                    Map.entry("ssl_max_protocol_version", Set.of("TLSv1.3")),
                    Map.entry("ssl_min_protocol_version", Set.of("TLSv1", "TLSv1.1", "TLSv1.2")),
                    Map.entry("sslcertmode", Set.of("allow")),
                    Map.entry("sslcrl", Set.of()),
                    Map.entry("sslcrldir", Set.of()));

    private static final Map<String, String> SERVER_TYPES =
            Map.of(
                    "any", "any",
                    "read-write", "primary",
                    "primary", "primary",
                    "read-only", "secondary",
                    "standby", "secondary",
                    "prefer-standby", "preferSecondary");

    private static final Map<String, String> SERVICE_KEYWORDS =
            Map.of("PGHOST", "host", "PGPORT", "port", "PGDBNAME", "dbname");

    private LibpqKeywords() {}

    /** Adds the settings of the entry {@code service} in the service file, except the password. */
    static void addServiceSettings(Map<String, String> settings) {
        String name = settings.get("service");
        if (name == null) {
            return;
        }
        Properties service = PgServiceConfParser.getServiceProperties(name);
        if (service == null) {
            throw new ValidationException(
                    "Cannot read service '%s' of 'catalog'. Define it in ~/.pg_service.conf, or in"
                        + " the file that PGSERVICEFILE names, with keywords that the PostgreSQL"
                        + " JDBC driver has.",
                    name);
        }
        for (String key : service.stringPropertyNames()) {
            if (!key.equals("password")) {
                settings.putIfAbsent(
                        SERVICE_KEYWORDS.getOrDefault(key, key), service.getProperty(key));
            }
        }
    }

    /** Translates {@code settings}, which may mix libpq keywords and driver properties. */
    static Properties toDriverProperties(Map<String, String> settings) {
        Properties properties = new Properties();
        // As in libpq, an empty value leaves a keyword unset.
        settings.forEach((keyword, value) -> {
            if (!value.isEmpty()) {
                translateKeyword(keyword, value, properties);
            }
        });
        // With public roots, only the host name identifies the server, so libpq requires this mode.
        if ("system".equals(settings.get("sslrootcert"))) {
            properties.setProperty("sslmode", "verify-full");
        }
        return properties;
    }

    /** {@code putIfAbsent} sets a default, which another keyword overrides in any order. */
    private static void translateKeyword(String keyword, String value, Properties properties) {
        switch (keyword) {
            case "fallback_application_name" -> properties.putIfAbsent("ApplicationName", value);
            case "keepalives" ->
                    properties.setProperty("tcpKeepAlive", Boolean.toString(!value.equals("0")));
            case "load_balance_hosts" ->
                    properties.setProperty(
                            "loadBalanceHosts", Boolean.toString(value.equals("random")));
            case "passfile" -> properties.setProperty(keyword, value);
            case "requiressl" -> {
                if (value.equals("1")) {
                    properties.putIfAbsent("sslmode", "require");
                }
            }
            case "sslrootcert" -> {
                if (value.equals("system")) {
                    properties.putIfAbsent("sslfactory", DefaultJavaSSLFactory.class.getName());
                } else {
                    properties.setProperty(keyword, value);
                }
            }
            case "target_session_attrs" ->
                    properties.setProperty("targetServerType", toServerType(value));
            default -> setDriverProperty(keyword, value, properties);
        }
    }

    private static String toServerType(String value) {
        String type = SERVER_TYPES.get(value);
        if (type == null) {
            throw new ValidationException(
                    "target_session_attrs in 'catalog' is '%s'. Set it to one of %s.",
                    value, new TreeSet<>(SERVER_TYPES.keySet()));
        }
        return type;
    }

    private static void setDriverProperty(String keyword, String value, Properties properties) {
        if (IGNORED.contains(keyword)
                || UNSUPPORTED.getOrDefault(keyword, Set.of()).contains(value)) {
            return;
        }
        if (UNSUPPORTED.containsKey(keyword)) {
            throw new ValidationException(
                    "The PostgreSQL JDBC driver cannot apply '%s' in 'catalog', and ignoring it"
                            + " would change how the connection is secured. Remove it.",
                    keyword);
        }
        String name = RENAMED.getOrDefault(keyword, keyword);
        if (PGProperty.forName(name) == null) {
            throw new ValidationException(
                    "The PostgreSQL JDBC driver has no setting '%s'. Correct or remove it in"
                            + " 'catalog'.",
                    keyword);
        }
        properties.setProperty(name, value);
    }
}
