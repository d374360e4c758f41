package io.github.flinkducklake.examples;

import io.github.flinkducklake.sink.DuckLakeSink;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.util.ratelimit.RateLimiterStrategy;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.connector.datagen.source.DataGeneratorSource;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * Streams real flights into a new lake over about ten seconds. The optional arguments are the
 * directory to create the lake in, and a file of flights to use instead of the excerpt.
 */
public final class FlightsDemo {
    private static final double DURATION_SECONDS = 10;

    /** The demo's cluster runs in this JVM, so its source can read the lines from here. */
    private static List<String> lines = List.of();

    private FlightsDemo() {}

    public static void main(String[] args) throws Exception {
        lines = Flights.readLines(args.length > 1 ? args[1] : "");
        Path parent =
                Files.createDirectories(Path.of(args.length > 0 ? args[0] : ".").toAbsolutePath());
        String catalog =
                "sqlite:" + Files.createTempDirectory(parent, "lake-").resolve("flights.sqlite");
        System.out.printf("Streaming %,d flights into %s%n%n", lines.size(), catalog);

        var config = LocalFlinkConfig.withCheckpoints();
        config.set(RestartStrategyOptions.RESTART_STRATEGY, "none");
        var env = StreamExecutionEnvironment.getExecutionEnvironment(config);
        var rate = RateLimiterStrategy.perSecond(Math.max(100, lines.size() / DURATION_SECONDS));
        var source =
                new DataGeneratorSource<>(
                        index -> lines.get(index.intValue()), lines.size(), rate, Types.STRING);
        var sink =
                DuckLakeSink.forType(Flights.TYPE, Flights::parse)
                        .setCatalog(catalog)
                        .setTableName("flights")
                        .setCommitAuthor("demo")
                        .setMaintenanceInterval(Duration.ofSeconds(3))
                        .build();
        env.fromSource(source, WatermarkStrategy.noWatermarks(), "flights").sinkTo(sink);
        env.execute("flights demo");

        System.out.printf(
                """

                Done. Query the lake in DuckDB:

                ATTACH 'ducklake:%s' AS lake;
                SELECT snapshot_id, changes, commit_extra_info FROM lake.snapshots();
                SELECT carrier, count(*) AS flights, round(avg(dep_delay), 1) AS delay FROM lake.flights GROUP BY ALL ORDER BY flights DESC;
                """,
                catalog.replace("'", "''"));
    }
}
