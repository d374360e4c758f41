package io.github.flinkducklake.benchmarks;

/** A workload and its baseline. A higher ratio is always better for the connector. */
enum Comparison {
    BULK("Bulk append", "the faster baseline"),
    PARTITIONED("Partitioned write", "the faster baseline"),
    SCAN("Scan", "the faster baseline"),
    UPSERT("Random upserts", "Paimon with deletion vectors"),
    LOW_RATE_CPU("Low-rate stream, CPU time", "the better baseline"),
    LOW_RATE_FILES("Low-rate stream, files created", "the better baseline"),
    COMMIT_RATE("Commits per second", "the faster baseline"),
    SQLITE_COMMIT("10-row commit, SQLite", "the extension"),
    POSTGRES_COMMIT("10-row commit, PostgreSQL", "the extension"),
    INLINED("10,000 rows inlined", "the extension"),
    FLUSH("Flush", "the extension"),
    MERGE("Merge", "the extension"),
    LARGE_HISTORY("Commit to a long history", "a new lake"),
    LARGE_TABLE("Upserts into 50 million rows", "500,000 rows"),
    CHECKPOINTS("Checkpoints during a merge", "no maintenance");

    private final String workload;
    private final String baseline;

    Comparison(String workload, String baseline) {
        this.workload = workload;
        this.baseline = baseline;
    }

    String getWorkload() {
        return workload;
    }

    String getBaseline() {
        return baseline;
    }
}
