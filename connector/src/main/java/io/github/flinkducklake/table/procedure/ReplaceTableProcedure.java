package io.github.flinkducklake.table.procedure;

import static java.util.Objects.requireNonNullElse;

import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.table.DuckLakeOptions;
import io.github.flinkducklake.table.DuckLakeTableFactory;
import io.github.flinkducklake.table.LakeOpener;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.StateRecoveryOptions;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.annotation.ArgumentHint;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.annotation.ProcedureHint;
import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;
import org.apache.flink.table.catalog.CatalogDescriptor;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.CommonCatalogOptions;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.table.factories.FactoryUtil.DefaultDynamicTableContext;
import org.apache.flink.table.procedure.ProcedureContext;
import org.apache.flink.table.procedures.Procedure;
import org.apache.flink.types.Row;
import org.jspecify.annotations.Nullable;

/**
 * Replaces a table with the result of a query, in one snapshot. The query runs as a batch job, in a
 * new session that has only this catalog.
 */
@Internal
public record ReplaceTableProcedure(ProcedureEnvironment environment, SinkFactory sinkFactory)
        implements Procedure {
    /** Creates the sink that replaces the table of {@code context} with {@code rows}. */
    public interface SinkFactory {
        Sink<RowData> createSink(Configuration options, Context context, DataStream<RowData> rows);
    }

    @ProcedureHint(
            output = @DataTypeHint("ROW<table_name STRING, snapshot_id BIGINT, row_count BIGINT>"))
    public Row[] call(
            ProcedureContext context,
            @ArgumentHint(name = "table", type = @DataTypeHint("STRING NOT NULL")) String table,
            @ArgumentHint(name = "query", type = @DataTypeHint("STRING NOT NULL")) String query,
            @ArgumentHint(name = "author", isOptional = true) @Nullable String author,
            @ArgumentHint(name = "commit_message", isOptional = true) @Nullable String message)
            throws Exception {
        var name = TableName.parse(table, environment.getDefaultDatabase());
        var options = new Configuration(environment.options());
        if (author != null) {
            options.set(DuckLakeOptions.SINK_COMMIT_AUTHOR, author);
        }
        options.set(
                DuckLakeOptions.SINK_COMMIT_MESSAGE, requireNonNullElse(message, "Replace table"));
        LakeOpener.read(options, lake -> lake.requireTable(name));
        JobClient job = submitJob(createJobConfig(context), options, name, query);
        try {
            job.getJobExecutionResult().get();
        } catch (InterruptedException e) {
            job.cancel().join();
            throw e;
        }
        return LakeOpener.read(
                options,
                lake -> {
                    var result = lake.requireTable(name);
                    long rowCount = lake.newSnapshotResolver().estimateRowCount(result);
                    long snapshotId = result.lastChangeSnapshotId();
                    return new Row[] {Row.of(result.name().toString(), snapshotId, rowCount)};
                });
    }

    private JobClient submitJob(
            Configuration jobConfig, Configuration options, TableName name, String query)
            throws Exception {
        String catalog = environment.catalogName();
        ClassLoader loader = environment.classLoader();
        var env = StreamExecutionEnvironment.getExecutionEnvironment(jobConfig);
        var settings = EnvironmentSettings.newInstance().withConfiguration(jobConfig).inBatchMode();
        var tableEnv = StreamTableEnvironment.create(env, settings.withClassLoader(loader).build());
        var catalogOptions = new Configuration(options);
        catalogOptions.set(CommonCatalogOptions.CATALOG_TYPE, DuckLakeTableFactory.IDENTIFIER);
        tableEnv.createCatalog(catalog, CatalogDescriptor.of(catalog, catalogOptions));
        tableEnv.useCatalog(catalog);

        var result = tableEnv.sqlQuery(query);
        var schema = result.getResolvedSchema();
        DataStream<RowData> rows =
                tableEnv.toDataStream(result, schema.toPhysicalRowDataType().toInternal());
        var unresolved = Schema.newBuilder().fromResolvedSchema(schema).build();
        var origin = CatalogTable.newBuilder().schema(unresolved).build();
        var table = new ResolvedCatalogTable(origin, schema);
        var identifier = ObjectIdentifier.of(catalog, name.schema(), name.table());
        var context =
                new DefaultDynamicTableContext(
                        identifier, table, Map.of(), jobConfig, loader, false);
        rows.sinkTo(sinkFactory.createSink(options, context, rows));
        return env.executeAsync("Replace " + name);
    }

    /** Copies the calling session's configuration, without its savepoint and its checkpoints. */
    private Configuration createJobConfig(ProcedureContext context) {
        var jobConfig =
                Configuration.fromMap(context.getExecutionEnvironment().getConfiguration().toMap());
        jobConfig.removeConfig(StateRecoveryOptions.SAVEPOINT_PATH);
        jobConfig.removeConfig(CheckpointingOptions.CHECKPOINTING_INTERVAL);
        jobConfig.set(ExecutionOptions.RUNTIME_MODE, RuntimeExecutionMode.BATCH);
        jobConfig.set(PipelineOptions.OBJECT_REUSE, true);
        // Flink adds a session's ADD JAR files only to the jobs that this session submits.
        var jars = new LinkedHashSet<>(jobConfig.get(PipelineOptions.JARS, List.of()));
        if (environment.classLoader() instanceof URLClassLoader sessionLoader) {
            Stream.of(sessionLoader.getURLs())
                    .map(URL::toString)
                    .filter(url -> url.endsWith(".jar"))
                    .forEach(jars::add);
        }
        return jobConfig.set(PipelineOptions.JARS, List.copyOf(jars));
    }
}
