package io.github.flinkducklake.testing;

import io.github.flinkducklake.cli.Cli;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;

/** What the command line printed, and its exit code. */
public record CliResult(int exitCode, String out, String err) {
    /** Runs a command in this JVM. */
    public static CliResult runCli(String... arguments) {
        StringWriter out = new StringWriter();
        StringWriter err = new StringWriter();
        return new CliResult(
                Cli.run(new PrintWriter(out), new PrintWriter(err), arguments),
                out.toString(),
                err.toString());
    }

    public List<String> getOutputLines() {
        return out.lines().toList();
    }
}
