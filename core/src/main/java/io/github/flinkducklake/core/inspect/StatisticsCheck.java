package io.github.flinkducklake.core.inspect;

import static io.github.flinkducklake.core.util.SqlQuoting.quoteLiteral;

import io.github.flinkducklake.core.catalog.CatalogTransaction;
import io.github.flinkducklake.core.catalog.store.FileColumnStatistics;
import io.github.flinkducklake.core.expression.ExpressionEvaluator;
import io.github.flinkducklake.core.metadata.ColumnBounds;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import io.github.flinkducklake.core.metadata.Table;
import io.github.flinkducklake.core.types.Column;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Finds the statistics of a table that make DuckDB fail or skip matching rows. */
final class StatisticsCheck {
    private final ExpressionEvaluator evaluator;
    private final Table table;
    private final Map<Long, Column> leaves;
    private final List<String> problems = new ArrayList<>();

    StatisticsCheck(ExpressionEvaluator evaluator, Table table) {
        this.evaluator = evaluator;
        this.table = table;
        this.leaves = Column.getLeavesById(table.columns());
    }

    /** Returns a mutable list. {@code files} are all files of the table. */
    List<String> findProblems(CatalogTransaction transaction, List<DataFileEntry> files)
            throws SQLException, IOException {
        Map<Long, DataFileEntry> filesById = new HashMap<>();
        files.forEach(file -> filesById.put(file.id(), file));
        Map<FileColumnStatistics, String> unparsable = new LinkedHashMap<>();
        var reader = transaction.getFileReader();
        reader.forEachStatistics(
                table,
                statistics -> {
                    DataFileEntry file = filesById.get(statistics.fileId());
                    Column leaf = leaves.get(statistics.columnId());
                    if (file != null && leaf != null) {
                        Optional<String> problem = statistics.findContradiction(file, leaf);
                        problem.ifPresent(text -> addProblem(file.location(), leaf, text));
                        if (!statistics.bounds().listUnparsable(leaf.type()).isEmpty()) {
                            unparsable.put(statistics, file.location());
                        }
                    }
                });
        for (var entry : unparsable.entrySet()) {
            checkCasts(entry.getValue(), entry.getKey().columnId(), entry.getKey().bounds());
        }
        for (var entry :
                transaction.getStatisticsStore().getBoundsByColumn(table.id()).entrySet()) {
            checkCasts(table.name().toString(), entry.getKey(), entry.getValue());
        }
        return problems;
    }

    /** DuckDB casts more formats than the connector parses, so DuckDB decides. */
    private void checkCasts(String subject, long columnId, ColumnBounds.Text bounds)
            throws IOException {
        Column leaf = leaves.get(columnId);
        if (leaf == null) {
            return;
        }
        for (String bound : bounds.listUnparsable(leaf.type())) {
            String cast = "TRY_CAST(%s AS %s)".formatted(quoteLiteral(bound), leaf.toSqlType());
            if (evaluator.evaluate(cast, leaf, 1).get(0) == null) {
                addProblem(subject, leaf, "have a bound that is not a " + leaf.toSqlType());
                return;
            }
        }
    }

    private void addProblem(String subject, Column leaf, String problem) {
        problems.add(
                "%s: the statistics of column '%s' %s, so DuckDB can fail or miss rows. Replace the table with a copy of itself."
                        .formatted(subject, leaf.name(), problem));
    }
}
