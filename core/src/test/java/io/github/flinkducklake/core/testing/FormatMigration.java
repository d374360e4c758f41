package io.github.flinkducklake.core.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.util.SqlQuoting;

/** DuckDB 2.0's own migration of a lake from format 1.0 to 1.1. */
public final class FormatMigration {
    private FormatMigration() {}

    public static void migrate(LakeFixture lake) {
        String version = "SELECT \"value\" FROM ducklake_metadata WHERE \"key\" = 'version'";
        assertThat(lake.querySql(version)).containsExactly("1.0");
        try (DuckDbProcess duckdb = new DuckDbProcess()) {
            duckdb.query(
                    "ATTACH %s AS lake (AUTOMATIC_MIGRATION true%s); DETACH lake"
                            .formatted(
                                    SqlQuoting.quoteLiteral("ducklake:" + lake.getCatalogUri()),
                                    lake.isPostgres()
                                            ? ", METADATA_SCHEMA "
                                                    + SqlQuoting.quoteLiteral(
                                                            lake.getMetadataSchema())
                                            : ""));
        }
        assertThat(lake.querySql(version)).containsExactly("1.1");
    }
}
