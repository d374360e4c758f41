package io.github.flinkducklake.core.maintenance.compaction;

import io.github.flinkducklake.core.metadata.DataFileEntry;
import java.util.Comparator;
import java.util.List;

/**
 * Selects the small files of a partition that a scheduled cycle merges. A file is merged only into
 * one several times its size, so a row is rewritten a few times in total, not in every cycle.
 *
 * @param minGrowthFactor the minimum ratio of the output's rows to those of its largest input
 */
record SizeTieredPolicy(int minFileCount, double minGrowthFactor) {
    static final SizeTieredPolicy ACTIVE = new SizeTieredPolicy(8, 4);

    /** For a partition without new files, which would otherwise never merge its last few. */
    static final SizeTieredPolicy IDLE = new SizeTieredPolicy(2, 1.5);

    List<DataFileEntry> selectFilesToMerge(List<DataFileEntry> files, long targetSize) {
        // A file of half the target size is large enough.
        List<DataFileEntry> bySize =
                files.stream()
                        .filter(file -> file.sizeBytes() < targetSize / 2)
                        .sorted(Comparator.comparingLong(DataFileEntry::rowCount))
                        .toList();
        int selectedCount = 0;
        long rowCount = 0;
        long sizeBytes = 0;
        for (int count = 1; count <= bySize.size(); count++) {
            DataFileEntry largest = bySize.get(count - 1);
            rowCount += largest.rowCount();
            sizeBytes += largest.sizeBytes();
            if (sizeBytes >= targetSize
                    || (count >= minFileCount
                            && rowCount >= minGrowthFactor * largest.rowCount())) {
                selectedCount = count;
            }
        }
        return bySize.subList(0, selectedCount);
    }
}
