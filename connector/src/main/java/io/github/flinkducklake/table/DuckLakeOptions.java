package io.github.flinkducklake.table;

import static org.apache.flink.configuration.ConfigOptions.key;

import io.github.flinkducklake.coordinator.MaintenanceMode;
import io.github.flinkducklake.coordinator.MaintenanceOptions;
import io.github.flinkducklake.core.backup.BackupSettings;
import io.github.flinkducklake.core.metadata.TableName;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.table.factories.FactoryUtil;

/** The options of the {@code ducklake} SQL connector and catalog. */
@PublicEvolving
public final class DuckLakeOptions {
    // The descriptions are Markdown. OptionsDocTest generates the option reference from them.
    public static final ConfigOption<String> CATALOG =
            stringOption(
                    "catalog",
                    "The database that stores the lake's metadata: what follows `ATTACH` in DuckDB,"
                            + " or a JDBC URL. It is required, and must not contain a password.");

    public static final ConfigOption<String> USERNAME =
            stringOption(
                    "username",
                    "The user of a PostgreSQL catalog. The default is the user in `catalog`.");

    public static final ConfigOption<String> PASSWORD =
            stringOption("password", "The password of the PostgreSQL user.");

    public static final ConfigOption<String> METADATA_SCHEMA =
            stringOption(
                    "metadata-schema",
                    "The PostgreSQL schema that holds the catalog. It is created with a new lake."
                            + " The default is `public`.");

    public static final ConfigOption<String> DATA_PATH =
            stringOption(
                    "data-path",
                    "The directory for the lake's Parquet files. For an existing lake, the default"
                            + " is the path that it stores.");

    public static final ConfigOption<String> FORMAT_VERSION =
            stringOption(
                    "format-version",
                    "The DuckLake format of a new lake. The default is `1.1` on SQLite, and `1.0`"
                            + " on other catalogs. An existing lake keeps its format.");

    public static final ConfigOption<String> DEFAULT_DATABASE =
            key("default-database")
                    .stringType()
                    .defaultValue(TableName.DEFAULT_SCHEMA)
                    .withDescription(
                            "The schema that the Flink catalog uses for unqualified names.");

    public static final ConfigOption<String> TABLE_NAME =
            stringOption(
                    "table-name",
                    "The lake's table, as `table` or `schema.table`. Case is ignored. Quote a part"
                            + " that contains a dot. The default is the Flink table's name.");

    public static final ConfigOption<String> PARTITIONED_BY =
            stringOption(
                    "partitioned-by",
                    "The partition keys, such as `kind, months(ts), bucket(8, id)`.");

    public static final ConfigOption<String> SORTED_BY =
            stringOption(
                    "sorted-by",
                    "The order of the rows within each file, such as `ts DESC, id`. A sink does not"
                            + " change the sort order of an existing table.");

    public static final ConfigOption<Long> SCAN_SNAPSHOT_ID =
            key("scan.snapshot-id")
                    .longType()
                    .noDefaultValue()
                    .withDescription("The snapshot to read. The default is the newest.");

    public static final ConfigOption<Integer> SCAN_PARALLELISM =
            FactoryUtil.SOURCE_PARALLELISM.withDescription(
                    "The number of readers. The default is Flink's default parallelism.");

    public static final ConfigOption<Integer> SINK_PARALLELISM =
            FactoryUtil.SINK_PARALLELISM.withDescription(
                    "The number of writers. The default is the parallelism of the input.");

    public static final ConfigOption<String> SINK_UID =
            stringOption(
                    "sink.uid",
                    "The name of the sink's state in savepoints. The default is the uid from a"
                            + " compiled plan, or else `ducklake:<schema>.<table>`.");

    public static final ConfigOption<Integer> SINK_GENERATION =
            key("sink.generation")
                    .intType()
                    .defaultValue(0)
                    .withDescription(
                            "Raise it to accept, once, a gap or an overlap between the restored"
                                    + " state and the lake.");

    public static final ConfigOption<Integer> SINK_INLINE_MAX_ROWS =
            key("sink.inline.max-rows")
                    .intType()
                    .noDefaultValue()
                    .withDescription(
                            "The most rows that one checkpoint stores in the catalog instead of in"
                                    + " Parquet. 0 turns inlining off. The default is the lake's"
                                    + " `data_inlining_row_limit`, or else 10,000.");

    public static final ConfigOption<String> SINK_COMMIT_AUTHOR =
            stringOption("sink.commit.author", "The author recorded on the sink's snapshots.");

    public static final ConfigOption<String> SINK_COMMIT_MESSAGE =
            stringOption("sink.commit.message", "The message recorded on snapshots that add rows.");

    public static final ConfigOption<MaintenanceMode> MAINTENANCE_MODE = MaintenanceOptions.MODE;

    public static final ConfigOption<Duration> MAINTENANCE_INTERVAL = MaintenanceOptions.INTERVAL;

    public static final ConfigOption<Long> MAINTENANCE_FLUSH_ROWS = MaintenanceOptions.FLUSH_ROWS;

    public static final ConfigOption<Integer> MAINTENANCE_PARALLELISM =
            MaintenanceOptions.PARALLELISM;

    public static final ConfigOption<Boolean> BACKUP_ENABLED =
            key("backup.enabled")
                    .booleanType()
                    .defaultValue(BackupSettings.DEFAULTS.enabled())
                    .withDescription("Whether to back up the catalog before a merge or a rewrite.");

    public static final ConfigOption<Integer> BACKUP_KEEP =
            key("backup.keep")
                    .intType()
                    .defaultValue(BackupSettings.DEFAULTS.retainedCount())
                    .withDescription("The number of backups to retain. 0 retains all.");

    public static final ConfigOption<String> BACKUP_PATH =
            stringOption(
                    "backup.path",
                    "The directory for backups. The default is the directory of a catalog file, or"
                            + " else `_catalog_backups/` under the data path.");

    /** The options that identify a lake. */
    static final List<ConfigOption<?>> CONNECTION_OPTIONS =
            List.of(CATALOG, USERNAME, PASSWORD, METADATA_SCHEMA, DATA_PATH, FORMAT_VERSION);

    /** The options that configure jobs. The Flink catalog stores them as tags of a table. */
    static final List<ConfigOption<?>> JOB_OPTIONS =
            List.of(
                    SINK_PARALLELISM,
                    SINK_UID,
                    SINK_GENERATION,
                    SINK_INLINE_MAX_ROWS,
                    SINK_COMMIT_AUTHOR,
                    SINK_COMMIT_MESSAGE,
                    MAINTENANCE_MODE,
                    MAINTENANCE_INTERVAL,
                    MAINTENANCE_FLUSH_ROWS,
                    MAINTENANCE_PARALLELISM,
                    BACKUP_ENABLED,
                    BACKUP_KEEP,
                    BACKUP_PATH,
                    SCAN_PARALLELISM);

    private DuckLakeOptions() {}

    /** Returns the optional connection options, the job options and {@code additionalOptions}. */
    @Internal
    public static Set<ConfigOption<?>> collectOptional(ConfigOption<?>... additionalOptions) {
        Set<ConfigOption<?>> options = new HashSet<>(List.of(additionalOptions));
        options.addAll(CONNECTION_OPTIONS);
        options.addAll(JOB_OPTIONS);
        options.remove(CATALOG);
        return options;
    }

    private static ConfigOption<String> stringOption(String name, String description) {
        return key(name).stringType().noDefaultValue().withDescription(description);
    }
}
