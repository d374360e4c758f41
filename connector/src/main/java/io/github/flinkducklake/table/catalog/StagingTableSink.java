package io.github.flinkducklake.table.catalog;

import static io.github.flinkducklake.core.metadata.TableName.DEFAULT_SCHEMA;

import io.github.flinkducklake.core.Lake;
import io.github.flinkducklake.core.ddl.TableDdl;
import io.github.flinkducklake.core.exception.LakeException;
import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.CommitInfo;
import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.util.SqlQuoting;
import io.github.flinkducklake.core.write.WriteMode;
import io.github.flinkducklake.core.write.WriteMode.CreateOrReplace;
import io.github.flinkducklake.table.DuckLakeTableFactory;
import io.github.flinkducklake.table.DuckLakeTableSink;
import io.github.flinkducklake.table.LakeOpener;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.UUID;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.StagedTable;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.abilities.SupportsStaging;
import org.apache.flink.table.data.RowData;
import org.jspecify.annotations.Nullable;

/**
 * Makes {@code CREATE TABLE AS} and {@code REPLACE TABLE AS} atomic. The sink's commit creates the
 * table. A failure in Flink's end-of-job hook would not fail the job.
 */
final class StagingTableSink extends DuckLakeTableSink implements SupportsStaging {
    private final ResolvedCatalogTable table;
    private @Nullable StagingPurpose purpose;

    StagingTableSink(DuckLakeTableSink sink, ResolvedCatalogTable table) {
        super(sink);
        this.table = table;
    }

    /**
     * A no-op hook. The JobManager loads it without the job's jars, and if that fails, Flink's
     * error shows only the class name, so the name states the remedy.
     */
    private record PutTheConnectorJarInFlinksLibForAtomicStatements() implements StagedTable {
        @Override
        public void begin() {}

        @Override
        public void commit() {}

        @Override
        public void abort() {}
    }

    @Override
    public StagedTable applyStaging(StagingContext context) {
        purpose = context.getStagingPurpose();
        return new PutTheConnectorJarInFlinksLibForAtomicStatements();
    }

    @Override
    protected Sink<RowData> createSink(DataStream<RowData> input) {
        if (purpose == null) {
            return super.createSink(input);
        }
        var writeMode = LakeOpener.read(options, lake -> planWriteMode(lake, input));
        return writeMode.isEmpty()
                ? new DiscardingSink<>()
                : createSinkBuilder().setWriteMode(writeMode.get()).build();
    }

    @Override
    protected Optional<String> findResolvedPartitionKeys() {
        return Optional.of(DuckLakeTableFactory.formatPartitionKeys(table));
    }

    /** Makes this sink replace its table, for statements that Flink's planner does not stage. */
    StagingTableSink enableReplace() {
        purpose = StagingPurpose.REPLACE_TABLE_AS;
        return this;
    }

    /** Returns empty for {@code CREATE TABLE IF NOT EXISTS} on a table that exists. */
    private Optional<WriteMode> planWriteMode(Lake lake, DataStream<RowData> input)
            throws IOException {
        TableDdl ddl = lake.newTableDdl(CommitInfo.EMPTY);
        TableDefinition declared = CatalogTableConverter.toDefinition(table);
        boolean schemaExists = SqlQuoting.toLowerCaseAscii(name.schema()).equals(DEFAULT_SCHEMA);
        TableDdl.TableDescription existing = null;
        if (lake.exists()) {
            schemaExists =
                    lake.newSchemaDdl(CommitInfo.EMPTY).findProperties(name.schema()).isPresent();
            existing = ddl.findDescription(name).orElse(null);
        }
        if (!schemaExists) {
            throw new ValidationException(
                    "The lake has no schema %s. Create it first.", name.schema());
        }

        UUID uuid = UUID.randomUUID();
        if (existing == null) {
            TableDefinition definition = ddl.validateDefinition(name, declared);
            return Optional.of(new CreateOrReplace(uuid, definition, null, WriteMode.NOT_READ));
        }
        if (purpose == StagingPurpose.CREATE_TABLE_AS) {
            throw new ValidationException(
                    "Table %s already exists. Use CREATE OR REPLACE TABLE, or another name.", name);
        }
        if (purpose == StagingPurpose.CREATE_TABLE_AS_IF_NOT_EXISTS) {
            return Optional.empty();
        }
        declared = ddl.validateDefinition(name, declared);
        var merger = new ReplaceTableDefinitionMerger(existing.definition(), declared);
        var merged = merger.merge(table.getOptions(), candidate -> isValid(ddl, candidate));
        merged = ddl.validateDefinition(name, merged);
        var replaced = existing.table();
        long readSnapshotId = findReadSnapshotId(input, replaced);
        return Optional.of(new CreateOrReplace(uuid, merged, replaced.uuid(), readSnapshotId));
    }

    private boolean isValid(TableDdl ddl, TableDefinition definition) {
        try {
            ddl.validateDefinition(name, definition);
            return true;
        } catch (LakeException e) {
            return false;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public DynamicTableSink copy() {
        StagingTableSink copy = new StagingTableSink(this, table);
        copy.purpose = purpose;
        return copy;
    }
}
