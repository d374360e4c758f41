package io.github.flinkducklake.table.catalog;

import io.github.flinkducklake.core.exception.LakeException;
import java.util.List;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.CatalogFunction;
import org.apache.flink.table.catalog.CatalogPartition;
import org.apache.flink.table.catalog.CatalogPartitionSpec;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.FunctionNotExistException;
import org.apache.flink.table.catalog.stats.CatalogColumnStatistics;
import org.apache.flink.table.catalog.stats.CatalogTableStatistics;
import org.apache.flink.table.expressions.Expression;

/**
 * Implements the parts of {@link Catalog} that DuckLake does not support: functions, partitions as
 * catalog objects, and manually set statistics.
 */
abstract class AbstractDuckLakeCatalog implements Catalog {
    private static final String NO_FUNCTIONS =
            "A DuckLake catalog stores no Flink functions. Use CREATE TEMPORARY FUNCTION.";
    private static final String NO_PARTITIONS =
            "DuckLake's partitions are not catalog objects. List them with <table>$files, and"
                    + " change them with INSERT OVERWRITE.";
    private static final String NO_STATISTICS =
            "DuckLake updates its statistics on each commit. They cannot be analyzed or set.";

    @Override
    public List<String> listFunctions(String database) {
        return List.of();
    }

    @Override
    public CatalogFunction getFunction(ObjectPath function) throws FunctionNotExistException {
        throw new FunctionNotExistException("ducklake", function);
    }

    @Override
    public boolean functionExists(ObjectPath function) {
        return false;
    }

    @Override
    public void createFunction(ObjectPath function, CatalogFunction body, boolean ignore) {
        throw new LakeException(NO_FUNCTIONS);
    }

    @Override
    public void alterFunction(ObjectPath function, CatalogFunction body, boolean ignore) {
        throw new LakeException(NO_FUNCTIONS);
    }

    @Override
    public void dropFunction(ObjectPath function, boolean ignoreIfNotExists)
            throws FunctionNotExistException {
        if (!ignoreIfNotExists) {
            getFunction(function);
        }
    }

    @Override
    public List<CatalogPartitionSpec> listPartitions(ObjectPath table) {
        throw new LakeException(NO_PARTITIONS);
    }

    @Override
    public List<CatalogPartitionSpec> listPartitions(ObjectPath table, CatalogPartitionSpec spec) {
        throw new LakeException(NO_PARTITIONS);
    }

    @Override
    public List<CatalogPartitionSpec> listPartitionsByFilter(
            ObjectPath table, List<Expression> filters) {
        throw new LakeException(NO_PARTITIONS);
    }

    @Override
    public CatalogPartition getPartition(ObjectPath table, CatalogPartitionSpec spec) {
        throw new LakeException(NO_PARTITIONS);
    }

    @Override
    public boolean partitionExists(ObjectPath table, CatalogPartitionSpec spec) {
        throw new LakeException(NO_PARTITIONS);
    }

    @Override
    public void createPartition(
            ObjectPath table,
            CatalogPartitionSpec spec,
            CatalogPartition partition,
            boolean ignore) {
        throw new LakeException(NO_PARTITIONS);
    }

    @Override
    public void dropPartition(ObjectPath table, CatalogPartitionSpec spec, boolean ignore) {
        throw new LakeException(NO_PARTITIONS);
    }

    @Override
    public void alterPartition(
            ObjectPath table,
            CatalogPartitionSpec spec,
            CatalogPartition partition,
            boolean ignore) {
        throw new LakeException(NO_PARTITIONS);
    }

    @Override
    public CatalogColumnStatistics getTableColumnStatistics(ObjectPath table) {
        return CatalogColumnStatistics.UNKNOWN;
    }

    @Override
    public CatalogTableStatistics getPartitionStatistics(
            ObjectPath table, CatalogPartitionSpec spec) {
        return CatalogTableStatistics.UNKNOWN;
    }

    @Override
    public CatalogColumnStatistics getPartitionColumnStatistics(
            ObjectPath table, CatalogPartitionSpec spec) {
        return CatalogColumnStatistics.UNKNOWN;
    }

    @Override
    public void alterTableStatistics(
            ObjectPath table, CatalogTableStatistics statistics, boolean ignore) {
        throw new LakeException(NO_STATISTICS);
    }

    @Override
    public void alterTableColumnStatistics(
            ObjectPath table, CatalogColumnStatistics statistics, boolean ignore) {
        throw new LakeException(NO_STATISTICS);
    }

    @Override
    public void alterPartitionStatistics(
            ObjectPath table,
            CatalogPartitionSpec spec,
            CatalogTableStatistics statistics,
            boolean ignore) {
        throw new LakeException(NO_STATISTICS);
    }

    @Override
    public void alterPartitionColumnStatistics(
            ObjectPath table,
            CatalogPartitionSpec spec,
            CatalogColumnStatistics statistics,
            boolean ignore) {
        throw new LakeException(NO_STATISTICS);
    }

    @Override
    public List<String> listMaterializedTables(String database) {
        return List.of();
    }
}
