package io.github.flinkducklake.core.write;

import static io.github.flinkducklake.core.util.SqlQuoting.quoteIdentifier;
import static io.github.flinkducklake.core.util.SqlQuoting.toLowerCaseAscii;

import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.exception.ErrorCode;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.util.RetryPolicy;
import java.io.IOException;
import java.time.Duration;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Resolves a target's names to a table and its columns. A new sink creates a missing table. A
 * restored sink never does, because the new table would silently lack its earlier rows.
 */
public record TargetTableResolver(SinkCatalog lake, SinkConfig config, TargetTable target) {
    private static final Logger LOG = LoggerFactory.getLogger(TargetTableResolver.class);
    private static final RetryPolicy TABLE_POLLING =
            RetryPolicy.fixedDelay(Duration.ofMillis(100)).withMaxAttempts(601);

    /** The columns to write, and the state that resolves to them again after a restart. */
    public record ResolvedTable(WriteSchemaMapping mapping, WriterState state) {}

    /**
     * Resolves the target of a starting writer.
     *
     * @param restored the writer's restored state; that of an earlier generation is ignored
     * @param mayCreate false to wait, for up to a minute, until another writer creates the table
     * @param extraInfo the {@code commit_extra_info} of the snapshot that creates the table
     */
    public ResolvedTable resolve(
            Collection<WriterState> restored, boolean mayCreate, String extraInfo)
            throws IOException {
        if (config.mode() instanceof WriteMode.CreateOrReplace create) {
            lake.initializeForWriting();
            return resolveByName(lake.planTable(target.name(), create), config.generation());
        }
        Optional<WriterState> saved =
                restored.stream()
                        .filter(state -> state.generation() >= config.generation())
                        .min(Comparator.comparingLong(WriterState::columnsSnapshotId));
        if (saved.isPresent()) {
            return restore(saved.get());
        }
        return resolveByName(
                mayCreate ? findOrCreateTable(extraInfo) : awaitTable(), config.generation());
    }

    /** Returns the table with the target's name. Creates it, and the lake, if they are missing. */
    public Table findOrCreateTable(String extraInfo) throws IOException {
        lake.initializeForWriting();
        var commitInfo = new CommitInfo(config.author(), "Create table", extraInfo);
        return lake.findOrCreateTable(target.name(), target.definition(), commitInfo).table();
    }

    private Table awaitTable() throws IOException {
        var found =
                TABLE_POLLING.poll("find " + target.name(), () -> lake.findTable(target.name()));
        if (found.isEmpty()) {
            throw new IOException("The sink's first writer has not created " + target.name());
        }
        lake.initializeForWriting();
        return found.get().table();
    }

    private ResolvedTable restore(WriterState saved) throws IOException {
        boolean isSameName = saved.tableNameHash() == hashTableName();
        Optional<Table> found =
                isSameName
                        ? lake.findTableOrReplacement(saved.tableUuid(), target.name())
                        : lake.findTable(target.name()).map(TableState::table);
        if (found.isEmpty()) {
            throw new LakeException(
                            "This job was restored, but its table %s is not in the catalog. The"
                                + " table was dropped, or this is another catalog, so the earlier"
                                + " rows would be missing.",
                            target.name())
                    .withCode(ErrorCode.RESTORED_TABLE_NOT_FOUND);
        }
        Table table = found.get();
        LOG.info("Restoring a writer of {} from {}", table.name(), saved);
        lake.initializeForWriting();
        if (isSameName
                && table.uuid().equals(saved.tableUuid())
                && saved.columnsHash() == hashColumns()) {
            Table original = lake.getTableAtSnapshot(table, saved.columnsSnapshotId());
            var mapping = WriteSchemaMapping.of(target.suppliedColumns(), original);
            // Otherwise the current schema is preferable: it has the newer columns and defaults.
            if (!resolvesToSameColumns(table, mapping)) {
                return new ResolvedTable(mapping, saved);
            }
        }
        return resolveByName(table, saved.generation());
    }

    private boolean resolvesToSameColumns(Table table, WriteSchemaMapping expected) {
        try {
            var actual = WriteSchemaMapping.of(target.suppliedColumns(), table);
            return listColumnIds(actual).equals(listColumnIds(expected));
        } catch (LakeException incompatibleSchema) {
            return false;
        }
    }

    private static List<Long> listColumnIds(WriteSchemaMapping mapping) {
        return mapping.suppliedColumns().stream().flatMap(Column::flatten).map(Column::id).toList();
    }

    ResolvedTable resolveByName(Table table, int generation) {
        long snapshotId = table.lastChangeSnapshotId();
        return new ResolvedTable(
                WriteSchemaMapping.of(target.suppliedColumns(), table),
                new WriterState(
                        generation, hashTableName(), hashColumns(), table.uuid(), snapshotId));
    }

    private int hashTableName() {
        return toLowerCaseAscii(target.name().toSql()).hashCode();
    }

    private int hashColumns() {
        return target.suppliedColumns().stream()
                .map(c -> toLowerCaseAscii(quoteIdentifier(c.name()) + c.toSqlType()))
                .toList()
                .hashCode();
    }
}
