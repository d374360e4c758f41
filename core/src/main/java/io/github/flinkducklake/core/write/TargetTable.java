package io.github.flinkducklake.core.write;

import io.github.flinkducklake.core.metadata.TableDefinition;
import io.github.flinkducklake.core.metadata.TableName;
import io.github.flinkducklake.core.types.Column;
import java.io.Serializable;
import java.util.List;

/**
 * A table that a sink writes to, as the job declares it.
 *
 * @param suppliedColumns the columns for which the job supplies values, matched by name
 * @param definition used if the table has to be created
 * @param keyNames the primary key columns; empty if the sink only appends
 * @param keyFractionDigits per key column, the job's precision of a time or timestamp, or else 0
 */
public record TargetTable(
        TableName name,
        List<Column> suppliedColumns,
        TableDefinition definition,
        List<String> keyNames,
        List<Integer> keyFractionDigits)
        implements Serializable {}
