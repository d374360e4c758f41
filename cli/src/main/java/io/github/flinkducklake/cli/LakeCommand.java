package io.github.flinkducklake.cli;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.config.ConnectionArguments;
import io.github.flinkducklake.core.io.FileIO;
import io.github.flinkducklake.core.io.LocalFileIO;
import java.io.IOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.ServiceLoader;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** The base of all commands. It opens the lake, and prints results, errors and progress. */
abstract class LakeCommand implements Callable<Integer> {
    private static final int MAX_LIST_LINES = 10;

    @Spec private @Nullable CommandSpec spec;

    private @Nullable ProgressReporter progress;
    private int errorCount;

    abstract void execute() throws IOException;

    @Override
    public final Integer call() throws IOException {
        if (!getArguments().hasCatalogOrConfigPath()) {
            throw createUsageError("Missing --catalog or --config-path");
        }
        try (ProgressReporter reporter = new ProgressReporter(getCommandLine().getErr())) {
            progress = reporter;
            execute();
        }
        return errorCount == 0 ? CommandLine.ExitCode.OK : CommandLine.ExitCode.SOFTWARE;
    }

    final CommandLine getCommandLine() {
        return requireNonNull(spec).commandLine();
    }

    final RuntimeException createUsageError(String message) {
        return new CommandLine.ParameterException(getCommandLine(), message);
    }

    final ConnectionArguments getArguments() {
        return getRootCommand().connection;
    }

    private Cli getRootCommand() {
        return (Cli) requireNonNull(spec).root().userObject();
    }

    /** Uses Flink's file systems if Flink is on the class path, as under {@code flink run}. */
    static FileIO loadFileIO() {
        ClassLoader loader = LakeCommand.class.getClassLoader();
        return loader.getResource("org/apache/flink/core/fs/FileSystem.class") == null
                ? new LocalFileIO()
                : ServiceLoader.load(FileIO.class, loader).findFirst().orElseThrow();
    }

    /** Opens the lake without creating it. It need not exist. */
    final Lake openReadOnlyLake() {
        return Lake.openReadOnly(getArguments().getConnectionConfig(), loadFileIO());
    }

    final Lake openExistingLake() throws IOException {
        return Lake.openExisting(getArguments().getConnectionConfig(), loadFileIO());
    }

    final void print(String text) {
        getCommandLine().getOut().println(text);
    }

    /** Prints each of {@code items} after {@code prefix}, up to a limit unless verbose. */
    final void printList(String prefix, List<String> items) {
        truncateList(items).forEach(item -> print(prefix + item));
    }

    final List<String> truncateList(List<String> items) {
        if (items.size() <= MAX_LIST_LINES || getRootCommand().verbose) {
            return items;
        }
        List<String> lines = new ArrayList<>(items.subList(0, MAX_LIST_LINES));
        lines.add("... and " + (items.size() - MAX_LIST_LINES) + " more (--verbose lists all)");
        return lines;
    }

    /** Prints one line of tab-separated fields. */
    final void printRow(@Nullable Object... fields) {
        print(Stream.of(fields).map(LakeCommand::formatField).collect(joining("\t")));
    }

    /** Formats null as empty, an instant in whole seconds, and control characters as spaces. */
    static String formatField(@Nullable Object field) {
        if (field instanceof Instant time) {
            return time.truncatedTo(ChronoUnit.SECONDS).toString();
        }
        return field == null ? "" : field.toString().replaceAll("\\p{Cntrl}", " ");
    }

    /** Prints an error. The command continues, and finally exits with 1. */
    final void reportError(String text) {
        errorCount++;
        getCommandLine().getErr().println("error: " + text);
    }

    final void reportProgress(String text) {
        requireNonNull(progress).setStatus(text);
    }
}
