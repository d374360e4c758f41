package io.github.flinkducklake.table;

import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.operators.SimpleOperatorFactory;
import org.apache.flink.streaming.api.operators.UdfStreamOperatorFactory;
import org.apache.flink.streaming.api.transformations.OneInputTransformation;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.api.transformations.SourceTransformationWrapper;
import org.apache.flink.streaming.api.transformations.TransformationWithLineage;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.api.ValidationException;
import org.apache.flink.table.catalog.CatalogBaseTable;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataTypeQueryable;
import org.apache.flink.table.types.logical.RowType;

/**
 * Makes an update that changes a source's primary key delete the old key.
 *
 * <p>For an upsert sink, the planner puts {@code DropUpdateBefore} after a retract source, and so
 * discards the old key. A sink could request {@code UPDATE_BEFORE} instead, but the planner does
 * not tell it which kind of source the query has, and would add a stateful {@code
 * ChangelogNormalize} after every upsert source. So the sink replaces that filter's operator with a
 * {@link KeyChangeOperator}. The topology and operator ids stay the same, so savepoints and
 * compiled plans remain valid, and other consumers still receive an upsert changelog.
 */
final class KeyChangeRewriter {
    private static final String FILTER_CLASS_NAME =
            "org.apache.flink.table.runtime.operators.misc.DropUpdateBeforeFunction";

    private KeyChangeRewriter() {}

    @SuppressWarnings("unchecked") // the filter's input and output are RowData
    static void replaceUpdateBeforeFilters(DataStream<RowData> input) {
        var config = input.getExecutionConfig().getSerializerConfig();
        for (var transformation : input.getTransformation().getTransitivePredecessors()) {
            if (transformation instanceof OneInputTransformation<?, ?> filter
                    && filter.getOperatorFactory() instanceof UdfStreamOperatorFactory<?> factory
                    && factory.getUserFunctionClassName().equals(FILTER_CLASS_NAME)) {
                try {
                    replaceOperator((OneInputTransformation<RowData, RowData>) filter, config);
                } catch (ReflectiveOperationException e) {
                    throw new ValidationException(
                            "The DuckLake sink cannot replace DropUpdateBefore in this Flink"
                                + " version, so an update of the primary key would leave the old"
                                + " row. Upgrade the connector.",
                            e);
                }
            }
        }
    }

    private static void replaceOperator(
            OneInputTransformation<RowData, RowData> filter, SerializerConfig serializerConfig)
            throws ReflectiveOperationException {
        var outputType = ((DataTypeQueryable) filter.getOutputType()).getDataType();
        var rowType = (RowType) outputType.getLogicalType();
        List<String> declaredKey = findPrimaryKey(filter.getInputs().get(0));
        var key =
                rowType.getFieldNames().containsAll(declaredKey) ? declaredKey : List.<String>of();
        List<RowData.FieldGetter> keyGetters = new ArrayList<>();
        for (String column : key) {
            int index = rowType.getFieldIndex(column);
            keyGetters.add(RowData.createFieldGetter(rowType.getTypeAt(index).copy(true), index));
        }
        var serializer = filter.getOutputType().createSerializer(serializerConfig);
        var factory = SimpleOperatorFactory.of(new KeyChangeOperator(keyGetters, serializer));
        factory.setChainingStrategy(filter.getOperatorFactory().getChainingStrategy());
        // A transformation has no setter for its operator or for its inputs.
        var field = OneInputTransformation.class.getDeclaredField("operatorFactory");
        field.setAccessible(true);
        field.set(filter, factory);
        filter.setDescription("KeyChangeToDelete(key=" + key + ")");
    }

    /** Returns the key of the table that {@code scan} reads, or no columns if it has no lineage. */
    private static List<String> findPrimaryKey(Transformation<?> scan)
            throws ReflectiveOperationException {
        if (scan instanceof PartitionTransformation<?>
                || scan instanceof SourceTransformationWrapper<?>) {
            return findPrimaryKey(scan.getInputs().get(0));
        }
        if (!(scan instanceof TransformationWithLineage<?> source)) {
            return List.of();
        }
        var lineage = source.getLineageVertex();
        if (lineage == null || lineage.datasets().size() != 1) {
            return List.of();
        }
        // Its interface, TableLineageDataset, is visible only to the planner's class loader.
        var dataset = lineage.datasets().get(0);
        if (!dataset.getClass().getSimpleName().startsWith("TableLineageDataset")) {
            return List.of();
        }
        var table = (CatalogBaseTable) dataset.getClass().getMethod("table").invoke(dataset);
        return table.getUnresolvedSchema()
                .getPrimaryKey()
                .map(Schema.UnresolvedPrimaryKey::getColumnNames)
                .orElse(List.of());
    }
}
