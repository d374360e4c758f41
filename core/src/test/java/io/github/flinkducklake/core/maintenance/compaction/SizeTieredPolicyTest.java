package io.github.flinkducklake.core.maintenance.compaction;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.flinkducklake.core.metadata.DataFileEntry;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** Which files a scheduled cycle merges, and so how often a row is rewritten. */
class SizeTieredPolicyTest {
    private static final long TARGET_SIZE = 1L << 30;

    private static DataFileEntry createFile(long rows) {
        return DataFileEntry.ofUnregistered(UUID.randomUUID().toString(), rows, rows * 10);
    }

    private static List<Long> selectRowCounts(
            SizeTieredPolicy policy, long targetSize, long... rows) {
        return policy
                .selectFilesToMerge(
                        LongStream.of(rows).mapToObj(SizeTieredPolicyTest::createFile).toList(),
                        targetSize)
                .stream()
                .map(DataFileEntry::rowCount)
                .toList();
    }

    @Test
    void selectRequiresEightSmallFilesInActivePartition() {
        assertThat(selectRowCounts(SizeTieredPolicy.ACTIVE, TARGET_SIZE, 1, 1, 1, 1, 1, 1, 1))
                .isEmpty();
        assertThat(
                        selectRowCounts(
                                SizeTieredPolicy.ACTIVE, TARGET_SIZE, 100, 1, 1, 1, 1, 1, 1, 1, 1))
                .hasSize(8)
                .containsOnly(1L);
    }

    @Test
    void selectRequiresMinimumGrowthInIdlePartition() {
        assertThat(selectRowCounts(SizeTieredPolicy.IDLE, TARGET_SIZE, 10, 5))
                .containsExactly(5L, 10L);
        assertThat(selectRowCounts(SizeTieredPolicy.IDLE, TARGET_SIZE, 10, 4)).isEmpty();
    }

    @Test
    void selectFillsTargetSizeAndExcludesHalfSizeFiles() {
        assertThat(selectRowCounts(SizeTieredPolicy.ACTIVE, 1_000, 40, 40, 40, 50))
                .containsExactly(40L, 40L, 40L);
    }

    @Test
    void selectBoundsWriteAmplificationAndFileCount() {
        Random random = new Random(1);
        List<DataFileEntry> files = new ArrayList<>();
        long addedRows = 0;
        long rewrittenRows = 0;
        for (int cycle = 0; cycle < 10_000; cycle++) {
            int rows = 500 + random.nextInt(1_000);
            addedRows += rows;
            files.add(createFile(rows));
            List<DataFileEntry> selected =
                    SizeTieredPolicy.ACTIVE.selectFilesToMerge(files, TARGET_SIZE);
            if (!selected.isEmpty()) {
                long mergedRows = selected.stream().mapToLong(DataFileEntry::rowCount).sum();
                files.removeAll(selected);
                files.add(createFile(mergedRows));
                rewrittenRows += mergedRows;
            }
            assertThat(files).hasSizeLessThan(30);
        }

        assertThat((double) rewrittenRows / addedRows).isLessThan(5);
    }
}
