package io.github.flinkducklake.table.catalog;

import io.github.flinkducklake.table.DuckLakeOptions;
import io.github.flinkducklake.table.DuckLakeTableFactory;
import io.github.flinkducklake.table.LakeOpener;
import io.github.flinkducklake.table.TableOptionMapper;
import io.github.flinkducklake.table.system.SystemTable;
import io.github.flinkducklake.table.system.SystemTableSource;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.FactoryUtil;

/**
 * Creates the sources and sinks of the Flink catalog's tables. It adds the catalog's options only
 * here, so that no table definition contains credentials.
 */
record CatalogTableFactory(Configuration catalogOptions)
        implements DynamicTableSourceFactory, DynamicTableSinkFactory {
    private static final DuckLakeTableFactory CONNECTOR = new DuckLakeTableFactory();

    @Override
    public String factoryIdentifier() {
        return DuckLakeTableFactory.IDENTIFIER;
    }

    @Override
    public Set<ConfigOption<?>> requiredOptions() {
        return Set.of();
    }

    @Override
    public Set<ConfigOption<?>> optionalOptions() {
        return Set.of();
    }

    @Override
    public DynamicTableSource createDynamicTableSource(Context context) {
        ResolvedCatalogTable table = context.getCatalogTable();
        var systemTable = SystemTable.of(table);
        if (systemTable.isEmpty()) {
            return CONNECTOR.createDynamicTableSource(createConnectorContext(context, table));
        }
        var name = SuffixedTableName.parse(context.getObjectIdentifier().toObjectPath());
        var connection = LakeOpener.getConnectionConfig(catalogOptions);
        return new SystemTableSource(systemTable.get(), connection, name.baseTable());
    }

    @Override
    public StagingTableSink createDynamicTableSink(Context context) {
        if (SystemTable.of(context.getCatalogTable()).isPresent()) {
            throw new ValidationException(
                    "A system table cannot be written. Name the table itself.");
        }
        Map<String, String> tableOptions = new HashMap<>(context.getCatalogTable().getOptions());
        boolean isReplacement = tableOptions.remove(DeferredReplace.MARKER_OPTION) != null;
        ResolvedCatalogTable table = context.getCatalogTable().copy(tableOptions);
        Context connectorContext = createConnectorContext(context, table);
        var sink = new StagingTableSink(CONNECTOR.createDynamicTableSink(connectorContext), table);
        return isReplacement ? sink.enableReplace() : sink;
    }

    /** Creates a sink that replaces the table of {@code context} with {@code rows}. */
    static Sink<RowData> createReplaceSink(
            Configuration catalogOptions, Context context, DataStream<RowData> rows) {
        var factory = new CatalogTableFactory(catalogOptions);
        return factory.createDynamicTableSink(context).enableReplace().createSink(rows);
    }

    /** Describes {@code table} as if it were declared with {@code 'connector' = 'ducklake'}. */
    private Context createConnectorContext(Context context, ResolvedCatalogTable table) {
        Map<String, String> options = new HashMap<>(catalogOptions.toMap());
        options.remove(DuckLakeOptions.DEFAULT_DATABASE.key());
        for (Map.Entry<String, String> option : table.getOptions().entrySet()) {
            if (!TableOptionMapper.isAppliedByLake(option.getKey())) {
                // An OPTIONS hint may have added any key.
                if (!option.getKey().equals(DuckLakeOptions.SCAN_SNAPSHOT_ID.key())) {
                    TableOptionMapper.validateJobOption(option.getKey(), option.getValue());
                }
                options.put(option.getKey(), option.getValue());
            }
        }
        var path = context.getObjectIdentifier().toObjectPath();
        var name =
                table.getSnapshot().isPresent()
                        ? SuffixedTableName.parse(path).baseTable()
                        : SuffixedTableName.toTableName(path);
        options.put(DuckLakeOptions.TABLE_NAME.key(), name.toSql());
        var connectorTable =
                CatalogTable.newBuilder()
                        .schema(table.getUnresolvedSchema())
                        .options(options)
                        .snapshot(table.getSnapshot().orElse(null))
                        .build();
        return new FactoryUtil.DefaultDynamicTableContext(
                context.getObjectIdentifier(),
                new ResolvedCatalogTable(connectorTable, table.getResolvedSchema()),
                Map.of(),
                context.getConfiguration(),
                context.getClassLoader(),
                context.isTemporary());
    }
}
