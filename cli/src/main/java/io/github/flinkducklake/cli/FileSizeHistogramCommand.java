package io.github.flinkducklake.cli;

import io.github.flinkducklake.core.inspect.LakeInspector;
import io.github.flinkducklake.core.metadata.DataFileEntry;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;
import java.util.Locale;
import picocli.CommandLine.Command;

/** Prints a histogram of each table's file count and bytes, with a bucket per power of ten. */
@Command(name = "plot", description = "Draw each table's file counts and sizes.")
final class FileSizeHistogramCommand extends InspectionCommand.PerTableCommand {
    private static final int BAR_WIDTH = 24;
    private static final long FIRST_UPPER_BOUND = 10_000;
    private static final long LAST_UPPER_BOUND = 1_000_000_000;
    private static final List<String> UNITS = List.of("B", "kB", "MB", "GB", "TB", "PB", "EB");

    @Override
    void printTable(LakeInspector.TableFiles table) {
        String totals = table.files().size() + " files, " + formatSize(table.sizeBytes());
        String inlinedRows = table.inlinedRowCount() + " inlined rows";
        print(table.table().name() + ": " + totals + ", " + inlinedRows);
        if (table.files().isEmpty()) {
            return;
        }
        long from = 0;
        for (long to = FIRST_UPPER_BOUND; to <= LAST_UPPER_BOUND; to *= 10) {
            printBucket(table, "< " + formatSize(to), from, to);
            from = to;
        }
        printBucket(table, ">= " + formatSize(from), from, Long.MAX_VALUE);
    }

    private void printBucket(LakeInspector.TableFiles table, String label, long from, long to) {
        var allSizes = table.files().stream().mapToLong(DataFileEntry::sizeBytes);
        var sizes = allSizes.filter(size -> size >= from && size < to).summaryStatistics();
        print(
                String.format(
                        Locale.ROOT,
                        "  %10s |%s| %6d files |%s| %9s",
                        label,
                        formatBar(sizes.getCount(), table.files().size()),
                        sizes.getCount(),
                        formatBar(sizes.getSum(), table.sizeBytes()),
                        formatSize(sizes.getSum())));
    }

    private static String formatBar(long part, long total) {
        int length = part == 0 ? 0 : (int) Math.ceil((double) BAR_WIDTH * part / total);
        return "#".repeat(length) + " ".repeat(BAR_WIDTH - length);
    }

    private static String formatSize(long bytes) {
        int unit = (Long.toString(bytes).length() - 1) / 3;
        BigDecimal size = BigDecimal.valueOf(bytes, 3 * unit).round(new MathContext(3));
        return size.stripTrailingZeros().toPlainString() + " " + UNITS.get(unit);
    }
}
