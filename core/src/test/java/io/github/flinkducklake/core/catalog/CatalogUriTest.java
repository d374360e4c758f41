package io.github.flinkducklake.core.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the syntax of the {@code catalog} option. No test opens a connection. */
class CatalogUriTest {
    private static CatalogUri parse(String text) {
        return CatalogUri.parse(text, CatalogUri.ConnectionProperties.NONE, Path.of("/srv/app"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "sqlite:/srv/my lake.db",
                "ducklake:sqlite:/srv/my lake.db",
                "  SQLite: /srv//./my lake.db ",
                "sqlite:../my lake.db",
                "\u00a0sqlite:/srv/my lake.db\u00a0",
                "sqlite:///srv/my lake.db",
                "sqlite:file:/srv/my lake.db",
                "sqlite:file:///srv/my%20lake.db",
                "sqlite:file://localhost/srv/my%20lake.db",
                "jdbc:sqlite:/srv/my lake.db",
                "jdbc:sqlite:file:../my lake.db?journal_mode=DELETE",
                "jdbc:duckdb:ducklake:sqlite:/srv/my lake.db"
            })
    void parseNormalizesSqliteUris(String text) {
        assertThat(parse(text)).hasToString("sqlite:/srv/my lake.db");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "/srv/my lake.db",
                "../my lake.db",
                "ducklake:../my lake.db",
                "ducklake:duckdb:/srv/my lake.db",
                "file:///srv/my%20lake.db",
                "jdbc:duckdb:/srv/my lake.db;threads=8",
                "jdbc:duckdb:ducklake:/srv/my lake.db"
            })
    void parseNormalizesDuckDbUris(String text) {
        assertThat(parse(text)).hasToString("duckdb:/srv/my lake.db");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            textBlock =
                    """
                    postgres:dbname=lake host=db                              | db:5432/lake
                    ducklake:postgres: host = db  port=5432 dbname='lake'     | db:5432/lake
                    postgresql://me@db/lake?sslmode=require                   | db:5432/lake
                    postgres://db:5432/lake?user=me@corp                                   | db:5432/lake
                    ducklake:postgres:postgresql://db/lake?connect_timeout=3  | db:5432/lake
                    jdbc:postgresql://db/lake?user=me&ssl=true                | db:5432/lake
                    jdbc:postgresql:lake                                      | localhost:5432/lake
                    postgres:dbname='my \\'lake' host=a,b port=1,2            | a:1,b:2/my+%27lake
                    postgres:dbname=lake host=::1                             | [::1]:5432/lake
                    postgresql://[::1]:7/lake                                 | [::1]:7/lake
                    jdbc:postgresql://db/lake?currentSchema=meta              | db:5432/lake (schema meta)
                    """)
    void parseNormalizesPostgresUris(String text, String server) {
        assertThat(parse(text)).hasToString("postgresql://" + server);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "sslnegotiation=direct",
                "keepalives=1 keepalives_idle=30 keepalives_interval=10 keepalives_count=3",
                "tcp_user_timeout=5000",
                "passfile=/run/secrets/pgpass",
                "client_encoding=UTF8",
                "fallback_application_name=etl",
                "require_auth=scram-sha-256",
                "requiressl=1 sslsni=1 sslcompression=0",
                "sslrootcert=system",
                "sslcertmode=allow ssl_min_protocol_version=TLSv1.2",
                "krbsrvname=postgres gsslib=gssapi gssdelegation=0",
                "load_balance_hosts=random target_session_attrs=prefer-standby",
                "min_protocol_version=3.0 options='-c geqo=off'"
            })
    void parseAcceptsLibpqKeywords(String keywords) {
        assertThat(parse("postgres:dbname=lake host=db " + keywords))
                .hasToString("postgresql://db:5432/lake");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            textBlock =
                    """
                    ducklake:mysql:db=lake password=hunter2    | type 'mysql'
                    /srv/lake.sqlite                            | Put sqlite: before it
                    user=me password=hunter2/x                  | Put postgres: before it
                    ducklake::memory:                           | would lose every commit
                    sqlite::memory:                            | would lose every commit
                    sqlite:s3://bucket/lake.db                 | must be a local file
                    postgres:dbname=lake password=hunter2      | 'password' option
                    postgresql://me:hunter2@db/lake            | 'password' option
                    postgresql://me:hunter2?x@db/lake          | 'password' option
                    jdbc:postgresql://db/lake?password=hunter2 | 'password' option
                    postgres:dbname=lake hots=db               | no setting 'hots'
                    postgres:dbname=lake hunter2               | character 13
                    postgres:dbname=lake sslcrl=/etc/root.crl  | cannot apply 'sslcrl'
                    postgres:scram_client_key=hunter2          | cannot apply 'scram_client_key'
                    postgres:ssl_min_protocol_version=TLSv1.3  | cannot apply 'ssl_min_protocol_version'
                    postgres:target_session_attrs=leader       | read-write
                    postgres:service=undefined                 | service 'undefined'
                    postgres:host=/var/run/postgresql          | Unix sockets
                    """)
    void parseRejectsInvalidUriWithoutShowingSecrets(String text, String message) {
        assertThatThrownBy(() -> parse(text))
                .hasMessageContaining(message)
                .hasMessageNotContaining("hunter2");
    }
}
