package io.github.flinkducklake.benchmarks;

import io.github.flinkducklake.testing.TestLake;

/** A table format and its Flink catalog. All formats write Parquet with zstd at level 1. */
enum TableFormat {
    DUCKLAKE("'parquet_compression' = 'zstd'", "'maintenance.mode' = 'flush'"),
    ICEBERG(
            "'write.parquet.compression-codec' = 'zstd', 'write.parquet.compression-level' = '1'",
            "'compaction-enabled' = 'false'"),
    PAIMON(
            "'file.format' = 'parquet', 'file.compression' = 'zstd', 'scan.infer-parallelism' ="
                    + " 'false'",
            "'write-only' = 'true'");

    private final String tableOptions;
    private final String noCompactionOption;

    TableFormat(String tableOptions, String noCompactionOption) {
        this.tableOptions = tableOptions;
        this.noCompactionOption = noCompactionOption;
    }

    String getTableOptions() {
        return tableOptions;
    }

    /** Returns the table option that disables compaction. */
    String getNoCompactionOption() {
        return noCompactionOption;
    }

    String getCatalogOptions(TestLake lake) {
        String warehouse = "'warehouse' = 'file://" + lake.getDataDirectory() + "'";
        return switch (this) {
            case DUCKLAKE -> lake.getCatalogOptions();
            case ICEBERG -> "'type' = 'iceberg', 'catalog-type' = 'hadoop', " + warehouse;
            case PAIMON -> "'type' = 'paimon', " + warehouse;
        };
    }
}
