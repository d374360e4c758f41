package io.github.flinkducklake.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.coordinator.DuckLakeMaintenance;
import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.testing.CatalogKind;
import io.github.flinkducklake.core.testing.LakeFixture;
import io.github.flinkducklake.core.testing.PostgresServer;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.runtime.FlinkFileIO;
import io.github.flinkducklake.sink.DuckLakeSinkBuilder;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** A {@link LakeFixture} that also configures Flink's sinks, SQL sessions and the command line. */
public final class TestLake extends LakeFixture {
    /**
     * Whether the connector reaches the shared PostgreSQL through PgBouncer, beside a second lake.
     */
    private static final boolean USES_PGBOUNCER = Boolean.getBoolean("pgbouncer");

    private final SecondLake secondLake;

    public TestLake(CatalogKind kind) {
        this(kind, POSTGRES_PORT, null);
    }

    /** {@code remoteDataLocation} replaces the local data path, unless it is null. */
    public TestLake(CatalogKind kind, int port, String remoteDataLocation) {
        super(kind, usesPgBouncer(kind, port) ? PGBOUNCER_PORT : port, remoteDataLocation);
        secondLake = usesPgBouncer(kind, port) ? new SecondLake() : null;
    }

    private static boolean usesPgBouncer(CatalogKind kind, int port) {
        return USES_PGBOUNCER && kind == CatalogKind.POSTGRES && port == POSTGRES_PORT;
    }

    /**
     * Returns a lake on {@code server}, in a schema where the role {@code flink} may only create
     * tables.
     */
    public static TestLake withLeastGrants(PostgresServer server, String remoteDataLocation) {
        var lake = new TestLake(CatalogKind.POSTGRES, server.getPort(), remoteDataLocation);
        PostgresServer.createRestrictedRole(lake);
        return lake;
    }

    @Override
    public TestLake withSingleThreadedDuckDb() {
        super.withSingleThreadedDuckDb();
        return this;
    }

    @Override
    public TestLake withFormatVersion(String version) {
        super.withFormatVersion(version);
        return this;
    }

    @Override
    public Lake open() {
        return open(new FlinkFileIO());
    }

    /** Points a sink at table {@code t} of this lake. */
    public <T> DuckLakeSinkBuilder<T> configure(DuckLakeSinkBuilder<T> builder) {
        builder.setCatalog(getCatalogUri()).setDataPath(getDataLocation()).setTableName("t");
        if (getFormatVersion() != null) {
            builder.setFormatVersion(getFormatVersion());
        }
        return !isPostgres() ? builder : builder.setMetadataSchema(getMetadataSchema());
    }

    /** The start of a Flink SQL {@code WITH} list. */
    public String getSqlOptions() {
        return "'connector' = 'ducklake', 'catalog' = %s, 'data-path' = %s%s%s"
                .formatted(
                        SqlQuoting.quoteLiteral(getCatalogUri()),
                        SqlQuoting.quoteLiteral(getDataLocation()),
                        !isPostgres() ? "" : ", 'metadata-schema' = '" + getMetadataSchema() + "'",
                        getFormatVersion() == null
                                ? ""
                                : ", 'format-version' = '" + getFormatVersion() + "'");
    }

    /** The same for {@code CREATE CATALOG}. */
    public String getCatalogOptions() {
        return getSqlOptions().replace("'connector'", "'type'");
    }

    public DuckLakeMaintenance newMaintenance() {
        DuckLakeMaintenance maintenance = DuckLakeMaintenance.forCatalog(getCatalogUri());
        return !isPostgres() ? maintenance : maintenance.setMetadataSchema(getMetadataSchema());
    }

    public CliResult runCli(String... arguments) {
        List<String> all = new ArrayList<>(List.of(arguments));
        all.addAll(List.of("--catalog", getCatalogUri(), "--data-path", getDataLocation()));
        all.addAll(!isPostgres() ? List.of() : List.of("--metadata-schema", getMetadataSchema()));
        all.addAll(
                getFormatVersion() == null
                        ? List.of()
                        : List.of("--format-version", getFormatVersion()));
        return CliResult.runCli(all.toArray(String[]::new));
    }

    /** The output of a command that must succeed. */
    public String runCliSuccessfully(String... arguments) {
        CliResult result = runCli(arguments);
        assertThat(result.exitCode()).as("%s", result).isZero();
        return result.out().strip();
    }

    @Override
    public void close() throws IOException {
        try (secondLake) {
            super.close();
        }
    }
}
