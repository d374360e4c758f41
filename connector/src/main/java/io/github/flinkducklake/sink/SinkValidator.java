package io.github.flinkducklake.sink;

import static io.github.flinkducklake.core.metadata.TableLayoutParser.formatPartitionFields;
import static io.github.flinkducklake.core.util.SqlQuoting.toLowerCaseAscii;
import static java.util.stream.Collectors.toSet;
import static org.apache.flink.configuration.CheckpointingOptions.ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.catalog.TableState;
import io.github.flinkducklake.core.ddl.TableDdl;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.LakeOptions;
import io.github.flinkducklake.core.metadata.StoredPrimaryKey;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.core.write.TargetTable;
import io.github.flinkducklake.core.write.WriteMode;
import io.github.flinkducklake.core.write.WriteSchemaMapping;
import io.github.flinkducklake.runtime.BoundednessUtil;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.core.execution.CheckpointingMode;
import org.apache.flink.streaming.api.datastream.DataStream;

/** Rejects, before it starts, a job that would certainly fail, or could lose or repeat rows. */
final class SinkValidator {
    private SinkValidator() {}

    /** Checks that the job can create or write the lake and its table. Changes nothing. */
    static void checkLake(Lake lake, FlinkSinkConfig config) throws IOException {
        var catalogFile = config.connection().catalog().getFile();
        catalogFile.map(Path::getParent).ifPresent(path -> checkDirectory("catalog", path));
        String dataPath = lake.getDataPath();
        if (!PathUtil.isRemote(dataPath)) {
            checkDirectory("data-path", Path.of(dataPath));
        }
        lake.checkWritable();
        checkTable(lake, config);
    }

    static void checkTable(Lake lake, FlinkSinkConfig config) throws IOException {
        TargetTable target = config.getTarget();
        TableState state = createsTable(config) ? null : lake.findTable(target.name()).orElse(null);
        LakeOptions options;
        if (state != null) {
            Table table = state.table();
            options = WriteSchemaMapping.of(target.suppliedColumns(), table).table().options();
            checkPartitionSpec(target.definition(), table);
            checkPrimaryKey(findStoredKey(lake, config), target);
        } else {
            options = lake.getGlobalOptions();
            newTableDdl(lake, config).validateDefinition(target.name(), target.definition());
        }
        if (options.requiresCommitMessage() && config.core().message() == null) {
            throw new ValidationException(
                    "This lake requires a message on every commit. Set 'sink.commit.message'.");
        }
    }

    private static boolean createsTable(FlinkSinkConfig config) {
        return config.core().mode() instanceof WriteMode.CreateOrReplace;
    }

    private static TableDdl newTableDdl(Lake lake, FlinkSinkConfig config) {
        return lake.newTableDdl(
                new CommitInfo(config.core().author(), config.core().message(), null));
    }

    /** Returns the column names of the table's stored primary key, unless the sink replaces it. */
    static List<String> findStoredKey(Lake lake, FlinkSinkConfig config) throws IOException {
        if (createsTable(config) || !lake.exists()) {
            return List.of();
        }
        var table = newTableDdl(lake, config).findDescription(config.getTableName());
        if (table.isEmpty()) {
            return List.of();
        }
        List<Column> key = StoredPrimaryKey.findColumns(table.get().definition());
        return key.stream().map(Column::name).toList();
    }

    static void checkPrimaryKey(List<String> storedKey, TargetTable target) {
        if (!storedKey.isEmpty() && !toNameSet(storedKey).equals(toNameSet(target.keyNames()))) {
            throw new ValidationException(
                    "DuckLake table %s has the primary key %s, and the job declares %s. Submit the"
                            + " job with the table's key, or change the key with ALTER TABLE in the"
                            + " lake's catalog.",
                    target.name(), storedKey, target.keyNames());
        }
    }

    private static Set<String> toNameSet(List<String> names) {
        return names.stream().map(SqlQuoting::toLowerCaseAscii).collect(toSet());
    }

    private static void checkPartitionSpec(TableDefinition definition, Table table) {
        String declared = formatPartitionFields(definition.partitionFields(), definition.columns());
        String actual = formatPartitionFields(table.getPartitionSpec().fields(), table.columns());
        if (!declared.isEmpty() && !toLowerCaseAscii(declared).equals(toLowerCaseAscii(actual))) {
            throw new ValidationException(
                    "DuckLake table %s is partitioned by (%s), and the job says (%s). Declare the"
                            + " table's keys or none, or change them with ALTER TABLE in the lake's"
                            + " catalog.",
                    table.name(), actual, declared);
        }
    }

    private static void checkDirectory(String option, Path directory) {
        for (Path path = directory; path != null; path = path.getParent()) {
            if (Files.isRegularFile(path)) {
                throw new ValidationException(
                        "'%s' needs %s to be a directory, but it is a file. Choose another path.",
                        option, path);
            }
        }
    }

    /** Checks that the boundedness of {@code input} and the checkpoint options allow a commit. */
    static void checkExecution(DataStream<?> input, FlinkSinkConfig config) {
        boolean isUnbounded = BoundednessUtil.hasUnboundedSource(input.getTransformation());
        if (isUnbounded && config.core().mode().commitsAtEndOfInput()) {
            throw new ValidationException(
                    "This statement commits all its rows to %s at once, when its input ends, and"
                        + " the input is unbounded. Bound it, or create the table and use INSERT"
                        + " INTO.",
                    config.getTableName());
        }
        var env = input.getExecutionEnvironment();
        if (BoundednessUtil.isBatchMode(env)) {
            return;
        }
        var checkpoints = env.getCheckpointConfig();
        if (!checkpoints.isCheckpointingEnabled()) {
            if (isUnbounded) {
                throw new ValidationException(
                        "The DuckLake sink commits on checkpoints. They are disabled and the input"
                            + " is unbounded, so no row would be committed. Set '%s', for example"
                            + " to 1s.",
                        CheckpointingOptions.CHECKPOINTING_INTERVAL.key());
            }
        } else if (checkpoints.getCheckpointingConsistencyMode()
                != CheckpointingMode.EXACTLY_ONCE) {
            throw new ValidationException(
                    "At-least-once checkpoints would repeat rows in DuckLake after a failure. Set"
                            + " '%s' to EXACTLY_ONCE.",
                    CheckpointingOptions.CHECKPOINTING_CONSISTENCY_MODE.key());
        } else if (!env.getConfiguration().get(ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH)) {
            throw new ValidationException(
                    "Without a final checkpoint, the last rows would never be committed to"
                            + " DuckLake. Set '%s' to true.",
                    ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH.key());
        }
    }
}
