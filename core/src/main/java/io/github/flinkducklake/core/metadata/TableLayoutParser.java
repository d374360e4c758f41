package io.github.flinkducklake.core.metadata;

import static io.github.flinkducklake.core.util.SqlQuoting.quoteIdentifier;
import static io.github.flinkducklake.core.util.SqlQuoting.toLowerCaseAscii;
import static java.util.stream.Collectors.joining;

import io.github.flinkducklake.core.exception.ValidationException;
import io.github.flinkducklake.core.metadata.PartitionSpec.PartitionField;
import io.github.flinkducklake.core.metadata.PartitionSpec.Transform;
import io.github.flinkducklake.core.types.Column;
import io.github.flinkducklake.core.types.TypeId;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Parses and formats partition and sort fields in the syntax of DuckDB's {@code ALTER TABLE}. */
public final class TableLayoutParser {
    private static final String QUOTED_NAME = "\"(?:[^\"]|\"\")++\"|`(?:[^`]|``)++`";
    private static final Pattern TOKEN =
            Pattern.compile(QUOTED_NAME + "|'(?:[^']|'')*+'|[\\p{L}\\p{N}_$]++|--|/\\*|\\S");
    private static final Pattern TRANSFORM =
            Pattern.compile("(?is)(identity|(?:epoch_)?(?:year|month|day|hour))(s?)\\s*\\((.+)\\)");
    private static final Pattern BUCKET =
            Pattern.compile("(?is)bucket\\s*\\(\\s*([1-9]\\d{0,8})\\s*,(.+)\\)");
    private static final Pattern ORDER =
            Pattern.compile("(?is)(.+?)(?:\\s+(asc|desc))?(?:\\s+nulls\\s+(first|last))?\\z");
    private static final Pattern FORBIDDEN_TOKEN =
            Pattern.compile("(?i)[;'\"`]|--|/\\*|\\$.*|select|from");

    private TableLayoutParser() {}

    /**
     * Parses a list such as {@code kind, months(ts), bucket(8, id)}. As in Iceberg, a plural
     * transform includes the coarser parts: {@code months(ts)} is {@code year(ts), month(ts)}.
     */
    public static List<PartitionField> parsePartitionFields(String text, List<Column> columns) {
        Set<PartitionField> fields = new LinkedHashSet<>();
        Set<List<PartitionField>> parsedItems = new HashSet<>();
        for (String item : splitItems(text)) {
            List<PartitionField> itemFields = parsePartitionItem(item, columns);
            if (!parsedItems.add(itemFields)) {
                throw new ValidationException(
                        "The partition key '%s' is given twice. Remove one.", item);
            }
            fields.addAll(itemFields);
        }
        return List.copyOf(fields);
    }

    private static List<PartitionField> parsePartitionItem(String item, List<Column> columns) {
        Matcher bucket = BUCKET.matcher(item);
        if (bucket.matches()) {
            long columnId = requireKeyColumn(bucket.group(2), item, columns).id();
            return List.of(PartitionField.parse(columnId, "bucket(" + bucket.group(1) + ")"));
        }
        Matcher transform = TRANSFORM.matcher(item);
        if (!transform.matches()) {
            long columnId = requireKeyColumn(item, item, columns).id();
            return List.of(new PartitionField(columnId, Transform.IDENTITY, 0));
        }
        Column column = requireKeyColumn(transform.group(3), item, columns);
        var field = PartitionField.parse(column.id(), toLowerCaseAscii(transform.group(1)));
        int partIndex = Transform.CALENDAR_PARTS.indexOf(field.transform());
        boolean isPlural = !transform.group(2).isEmpty();
        if (!isPlural || partIndex < 0 || column.getTypeId() == TypeId.TIME) {
            return List.of(field);
        }
        return Transform.CALENDAR_PARTS.subList(0, partIndex + 1).stream()
                .map(part -> new PartitionField(column.id(), part, 0))
                .toList();
    }

    private static Column requireKeyColumn(String name, String item, List<Column> columns) {
        Optional<Column> column = findColumn(name, columns);
        if (column.isEmpty()) {
            throw new ValidationException(
                    "'%s' is not a valid partition key. Use one of the columns %s, years(column),"
                        + " months(column), days(column), hours(column) or bucket(count, column).",
                    item, columns.stream().map(Column::name).toList());
        }
        return column.get();
    }

    /** Parses a list such as {@code ts DESC, lower(name) NULLS FIRST}, without type checking. */
    public static List<SortField> parseSortFields(String text, List<Column> columns) {
        return splitItems(text).stream().map(item -> parseSortField(item, columns)).toList();
    }

    private static SortField parseSortField(String item, List<Column> columns) {
        MatchResult parts = ORDER.matcher(item).results().findFirst().orElseThrow();
        String text = parts.group(1);
        Optional<String> columnSql = findColumn(text, columns).map(c -> quoteIdentifier(c.name()));
        String expression =
                columnSql.orElseGet(
                        () -> TOKEN.matcher(text).replaceAll(t -> convertToken(t.group())));
        boolean descending = "desc".equalsIgnoreCase(parts.group(2));
        return new SortField(expression, descending, "first".equalsIgnoreCase(parts.group(3)));
    }

    /** Converts backticks, and rejects tokens that end the expression or start a subquery. */
    private static String convertToken(String token) {
        if (FORBIDDEN_TOKEN.matcher(token).matches()) {
            throw new ValidationException(
                    "A sort key cannot contain %s. Use a column, or an expression over columns.",
                    token);
        }
        return Matcher.quoteReplacement(
                token.startsWith("`") ? quoteIdentifier(TableName.unquote(token)) : token);
    }

    /** Finds the column that {@code text} names, with or without quotes. */
    public static Optional<Column> findColumn(String text, List<Column> columns) {
        String name = text.strip();
        return Column.find(columns, name.matches(QUOTED_NAME) ? TableName.unquote(name) : name);
    }

    /** Splits at the commas outside quotes and parentheses. The list may be parenthesized. */
    private static List<String> splitItems(String text) {
        List<String> items = new ArrayList<>();
        Matcher token = TOKEN.matcher(text);
        int depth = 0;
        int start = 0;
        while (depth >= 0 && token.find()) {
            if (token.group().equals("(")) {
                depth++;
            } else if (token.group().equals(")")) {
                depth--;
            } else if (depth == 0 && token.group().equals(",")) {
                items.add(text.substring(start, token.start()).strip());
                start = token.end();
            }
        }
        if (depth != 0) {
            throw new ValidationException("'%s' has unbalanced parentheses. Correct them.", text);
        }
        items.add(text.substring(start).strip());
        items.removeIf(String::isEmpty);
        if (items.size() == 1 && items.get(0).matches("(?s)\\([^()]*(\\([^()]*\\)[^()]*)*\\)")) {
            return splitItems(items.get(0).substring(1, items.get(0).length() - 1));
        }
        return items;
    }

    public static String formatPartitionFields(List<PartitionField> fields, List<Column> columns) {
        return fields.stream()
                .map(field -> {
                    String name = Column.find(columns, field.columnId()).orElseThrow().name();
                    String columnText = name.matches("\\w+") ? name : quoteIdentifier(name);
                    return switch (field.transform()) {
                        case IDENTITY -> columnText;
                        case BUCKET -> "bucket(" + field.bucketCount() + ", " + columnText + ")";
                        default -> field.transform().getName() + "(" + columnText + ")";
                    };
                })
                .collect(joining(", "));
    }

    public static String formatSortFields(List<SortField> fields) {
        return fields.stream()
                .map(field ->
                        field.expression().replaceFirst("^\"(\\w+)\"$", "$1")
                                + (field.descending() ? " DESC" : "")
                                + (field.nullsFirst() ? " NULLS FIRST" : ""))
                .collect(joining(", "));
    }
}
