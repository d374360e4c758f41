package io.github.flinkducklake.core.maintenance.retention;

import io.github.flinkducklake.core.catalog.MetadataCatalog;
import io.github.flinkducklake.core.io.PathUtil;
import io.github.flinkducklake.core.metadata.CommitMarker;
import io.github.flinkducklake.core.metadata.PendingFileName;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;

/** Deletes the commit markers of ended jobs, such as the one of each batch {@code INSERT}. */
final class CommitMarkerCleaner {
    /** A failover can repeat a job's commit until all of the job's other tasks have ended. */
    private static final Duration MIN_AGE = Duration.ofDays(7);

    private static final int MARKERS_PER_COMMIT = 500;

    private CommitMarkerCleaner() {}

    /**
     * Deletes the markers written before {@code cutoff} that no Flink state refers to, and those of
     * ended jobs written before {@code savepointCutoff}.
     *
     * @param unregisteredFiles their writers' markers are retained, to classify these files later
     */
    static void deleteMarkers(
            MetadataCatalog catalog,
            Instant cutoff,
            Instant savepointCutoff,
            Set<String> unregisteredFiles)
            throws IOException {
        Instant latest = Collections.min(List.of(cutoff, Instant.now().minus(MIN_AGE)));
        Set<UUID> sinkInstanceIds = new HashSet<>();
        for (String location : unregisteredFiles) {
            PendingFileName.parse(PathUtil.getFileName(location))
                    .ifPresent(name -> sinkInstanceIds.add(name.sinkInstanceId()));
        }
        List<UUID> writerIds =
                catalog.read(transaction -> {
                    var store = transaction.getMarkerStore();
                    List<CommitMarker> markers = new ArrayList<>(store.listOfEndedJobs());
                    markers.removeIf(marker -> !marker.writtenAt().isBefore(savepointCutoff));
                    markers.addAll(store.listWithoutState());
                    markers.removeIf(marker -> !marker.writtenAt().isBefore(latest));
                    Set<UUID> ids = new LinkedHashSet<>();
                    markers.forEach(marker -> ids.add(marker.writerId()));
                    for (UUID sinkInstanceId : sinkInstanceIds) {
                        store.findWriterId(sinkInstanceId).ifPresent(ids::remove);
                    }
                    return List.copyOf(ids);
                });
        for (int from = 0; from < writerIds.size(); from += MARKERS_PER_COMMIT) {
            List<UUID> page =
                    writerIds.subList(from, Math.min(writerIds.size(), from + MARKERS_PER_COMMIT));
            catalog.write(transaction -> {
                transaction.getMarkerStore().delete(page);
                return true;
            });
        }
    }
}
