package io.github.flinkducklake.cli;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.ddl.LakeOptionStore.OptionTarget;
import io.github.flinkducklake.core.metadata.LakeOption;
import io.github.flinkducklake.core.metadata.TableName;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The commands that get and set lake options. */
@Command(
        name = "option",
        description = "Get or set the lake's options, such as expire_older_than.",
        synopsisSubcommandLabel = "COMMAND",
        subcommands = {OptionCommands.GetCommand.class, OptionCommands.SetCommand.class})
final class OptionCommands {
    private OptionCommands() {}

    abstract static class ScopedCommand extends LakeCommand {
        @Option(names = "--table", paramLabel = "NAME", description = "Use this table's scope.")
        private @Nullable String table;

        @Option(names = "--schema", paramLabel = "NAME", description = "Use this schema's scope.")
        private @Nullable String schema;

        final OptionTarget getScope() {
            if (table != null && schema != null) {
                throw createUsageError("Give --table or --schema, not both");
            }
            return new OptionTarget(schema, table == null ? null : TableName.parse(table));
        }
    }

    @Command(name = "get", description = "Print an option's value, and nothing if it is not set.")
    static final class GetCommand extends ScopedCommand {
        @Parameters(arity = "0..1", paramLabel = "NAME", description = "The option. Default: all.")
        private @Nullable String name;

        @Override
        void execute() throws IOException {
            try (Lake lake = openReadOnlyLake()) {
                var values = lake.requireExists().newOptionStore().getOptions(getScope());
                if (name == null) {
                    values.forEach((option, value) -> printRow(option.getKey(), value));
                } else {
                    Optional.ofNullable(values.get(LakeOption.fromName(name)))
                            .ifPresent(this::print);
                }
            }
        }
    }

    @Command(name = "set", description = "Store an option in the lake.")
    static final class SetCommand extends ScopedCommand {
        @Parameters(index = "0", paramLabel = "NAME", description = "The option.")
        private String name = "";

        @Parameters(
                index = "1..*",
                arity = "1..*",
                paramLabel = "VALUE",
                description = "Its value. An empty one removes the option.")
        private List<String> valueWords = new ArrayList<>();

        @Override
        void execute() throws IOException {
            LakeOption option = LakeOption.fromName(name);
            try (Lake lake = openExistingLake()) {
                String value = String.join(" ", valueWords);
                String storedValue = lake.newOptionStore().setOption(getScope(), option, value);
                printRow(option.getKey(), storedValue);
            }
        }
    }
}
