package io.github.flinkducklake.coordinator;

import static java.util.Objects.requireNonNullElse;

import io.github.flinkducklake.core.config.ConnectionArguments;
import java.util.Optional;
import org.apache.flink.configuration.Configuration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The arguments of the maintenance job. */
@Command(
        name = "DuckLakeMaintenance",
        description = "Maintains every table of a lake, as a Flink job.",
        sortOptions = false)
final class MaintenanceJobArguments {
    @Mixin private final ConnectionArguments lake = new ConnectionArguments();

    @Option(
            names = "--interval",
            paramLabel = "DURATION",
            description = "The time between cycles. Default: maintenance.interval, or 5 min.")
    private @Nullable String interval;

    @Option(
            names = "--mode",
            paramLabel = "MODE",
            description = "full, or only flush. Default: maintenance.mode, or full.")
    private @Nullable String mode;

    @Option(
            names = "--parallelism",
            paramLabel = "COUNT",
            description = "How many subtasks merge. Default: maintenance.parallelism, or 1.")
    private @Nullable Integer parallelism;

    @Option(names = "--once", description = "Run one CHECKPOINT and end.")
    private boolean once;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Show this help.")
    private boolean help;

    /** Parses {@code args}. For {@code --help}, prints the usage and returns empty. */
    static Optional<MaintenanceJobArguments> parse(String[] args) {
        MaintenanceJobArguments arguments = new MaintenanceJobArguments();
        CommandLine commandLine = new CommandLine(arguments).setExpandAtFiles(false);
        commandLine.parseArgs(args);
        if (arguments.help) {
            commandLine.usage(System.out);
        }
        return arguments.help ? Optional.empty() : Optional.of(arguments);
    }

    MaintenanceJobConfig toJobConfig() {
        Configuration options = Configuration.fromMap(lake.getFileOptions());
        if (interval != null) {
            options.setString(MaintenanceOptions.INTERVAL.key(), interval);
        }
        if (mode != null) {
            options.setString(MaintenanceOptions.MODE.key(), mode);
        }
        var config =
                new MaintenanceConfig(
                        options.get(MaintenanceOptions.MODE),
                        options.get(MaintenanceOptions.INTERVAL),
                        options.get(MaintenanceOptions.FLUSH_ROWS),
                        requireNonNullElse(
                                parallelism, options.get(MaintenanceOptions.PARALLELISM)),
                        lake.getBackupSettings());
        return new MaintenanceJobConfig(
                lake.getConnectionConfig(), null, config, lake.getCommitAuthor(), once);
    }
}
