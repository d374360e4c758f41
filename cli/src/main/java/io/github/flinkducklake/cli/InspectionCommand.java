package io.github.flinkducklake.cli;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.inspect.LakeInspector;
import io.github.flinkducklake.core.metadata.Snapshot;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.util.ExceptionUtil;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The base of the read-only commands that print a lake's contents. */
abstract class InspectionCommand extends LakeCommand {
    abstract void printLake(Lake lake) throws IOException;

    @Override
    final void execute() throws IOException {
        try (Lake lake = openReadOnlyLake()) {
            printLake(lake.requireExists());
        }
    }

    /** Prints each table. An unreadable table is reported as an error, and the rest are printed. */
    abstract static class PerTableCommand extends InspectionCommand {
        @Option(names = "--table", paramLabel = "NAME", description = "Only this table.")
        private @Nullable String table;

        void printHeader() {}

        abstract void printTable(LakeInspector.TableFiles table);

        @Override
        final void printLake(Lake lake) throws IOException {
            LakeInspector inspector = lake.newInspector();
            TableName name = table == null ? null : TableName.parse(table);
            var tables =
                    name == null
                            ? inspector.listTables()
                            : Map.of(name, lake.requireTable(name).uuid());
            printHeader();
            for (var entry : tables.entrySet()) {
                try {
                    inspector.findTableFiles(entry.getValue()).ifPresent(this::printTable);
                } catch (LakeException e) {
                    reportError(entry.getKey() + ": " + ExceptionUtil.describeFailure(e));
                }
            }
        }
    }

    @Command(name = "tables", description = "List the tables, with their rows, files and bytes.")
    static final class TablesCommand extends PerTableCommand {
        @Override
        void printHeader() {
            printRow("table", "rows", "inlined_rows", "files", "small_files", "bytes");
        }

        @Override
        void printTable(LakeInspector.TableFiles table) {
            printRow(
                    table.table().name(),
                    table.rowCount(),
                    table.inlinedRowCount(),
                    table.files().size(),
                    table.countSmallFiles(),
                    table.sizeBytes());
        }
    }

    @Command(name = "files", description = "List the current data files.")
    static final class FilesCommand extends PerTableCommand {
        @Override
        void printHeader() {
            printRow("table", "path", "rows", "deleted_rows", "bytes", "snapshot");
        }

        @Override
        void printTable(LakeInspector.TableFiles table) {
            for (var file : table.files()) {
                printRow(
                        table.table().name(),
                        file.location(),
                        file.rowCount(),
                        file.getDeletedRowCount(),
                        file.sizeBytes(),
                        file.snapshotRange().begin());
            }
        }
    }

    @Command(name = "snapshots", description = "List the snapshots, oldest first.")
    static final class SnapshotsCommand extends InspectionCommand {
        private static final int PAGE_SIZE = 10_000;

        @Override
        void printLake(Lake lake) throws IOException {
            printRow("snapshot", "time", "changes", "author", "message", "origin");
            LakeInspector inspector = lake.newInspector();
            List<Snapshot> page = inspector.listSnapshotsAfter(-1, PAGE_SIZE);
            while (!page.isEmpty()) {
                for (Snapshot snapshot : page) {
                    var info = snapshot.commitInfo();
                    printRow(
                            snapshot.id(),
                            snapshot.time(),
                            snapshot.changes(),
                            info.author(),
                            info.message(),
                            info.extraInfo());
                }
                page = inspector.listSnapshotsAfter(page.get(page.size() - 1).id(), PAGE_SIZE);
            }
        }
    }

    @Command(
            name = "verify",
            description = "Check the catalog against the files. Exits with 1 if anything is wrong.")
    static final class VerifyCommand extends InspectionCommand {
        @Override
        void printLake(Lake lake) throws IOException {
            var result = lake.verify(this::reportProgress);
            result.problems().forEach(this::reportError);
            int problemCount = result.problems().size();
            print(result.checkedFileCount() + " files checked, " + problemCount + " problems");
        }
    }
}
