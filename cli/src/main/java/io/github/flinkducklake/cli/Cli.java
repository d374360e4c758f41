package io.github.flinkducklake.cli;

import io.github.flinkducklake.core.config.ConnectionArguments;
import io.github.flinkducklake.core.util.ExceptionUtil;
import java.io.PrintWriter;
import java.nio.file.InvalidPathException;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The root command. It exits with 0 on success, 1 on failure, and 2 on invalid arguments. */
@Command(
        name = "ducklake",
        description = "Maintains, backs up and inspects a DuckLake.",
        synopsisSubcommandLabel = "COMMAND",
        sortOptions = false,
        subcommands = {
            MaintenanceCommand.CheckpointCommand.class,
            MaintenanceCommand.FlushCommand.class,
            MaintenanceCommand.MergeCommand.class,
            MaintenanceCommand.RewriteCommand.class,
            MaintenanceCommand.ExpireCommand.class,
            MaintenanceCommand.CleanupCommand.class,
            MaintenanceCommand.OrphansCommand.class,
            CatalogCommands.class,
            OptionCommands.class,
            InspectionCommand.TablesCommand.class,
            InspectionCommand.FilesCommand.class,
            InspectionCommand.SnapshotsCommand.class,
            InspectionCommand.VerifyCommand.class,
            FileSizeHistogramCommand.class
        })
public final class Cli {
    private static final String LOCALE_REMEDY =
            ". If the path is not ASCII, set LC_ALL to a UTF-8 locale, such as C.UTF-8.";

    @Mixin final ConnectionArguments connection = new ConnectionArguments();

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Show this help.")
    boolean help;

    @Option(
            names = "--verbose",
            scope = ScopeType.INHERIT,
            description = "List every deleted, skipped or missing file, not only the first ten.")
    boolean verbose;

    private Cli() {}

    /** Runs the command in {@code args}, and returns its exit code. */
    public static int run(PrintWriter out, PrintWriter err, String... args) {
        return new CommandLine(new Cli())
                .setOut(out)
                .setErr(err)
                .setExpandAtFiles(false)
                .setParameterExceptionHandler((e, arguments) -> {
                    String command = e.getCommandLine().getCommandSpec().qualifiedName();
                    String message = ExceptionUtil.describeFailure(e);
                    err.println("error: " + message + " (see '" + command + " --help')");
                    return CommandLine.ExitCode.USAGE;
                })
                .setExecutionExceptionHandler((e, line, parsed) -> {
                    String remedy = e instanceof InvalidPathException ? LOCALE_REMEDY : "";
                    err.println("error: " + ExceptionUtil.describeFailure(e) + remedy);
                    return CommandLine.ExitCode.SOFTWARE;
                })
                .execute(args);
    }
}
